/* JSON to Lua values, keeping only the fields that the caller names. */
#include "bindings/json.h"
#include "core/json.h"
#include "core/text.h"

enum { KEEP_ALL = 0, LONGEST_NUMBER = 128, BATCH = 32 };

typedef struct {
    lua_State *L;
    vlr_json_reader reader;
    vlr_buffer *scratch;
    bool keep_nulls;
} decoder;

/* `only` is the stack index of the table that names the fields to keep, or KEEP_ALL.
 * Pushes the value, or returns false with the stack in disorder. */
static bool push_value(decoder *decode, int only, int depth);

static bool is(vlr_slice word, const char *text) {
    return word.length == strlen(text) && memcmp(word.data, text, word.length) == 0;
}

static bool push_word(decoder *decode) {
    vlr_slice word;
    if (!vlr_json_read_word(&decode->reader, &word)) {
        return false;
    }
    if (is(word, "true") || is(word, "false")) {
        lua_pushboolean(decode->L, word.data[0] == 't');
        return true;
    }
    if (is(word, "null") || is(word, "NaN") || is(word, "Infinity") ||
        is(word, "-Infinity")) { /* Python writes these */
        lua_pushlightuserdata(decode->L, NULL);
        return true;
    }
    char number[LONGEST_NUMBER] = {0};
    if (word.length < sizeof number) {
        memcpy(number, word.data, word.length);
    }
    bool is_decimal = strspn(number, "0123456789+-.eE") == word.length && number[0] != '+' && number[0] != '.';
    if (!is_decimal || !lua_stringtonumber(decode->L, number)) {
        decode->reader.at = word.data;
        return vlr_json_fail(&decode->reader, "a value should stand here");
    }
    return true;
}

/* Items wait on the stack, a batch at a time, so that a small table is made at its final size. */
static void flush(lua_State *L, int table, bool is_array, lua_Integer *length) {
    int waiting = lua_gettop(L) - table;
    if (lua_isnil(L, table)) {
        lua_createtable(L, is_array ? waiting : 0, is_array ? 0 : waiting / 2);
        lua_replace(L, table);
    }
    for (int i = table + 1; i <= table + waiting; i++) {
        lua_pushvalue(L, i);
        if (is_array) {
            lua_rawseti(L, table, ++*length);
        } else {
            lua_pushvalue(L, ++i);
            lua_rawset(L, table);
        }
    }
    lua_settop(L, table);
}

/* Pushes the key and value of one field, or nothing if it is not wanted. */
static bool push_field(decoder *decode, int only, int depth) {
    lua_State *L = decode->L;
    vlr_slice key;
    if (!vlr_json_read_key(&decode->reader, decode->scratch, &key)) {
        return false;
    }
    vlr_push_slice(L, key);
    if (only != KEEP_ALL) {
        lua_pushvalue(L, -1);
        if (lua_rawget(L, only) == LUA_TNIL) {
            lua_pop(L, 1);
            lua_getfield(L, only, "*");
        }
        if (!lua_toboolean(L, -1)) {
            lua_pop(L, 2);
            return vlr_json_skip(&decode->reader);
        }
    }
    if (!push_value(decode, only != KEEP_ALL && lua_istable(L, -1) ? lua_gettop(L) : KEEP_ALL, depth)) {
        return false;
    }
    if (only != KEEP_ALL) {
        lua_remove(L, -2);
    }
    if (lua_islightuserdata(L, -1) && !decode->keep_nulls) {
        lua_pop(L, 2);
    }
    return true;
}

static bool push_table(decoder *decode, bool is_array, int only, int depth) {
    lua_State *L = decode->L;
    if (depth > VLR_JSON_MAX_DEPTH) {
        return vlr_json_fail(&decode->reader, "values are nested more than 200 deep");
    }
    luaL_checkstack(L, BATCH + 8, NULL);
    lua_pushnil(L);
    int table = lua_gettop(L);
    lua_Integer length = 0;
    decode->reader.at++;
    for (bool first = true; vlr_json_next(&decode->reader, is_array ? ']' : '}', first); first = false) {
        if (!(is_array ? push_value : push_field)(decode, only, depth)) {
            return false;
        }
        if (lua_gettop(L) - table >= BATCH) {
            flush(L, table, is_array, &length);
        }
    }
    flush(L, table, is_array, &length);
    if (is_array) {
        lua_pushvalue(L, VLR_JSON_ARRAY);
        lua_setmetatable(L, table);
    }
    return !decode->reader.fault;
}

static bool push_value(decoder *decode, int only, int depth) {
    char first = vlr_json_peek(&decode->reader);
    if (first == '{' || first == '[') {
        return push_table(decode, first == '[', only, depth + 1);
    }
    if (first != '"') {
        return push_word(decode);
    }
    vlr_slice text;
    if (!vlr_json_read_string(&decode->reader, decode->scratch, &text)) {
        return false;
    }
    vlr_push_slice(decode->L, text);
    return true;
}

int vlr_json_decode(lua_State *L) {
    vlr_slice text = vlr_check_slice(L, 1);
    decoder decode = {.L = L, .reader = {text.data, text.data + text.length, NULL}};
    int only = KEEP_ALL;
    lua_settop(L, 2);
    if (!lua_isnil(L, 2)) {
        luaL_checktype(L, 2, LUA_TTABLE);
        lua_getfield(L, 2, "nulls");
        decode.keep_nulls = lua_toboolean(L, -1);
        only = lua_getfield(L, 2, "only") == LUA_TTABLE ? lua_gettop(L) : KEEP_ALL;
    }
    decode.scratch = vlr_push_scratch(L);
    if (push_value(&decode, only, 0)) {
        vlr_json_peek(&decode.reader);
        if (decode.reader.at == decode.reader.end) {
            return 1;
        }
        vlr_json_fail(&decode.reader, "more text follows the value");
    }
    vlr_fail(L, decode.reader.fault);
    lua_pushinteger(L, (lua_Integer)vlr_text_line(text.data, (size_t)(decode.reader.at - text.data)));
    return 3;
}
