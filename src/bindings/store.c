/* vlroute.native.store: see lua/types/store.lua. */
#include "core/store.h"
#include "bindings/binding.h"
#include "core/hash.h"

#define STORE_TYPE "vlroute.store"
#define TRANSACTION_TYPE "vlroute.store.transaction"

typedef struct {
    vlr_store store;
    unsigned long begun; /* counts transactions, so that an old one knows it is dead */
} handle;

/* Keeps its store alive as its user value. */
typedef struct {
    handle *owner;
    unsigned long number;
} transaction;

static int fail(lua_State *L, int error) {
    vlr_fail(L, vlr_store_reason(error));
    lua_pushstring(L, error == MDB_MAP_FULL ? "full" : vlr_store_is_damage(error) ? "damaged" : "system");
    return 3;
}

static int finish(lua_State *L, int error) {
    if (error) {
        return fail(L, error);
    }
    lua_pushboolean(L, true);
    return 1;
}

static bool is_live(const transaction *current) {
    return current->owner && current->owner->begun == current->number && current->owner->store.transaction;
}

static vlr_store *check_transaction(lua_State *L, bool writing) {
    transaction *current = luaL_checkudata(L, 1, TRANSACTION_TYPE);
    luaL_argcheck(L, is_live(current), 1, "the transaction has ended");
    luaL_argcheck(L, !writing || current->owner->store.writing, 1, "the transaction is read-only");
    return &current->owner->store;
}

static vlr_slice check_key(lua_State *L) {
    vlr_slice key = vlr_check_slice(L, 2);
    luaL_argcheck(L, key.length >= 1 && key.length <= 511, 2, "a key has 1 to 511 bytes");
    return key;
}

static int get(lua_State *L) {
    vlr_slice key = check_key(L);
    vlr_slice value;
    int error = vlr_store_read(check_transaction(L, false), MDB_SET, &key, &value);
    if (error == MDB_NOTFOUND) {
        lua_pushnil(L);
        return 1;
    }
    if (error) {
        return fail(L, error);
    }
    vlr_push_slice(L, value);
    return 1;
}

static bool starts_with(vlr_slice key, vlr_slice prefix) {
    return key.length >= prefix.length && memcmp(key.data, prefix.data, prefix.length) == 0;
}

static int scan(lua_State *L) {
    vlr_slice prefix = vlr_check_slice(L, 2);
    lua_newtable(L);
    lua_newtable(L);
    vlr_slice key = prefix;
    vlr_slice value;
    int error = vlr_store_read(check_transaction(L, false), MDB_SET_RANGE, &key, &value);
    for (lua_Integer i = 1; !error && starts_with(key, prefix); i++) {
        vlr_push_slice(L, key);
        lua_rawseti(L, -3, i);
        check_transaction(L, false); /* a finalizer may have ended it */
        vlr_push_slice(L, value);
        lua_rawseti(L, -2, i);
        error = vlr_store_read(check_transaction(L, false), MDB_NEXT, &key, &value);
    }
    return error && error != MDB_NOTFOUND ? fail(L, error) : 2;
}

static int digest(lua_State *L) {
    vlr_slice prefix = vlr_check_slice(L, 2);
    vlr_store *store = check_transaction(L, false);
    vlr_slice key = prefix;
    vlr_slice value;
    uint64_t sum = 0;
    int error = vlr_store_read(store, MDB_SET_RANGE, &key, &value);
    for (; !error && starts_with(key, prefix); error = vlr_store_read(store, MDB_NEXT, &key, &value)) {
        sum = vlr_checksum(value, vlr_checksum(key, sum));
    }
    if (error && error != MDB_NOTFOUND) {
        return fail(L, error);
    }
    lua_pushfstring(L, "%I", (LUAI_UACINT)sum);
    return 1;
}

static int put(lua_State *L) {
    vlr_slice key = check_key(L);
    vlr_slice value = vlr_check_slice(L, 3);
    return finish(L, vlr_store_put(check_transaction(L, true), key, value));
}

static int delete_key(lua_State *L) {
    vlr_slice key = check_key(L);
    return finish(L, vlr_store_delete(check_transaction(L, true), key));
}

static int commit(lua_State *L) {
    return finish(L, vlr_store_commit(check_transaction(L, true)));
}

static int abort_transaction(lua_State *L) {
    transaction *current = luaL_checkudata(L, 1, TRANSACTION_TYPE);
    if (is_live(current)) {
        vlr_store_abort(&current->owner->store);
    }
    current->owner = NULL;
    return 0;
}

static handle *check_idle_store(lua_State *L) {
    handle *owner = luaL_checkudata(L, 1, STORE_TYPE);
    luaL_argcheck(L, owner->store.environment, 1, "the store is closed");
    luaL_argcheck(L, !owner->store.transaction, 1, "the store has a transaction open");
    return owner;
}

static int begin(lua_State *L) {
    bool writing = luaL_checkoption(L, 2, "read", (const char *const[]){"read", "write", NULL});
    transaction *current = vlr_push_owner(L, TRANSACTION_TYPE, sizeof *current);
    handle *owner = check_idle_store(L);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1);
    *current = (transaction){owner, ++owner->begun};
    int error = vlr_store_begin(&owner->store, writing);
    return error ? fail(L, error) : 1;
}

static int grow(lua_State *L) {
    return finish(L, vlr_store_grow(&check_idle_store(L)->store));
}

static int close_store(lua_State *L) {
    vlr_store_close(&((handle *)luaL_checkudata(L, 1, STORE_TYPE))->store);
    return 0;
}

static int open_store(lua_State *L) {
    const char *folder = vlr_check_text(L, 1);
    bool writable = luaL_checkoption(L, 2, "read", (const char *const[]){"read", "write", NULL});
    handle *owner = vlr_push_owner(L, STORE_TYPE, sizeof *owner);
    int error = vlr_store_open(&owner->store, folder, writable);
    if (error) {
        vlr_store_close(&owner->store);
        return fail(L, error);
    }
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_store(lua_State *L) {
    static const luaL_Reg store_methods[] = {{"begin", begin}, {"grow", grow}, {"close", close_store}, {NULL, NULL}};
    static const luaL_Reg transaction_methods[] = {
        {"get", get},           {"scan", scan},     {"digest", digest},           {"put", put},
        {"delete", delete_key}, {"commit", commit}, {"abort", abort_transaction}, {NULL, NULL},
    };
    static const luaL_Reg functions[] = {{"open", open_store}, {NULL, NULL}};
    vlr_define_type(L, STORE_TYPE, close_store, store_methods);
    vlr_define_type(L, TRANSACTION_TYPE, abort_transaction, transaction_methods);
    luaL_newlib(L, functions);
    return 1;
}
