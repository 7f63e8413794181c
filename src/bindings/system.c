/* vlroute.native.system: the few calls that Lua's own library lacks. See lua/types/system.lua. */
#include "bindings/binding.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/wait.h>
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
static bool is_held;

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
    is_held = false;
    if (catching != caught) {
        sigaction(SIGINT, catching ? &action : &earlier_int, catching ? &earlier_int : NULL);
        sigaction(SIGTERM, catching ? &action : &earlier_term, catching ? &earlier_term : NULL);
        caught = catching;
    }
    return 0;
}

static int hold_interrupts(lua_State *L) {
    is_held = lua_toboolean(L, 1);
    return 0;
}

static int interrupted(lua_State *L) {
    lua_pushboolean(L, is_interrupted && !is_held);
    return 1;
}

/* Pushes a block that lists the strings of the table at `index`, as exec takes them. The table keeps them alive. */
static char **push_words(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TTABLE);
    size_t count = lua_rawlen(L, index);
    luaL_argcheck(L, count < 1 << 24, index, "too long");
    char **words = lua_newuserdatauv(L, (count + 1) * sizeof *words, 0);
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, index, (lua_Integer)i + 1) == LUA_TSTRING, index, "a list of strings expected");
        words[i] = (char *)lua_tostring(L, -1);
        luaL_argcheck(L, strlen(words[i]) == lua_rawlen(L, -1), index, "a string holds a zero byte");
        lua_pop(L, 1);
    }
    words[count] = NULL;
    return words;
}

/* Returns an errno, or 0. */
static int spawn(pid_t *pid, char **words, char **variables) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t restored;
    sigemptyset(&restored);
    sigaddset(&restored, SIGXFSZ); /* main ignores it, and a child would inherit that */
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &restored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    int error = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!error) {
        error = posix_spawnp(pid, words[0], &actions, &attributes, words, variables);
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

static volatile sig_atomic_t child;
static volatile sig_atomic_t signal_while_waiting;

static void pass_to_child(int signal_number, siginfo_t *info, void *context) {
    (void)context;
    int earlier_errno = errno;
    signal_while_waiting = signal_number;
    if (child && info->si_code != SI_KERNEL) { /* a terminal sends its Ctrl-C to the child too */
        kill(child, signal_number);
    }
    errno = earlier_errno;
}

/* Returns an errno, or 0. */
static int spawn_and_wait(char **words, char **variables, int *status) {
    pid_t pid = 0;
    int error = spawn(&pid, words, variables);
    if (error) {
        return error;
    }
    int early_signal = signal_while_waiting;
    child = pid;
    if (early_signal) {
        kill(pid, early_signal);
    }
    do {
        error = waitpid(pid, status, 0) < 0 ? errno : 0;
    } while (error == EINTR);
    child = 0;
    return error;
}

static int run(lua_State *L) {
    lua_settop(L, 2);
    char **words = push_words(L, 1);
    char **variables = push_words(L, 2);
    if (!words[0]) {
        return luaL_argerror(L, 1, "the list is empty");
    }

    struct sigaction passing = {.sa_sigaction = pass_to_child, .sa_flags = SA_SIGINFO};
    struct sigaction earlier_int;
    struct sigaction earlier_term;
    struct sigaction earlier_child;
    signal_while_waiting = 0;
    sigaction(SIGINT, NULL, &earlier_int);
    if (earlier_int.sa_handler != SIG_IGN) { /* as it is in a shell's background job */
        sigaction(SIGINT, &passing, NULL);
    }
    sigaction(SIGTERM, &passing, &earlier_term);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &earlier_child); /* if ignored, no status is kept */
    fflush(NULL);
    int status = 0;
    int error = spawn_and_wait(words, variables, &status);
    sigaction(SIGINT, &earlier_int, NULL);
    sigaction(SIGTERM, &earlier_term, NULL);
    sigaction(SIGCHLD, &earlier_child, NULL);
    if (error) {
        return vlr_fail_errno(L, error);
    }

    lua_newtable(L);
    if (WIFEXITED(status)) {
        vlr_set_integer(L, "status", (size_t)WEXITSTATUS(status));
    } else {
        vlr_set_integer(L, "signal", (size_t)WTERMSIG(status));
    }
    lua_pushboolean(L, signal_while_waiting);
    lua_setfield(L, -2, "is_interrupted");
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_system(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"environment", environment},
        {"process", process},
        {"is_terminal", is_terminal},
        {"try_lock", try_lock},
        {"seconds", seconds},
        {"sleep", sleep_for},
        {"random_bytes", random_bytes},
        {"catch_interrupts", catch_interrupts},
        {"hold_interrupts", hold_interrupts},
        {"interrupted", interrupted},
        {"run", run},
        {NULL, NULL},
    };
    luaL_newlib(L, functions);
    return 1;
}
