#include "core/store.h"

#include "core/hash.h"
#include "core/store_check.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/stat.h>

/* The map starts small and grows, because a huge one fails under `ulimit -v`. */
enum { FIRST_MAP_SIZE = 16 << 20, CHECKSUM_BYTES = 8 };

typedef struct {
    vlr_slice key;
    vlr_slice value;
    MDB_cursor_op step;
    const char *folder;
    bool writing;
} request;

static _Thread_local sigjmp_buf *volatile escape;
static struct sigaction earlier_segv;
static struct sigaction earlier_bus;

static void on_fault(int signal_number) {
    if (escape) {
        siglongjmp(*escape, 1);
    }
    /* Not ours: the instruction runs again, and faults into the earlier handler. */
    sigaction(signal_number, signal_number == SIGBUS ? &earlier_bus : &earlier_segv, NULL);
}

static void on_assertion(MDB_env *environment, const char *message) {
    (void)environment;
    (void)message;
    if (escape) {
        siglongjmp(*escape, 1);
    }
}

static void catch_faults(void) {
    static bool installed;
    if (!installed) {
        struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_NODEFER};
        sigaction(SIGSEGV, &action, &earlier_segv);
        sigaction(SIGBUS, &action, &earlier_bus);
        installed = true;
    }
}

static int guarded(vlr_store *store, int (*call)(vlr_store *, request *), request *asked) {
    sigjmp_buf landing;
    if (store->damaged || sigsetjmp(landing, 0)) {
        escape = NULL;
        store->damaged = true;
        return VLR_STORE_DAMAGED;
    }
    escape = &landing;
    int error = call(store, asked);
    escape = NULL;
    return error;
}

static MDB_val as_value(vlr_slice slice) {
    return (MDB_val){slice.length, (void *)slice.data};
}

/* The key seeds the checksum, so a value under the wrong key fails too. */
static void write_checksum(char *out, vlr_slice key, vlr_slice value) {
    uint64_t checksum = vlr_checksum(value, vlr_checksum(key, 0));
    for (int i = 0; i < CHECKSUM_BYTES; i++) {
        out[i] = (char)(checksum >> (8 * i));
    }
}

static int check_length(MDB_env *environment) {
    MDB_envinfo info;
    MDB_stat statistics;
    struct stat file;
    int descriptor = -1;
    if (mdb_env_info(environment, &info) || mdb_env_stat(environment, &statistics) ||
        mdb_env_get_fd(environment, &descriptor) || fstat(descriptor, &file)) {
        return EIO;
    }
    /* Pages that were freed before their first write may be missing from the end,
     * so only a file too short for the pages in use is known to be cut. */
    size_t used = 2 + statistics.ms_branch_pages + statistics.ms_leaf_pages + statistics.ms_overflow_pages;
    return (size_t)file.st_size < used * statistics.ms_psize ? VLR_STORE_DAMAGED : 0;
}

static int do_open(vlr_store *store, request *asked) {
    int error = vlr_store_check_headers(asked->folder);
    error = error ? error : mdb_env_create(&store->environment);
    if (error) {
        return error;
    }
    mdb_env_set_assert(store->environment, on_assertion);
    mdb_env_set_mapsize(store->environment, FIRST_MAP_SIZE);
    error = mdb_env_open(store->environment, asked->folder, MDB_NOTLS | (asked->writing ? 0 : MDB_RDONLY), 0666);
    if (!error) {
        mdb_reader_check(store->environment, NULL); /* frees the slots of killed readers */
    }
    return error ? error : check_length(store->environment);
}

static int do_begin(vlr_store *store, request *asked) {
    unsigned flags = asked->writing ? 0 : MDB_RDONLY;
    int error = mdb_txn_begin(store->environment, NULL, flags, &store->transaction);
    while (error == MDB_MAP_RESIZED) { /* another process grew it */
        error = mdb_env_set_mapsize(store->environment, 0);
        error = error ? error : mdb_txn_begin(store->environment, NULL, flags, &store->transaction);
    }
    store->writing = asked->writing;
    if (!error && store->writing && !store->checked) {
        error = vlr_store_check_pages(store->transaction);
        store->checked = !error;
    }
    error = error ? error : mdb_dbi_open(store->transaction, NULL, 0, &store->database);
    return error ? error : mdb_cursor_open(store->transaction, store->database, &store->cursor);
}

static int do_end(vlr_store *store, request *asked) {
    MDB_txn *transaction = store->transaction;
    mdb_cursor_close(store->cursor);
    store->cursor = NULL;
    store->transaction = NULL;
    if (asked->writing) {
        return mdb_txn_commit(transaction);
    }
    mdb_txn_abort(transaction);
    return 0;
}

static int do_read(vlr_store *store, request *asked) {
    MDB_val key = as_value(asked->key);
    MDB_val value;
    int error = asked->step == MDB_SET ? mdb_get(store->transaction, store->database, &key, &value)
                                       : mdb_cursor_get(store->cursor, &key, &value, asked->step);
    if (error) {
        return error;
    }
    if (value.mv_size < CHECKSUM_BYTES) {
        return VLR_STORE_DAMAGED;
    }
    asked->key = (vlr_slice){key.mv_data, key.mv_size};
    asked->value = (vlr_slice){(const char *)value.mv_data + CHECKSUM_BYTES, value.mv_size - CHECKSUM_BYTES};
    char checksum[CHECKSUM_BYTES];
    write_checksum(checksum, asked->key, asked->value);
    return memcmp(checksum, value.mv_data, sizeof checksum) == 0 ? 0 : VLR_STORE_DAMAGED;
}

static int do_put(vlr_store *store, request *asked) {
    MDB_val key = as_value(asked->key);
    MDB_val value = {CHECKSUM_BYTES + asked->value.length, NULL};
    int error = mdb_put(store->transaction, store->database, &key, &value, MDB_RESERVE);
    if (!error) {
        write_checksum(value.mv_data, asked->key, asked->value);
        memcpy((char *)value.mv_data + CHECKSUM_BYTES, asked->value.data, asked->value.length);
    }
    return error;
}

static int do_delete(vlr_store *store, request *asked) {
    MDB_val key = as_value(asked->key);
    int error = mdb_del(store->transaction, store->database, &key, NULL);
    return error == MDB_NOTFOUND ? 0 : error;
}

int vlr_store_open(vlr_store *store, const char *folder, bool writable) {
    catch_faults();
    return guarded(store, do_open, &(request){.folder = folder, .writing = writable});
}

void vlr_store_close(vlr_store *store) {
    vlr_store_abort(store);
    if (store->environment) {
        mdb_env_close(store->environment);
    }
    *store = (vlr_store){0};
}

int vlr_store_begin(vlr_store *store, bool writing) {
    int error = guarded(store, do_begin, &(request){.writing = writing});
    if (error) {
        vlr_store_abort(store);
    }
    return error;
}

int vlr_store_commit(vlr_store *store) {
    int error = guarded(store, do_end, &(request){.writing = true});
    vlr_store_abort(store);
    return error;
}

void vlr_store_abort(vlr_store *store) {
    if (store->transaction) {
        /* Aborting reads no page, so it is tried even after damage. */
        bool damaged = store->damaged;
        store->damaged = false;
        guarded(store, do_end, &(request){.writing = false});
        store->damaged |= damaged;
        store->transaction = NULL;
    }
}

int vlr_store_grow(vlr_store *store) {
    MDB_envinfo info;
    int error = store->damaged ? VLR_STORE_DAMAGED : mdb_env_info(store->environment, &info);
    if (!error) {
        error = mdb_env_set_mapsize(store->environment, info.me_mapsize * 2);
        store->damaged = error != 0; /* the old map is gone by now */
    }
    return error;
}

int vlr_store_read(vlr_store *store, MDB_cursor_op step, vlr_slice *key, vlr_slice *value) {
    request asked = {.key = *key, .step = step == MDB_SET_RANGE && key->length == 0 ? MDB_FIRST : step};
    int error = guarded(store, do_read, &asked);
    *key = asked.key;
    *value = asked.value;
    return error;
}

int vlr_store_put(vlr_store *store, vlr_slice key, vlr_slice value) {
    return guarded(store, do_put, &(request){.key = key, .value = value});
}

int vlr_store_delete(vlr_store *store, vlr_slice key) {
    return guarded(store, do_delete, &(request){.key = key});
}

bool vlr_store_is_damage(int error) {
    return error == VLR_STORE_DAMAGED || error == MDB_INVALID || error == MDB_PAGE_NOTFOUND || error == MDB_PANIC ||
           error == MDB_VERSION_MISMATCH || error == MDB_INCOMPATIBLE || error == MDB_CURSOR_FULL;
}

const char *vlr_store_reason(int error) {
    return error == VLR_STORE_DAMAGED ? "a page or a record fails its check" : mdb_strerror(error);
}
