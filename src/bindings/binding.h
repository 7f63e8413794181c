/* What the Lua bindings share.
 *
 * A Lua error is a longjmp, so whatever a binding acquires belongs to a userdata
 * first. A caller's mistake raises; a user's bad input returns nil and a reason. */
#ifndef VLR_BINDING_H
#define VLR_BINDING_H

#include "core/buffer.h"

#include <lauxlib.h>

#define VLR_EXPORT __attribute__((visibility("default")))
#define VLR_DIALECT_TYPE "vlroute.dialect"

/* Registers a userdata type. `release`, which must be harmless the second time,
 * runs on close and on collection. It and `methods` may be NULL. */
void vlr_define_type(lua_State *L, const char *type, lua_CFunction release, const luaL_Reg *methods);

/* Pushes a zeroed userdata of that type. */
void *vlr_push_owner(lua_State *L, const char *type, size_t size);

/* Pushes a buffer that is freed when the running C function ends. */
vlr_buffer *vlr_push_scratch(lua_State *L);

/* Pushes the buffer's bytes and empties it. Raises if it ran out of memory. */
void vlr_push_buffer(lua_State *L, vlr_buffer *buffer);

/* Pushes nil and `reason`, and returns 2. Raises instead for vlr_no_memory. */
int vlr_fail(lua_State *L, const char *reason);

/* Pushes nil, the system's words for an errno, and the errno, and returns 3. */
int vlr_fail_errno(lua_State *L, int error);

/* A string argument that C will take as terminated, so it may hold no zero byte. */
const char *vlr_check_text(lua_State *L, int index);

/* Loads the first library in the list of names at index 1 that has all the `symbols`,
 * and writes their addresses to `functions`, a zeroed struct of function pointers in
 * the same order. After that it does nothing, and the library is never unloaded.
 * Returns false and pushes nil and a reason if there is none. */
bool vlr_load_library(lua_State *L, const char *const *symbols, void *functions, size_t size);

/* These set a field of the table on top of the stack. */
void vlr_set_string(lua_State *L, const char *name, const char *value);
void vlr_set_integer(lua_State *L, const char *name, size_t value);

static inline vlr_slice vlr_check_slice(lua_State *L, int index) {
    vlr_slice slice;
    slice.data = luaL_checklstring(L, index, &slice.length);
    return slice;
}

static inline vlr_slice vlr_opt_slice(lua_State *L, int index) {
    vlr_slice slice;
    slice.data = luaL_optlstring(L, index, "", &slice.length);
    return slice;
}

static inline void vlr_push_slice(lua_State *L, vlr_slice slice) {
    lua_pushlstring(L, slice.data, slice.length);
}

#endif
