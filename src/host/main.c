/* The host: starts Lua, offers it the bundled modules, and hands over to vlroute.main. */
#include "host/bundle.h"
#include "host/pool.h"

#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>
#include <stdlib.h>

/* Most of what a run makes lives until it ends, so collecting early or often finds little. */
enum { KIB_BEFORE_COLLECTING = 60 << 10, GROWTH_PERCENT = 500 };

/* AddressSanitizer can watch only blocks that come from malloc, and wants them all freed. */
#ifdef VLR_SANITIZE
enum { IS_SANITIZED = 1 };
#else
enum { IS_SANITIZED = 0 };
#endif

static int run(lua_State *L) {
    char **argv = lua_touserdata(L, 1);
    luaL_openlibs(L);
    lua_gc(L, LUA_GCINC, GROWTH_PERCENT, 0, 0);
    lua_gc(L, LUA_GCSTEP, -KIB_BEFORE_COLLECTING); /* a negative step is credit */
    vlr_bundle_install(L);

    lua_getglobal(L, "require");
    lua_pushliteral(L, "vlroute");
    lua_call(L, 1, 1);
    lua_getfield(L, -1, "main");
    lua_newtable(L);
    for (int i = 0; argv[i]; i++) {
        lua_pushstring(L, argv[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 1);
    return 1;
}

int main(int argc, char **argv) {
    (void)argc;
    signal(SIGXFSZ, SIG_IGN); /* a file-size limit then fails a write, as a full disk does */
    lua_State *L = IS_SANITIZED ? luaL_newstate() : lua_newstate(vlr_pool_allocate, NULL);
    if (!L) {
        fputs("error: not enough memory\n", stderr);
        return EXIT_FAILURE;
    }
    lua_pushcfunction(L, run);
    lua_pushlightuserdata(L, argv);
    int status = EXIT_FAILURE;
    if (lua_pcall(L, 1, 1, 0) == LUA_OK) {
        status = (int)lua_tointeger(L, -1);
    } else {
        fprintf(stderr, "error: %s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "vlroute failed");
    }
    /* Only a script can have left a finalizer that matters. For the rest, exit frees the heap faster. */
    if (IS_SANITIZED || lua_getglobal(L, "arg") != LUA_TNIL) {
        lua_close(L);
    }
    return status;
}
