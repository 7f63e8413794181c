/* vlroute.native.regex: PCRE2, for patterns written for Python. See lua/types/regex.lua. */
#include "bindings/binding.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define MATCHER_TYPE "vlroute.regex.matcher"

enum { BACKTRACK_LIMIT = 1000000, HEAP_LIMIT_KIB = 16384 };

typedef struct {
    pcre2_code *code;
    pcre2_match_data *data;
    pcre2_match_context *limits;
} matcher;

static int release(lua_State *L) {
    matcher *match = luaL_checkudata(L, 1, MATCHER_TYPE);
    pcre2_match_context_free(match->limits);
    pcre2_match_data_free(match->data);
    pcre2_code_free(match->code);
    *match = (matcher){0};
    return 0;
}

static int fail(lua_State *L, int error) {
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(error, message, sizeof message);
    bool no_memory = error == PCRE2_ERROR_NOMEMORY || error == PCRE2_ERROR_HEAP_FAILED;
    return vlr_fail(L, no_memory ? vlr_no_memory : (const char *)message);
}

/* Compiles argument 1 into a matcher that Lua owns. Returns NULL with a PCRE2 error. */
static matcher *push_matcher(lua_State *L, uint32_t options, int *error) {
    vlr_slice pattern = vlr_check_slice(L, 1);
    matcher *match = vlr_push_owner(L, MATCHER_TYPE, sizeof *match);
    lua_toclose(L, -1);

    PCRE2_SIZE offset = 0;
    match->code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length,
                                options | PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, error, &offset, NULL);
    if (!match->code) {
        return NULL;
    }
    match->data = pcre2_match_data_create_from_pattern(match->code, NULL);
    match->limits = pcre2_match_context_create(NULL);
    if (!match->data || !match->limits) {
        *error = PCRE2_ERROR_NOMEMORY;
        return NULL;
    }
    pcre2_set_match_limit(match->limits, BACKTRACK_LIMIT);
    pcre2_set_heap_limit(match->limits, HEAP_LIMIT_KIB);
    return match;
}

static int matches_start(lua_State *L) {
    vlr_slice text = vlr_check_slice(L, 2);
    int error = 0;
    matcher *match = push_matcher(L, PCRE2_ANCHORED, &error);
    if (!match) {
        return fail(L, error);
    }
    int result = pcre2_match(match->code, (PCRE2_SPTR)text.data, text.length, 0, 0, match->data, match->limits);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
        return fail(L, result);
    }
    lua_pushboolean(L, result >= 0);
    return 1;
}

static void push_bounds(lua_State *L, const matcher *match) {
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(match->data);
    int count = 2 * (int)pcre2_get_ovector_count(match->data);
    lua_createtable(L, count, 0);
    for (int i = 0; i < count; i++) {
        if (bounds[i] == PCRE2_UNSET) {
            lua_pushboolean(L, false);
        } else {
            lua_pushinteger(L, (lua_Integer)bounds[i] + 1);
        }
        lua_rawseti(L, -2, i + 1);
    }
}

static void push_group_numbers(lua_State *L, const matcher *match) {
    uint32_t count = 0;
    uint32_t size = 0;
    PCRE2_SPTR entry = NULL; /* two bytes of a number, then a name */
    pcre2_pattern_info(match->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(match->code, PCRE2_INFO_NAMEENTRYSIZE, &size);
    pcre2_pattern_info(match->code, PCRE2_INFO_NAMETABLE, (void *)&entry);
    lua_newtable(L);
    for (uint32_t i = 0; i < count; i++, entry += size) {
        lua_pushinteger(L, (entry[0] << 8) | entry[1]);
        lua_setfield(L, -2, (const char *)entry + 2);
    }
}

static int find(lua_State *L) {
    static const char *const anchors[] = {"none", "start", "both", NULL};
    static const uint32_t anchoring[] = {0, PCRE2_ANCHORED, PCRE2_ANCHORED | PCRE2_ENDANCHORED};
    vlr_slice text = vlr_check_slice(L, 2);
    lua_Integer most = luaL_checkinteger(L, 3);
    int error = 0;
    matcher *match = push_matcher(L, anchoring[luaL_checkoption(L, 4, "none", anchors)], &error);
    if (!match) {
        return fail(L, error);
    }
    lua_newtable(L);
    PCRE2_SIZE from = 0;
    uint32_t options = 0;
    for (lua_Integer count = 1; most == 0 || count <= most; count++) {
        int result =
            pcre2_match(match->code, (PCRE2_SPTR)text.data, text.length, from, options, match->data, match->limits);
        if (result == PCRE2_ERROR_NOMATCH) {
            break;
        }
        if (result < 0) {
            return fail(L, result);
        }
        push_bounds(L, match);
        lua_rawseti(L, -2, count);
        const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(match->data);
        options = bounds[1] == bounds[0] || bounds[1] == from ? PCRE2_NOTEMPTY_ATSTART : 0;
        options |= PCRE2_NO_UTF_CHECK; /* the first search has checked the text */
        from = bounds[1];
    }
    push_group_numbers(L, match);
    return 2;
}

VLR_EXPORT int luaopen_vlroute_native_regex(lua_State *L) {
    static const luaL_Reg functions[] = {{"matches_start", matches_start}, {"find", find}, {NULL, NULL}};
    vlr_define_type(L, MATCHER_TYPE, release, NULL);
    luaL_newlib(L, functions);
    return 1;
}
