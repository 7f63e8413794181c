/* vlroute.native.bundle: see lua/types/bundle.lua. */
#include "host/bundle.h"
#include "bindings/binding.h"

#include <stdlib.h>

static const vlr_bundled *find(const vlr_bundled *table, const char *name) {
    while (table->name && strcmp(table->name, name) != 0) {
        table++;
    }
    return table->name ? table : NULL;
}

static int search(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const vlr_bundled *module = find(vlr_bundled_modules, name);
    if (module) {
        return luaL_loadbufferx(L, (const char *)module->data, module->length, name, "b") == LUA_OK ? 1 : lua_error(L);
    }
    for (const vlr_native *native = vlr_native_modules; native->name; native++) {
        if (strcmp(native->name, name) == 0) {
            lua_pushcfunction(L, native->open);
            return 1;
        }
    }
    return 0;
}

/* Replaces the searcher at the top of the stack with the module that it finds. */
static void load_module(lua_State *L, const char *name) {
    lua_pushstring(L, name);
    lua_call(L, 1, 1);
    lua_call(L, 0, 1);
}

/* Leaves the searcher on the stack too. */
static void install(lua_State *L) {
    const char *runtime = getenv("VLROUTE_RUNTIME");
    lua_pushcfunction(L, search);
    if (runtime && *runtime) {
        load_module(L, "vlroute.runtime");
        lua_pushstring(L, runtime);
        lua_pushcfunction(L, search);
        lua_call(L, 2, 1);
    }
    lua_getglobal(L, "package");
    lua_getfield(L, -1, "searchers");
    for (lua_Integer i = luaL_len(L, -1); i >= 2; i--) {
        lua_rawgeti(L, -1, i);
        lua_rawseti(L, -2, i + 1);
    }
    lua_pushvalue(L, -3);
    lua_rawseti(L, -2, 2); /* after package.preload */
    lua_pop(L, 2);
}

void vlr_bundle_install(lua_State *L) {
    install(L);
    lua_pop(L, 1);
}

static int read_asset(lua_State *L) {
    const vlr_bundled *asset = find(vlr_bundled_assets, luaL_checkstring(L, 1));
    if (asset) {
        lua_pushlstring(L, (const char *)asset->data, asset->length);
    } else {
        lua_pushnil(L);
    }
    return 1;
}

static int push_names(lua_State *L, const vlr_bundled *table) {
    vlr_slice prefix = vlr_check_slice(L, 1);
    lua_Integer count = 0;
    lua_newtable(L);
    for (; table->name; table++) {
        if (strncmp(table->name, prefix.data, prefix.length) == 0) {
            lua_pushstring(L, table->name);
            lua_rawseti(L, -2, ++count);
        }
    }
    return 1;
}

static int list_assets(lua_State *L) {
    return push_names(L, vlr_bundled_assets);
}

static int list_modules(lua_State *L) {
    return push_names(L, vlr_bundled_modules);
}

VLR_EXPORT int luaopen_vlroute_native_bundle(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"read", read_asset}, {"list", list_assets}, {"modules", list_modules}, {NULL, NULL}};
    luaL_newlib(L, functions);
    lua_pushliteral(L, VLR_VERSION);
    lua_setfield(L, -2, "version");
    lua_pushstring(L, vlr_bundle_digest);
    lua_setfield(L, -2, "digest");
    return 1;
}

/* What `require "vlroute"` runs in a stock interpreter that finds vlroute.so. */
VLR_EXPORT int luaopen_vlroute(lua_State *L) {
    install(L);
    load_module(L, "vlroute");
    return 1;
}

/* The same for `require "vlroute.resolver"`, if that comes first. */
VLR_EXPORT int luaopen_vlroute_resolver(lua_State *L) {
    install(L);
    load_module(L, "vlroute.resolver");
    return 1;
}
