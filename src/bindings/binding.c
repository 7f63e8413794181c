#include "bindings/binding.h"

#include <dlfcn.h>

#define SCRATCH_TYPE "vlroute.scratch"

void vlr_define_type(lua_State *L, const char *type, lua_CFunction release, const luaL_Reg *methods) {
    /* Registered last, so that running out of memory leaves no half-made type. */
    lua_createtable(L, 0, 5);
    vlr_set_string(L, "__name", type);
    lua_pushboolean(L, false);
    lua_setfield(L, -2, "__metatable");
    if (release) {
        luaL_setfuncs(L, (const luaL_Reg[]){{"__close", release}, {"__gc", release}, {NULL, NULL}}, 0);
    }
    if (methods) {
        lua_newtable(L);
        luaL_setfuncs(L, methods, 0);
        lua_setfield(L, -2, "__index");
    }
    if (luaL_getmetatable(L, type) == LUA_TNIL) {
        lua_pushvalue(L, -2);
        lua_setfield(L, LUA_REGISTRYINDEX, type);
    }
    lua_pop(L, 2);
}

void *vlr_push_owner(lua_State *L, const char *type, size_t size) {
    void *owner = lua_newuserdatauv(L, size, 1);
    memset(owner, 0, size);
    luaL_setmetatable(L, type);
    return owner;
}

static int release_scratch(lua_State *L) {
    vlr_buffer_free(luaL_checkudata(L, 1, SCRATCH_TYPE));
    return 0;
}

vlr_buffer *vlr_push_scratch(lua_State *L) {
    if (luaL_getmetatable(L, SCRATCH_TYPE) == LUA_TNIL) {
        vlr_define_type(L, SCRATCH_TYPE, release_scratch, NULL);
    }
    lua_pop(L, 1);
    vlr_buffer *buffer = vlr_push_owner(L, SCRATCH_TYPE, sizeof *buffer);
    lua_toclose(L, -1);
    return buffer;
}

void vlr_push_buffer(lua_State *L, vlr_buffer *buffer) {
    if (buffer->failed) {
        vlr_buffer_free(buffer);
        luaL_error(L, "%s", vlr_no_memory);
    }
    vlr_slice bytes = vlr_buffer_slice(buffer);
    buffer->length = 0;
    vlr_push_slice(L, bytes);
}

int vlr_fail(lua_State *L, const char *reason) {
    if (reason == vlr_no_memory) {
        return luaL_error(L, "%s", reason);
    }
    luaL_pushfail(L);
    lua_pushstring(L, reason);
    return 2;
}

int vlr_fail_errno(lua_State *L, int error) {
    vlr_fail(L, strerror(error));
    lua_pushinteger(L, error);
    return 3;
}

const char *vlr_check_text(lua_State *L, int index) {
    vlr_slice text = vlr_check_slice(L, index);
    luaL_argcheck(L, strlen(text.data) == text.length, index, "holds a zero byte");
    return text.data;
}

static bool find_symbols(void *library, const char *const *symbols, char *functions, size_t size) {
    for (size_t at = 0; at < size; at += sizeof(void *)) {
        void *address = dlsym(library, *symbols++);
        if (!address) {
            return false;
        }
        memcpy(functions + at, &address, sizeof address);
    }
    return true;
}

bool vlr_load_library(lua_State *L, const char *const *symbols, void *functions, size_t size) {
    void *last = NULL;
    memcpy(&last, (char *)functions + size - sizeof last, sizeof last);
    if (last) {
        return true;
    }
    const char *reason = "no library was named";
    luaL_checktype(L, 1, LUA_TTABLE);
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) == LUA_TSTRING; i++) {
        void *library = dlopen(lua_tostring(L, -1), RTLD_LAZY | RTLD_LOCAL);
        lua_pop(L, 1);
        if (library && find_symbols(library, symbols, functions, size)) {
            return true;
        }
        reason = dlerror();
    }
    vlr_fail(L, reason);
    return false;
}

void vlr_set_string(lua_State *L, const char *name, const char *value) {
    lua_pushstring(L, value);
    lua_setfield(L, -2, name);
}

void vlr_set_integer(lua_State *L, const char *name, size_t value) {
    lua_pushinteger(L, (lua_Integer)value);
    lua_setfield(L, -2, name);
}
