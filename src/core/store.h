/* Ordered keys and checksummed values in LMDB.
 *
 * LMDB trusts its file: a damaged page makes it fault or assert. Every call here
 * catches that and fails with VLR_STORE_DAMAGED. To do so, opening a store
 * installs handlers for SIGSEGV and SIGBUS that pass on any other fault. Before
 * its first write, a store has all its pages checked.
 *
 * A store has one transaction at a time. Calls return 0, an errno, or one of
 * LMDB's codes. */
#ifndef VLR_STORE_H
#define VLR_STORE_H

#include "core/buffer.h"

#include <lmdb.h>

#define VLR_STORE_DAMAGED MDB_CORRUPTED

/* A zeroed store is closed. */
typedef struct {
    MDB_env *environment;
    MDB_txn *transaction;
    MDB_cursor *cursor;
    MDB_dbi database;
    bool writing;
    bool checked; /* its pages were found fit to write to */
    bool damaged; /* after a fault nothing of LMDB's is touched but to close it */
} vlr_store;

/* `folder` must exist. Close the store whether or not this succeeds. */
int vlr_store_open(vlr_store *store, const char *folder, bool writable);
void vlr_store_close(vlr_store *store);

int vlr_store_begin(vlr_store *store, bool writing);
int vlr_store_commit(vlr_store *store); /* ends the transaction even if it fails */
void vlr_store_abort(vlr_store *store); /* does nothing without a transaction */

/* Doubles the map, after MDB_MAP_FULL. There must be no transaction. */
int vlr_store_grow(vlr_store *store);

/* Reads the record of `key` (MDB_SET), the first that is not before `key` (MDB_SET_RANGE),
 * or the next after that (MDB_NEXT). Keys and values stay valid until the transaction
 * writes or ends. MDB_NOTFOUND means no such key, or no more keys. */
int vlr_store_read(vlr_store *store, MDB_cursor_op step, vlr_slice *key, vlr_slice *value);

int vlr_store_put(vlr_store *store, vlr_slice key, vlr_slice value);
int vlr_store_delete(vlr_store *store, vlr_slice key); /* a missing key is no error */

bool vlr_store_is_damage(int error);
const char *vlr_store_reason(int error);

#endif
