/* vlroute.native.postgres: libpq, loaded on first use. See lua/types/postgres.lua.
 * The few functions are declared here, so that the build needs no header. */
#include "bindings/binding.h"

#include <poll.h>

#define CONNECTION_TYPE "vlroute.postgres"

enum { MOST_SETTINGS = 32, CONNECTION_OK = 0, LAST_GOOD_STATUS = 2, FATAL_ERROR = 7 };

static struct {
    void *(*connect)(const char *const *keywords, const char *const *values, int expand_dbname);
    int (*status)(const void *connection);
    char *(*error_message)(const void *connection);
    void *(*set_notice_processor)(void *connection, void (*processor)(void *, const char *), void *argument);
    void (*finish)(void *connection);
    int (*send_script)(void *connection, const char *sql);
    int (*send_statement)(void *connection, const char *sql, int count, const void *types, const void *values,
                          const int *lengths, const int *formats, int result_format);
    int (*socket)(const void *connection);
    int (*consume_input)(void *connection);
    int (*is_busy)(void *connection);
    void *(*get_result)(void *connection);
    int (*result_status)(const void *result);
    char *(*error_field)(const void *result, int field);
    int (*row_count)(const void *result);
    int (*column_count)(const void *result);
    int (*is_null)(const void *result, int row, int column);
    char *(*value)(const void *result, int row, int column);
    void (*clear)(void *result);
    void *(*get_cancel)(void *connection);
    int (*cancel)(void *request, char *error, int size);
    void (*free_cancel)(void *request);
} pq;

static const char *const symbols[] = {
    "PQconnectdbParams",  "PQstatus",    "PQerrorMessage",    "PQsetNoticeProcessor",
    "PQfinish",           "PQsendQuery", "PQsendQueryParams", "PQsocket",
    "PQconsumeInput",     "PQisBusy",    "PQgetResult",       "PQresultStatus",
    "PQresultErrorField", "PQntuples",   "PQnfields",         "PQgetisnull",
    "PQgetvalue",         "PQclear",     "PQgetCancel",       "PQcancel",
    "PQfreeCancel",
};

typedef struct {
    void *connection;
    void *result;
} handle;

static void drop_result(handle *open) {
    pq.clear(open->result); /* which takes NULL, as PQfinish does */
    open->result = NULL;
}

static int close_connection(lua_State *L) {
    handle *open = luaL_checkudata(L, 1, CONNECTION_TYPE);
    drop_result(open);
    pq.finish(open->connection);
    open->connection = NULL;
    return 0;
}

static handle *check_open(lua_State *L) {
    handle *open = luaL_checkudata(L, 1, CONNECTION_TYPE);
    luaL_argcheck(L, open->connection, 1, "the connection is closed");
    return open;
}

static int send_sql(lua_State *L) {
    const char *sql = vlr_check_text(L, 2);
    void *connection = check_open(L)->connection;
    int is_sent = lua_toboolean(L, 3) ? pq.send_script(connection, sql)
                                      : pq.send_statement(connection, sql, 0, NULL, NULL, NULL, NULL, 0);
    if (!is_sent) {
        return vlr_fail(L, pq.error_message(connection));
    }
    lua_pushboolean(L, true);
    return 1;
}

static int wait_for_result(lua_State *L) {
    int milliseconds = (int)(luaL_checknumber(L, 2) * 1000);
    void *connection = check_open(L)->connection;
    if (pq.is_busy(connection)) {
        poll(&(struct pollfd){.fd = pq.socket(connection), .events = POLLIN}, 1, milliseconds);
        pq.consume_input(connection);
    }
    lua_pushboolean(L, pq.status(connection) != CONNECTION_OK || !pq.is_busy(connection));
    return 1;
}

static void push_rows(lua_State *L, const void *result) {
    int rows = pq.row_count(result);
    int columns = pq.column_count(result);
    lua_createtable(L, rows, 0);
    for (int row = 0; row < rows; row++) {
        lua_createtable(L, columns, 0);
        for (int column = 0; column < columns; column++) {
            if (pq.is_null(result, row, column)) {
                lua_pushboolean(L, false);
            } else {
                lua_pushstring(L, pq.value(result, row, column));
            }
            lua_rawseti(L, -2, column + 1);
        }
        lua_rawseti(L, -2, row + 1);
    }
}

static void push_fault(lua_State *L, const handle *open) {
    const char *message = pq.error_field(open->result, 'M');
    if (pq.result_status(open->result) != FATAL_ERROR) {
        message = "COPY to or from the client is not supported";
    }
    lua_createtable(L, 0, 3);
    vlr_set_string(L, "message", message ? message : pq.error_message(open->connection));
    vlr_set_string(L, "detail", pq.error_field(open->result, 'D'));
    vlr_set_string(L, "code", pq.error_field(open->result, 'C'));
}

static int receive(lua_State *L) {
    handle *open = check_open(L);
    drop_result(open);
    open->result = pq.get_result(open->connection);
    if (!open->result) {
        return 0;
    }
    bool is_good = pq.result_status(open->result) <= LAST_GOOD_STATUS;
    if (is_good) {
        push_rows(L, open->result);
    } else {
        luaL_pushfail(L);
        push_fault(L, open);
    }
    drop_result(open);
    return is_good ? 1 : 2;
}

static int is_alive(lua_State *L) {
    void *connection = check_open(L)->connection;
    /* A server that hangs up says why first, so the end comes with the second read. */
    for (int i = 0; i < 2 && pq.status(connection) == CONNECTION_OK; i++) {
        pq.consume_input(connection);
    }
    lua_pushboolean(L, pq.status(connection) == CONNECTION_OK);
    return 1;
}

static int cancel(lua_State *L) {
    void *request = pq.get_cancel(check_open(L)->connection);
    if (request) {
        char ignored[256];
        pq.cancel(request, ignored, sizeof ignored);
        pq.free_cancel(request);
    }
    return 0;
}

static void ignore_notice(void *argument, const char *message) {
    (void)argument;
    (void)message;
}

static int open_connection(lua_State *L) {
    const char *keywords[MOST_SETTINGS + 1] = {NULL};
    const char *values[MOST_SETTINGS + 1] = {NULL};
    luaL_checktype(L, 2, LUA_TTABLE);
    lua_pushnil(L);
    for (int i = 0; lua_next(L, 2); i++) {
        bool is_text = lua_type(L, -2) == LUA_TSTRING && lua_type(L, -1) == LUA_TSTRING;
        luaL_argcheck(L, is_text && i < MOST_SETTINGS, 2, "should be a few strings, by name");
        keywords[i] = lua_tostring(L, -2);
        values[i] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    if (!vlr_load_library(L, symbols, &pq, sizeof pq)) {
        lua_pushboolean(L, true);
        return 3;
    }
    handle *open = vlr_push_owner(L, CONNECTION_TYPE, sizeof *open);
    open->connection = pq.connect(keywords, values, 0);
    if (pq.status(open->connection) != CONNECTION_OK) {
        return vlr_fail(L, open->connection ? pq.error_message(open->connection) : vlr_no_memory);
    }
    pq.set_notice_processor(open->connection, ignore_notice, NULL);
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_postgres(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"send", send_sql}, {"wait", wait_for_result},   {"receive", receive}, {"is_alive", is_alive},
        {"cancel", cancel}, {"close", close_connection}, {NULL, NULL},
    };
    static const luaL_Reg functions[] = {{"connect", open_connection}, {NULL, NULL}};
    vlr_define_type(L, CONNECTION_TYPE, close_connection, methods);
    luaL_newlib(L, functions);
    return 1;
}
