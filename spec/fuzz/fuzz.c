/* libFuzzer's entry points. Each input goes to the function that spec/fuzz/targets/$FUZZ_TARGET.lua
 * returns, and any error from that is a finding. The lines of Lua that run count as coverage. */
#include "core/json.h"
#include "host/bundle.h"
#include "sql/model_file.h"
#include "sql/name.h"

#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>

enum { COUNTERS = 1 << 14 };

__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t counters[COUNTERS];
static lua_State *state;
static vlr_slice input;

__attribute__((no_sanitize("coverage"))) static void count_line(lua_State *L, lua_Debug *where) {
    static size_t previous;
    (void)L;
    size_t line = (size_t)where->currentline * 40503;
    counters[(line ^ previous) % COUNTERS]++;
    previous = line >> 1;
}

/* A Lua string has a zero after it, which would hide a read of one byte too many.
 * So these two hand libFuzzer's own copy of the input to the plain C. */
static int scan_exactly(lua_State *L) {
    const vlr_dialect *dialect = luaL_checkudata(L, 1, "vlroute.dialect");
    vlr_model_file file = {0};
    vlr_model_file_scan(&file, input, dialect);
    const vlr_token *first = vlr_tokens(&file.tokens);
    vlr_name_add_key(&file.scratch, first, vlr_name_end(first, dialect), dialect);
    for (const vlr_token *token = first; token->type != VLR_END; token++) {
        vlr_add_unquoted(&file.scratch, token, dialect);
    }
    vlr_model_file_free(&file);
    return 0;
}

static int decode_exactly(lua_State *L) {
    (void)L;
    vlr_buffer scratch = {0};
    vlr_slice text;
    vlr_text_decode(input, NULL, &scratch, &text);
    vlr_json_add_string(&scratch, input);
    vlr_json_skip(&(vlr_json_reader){input.data, input.data + input.length, NULL});
    vlr_json_read_key(&(vlr_json_reader){input.data, input.data + input.length, NULL}, &scratch, &text);
    vlr_buffer_free(&scratch);
    return 0;
}

static void expect_ok(int status) {
    if (status != LUA_OK) {
        fprintf(stderr, "finding: %s\n", luaL_tolstring(state, -1, NULL));
        abort();
    }
}

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    static const luaL_Reg exact[] = {{"scan", scan_exactly}, {"decode", decode_exactly}, {NULL, NULL}};
    (void)argc;
    (void)argv;
    state = luaL_newstate();
    luaL_openlibs(state);
    vlr_bundle_install(state);
    expect_ok(luaL_loadfile(state, "spec/fuzz/start.lua"));
    luaL_newlib(state, exact);
    expect_ok(lua_pcall(state, 1, 1, 0));
    lua_sethook(state, count_line, LUA_MASKLINE, 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input = (vlr_slice){(const char *)data, size};
    lua_pushvalue(state, -1);
    lua_pushlstring(state, input.data, input.length);
    expect_ok(lua_pcall(state, 1, 0, 0));
    return 0;
}
