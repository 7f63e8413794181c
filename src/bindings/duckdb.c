/* vlroute.native.duckdb: DuckDB's C API, loaded on first use. See lua/types/duckdb.lua.
 * Its makers' library comes without a header, so the few functions are declared here. */
#include "bindings/binding.h"
#include "core/parallel.h"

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

enum { CONNECTIONS = 8 };

typedef struct {
    void *connection;
    const char *sql; /* to be run; NULL if there is none */
    duckdb_result result;
    bool has_result;
    bool has_failed;
} lane;

typedef struct {
    void *database;
    lane lanes[CONNECTIONS]; /* each connects on first use */
    char *text;              /* DuckDB's, until Lua has its copy */
} handle;

static void drop_text(handle *open) {
    duckdb.free(open->text);
    open->text = NULL;
}

static void drop_results(handle *open) {
    drop_text(open);
    for (lane *one = open->lanes; one < open->lanes + CONNECTIONS; one++) {
        if (one->has_result) {
            duckdb.destroy_result(&one->result);
        }
        *one = (lane){.connection = one->connection};
    }
}

static int close_database(lua_State *L) {
    handle *open = luaL_checkudata(L, 1, DATABASE_TYPE);
    drop_results(open);
    for (lane *one = open->lanes; one < open->lanes + CONNECTIONS; one++) {
        if (one->connection) {
            duckdb.disconnect(&one->connection);
        }
    }
    if (open->database) {
        duckdb.close(&open->database);
    }
    *open = (handle){0};
    return 0;
}

static void push_rows(lua_State *L, handle *open, lane *one) {
    uint64_t rows = duckdb.row_count(&one->result);
    uint64_t columns = duckdb.column_count(&one->result);
    lua_newtable(L);
    for (uint64_t row = 0; row < rows; row++) {
        lua_createtable(L, (int)columns, 0);
        for (uint64_t column = 0; column < columns && one->has_result; column++) {
            open->text = duckdb.value_varchar(&one->result, column, row);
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

/* Pushes its rows, or else the reason why there are none. */
static void push_answer(lua_State *L, handle *open, lane *one) {
    if (one->has_failed) {
        const char *reason = one->has_result ? duckdb.result_error(&one->result) : NULL;
        lua_pushstring(L, reason ? reason : "DuckDB gave no reason");
    } else {
        push_rows(L, open, one);
    }
}

static void run_lane(void *context, size_t index) {
    handle *open = context;
    lane *one = &open->lanes[index];
    if (one->sql) {
        one->has_result = one->connection || duckdb.connect(open->database, &one->connection) == 0;
        one->has_failed = !one->has_result || duckdb.query(one->connection, one->sql, &one->result) != 0;
    }
}

static handle *check_open(lua_State *L) {
    handle *open = luaL_checkudata(L, 1, DATABASE_TYPE);
    luaL_argcheck(L, open->database, 1, "the database is closed");
    drop_results(open);
    return open;
}

static int query(lua_State *L) {
    handle *open = check_open(L);
    open->lanes[0].sql = vlr_check_text(L, 2);
    run_lane(open, 0);
    bool has_failed = open->lanes[0].has_failed;
    lua_pushnil(L);
    push_answer(L, open, &open->lanes[0]);
    drop_results(open);
    return has_failed ? 2 : 1;
}

static int query_each(lua_State *L) {
    handle *open = check_open(L);
    luaL_checktype(L, 2, LUA_TTABLE);
    size_t count = lua_rawlen(L, 2);
    luaL_argcheck(L, count <= CONNECTIONS, 2, "more queries than connections");
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 2, (lua_Integer)i + 1); /* it stays on the stack, and so alive */
        open->lanes[i].sql = lua_toboolean(L, -1) ? vlr_check_text(L, -1) : NULL;
    }
    vlr_run_long_jobs(run_lane, open, count);
    lua_newtable(L);
    for (size_t i = 0; i < count; i++) {
        if (open->lanes[i].sql) {
            push_answer(L, open, &open->lanes[i]);
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
    }
    drop_results(open);
    return 1;
}

static int open_database(lua_State *L) {
    if (!vlr_load_library(L, symbols, &duckdb, sizeof duckdb)) {
        return 2;
    }
    handle *open = vlr_push_owner(L, DATABASE_TYPE, sizeof *open);
    if (duckdb.open_ext(NULL, &open->database, NULL, &open->text)) {
        return vlr_fail(L, open->text ? open->text : "DuckDB could not start");
    }
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_duckdb(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"query", query}, {"query_each", query_each}, {"close", close_database}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"open", open_database}, {NULL, NULL}};
    vlr_define_type(L, DATABASE_TYPE, close_database, methods);
    luaL_newlib(L, functions);
    vlr_set_integer(L, "connections", CONNECTIONS);
    return 1;
}
