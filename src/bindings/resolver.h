/* What the two halves of vlroute.native.resolver share: resolver.c works on one name, resolver_set.c on all models. */
#ifndef VLR_RESOLVER_H
#define VLR_RESOLVER_H

#include "bindings/binding.h"
#include "sql/naming.h"

extern const luaL_Reg vlr_set_functions[];

vlr_case vlr_check_case(lua_State *L, int index);

/* Pushes the hash of the buffer's bytes and empties it. Raises if it ran out of memory. */
void vlr_push_hash(lua_State *L, vlr_buffer *buffer);

#endif
