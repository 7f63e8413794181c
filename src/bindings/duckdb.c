/* vlroute.native.duckdb: DuckDB's C API, loaded on first use. See lua/types/duckdb.lua.
 * Its makers' library comes without a header, so the few functions are declared here. */
#include "bindings/binding.h"

#include <stdint.h>

#define DATABASE_TYPE "vlroute.duckdb"

typedef struct {
    uint64_t counts[3];
    void *pointers[3];
} duckdb_result;

static struct {
    int (*open_ext)(const char *path, void **database, void *config, char **error);
    int (*connect)(void *database, void **connection);
    int (*query)(void *connection, const char *sql, duckdb_result *result);
    const char *(*result_error)(duckdb_result *result);
    uint64_t (*row_count)(duckdb_result *result);
    uint64_t (*column_count)(duckdb_result *result);
    char *(*value_varchar)(duckdb_result *result, uint64_t column, uint64_t row);
    void (*free)(void *memory);
    void (*destroy_result)(duckdb_result *result);
    void (*disconnect)(void **connection);
    void (*close)(void **database);
} duckdb;

static const char *const symbols[] = {
    "duckdb_open_ext",       "duckdb_connect",      "duckdb_query",         "duckdb_result_error",
    "duckdb_row_count",      "duckdb_column_count", "duckdb_value_varchar", "duckdb_free",
    "duckdb_destroy_result", "duckdb_disconnect",   "duckdb_close",
};

typedef struct {
    void *database;
    void *connection;
    duckdb_result result;
    bool has_result;
    char *text; /* DuckDB's, until Lua has its copy */
} handle;

static void drop_text(handle *open) {
    duckdb.free(open->text);
    open->text = NULL;
}

static void drop_result(handle *open) {
    drop_text(open);
    if (open->has_result) {
        duckdb.destroy_result(&open->result);
        open->has_result = false;
    }
}

static int close_database(lua_State *L) {
    handle *open = luaL_checkudata(L, 1, DATABASE_TYPE);
    drop_result(open);
    if (open->connection) {
        duckdb.disconnect(&open->connection);
    }
    if (open->database) {
        duckdb.close(&open->database);
    }
    *open = (handle){0};
    return 0;
}

static void push_rows(lua_State *L, handle *open) {
    uint64_t rows = duckdb.row_count(&open->result);
    uint64_t columns = duckdb.column_count(&open->result);
    lua_newtable(L);
    for (uint64_t row = 0; row < rows; row++) {
        lua_createtable(L, (int)columns, 0);
        for (uint64_t column = 0; column < columns && open->has_result; column++) {
            open->text = duckdb.value_varchar(&open->result, column, row);
            if (open->text) {
                lua_pushstring(L, open->text);
                drop_text(open);
            } else {
                lua_pushboolean(L, false);
            }
            lua_rawseti(L, -2, (lua_Integer)column + 1);
        }
        lua_rawseti(L, -2, (lua_Integer)row + 1);
    }
}

static int query(lua_State *L) {
    handle *open = luaL_checkudata(L, 1, DATABASE_TYPE);
    const char *sql = vlr_check_text(L, 2);
    luaL_argcheck(L, open->connection, 1, "the database is closed");
    drop_result(open);
    open->has_result = true;
    int results = 1;
    if (duckdb.query(open->connection, sql, &open->result) == 0) {
        push_rows(L, open);
    } else {
        const char *reason = duckdb.result_error(&open->result);
        results = vlr_fail(L, reason ? reason : "DuckDB gave no reason");
    }
    drop_result(open);
    return results;
}

static int open_database(lua_State *L) {
    if (!vlr_load_library(L, symbols, &duckdb, sizeof duckdb)) {
        return 2;
    }
    handle *open = vlr_push_owner(L, DATABASE_TYPE, sizeof *open);
    if (duckdb.open_ext(NULL, &open->database, NULL, &open->text) ||
        duckdb.connect(open->database, &open->connection)) {
        return vlr_fail(L, open->text ? open->text : "DuckDB could not start");
    }
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_duckdb(lua_State *L) {
    static const luaL_Reg methods[] = {{"query", query}, {"close", close_database}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"open", open_database}, {NULL, NULL}};
    vlr_define_type(L, DATABASE_TYPE, close_database, methods);
    luaL_newlib(L, functions);
    return 1;
}
