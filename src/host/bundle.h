/* The modules and assets that are built into the program. embed.c writes their table. */
#ifndef VLR_BUNDLE_H
#define VLR_BUNDLE_H

#include "core/buffer.h"

#include <lua.h>

typedef struct {
    const char *name; /* a module's, or an asset's path in the source tree */
    bool is_asset;
    vlr_slice bytes;    /* an asset's text, or a Lua module's bytecode */
    lua_CFunction open; /* of a C module */
} vlr_bundled;

extern const vlr_bundled vlr_bundle[]; /* ends with a NULL name */

/* Changes with any source file, so that no build takes the cache of another. */
extern const char vlr_bundle_digest[];

/* Makes `require` find the bundled and the native modules before any on disk. With VLROUTE_RUNTIME
 * set, that folder stands in for the bundled ones, and this raises if it cannot. */
void vlr_bundle_install(lua_State *L);

#endif
