/* vlroute.native.json: see lua/types/json.lua. */
#include "bindings/json.h"

VLR_EXPORT int luaopen_vlroute_native_json(lua_State *L) {
    static const luaL_Reg functions[] = {{"decode", vlr_json_decode}, {"encode", vlr_json_encode}, {NULL, NULL}};
    luaL_newlibtable(L, functions);
    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
    luaL_newmetatable(L, "vlroute.json.array");
    lua_pushvalue(L, -1);
    lua_setfield(L, -3, "array");
    luaL_setfuncs(L, functions, 1);
    return 1;
}
