/* The two halves of vlroute.native.json. Both have the metatable of arrays as
 * their first upvalue. JSON's null is a light userdata that holds NULL. */
#ifndef VLR_BINDINGS_JSON_H
#define VLR_BINDINGS_JSON_H

#include "bindings/binding.h"

#define VLR_JSON_ARRAY lua_upvalueindex(1)

int vlr_json_decode(lua_State *L);
int vlr_json_encode(lua_State *L);

#endif
