/* Runs each scenario of spec/fuzz/allocations.lua again and again, failing its first allocation, then its
 * second, and so on. Lua and the libraries all allocate through the functions here. A scenario may
 * fail, or give its usual result; it may not give another, crash, or leave memory or a file behind.
 * Around an engine's library, which is not ours to harden, only Lua's allocations fail. */
#include "host/bundle.h"

#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <limits.h>
#include <lualib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long allocations;
static long first_failure;
static long failures; /* in a row */
static bool is_lua_only;

#define BEFORE_SANITIZERS __attribute__((no_sanitize("address", "undefined", "coverage")))

BEFORE_SANITIZERS static bool must_fail(void) {
    if (failures == 0 || ++allocations < first_failure || allocations - first_failure >= failures) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

/* AddressSanitizer's own allocator. */
void *sanitized_malloc(size_t size) __asm__("__interceptor_malloc");
void *sanitized_calloc(size_t count, size_t size) __asm__("__interceptor_calloc");
void *sanitized_realloc(void *block, size_t size) __asm__("__interceptor_realloc");

BEFORE_SANITIZERS void *malloc(size_t size) {
    return !is_lua_only && must_fail() ? NULL : sanitized_malloc(size);
}

BEFORE_SANITIZERS void *calloc(size_t count, size_t size) {
    return !is_lua_only && must_fail() ? NULL : sanitized_calloc(count, size);
}

BEFORE_SANITIZERS void *realloc(void *block, size_t size) {
    return !is_lua_only && must_fail() ? NULL : sanitized_realloc(block, size);
}

static void *allocate_for_lua(void *unused, void *block, size_t old_size, size_t new_size) {
    (void)unused;
    (void)old_size;
    if (new_size == 0) {
        free(block);
        return NULL;
    }
    return must_fail() ? NULL : sanitized_realloc(block, new_size);
}

static int next_descriptor(void) {
    int descriptor = open("/dev/null", O_RDONLY | O_CLOEXEC);
    close(descriptor);
    return descriptor;
}

/* Gives a fresh state, with the scenario's name and function on its stack; or NULL after the last. */
static lua_State *load_scenario(int index) {
    lua_State *L = lua_newstate(allocate_for_lua, NULL);
    luaL_openlibs(L);
    vlr_bundle_install(L);
    if (luaL_dofile(L, "spec/fuzz/allocations.lua")) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        exit(EXIT_FAILURE);
    }
    if (lua_rawgeti(L, -1, index) == LUA_TNIL) {
        lua_close(L);
        return NULL;
    }
    is_lua_only = lua_getfield(L, -1, "is_lua_only") != LUA_TNIL;
    lua_pop(L, 1);
    lua_rawgeti(L, -1, 1);
    lua_rawgeti(L, -2, 2);
    return L;
}

/* Returns whether the scenario got as far as allocation number `first`. */
static bool try_failing(int index, long first, long count, const char *usual) {
    int descriptor = next_descriptor();
    lua_State *L = load_scenario(index);
    allocations = 0;
    first_failure = first;
    failures = count;
    int status = lua_pcall(L, 0, 1, 0);
    failures = 0;
    const char *result = luaL_tolstring(L, -1, NULL);
    bool blames_memory = strstr(result, "memory") || strstr(result, "stack overflow"); /* Lua's stack could not grow */
    if (status == LUA_OK ? strcmp(result, usual) != 0 : !blames_memory) {
        fprintf(stderr, "with allocation %ld failing, it gave\n%.500s\nin place of\n%.500s\n", first, result, usual);
        exit(EXIT_FAILURE);
    }
    lua_close(L);
    if (next_descriptor() != descriptor) {
        fprintf(stderr, "with allocation %ld failing, it left a file open\n", first);
        exit(EXIT_FAILURE);
    }
    return allocations >= first;
}

int main(void) {
    /* Lua collects garbage and asks again, so it takes two failures in a row to stop it. */
    static const long runs[] = {1, 2, LONG_MAX};
    lua_State *L = NULL;
    for (int index = 1; (L = load_scenario(index)); index++) {
        lua_call(L, 0, 1);
        long first = 1;
        for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
            for (first = 1; try_failing(index, first, runs[i], lua_tostring(L, -1));) {
                first++;
            }
        }
        printf("%s: failed each of %ld allocations\n", lua_tostring(L, -2), first - 1);
        fflush(stdout);
        lua_close(L);
    }
    return EXIT_SUCCESS;
}
