/* Lua values to canonical JSON: keys are sorted, so equal values give equal text. */
#include "bindings/json.h"
#include "core/json.h"

#include <math.h>
#include <stdlib.h>

enum { FEW_FIELDS = 32 };

typedef struct {
    lua_State *L;
    vlr_buffer *out;
    int open_depth; /* tables down to this depth get a line for each item */
} encoder;

typedef struct {
    vlr_slice key;
    int index; /* of the value on the stack; 0 if it is to be looked up */
} field;

static void add_value(encoder *encode, int index, int depth);

static void add_break(encoder *encode, int depth, int indent) {
    if (depth <= encode->open_depth) {
        vlr_buffer_add_char(encode->out, '\n');
        for (int i = 0; i < indent; i++) {
            vlr_buffer_add_text(encode->out, "  ");
        }
    }
}

static void add_number(encoder *encode, int index) {
    char text[32];
    if (lua_isinteger(encode->L, index)) {
        snprintf(text, sizeof text, "%lld", (long long)lua_tointeger(encode->L, index));
    } else {
        double number = lua_tonumber(encode->L, index) + 0.0; /* -0.0 equals 0, so it is written as that */
        snprintf(text, sizeof text, "%.15g", number);
        if (!isfinite(number)) {
            snprintf(text, sizeof text, "null");
        } else if (strtod(text, NULL) != number) {
            snprintf(text, sizeof text, "%.17g", number);
        }
    }
    vlr_buffer_add_text(encode->out, text);
}

static void add_array(encoder *encode, int index, int depth) {
    lua_Integer length = (lua_Integer)lua_rawlen(encode->L, index);
    vlr_buffer_add_char(encode->out, '[');
    for (lua_Integer i = 1; i <= length; i++) {
        vlr_buffer_add(encode->out, ",", i > 1);
        add_break(encode, depth, depth);
        lua_rawgeti(encode->L, index, i);
        add_value(encode, lua_gettop(encode->L), depth);
        lua_pop(encode->L, 1);
    }
    if (length > 0) {
        add_break(encode, depth, depth - 1);
    }
    vlr_buffer_add_char(encode->out, ']');
}

static int compare_fields(const void *left, const void *right) {
    vlr_slice a = ((const field *)left)->key;
    vlr_slice b = ((const field *)right)->key;
    int order = memcmp(a.data, b.data, a.length < b.length ? a.length : b.length);
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

static vlr_slice key_at(lua_State *L, int index) {
    if (lua_type(L, index) != LUA_TSTRING) {
        luaL_error(L, "cannot write a %s key as JSON", luaL_typename(L, index));
    }
    return vlr_check_slice(L, index);
}

/* Sorts a small object's fields as they come, leaving their values on the stack.
 * Returns the object's size, even where that is more than FEW_FIELDS. */
static size_t gather_few(lua_State *L, int index, field *fields) {
    size_t count = 0;
    for (lua_pushnil(L); lua_next(L, index); count++) {
        if (count >= FEW_FIELDS) {
            lua_pop(L, 1);
            continue;
        }
        field next = {key_at(L, -2), lua_gettop(L)};
        size_t at = count;
        for (; at > 0 && compare_fields(&fields[at - 1], &next) > 0; at--) {
            fields[at] = fields[at - 1];
        }
        fields[at] = next;
        lua_pushvalue(L, -2);
    }
    return count;
}

static field *gather_many(lua_State *L, int index, size_t *count) {
    field *fields = lua_newuserdatauv(L, *count * sizeof *fields, 0);
    size_t filled = 0;
    for (lua_pushnil(L); filled < *count && lua_next(L, index); lua_pop(L, 1)) {
        fields[filled++] = (field){key_at(L, -2), 0};
    }
    *count = filled;
    qsort(fields, filled, sizeof *fields, compare_fields);
    return fields;
}

static void add_object(encoder *encode, int index, int depth) {
    lua_State *L = encode->L;
    int top = lua_gettop(L);
    field few[FEW_FIELDS];
    size_t count = gather_few(L, index, few);
    const field *fields = count <= FEW_FIELDS ? few : gather_many(L, index, &count);

    vlr_buffer_add_char(encode->out, '{');
    for (size_t i = 0; i < count; i++) {
        vlr_buffer_add(encode->out, ",", i > 0);
        add_break(encode, depth, depth);
        vlr_json_add_string(encode->out, fields[i].key);
        vlr_buffer_add(encode->out, ": ", depth <= encode->open_depth ? 2 : 1);
        if (fields[i].index) {
            add_value(encode, fields[i].index, depth);
        } else {
            vlr_push_slice(L, fields[i].key);
            lua_rawget(L, index);
            add_value(encode, lua_gettop(L), depth);
            lua_pop(L, 1);
        }
    }
    if (count > 0) {
        add_break(encode, depth, depth - 1);
    }
    vlr_buffer_add_char(encode->out, '}');
    lua_settop(L, top);
}

static void add_table(encoder *encode, int index, int depth) {
    lua_State *L = encode->L;
    if (depth > VLR_JSON_MAX_DEPTH) {
        luaL_error(L, "cannot write a table that holds itself, or is nested more than 200 deep, as JSON");
    }
    luaL_checkstack(L, 2 * FEW_FIELDS + 8, NULL);
    bool is_array = lua_rawlen(L, index) > 0;
    if (!is_array && lua_getmetatable(L, index)) {
        is_array = lua_rawequal(L, -1, VLR_JSON_ARRAY);
        lua_pop(L, 1);
    }
    (is_array ? add_array : add_object)(encode, index, depth);
}

static void add_value(encoder *encode, int index, int depth) {
    lua_State *L = encode->L;
    int type = lua_type(L, index);
    if (type == LUA_TSTRING) {
        vlr_json_add_string(encode->out, vlr_check_slice(L, index));
    } else if (type == LUA_TTABLE) {
        add_table(encode, index, depth + 1);
    } else if (type == LUA_TNUMBER) {
        add_number(encode, index);
    } else if (type == LUA_TBOOLEAN) {
        vlr_buffer_add_text(encode->out, lua_toboolean(L, index) ? "true" : "false");
    } else if (type == LUA_TNIL || (type == LUA_TLIGHTUSERDATA && !lua_touserdata(L, index))) {
        vlr_buffer_add_text(encode->out, "null");
    } else {
        luaL_error(L, "cannot write a %s as JSON", lua_typename(L, type));
    }
}

int vlr_json_encode(lua_State *L) {
    luaL_checkany(L, 1);
    int open_depth = (int)luaL_optinteger(L, 2, 0);
    encoder encode = {L, vlr_push_scratch(L), open_depth};
    add_value(&encode, 1, 0);
    vlr_push_buffer(L, encode.out);
    return 1;
}
