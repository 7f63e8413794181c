/* The Lua files that are built into the program. embed.c writes the tables. */
#ifndef VLR_BUNDLE_H
#define VLR_BUNDLE_H

#include <lua.h>

typedef struct {
    const char *name;
    const unsigned char *data;
    size_t length;
} vlr_bundled;

typedef struct {
    const char *name;
    lua_CFunction open;
} vlr_native;

/* Each table ends with a NULL name. */
extern const vlr_bundled vlr_bundled_modules[]; /* bytecode, by module name */
extern const vlr_bundled vlr_bundled_assets[];  /* text, by path in the source tree */
extern const vlr_native vlr_native_modules[];

/* Changes with any source file, so that no build takes the cache of another. */
extern const char vlr_bundle_digest[];

/* Makes `require` find the bundled and the native modules before any on disk. With VLROUTE_RUNTIME
 * set, that folder stands in for the bundled ones, and this raises if it cannot. */
void vlr_bundle_install(lua_State *L);

#endif
