/* vlroute.native.resolver: see lua/types/resolver.lua. */
#include "bindings/resolver.h"
#include "core/hash.h"
#include "sql/name.h"

#define MEMORY_TYPE "vlroute.resolver.memory"

/* These functions run several times for each model, so they keep their memory in an upvalue. */
typedef struct {
    vlr_buffer out;
    vlr_buffer tokens;
} memory;

static int release_memory(lua_State *L) {
    memory *work = luaL_checkudata(L, 1, MEMORY_TYPE);
    vlr_buffer_free(&work->out);
    vlr_buffer_free(&work->tokens);
    return 0;
}

static memory *clean_memory(lua_State *L) {
    memory *work = lua_touserdata(L, lua_upvalueindex(1));
    work->out.length = 0;
    work->out.failed = work->tokens.failed = false;
    return work;
}

static const char *const case_names[] = {"keep", "lower", "upper", "lower_ascii", NULL};

vlr_case vlr_check_case(lua_State *L, int index) {
    return (vlr_case)luaL_checkoption(L, index, NULL, case_names);
}

static vlr_case case_field(lua_State *L, const char *name) {
    lua_getfield(L, 1, name);
    vlr_case value = vlr_check_case(L, lua_gettop(L));
    lua_pop(L, 1);
    return value;
}

static bool flag_field(lua_State *L, const char *name) {
    lua_getfield(L, 1, name);
    bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

static int syntax(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    vlr_dialect dialect = {
        .bare_case = case_field(L, "bare_case"),
        .quoted_case = case_field(L, "quoted_case"),
        .backtick_names = flag_field(L, "backtick_names"),
        .bracket_names = flag_field(L, "bracket_names"),
        .hyphen_names = flag_field(L, "hyphen_names"),
        .double_quoted_strings = flag_field(L, "double_quoted_strings"),
        .triple_quoted_strings = flag_field(L, "triple_quoted_strings"),
        .dollar_quoted_strings = flag_field(L, "dollar_quoted_strings"),
        .backslash_escapes = flag_field(L, "backslash_escapes"),
        .hash_comments = flag_field(L, "hash_comments"),
        .slash_comments = flag_field(L, "slash_comments"),
        .nested_comments = flag_field(L, "nested_comments"),
        .may_nest_comments = flag_field(L, "may_nest_comments"),
        .lower_lone_names = flag_field(L, "lower_lone_names"),
    };
    *(vlr_dialect *)vlr_push_owner(L, VLR_DIALECT_TYPE, sizeof dialect) = dialect;
    return 1;
}

static int push_parts(lua_State *L, vlr_slice key) {
    const char *end = key.data + key.length;
    for (int i = 0; i < 3; i++) {
        const char *stop = i < 2 ? memchr(key.data, VLR_KEY_SEPARATOR, (size_t)(end - key.data)) : end;
        luaL_argcheck(L, stop, 1, "not a key");
        if (stop == key.data) {
            lua_pushnil(L);
        } else {
            lua_pushlstring(L, key.data, (size_t)(stop - key.data));
        }
        key.data = stop + (i < 2);
    }
    return 3;
}

static int parse(lua_State *L) {
    vlr_slice text = vlr_check_slice(L, 1);
    const vlr_dialect *dialect = luaL_checkudata(L, 2, VLR_DIALECT_TYPE);
    memory *work = clean_memory(L);
    const char *reason = vlr_tokenize(&work->tokens, text, dialect);
    if (!reason) {
        const vlr_token *first = vlr_tokens(&work->tokens);
        const vlr_token *end = vlr_name_end(first, dialect);
        reason = end->type == VLR_END ? vlr_name_add_key(&work->out, first, end, dialect)
                                      : "it should be up to three identifiers with dots between them";
    }
    if (reason) {
        return vlr_fail(L, reason);
    }
    vlr_push_buffer(L, &work->out);
    return 1;
}

static int split(lua_State *L) {
    return push_parts(L, vlr_check_slice(L, 1));
}

static int fold(lua_State *L) {
    vlr_buffer *out = &clean_memory(L)->out;
    const vlr_dialect *dialect = luaL_testudata(L, 2, VLR_DIALECT_TYPE);
    if (dialect) {
        vlr_add_folded(out, vlr_check_slice(L, 1), dialect);
    } else {
        vlr_text_add_cased(out, vlr_check_slice(L, 1), vlr_check_case(L, 2));
    }
    vlr_push_buffer(L, out);
    return 1;
}

static int key(lua_State *L) {
    vlr_relation relation = {vlr_opt_slice(L, 1), vlr_opt_slice(L, 2), vlr_check_slice(L, 3)};
    vlr_buffer *out = &clean_memory(L)->out;
    vlr_add_relation_key(out, relation, lua_isnoneornil(L, 4) ? VLR_KEEP_CASE : vlr_check_case(L, 4));
    vlr_push_buffer(L, out);
    return 1;
}

static int table_name(lua_State *L) {
    vlr_relation model = {.schema = vlr_opt_slice(L, 1), .name = vlr_check_slice(L, 2)};
    vlr_slice data_hash = vlr_check_slice(L, 3);
    vlr_buffer *out = &clean_memory(L)->out;
    vlr_add_table_schema(out, model);
    vlr_push_buffer(L, out);
    vlr_add_table_name(out, model, data_hash);
    vlr_push_buffer(L, out);
    return 2;
}

static int environment(lua_State *L) {
    vlr_buffer *out = &clean_memory(L)->out;
    vlr_add_environment_name(out, vlr_check_slice(L, 1));
    vlr_push_buffer(L, out);
    return 1;
}

void vlr_push_hash(lua_State *L, vlr_buffer *buffer) {
    if (buffer->failed) {
        vlr_fail(L, vlr_no_memory);
    }
    vlr_hash result = vlr_hash_of(vlr_buffer_slice(buffer));
    buffer->length = 0;
    lua_pushlstring(L, result.digits, sizeof result.digits);
}

static int hash(lua_State *L) {
    vlr_buffer *out = &clean_memory(L)->out;
    for (int i = 1, count = lua_gettop(L); i <= count; i++) {
        if (lua_istable(L, i)) {
            for (lua_Integer n = 1; lua_rawgeti(L, i, n) != LUA_TNIL; n++) {
                luaL_argcheck(L, lua_type(L, -1) == LUA_TSTRING, i, "a list of strings expected");
                vlr_hash_add(out, vlr_check_slice(L, -1));
                lua_pop(L, 1);
            }
            lua_pop(L, 1);
            vlr_buffer_add_char(out, 0);
        } else {
            vlr_hash_add(out, vlr_opt_slice(L, i));
        }
    }
    vlr_push_hash(L, out);
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_resolver(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"syntax", syntax},
        {"parse", parse},
        {"split", split},
        {"fold", fold},
        {"key", key},
        {"table_name", table_name},
        {"environment", environment},
        {"hash", hash},
        {NULL, NULL},
    };
    vlr_define_type(L, VLR_DIALECT_TYPE, NULL, NULL);
    vlr_define_type(L, MEMORY_TYPE, release_memory, NULL);
    luaL_newlibtable(L, functions);
    vlr_push_owner(L, MEMORY_TYPE, sizeof(memory));
    luaL_setfuncs(L, functions, 1);
    luaL_setfuncs(L, vlr_set_functions, 0);
    return 1;
}
