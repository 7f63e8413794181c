/* vlroute.native.system: the few calls that Lua's own library lacks. See lua/types/system.lua. */
#include "bindings/binding.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static int environment(lua_State *L) {
    lua_newtable(L);
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals) {
            lua_pushlstring(L, *entry, (size_t)(equals - *entry));
            lua_pushstring(L, equals + 1);
            lua_rawset(L, -3);
        }
    }
    return 1;
}

static int process(lua_State *L) {
    char host[256] = {0};
    gethostname(host, sizeof host - 1);
    lua_pushinteger(L, getpid());
    lua_pushstring(L, host);
    return 2;
}

static int check_descriptor(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    luaL_argcheck(L, stream->closef, 1, "the file is closed");
    return fileno(stream->f);
}

static int is_terminal(lua_State *L) {
    lua_pushboolean(L, isatty(check_descriptor(L)));
    return 1;
}

static int try_lock(lua_State *L) {
    int descriptor = check_descriptor(L);
    fcntl(descriptor, F_SETFD, FD_CLOEXEC); /* or a child process would keep the lock alive */
    bool locked = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    if (!locked && errno != EWOULDBLOCK) {
        return vlr_fail_errno(L, errno);
    }
    lua_pushboolean(L, locked);
    return 1;
}

static int seconds(lua_State *L) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    lua_pushnumber(L, (lua_Number)now.tv_sec + (lua_Number)now.tv_nsec / 1e9);
    return 1;
}

static int sleep_for(lua_State *L) {
    lua_Number duration = luaL_checknumber(L, 1);
    luaL_argcheck(L, duration >= 0 && duration < 1e9, 1, "out of range");
    time_t whole = (time_t)duration;
    nanosleep(&(struct timespec){whole, (long)((duration - (lua_Number)whole) * 1e9)}, NULL);
    return 0;
}

static int random_bytes(lua_State *L) {
    char bytes[16];
    if (getentropy(bytes, sizeof bytes) != 0) {
        return luaL_error(L, "no randomness: %s", strerror(errno));
    }
    lua_pushlstring(L, bytes, sizeof bytes);
    return 1;
}

static volatile sig_atomic_t is_interrupted;

static void on_signal(int signal_number) {
    (void)signal_number;
    is_interrupted = 1;
}

/* Turns SIGINT and SIGTERM into a flag, so that work can stop between statements. A second one ends the process. */
static int catch_interrupts(lua_State *L) {
    static bool caught;
    static struct sigaction earlier_int;
    static struct sigaction earlier_term;
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    bool catching = lua_toboolean(L, 1);
    is_interrupted = 0;
    if (catching != caught) {
        sigaction(SIGINT, catching ? &action : &earlier_int, catching ? &earlier_int : NULL);
        sigaction(SIGTERM, catching ? &action : &earlier_term, catching ? &earlier_term : NULL);
        caught = catching;
    }
    return 0;
}

static int interrupted(lua_State *L) {
    lua_pushboolean(L, is_interrupted);
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_system(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"environment", environment},   {"process", process},
        {"is_terminal", is_terminal},   {"try_lock", try_lock},
        {"seconds", seconds},           {"sleep", sleep_for},
        {"random_bytes", random_bytes}, {"catch_interrupts", catch_interrupts},
        {"interrupted", interrupted},   {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
