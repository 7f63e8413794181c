/* vlroute.native.http: libcurl's multi interface, loaded on first use. See lua/types/http.lua.
 * The few functions and numbers are declared here, so that the build needs no libcurl. */
#include "bindings/binding.h"

#include <stdlib.h>

#define POOL_TYPE "vlroute.http"
#define LARGEST_RESPONSE ((size_t)1 << 29) /* after decompression */
#define KEPT_CONNECTIONS 256L

/* From curl.h and multi.h. An option's number says its type: long, then pointer, function and 64 bits. */
enum {
    CURL_GLOBAL_DEFAULT = 3,
    CURL_ERROR_SIZE = 256,
    CURLPROTO_HTTP_AND_HTTPS = 3,
    CURLMOPT_MAXCONNECTS = 6,
    CURLOPT_SSL_VERIFYPEER = 64,
    CURLOPT_FRESH_CONNECT = 74,
    CURLOPT_SSL_VERIFYHOST = 81,
    CURLOPT_NOSIGNAL = 99,
    CURLOPT_TIMEOUT_MS = 155,
    CURLOPT_CONNECTTIMEOUT_MS = 156,
    CURLOPT_PROTOCOLS = 181,
    CURLOPT_SUPPRESS_CONNECT_HEADERS = 265,
    CURLOPT_WRITEDATA = 10001,
    CURLOPT_URL = 10002,
    CURLOPT_PROXY = 10004,
    CURLOPT_ERRORBUFFER = 10010,
    CURLOPT_HTTPHEADER = 10023,
    CURLOPT_SSLCERT = 10025,
    CURLOPT_HEADERDATA = 10029,
    CURLOPT_CUSTOMREQUEST = 10036,
    CURLOPT_CAINFO = 10065,
    CURLOPT_SSLKEY = 10087,
    CURLOPT_CAPATH = 10097,
    CURLOPT_ACCEPT_ENCODING = 10102,
    CURLOPT_COPYPOSTFIELDS = 10165,
    CURLOPT_WRITEFUNCTION = 20011,
    CURLOPT_HEADERFUNCTION = 20079,
    CURLOPT_POSTFIELDSIZE_LARGE = 30120,
    CURLINFO_RESPONSE_CODE = 0x200002,
    CURLINFO_REQUEST_SIZE = 0x20000C,
};

typedef struct {
    int kind; /* always "done" */
    void *easy;
    union {
        void *unused;
        int code;
    } data;
} curl_message;

static struct {
    int (*global_init)(long flags);
    void *(*easy_init)(void);
    int (*easy_setopt)(void *easy, int option, ...);
    int (*easy_getinfo)(void *easy, int info, ...);
    const char *(*easy_strerror)(int code);
    void (*easy_cleanup)(void *easy);
    void *(*slist_append)(void *list, const char *text);
    void (*slist_free_all)(void *list);
    void *(*multi_init)(void);
    int (*multi_setopt)(void *multi, int option, ...);
    int (*multi_add_handle)(void *multi, void *easy);
    int (*multi_remove_handle)(void *multi, void *easy);
    int (*multi_perform)(void *multi, int *running);
    int (*multi_poll)(void *multi, void *extra, unsigned extra_count, int milliseconds, int *ready);
    curl_message *(*multi_info_read)(void *multi, int *left);
    int (*multi_cleanup)(void *multi);
} curl;

static const char *const symbols[] = {
    "curl_global_init",   "curl_easy_init",    "curl_easy_setopt",      "curl_easy_getinfo",
    "curl_easy_strerror", "curl_easy_cleanup", "curl_slist_append",     "curl_slist_free_all",
    "curl_multi_init",    "curl_multi_setopt", "curl_multi_add_handle", "curl_multi_remove_handle",
    "curl_multi_perform", "curl_multi_poll",   "curl_multi_info_read",  "curl_multi_cleanup",
};

typedef struct transfer {
    struct transfer *next;
    lua_Integer id;
    void *easy;
    void *request_headers;
    vlr_buffer head;
    vlr_buffer body;
    char reason[CURL_ERROR_SIZE];
} transfer;

/* The pool owns its transfers, from before they are set up until they are dropped. */
typedef struct {
    void *multi;
    transfer *transfers;
} pool;

static pool *check_pool(lua_State *L) {
    pool *open = luaL_checkudata(L, 1, POOL_TYPE);
    luaL_argcheck(L, open->multi, 1, "the pool is closed");
    return open;
}

static void drop(pool *open, transfer **link) {
    transfer *dropped = *link;
    *link = dropped->next;
    if (dropped->easy) {
        curl.multi_remove_handle(open->multi, dropped->easy);
        curl.easy_cleanup(dropped->easy);
    }
    curl.slist_free_all(dropped->request_headers);
    vlr_buffer_free(&dropped->head);
    vlr_buffer_free(&dropped->body);
    free(dropped);
}

static int close_pool(lua_State *L) {
    pool *open = luaL_checkudata(L, 1, POOL_TYPE);
    while (open->transfers) {
        drop(open, &open->transfers);
    }
    if (open->multi) {
        curl.multi_cleanup(open->multi);
        open->multi = NULL;
    }
    return 0;
}

/* Called by libcurl, so it touches no Lua. */
static size_t receive(const char *bytes, size_t size, size_t count, void *destination) {
    vlr_buffer *buffer = destination;
    if (buffer->length + size * count > LARGEST_RESPONSE) {
        return 0;
    }
    vlr_buffer_add(buffer, bytes, size * count);
    return buffer->failed ? 0 : size * count;
}

static void check_code(lua_State *L, int code) {
    if (code != 0) {
        luaL_error(L, "libcurl refused an option: %s", curl.easy_strerror(code));
    }
}

/* For the functions below, which all set up `new`. A macro, since values are of many types. */
#define SET_OPTION(option, value) check_code(L, curl.easy_setopt(new->easy, option, value))

static void set_text(lua_State *L, transfer *new, int option, const char *field) {
    if (lua_getfield(L, 3, field) != LUA_TNIL) {
        SET_OPTION(option, vlr_check_text(L, -1));
    }
    lua_pop(L, 1);
}

static void set_duration(lua_State *L, transfer *new, int option, const char *field) {
    lua_getfield(L, 3, field);
    lua_Number seconds = lua_tonumber(L, -1);
    luaL_argcheck(L, seconds > 0 && seconds < 1e6, 3, "a time-out is out of range");
    SET_OPTION(option, (long)(seconds * 1000) + 1);
    lua_pop(L, 1);
}

static bool is_set(lua_State *L, const char *field) {
    lua_getfield(L, 3, field);
    bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

static void set_headers(lua_State *L, transfer *new) {
    luaL_argcheck(L, lua_getfield(L, 3, "headers") == LUA_TTABLE, 3, "it has no headers");
    for (lua_Integer i = 1; lua_rawgeti(L, -1, i) != LUA_TNIL; i++) {
        const char *line = vlr_check_text(L, -1);
        luaL_argcheck(L, !strpbrk(line, "\r\n"), 3, "a header holds a line break");
        void *longer = curl.slist_append(new->request_headers, line);
        if (!longer) {
            vlr_fail(L, vlr_no_memory);
        }
        new->request_headers = longer;
        lua_pop(L, 1);
    }
    lua_pop(L, 2);
    SET_OPTION(CURLOPT_HTTPHEADER, new->request_headers);
}

static void set_body(lua_State *L, transfer *new) {
    if (lua_getfield(L, 3, "body") != LUA_TNIL) {
        vlr_slice body = vlr_check_slice(L, -1);
        SET_OPTION(CURLOPT_POSTFIELDSIZE_LARGE, (long long)body.length);
        SET_OPTION(CURLOPT_COPYPOSTFIELDS, body.data);
    }
    lua_pop(L, 1);
}

static void set_connection(lua_State *L, transfer *new) {
    bool is_verified = !is_set(L, "is_unverified");
    SET_OPTION(CURLOPT_NOSIGNAL, 1L);
    SET_OPTION(CURLOPT_PROTOCOLS, (long)CURLPROTO_HTTP_AND_HTTPS);
    SET_OPTION(CURLOPT_SSL_VERIFYPEER, is_verified ? 1L : 0L);
    SET_OPTION(CURLOPT_SSL_VERIFYHOST, is_verified ? 2L : 0L);
    SET_OPTION(CURLOPT_FRESH_CONNECT, is_set(L, "is_fresh") ? 1L : 0L);
    set_text(L, new, CURLOPT_PROXY, "proxy");
    set_text(L, new, CURLOPT_CAINFO, "ca_file");
    set_text(L, new, CURLOPT_CAPATH, "ca_folder");
    set_text(L, new, CURLOPT_SSLCERT, "certificate_file");
    set_text(L, new, CURLOPT_SSLKEY, "key_file");
    set_duration(L, new, CURLOPT_TIMEOUT_MS, "timeout");
    set_duration(L, new, CURLOPT_CONNECTTIMEOUT_MS, "connect_timeout");
}

static void set_receivers(lua_State *L, transfer *new) {
    SET_OPTION(CURLOPT_ACCEPT_ENCODING, "gzip");
    SET_OPTION(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    SET_OPTION(CURLOPT_ERRORBUFFER, new->reason);
    SET_OPTION(CURLOPT_HEADERFUNCTION, receive);
    SET_OPTION(CURLOPT_HEADERDATA, &new->head);
    SET_OPTION(CURLOPT_WRITEFUNCTION, receive);
    SET_OPTION(CURLOPT_WRITEDATA, &new->body);
}

static int start(lua_State *L) {
    pool *open = check_pool(L);
    lua_Integer id = luaL_checkinteger(L, 2);
    luaL_checktype(L, 3, LUA_TTABLE);
    transfer *new = malloc(sizeof *new);
    if (!new) {
        return vlr_fail(L, vlr_no_memory);
    }
    *new = (transfer){.next = open->transfers, .id = id, .easy = curl.easy_init()};
    open->transfers = new;
    if (!new->easy) {
        return vlr_fail(L, vlr_no_memory);
    }
    set_text(L, new, CURLOPT_URL, "url");
    set_text(L, new, CURLOPT_CUSTOMREQUEST, "method");
    set_headers(L, new);
    set_body(L, new);
    set_connection(L, new);
    set_receivers(L, new);
    return curl.multi_add_handle(open->multi, new->easy) == 0 ? 0 : vlr_fail(L, vlr_no_memory);
}

static int abort_transfer(lua_State *L) {
    pool *open = check_pool(L);
    lua_Integer id = luaL_checkinteger(L, 2);
    transfer **link = &open->transfers;
    while (*link && (*link)->id != id) {
        link = &(*link)->next;
    }
    if (*link) {
        drop(open, link);
    }
    return 0;
}

static void push_outcome(lua_State *L, transfer *ended, int code) {
    long number = 0;
    lua_createtable(L, 0, 3);
    if (code == 0) {
        curl.easy_getinfo(ended->easy, CURLINFO_RESPONSE_CODE, &number);
        vlr_set_integer(L, "status", (size_t)number);
        vlr_push_buffer(L, &ended->head);
        lua_setfield(L, -2, "head");
        vlr_push_buffer(L, &ended->body);
        lua_setfield(L, -2, "body");
    } else {
        curl.easy_getinfo(ended->easy, CURLINFO_REQUEST_SIZE, &number);
        lua_pushboolean(L, number > 0);
        lua_setfield(L, -2, "was_sent");
        vlr_set_integer(L, "code", (size_t)code);
        vlr_set_string(L, "reason", ended->reason[0] ? ended->reason : curl.easy_strerror(code));
    }
}

static const curl_message *advance(lua_State *L, pool *open) {
    int count = 0;
    const curl_message *message = curl.multi_info_read(open->multi, &count);
    if (message) {
        return message;
    }
    if (curl.multi_perform(open->multi, &count) != 0) {
        luaL_error(L, "libcurl cannot go on");
    }
    return curl.multi_info_read(open->multi, &count);
}

static int wait_for_one(lua_State *L) {
    pool *open = check_pool(L);
    lua_Number seconds = luaL_checknumber(L, 2);
    luaL_argcheck(L, seconds >= 0 && seconds < 1e6, 2, "out of range");
    const curl_message *message = advance(L, open);
    if (!message && seconds > 0) {
        curl.multi_poll(open->multi, NULL, 0, (int)(seconds * 1000) + 1, NULL);
        message = advance(L, open);
    }
    for (transfer **link = &open->transfers; message && *link; link = &(*link)->next) {
        if ((*link)->easy == message->easy) {
            lua_pushinteger(L, (*link)->id);
            push_outcome(L, *link, message->data.code);
            drop(open, link);
            return 2;
        }
    }
    return 0;
}

static int open_pool(lua_State *L) {
    static bool is_started;
    if (!vlr_load_library(L, symbols, &curl, sizeof curl)) {
        return 2;
    }
    is_started = is_started || curl.global_init(CURL_GLOBAL_DEFAULT) == 0;
    pool *open = vlr_push_owner(L, POOL_TYPE, sizeof *open);
    open->multi = is_started ? curl.multi_init() : NULL;
    if (!open->multi) {
        return vlr_fail(L, "libcurl could not start");
    }
    curl.multi_setopt(open->multi, CURLMOPT_MAXCONNECTS, KEPT_CONNECTIONS);
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_http(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"start", start}, {"abort", abort_transfer}, {"wait", wait_for_one}, {"close", close_pool}, {NULL, NULL},
    };
    static const luaL_Reg functions[] = {{"open", open_pool}, {NULL, NULL}};
    vlr_define_type(L, POOL_TYPE, close_pool, methods);
    luaL_newlib(L, functions);
    return 1;
}
