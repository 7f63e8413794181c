/* Checks the structure of an LMDB file without LMDB, which believes every offset
 * that it reads. When it only reads, a wrong one is a fault that can be caught.
 * When it writes, a wrong one overruns the heap, or spreads the damage to sound pages.
 *
 * Both calls return 0, an errno, or MDB_CORRUPTED. Neither changes the file. */
#ifndef VLR_STORE_CHECK_H
#define VLR_STORE_CHECK_H

#include <lmdb.h>

/* Checks the two header pages, before LMDB sizes its map by them. A file that
 * cannot be opened, or is empty, is left for LMDB to deal with. */
int vlr_store_check_headers(const char *folder);

/* Checks every page that a write transaction, which has written nothing yet, can reach. */
int vlr_store_check_pages(MDB_txn *transaction);

#endif
