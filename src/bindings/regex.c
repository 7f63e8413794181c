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

static int matches_start(lua_State *L) {
    vlr_slice pattern = vlr_check_slice(L, 1);
    vlr_slice text = vlr_check_slice(L, 2);
    matcher *match = vlr_push_owner(L, MATCHER_TYPE, sizeof *match);
    lua_toclose(L, -1);

    int error = 0;
    PCRE2_SIZE offset = 0;
    match->code = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length, PCRE2_ANCHORED | PCRE2_UTF | PCRE2_UCP,
                                &error, &offset, NULL);
    if (!match->code) {
        return fail(L, error);
    }
    match->data = pcre2_match_data_create(1, NULL);
    match->limits = pcre2_match_context_create(NULL);
    if (!match->data || !match->limits) {
        return vlr_fail(L, vlr_no_memory);
    }
    pcre2_set_match_limit(match->limits, BACKTRACK_LIMIT);
    pcre2_set_heap_limit(match->limits, HEAP_LIMIT_KIB);
    int result = pcre2_match(match->code, (PCRE2_SPTR)text.data, text.length, 0, 0, match->data, match->limits);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
        return fail(L, result);
    }
    lua_pushboolean(L, result >= 0);
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_regex(lua_State *L) {
    static const luaL_Reg functions[] = {{"matches_start", matches_start}, {NULL, NULL}};
    vlr_define_type(L, MATCHER_TYPE, release, NULL);
    luaL_newlib(L, functions);
    return 1;
}
