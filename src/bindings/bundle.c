/* vlroute.native.bundle: see lua/types/bundle.lua. */
#include "host/bundle.h"
#include "bindings/binding.h"

#include <stdlib.h>

/* Finds what the first argument names. */
static const vlr_bundled *find(lua_State *L, bool is_asset) {
    const char *name = luaL_checkstring(L, 1);
    for (const vlr_bundled *entry = vlr_bundle; entry->name; entry++) {
        if (entry->is_asset == is_asset && strcmp(entry->name, name) == 0) {
            return entry;
        }
    }
    return NULL;
}

static int search(lua_State *L) {
    const vlr_bundled *module = find(L, false);
    if (!module) {
        return 0;
    }
    if (module->open) {
        lua_pushcfunction(L, module->open);
        return 1;
    }
    return luaL_loadbufferx(L, module->bytes.data, module->bytes.length, module->name, "b") == LUA_OK ? 1
                                                                                                      : lua_error(L);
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
    const vlr_bundled *asset = find(L, true);
    if (asset) {
        vlr_push_slice(L, asset->bytes);
    } else {
        lua_pushnil(L);
    }
    return 1;
}

static int push_names(lua_State *L, bool of_assets) {
    vlr_slice prefix = vlr_check_slice(L, 1);
    lua_Integer count = 0;
    lua_newtable(L);
    for (const vlr_bundled *entry = vlr_bundle; entry->name; entry++) {
        if (entry->is_asset == of_assets && strncmp(entry->name, prefix.data, prefix.length) == 0) {
            lua_pushstring(L, entry->name);
            lua_rawseti(L, -2, ++count);
        }
    }
    return 1;
}

static int list_assets(lua_State *L) {
    return push_names(L, true);
}

static int list_modules(lua_State *L) {
    return push_names(L, false);
}

VLR_EXPORT int luaopen_vlroute_native_bundle(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"read", read_asset}, {"list", list_assets}, {"modules", list_modules}, {NULL, NULL}};
    luaL_newlib(L, functions);
    vlr_set_string(L, "version", VLR_VERSION);
    vlr_set_string(L, "digest", vlr_bundle_digest);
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
