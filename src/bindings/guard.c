/* vlroute.native.guard: runs Lua code on a budget of steps and memory. See lua/types/guard.lua. */
#include "bindings/binding.h"
#include "core/pattern_cost.h"

#include <time.h>

enum { STEPS_A_TICK = 2000, BYTES_A_STEP = 64 };

/* It lives on the C stack of `run`, and is found as the allocator's data. */
typedef struct {
    lua_Alloc allocate; /* the allocator beneath */
    void *allocator_data;
    int64_t steps_left;
    int64_t bytes_left;
    double seconds;
    double deadline; /* set at the first tick, so that a short call never reads the clock */
} budget;

static void *allocate(void *data, void *block, size_t old_size, size_t size) {
    budget *allowed = data;
    size_t had = block ? old_size : 0;
    if (size > had && (allowed->bytes_left < 0 || size - had > (size_t)allowed->bytes_left)) {
        return NULL;
    }
    void *moved = allowed->allocate(allowed->allocator_data, block, old_size, size);
    if (moved || size == 0) {
        allowed->bytes_left -= (int64_t)size - (int64_t)had;
        allowed->steps_left -= (int64_t)(size / BYTES_A_STEP); /* filling memory is work too */
    }
    return moved;
}

static budget *current(lua_State *L) {
    void *data = NULL;
    return lua_getallocf(L, &data) == allocate ? data : NULL;
}

static void spend(lua_State *L, budget *allowed, int64_t steps) {
    if (allowed->steps_left < 0 || steps > allowed->steps_left) {
        allowed->steps_left = -1;
        luaL_error(L, "out of steps");
    }
    allowed->steps_left -= steps > 0 ? steps : 0;
}

/* One instruction may compare huge strings, so the processor's time backs up the count. */
static void tick(lua_State *L, lua_Debug *event) {
    (void)event;
    budget *allowed = current(L);
    if (!allowed) {
        return;
    }
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    double now = (double)used.tv_sec + (double)used.tv_nsec / 1e9;
    if (allowed->deadline == 0) {
        allowed->deadline = now + allowed->seconds;
    }
    spend(L, allowed, now > allowed->deadline ? INT64_MAX : STEPS_A_TICK);
}

static int run(lua_State *L) {
    enum { THREAD = 1, STEPS, BYTES, SECONDS, CODE };
    luaL_checktype(L, THREAD, LUA_TTHREAD);
    luaL_checktype(L, CODE, LUA_TFUNCTION);
    lua_State *thread = lua_tothread(L, THREAD);
    lua_Integer bytes = luaL_checkinteger(L, BYTES);
    budget allowed = {
        .steps_left = luaL_checkinteger(L, STEPS), .bytes_left = bytes, .seconds = luaL_checknumber(L, SECONDS)};
    lua_Debug frame;
    int count = lua_gettop(L) - SECONDS;
    luaL_argcheck(L, allowed.steps_left >= 0 && allowed.steps_left < INT64_MAX / 2, STEPS, "out of range");
    luaL_argcheck(L, bytes >= 0 && bytes < INT64_MAX / 2, BYTES, "out of range");
    luaL_argcheck(L, lua_status(thread) == LUA_OK && !lua_getstack(thread, 0, &frame), THREAD, "it is not idle");
    luaL_argcheck(L, lua_checkstack(thread, count), CODE, "too many arguments");
    lua_settop(thread, 0);
    lua_xmove(L, thread, count);

    /* lua_resume never jumps out, so the allocator is always put back. */
    allowed.allocate = lua_getallocf(L, &allowed.allocator_data);
    lua_sethook(thread, tick, LUA_MASKCOUNT, STEPS_A_TICK);
    lua_setallocf(L, allocate, &allowed);
    int status = lua_resume(thread, L, count - 1, &count);
    lua_setallocf(L, allowed.allocate, allowed.allocator_data);

    count = status == LUA_OK || status == LUA_YIELD ? count : 1;
    luaL_checkstack(L, count + 2, "too many results");
    const char *outcome = status == LUA_OK ? "done" : "error";
    if (allowed.steps_left < 0 || status == LUA_ERRMEM) {
        outcome = status == LUA_ERRMEM ? "memory" : "steps";
    }
    lua_pushstring(L, outcome);
    lua_pushinteger(L, bytes - allowed.bytes_left);
    lua_xmove(thread, L, count);
    return count + 2;
}

static int charge(lua_State *L) {
    lua_Number steps = luaL_checknumber(L, 1);
    budget *allowed = current(L);
    if (allowed) {
        spend(L, allowed, steps < 1e18 ? (int64_t)(steps > 0 ? steps : 0) : INT64_MAX);
    }
    return 0;
}

typedef enum { FIND, MATCH, GMATCH, GSUB } search_kind;

static size_t start_of(lua_Integer position, size_t length) {
    if (position >= 0) {
        return position > 0 ? (size_t)position - 1 : 0;
    }
    return position < -(lua_Integer)length ? 0 : length - (size_t)-position;
}

/* Without these, string.find takes its pattern as plain text. */
static bool has_specials(vlr_slice pattern) {
    for (size_t i = 0; i < pattern.length; i++) {
        if (pattern.data[i] && strchr("^$*+?.([%-", pattern.data[i])) {
            return true;
        }
    }
    return false;
}

static vlr_search read_search(lua_State *L, search_kind kind) {
    vlr_search search = {.text = vlr_check_slice(L, 1), .matches = kind == GMATCH ? INT64_MAX : 1};
    search.pattern = vlr_check_slice(L, 2);
    if (kind == GSUB) {
        search.matches = luaL_optinteger(L, 4, LUA_MAXINTEGER);
    } else {
        search.start = start_of(luaL_optinteger(L, 3, 1), search.text.length);
    }
    search.is_plain = kind == FIND && (lua_toboolean(L, 4) || !has_specials(search.pattern));
    search.is_anchored = kind != GMATCH && !search.is_plain && search.pattern.data[0] == '^';
    search.pattern.data += search.is_anchored;
    search.pattern.length -= search.is_anchored;
    return search;
}

static int metered_search(lua_State *L) {
    budget *allowed = current(L);
    if (allowed) {
        vlr_search search = read_search(L, (search_kind)lua_tointeger(L, lua_upvalueindex(2)));
        spend(L, allowed, vlr_pattern_cost(&search, allowed->steps_left));
    }
    /* In this frame, so that its errors name the caller's line. */
    return lua_tocfunction(L, lua_upvalueindex(1))(L);
}

static int metered(lua_State *L) {
    static const char *const names[] = {"find", "match", "gmatch", "gsub", NULL};
    int kind = luaL_checkoption(L, 1, NULL, names);
    luaL_argcheck(L, lua_iscfunction(L, 2) && !lua_getupvalue(L, 2, 1), 2, "not of the string library");
    lua_settop(L, 2);
    lua_pushinteger(L, kind);
    lua_pushcclosure(L, metered_search, 2);
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_guard(lua_State *L) {
    static const luaL_Reg functions[] = {{"run", run}, {"charge", charge}, {"metered", metered}, {NULL, NULL}};
    luaL_newlib(L, functions);
    return 1;
}
