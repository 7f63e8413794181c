/* vlroute.native.json: see lua/types/json.lua. */
#include "bindings/json.h"

enum { IGNORED = 3, MAX_DEPTH = 1000 };

static bool is_ignored(lua_State *L, int key, int depth) {
    lua_pushvalue(L, key);
    return depth == 0 && lua_istable(L, IGNORED) && lua_rawget(L, IGNORED) != LUA_TNIL;
}

/* Compares the two values on top of the stack, and may leave more there. */
static bool is_equal(lua_State *L, int depth) {
    int b = lua_gettop(L);
    int a = b - 1;
    if (lua_rawequal(L, a, b) || !lua_istable(L, a) || !lua_istable(L, b)) {
        return lua_rawequal(L, a, b);
    }
    luaL_argcheck(L, depth < MAX_DEPTH, 1, "it holds itself, or is nested too deeply");
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    for (lua_pushnil(L); lua_next(L, a); lua_settop(L, b + 1)) {
        lua_pushvalue(L, b + 1);
        lua_rawget(L, b);
        if (!is_equal(L, depth + 1) && !is_ignored(L, b + 1, depth)) {
            return false;
        }
    }
    for (lua_pushnil(L); lua_next(L, b); lua_settop(L, b + 1)) {
        lua_pushvalue(L, b + 1);
        if (lua_rawget(L, a) == LUA_TNIL && !is_ignored(L, b + 1, depth)) {
            return false;
        }
    }
    return true;
}

static int equal(lua_State *L) {
    lua_settop(L, IGNORED);
    lua_pushvalue(L, 1);
    lua_pushvalue(L, 2);
    lua_pushboolean(L, is_equal(L, 0));
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_json(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"decode", vlr_json_decode}, {"encode", vlr_json_encode}, {"equal", equal}, {NULL, NULL}};
    luaL_newlibtable(L, functions);
    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
    luaL_newmetatable(L, "vlroute.json.array");
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "array");
    luaL_setfuncs(L, functions, 1);
    return 1;
}
