/* The functions of vlroute.native.resolver that work on a whole set of models: see lua/types/resolver.lua.
 * They read fields as Lua does, since a model inherits most of its own. */
#include "bindings/resolver.h"
#include "core/graph.h"
#include "core/hash.h"

/* Makes sure of `tables` arguments that are tables, drops any after `arguments`, and gives the length of the first. */
static lua_Integer check_set(lua_State *L, int tables, int arguments) {
    for (int i = 1; i <= tables; i++) {
        luaL_checktype(L, i, LUA_TTABLE);
    }
    lua_settop(L, arguments);
    return (lua_Integer)lua_rawlen(L, 1);
}

/* Leaves the field on the stack, which keeps the slice valid. One that is missing is empty. */
static vlr_slice push_text(lua_State *L, int record, const char *name) {
    lua_getfield(L, record, name);
    return vlr_opt_slice(L, -1);
}

static vlr_relation push_parts(lua_State *L, int record) {
    vlr_slice catalog = push_text(L, record, "catalog");
    vlr_slice schema = push_text(L, record, "schema");
    return (vlr_relation){catalog, schema, push_text(L, record, "name")};
}

/* Pushes the parent number `n` of the list on top, as argument 2 has it, or else nil. Returns false past the end. */
static bool push_parent(lua_State *L, lua_Integer n) {
    if (!lua_istable(L, -1) || lua_rawgeti(L, -1, n) == LUA_TNIL) {
        return false;
    }
    lua_rawget(L, 2);
    return true;
}

static void push_cycle(lua_State *L, const vlr_node *nodes, vlr_cycle cycle) {
    lua_Integer length = 1;
    for (size_t at = cycle.last; at != cycle.first; at = nodes[at].child) {
        length++;
    }
    lua_newtable(L);
    for (size_t at = cycle.last; length > 0; at = nodes[at].child) {
        lua_rawgeti(L, 1, (lua_Integer)at);
        lua_rawseti(L, -2, length--);
    }
}

static int sort(lua_State *L) {
    lua_Integer count = check_set(L, 2, 2);
    lua_newtable(L); /* 3: each model's index */
    vlr_buffer *parents = vlr_push_scratch(L);
    vlr_node *nodes = lua_newuserdatauv(L, ((size_t)count + 1) * sizeof *nodes, 0);
    size_t *order = lua_newuserdatauv(L, (size_t)count * sizeof *order, 0);
    int top = lua_gettop(L);
    for (lua_Integer i = 1; i <= count; i++) {
        lua_rawgeti(L, 1, i);
        lua_pushinteger(L, i);
        lua_rawset(L, 3);
    }
    for (lua_Integer i = 1; i <= count; i++, lua_settop(L, top)) {
        nodes[i] = (vlr_node){.next = parents->length / sizeof(size_t)};
        lua_rawgeti(L, 1, i);
        lua_getfield(L, -1, "parents");
        for (lua_Integer n = 1; push_parent(L, n); n++, lua_pop(L, 1)) {
            size_t parent = lua_rawget(L, 3) == LUA_TNIL ? 0 : (size_t)lua_tointeger(L, -1);
            vlr_buffer_add(parents, &parent, parent ? sizeof parent : 0);
        }
        nodes[i].end = parents->length / sizeof(size_t);
    }
    if (parents->failed) {
        return vlr_fail(L, vlr_no_memory);
    }
    vlr_cycle cycle = vlr_graph_sort(nodes, (size_t)count, (const size_t *)(void *)parents->data, order);
    lua_newtable(L);
    for (lua_Integer i = 1; i <= count; i++) {
        lua_rawgeti(L, 1, (lua_Integer)order[i - 1]);
        lua_rawseti(L, -2, i);
    }
    if (cycle.last) {
        push_cycle(L, nodes, cycle);
    }
    return cycle.last ? 2 : 1;
}

/* Of a model that vlroute builds: its name and query, the hashes of what it reads, and its edition. */
static void push_own_hash(lua_State *L, int model, vlr_buffer *out) {
    vlr_hash_add(out, push_text(L, model, "id"));
    vlr_hash_add(out, push_text(L, model, "digest"));
    vlr_hash_add(out, push_text(L, model, "default_catalog"));
    lua_getfield(L, model, "parents");
    for (lua_Integer n = 1, top = lua_gettop(L); push_parent(L, n); n++, lua_settop(L, (int)top)) {
        bool is_other = lua_istable(L, -1) && !lua_rawequal(L, -1, model);
        vlr_hash_add(out, is_other ? push_text(L, -1, "data_hash") : (vlr_slice){0});
    }
    vlr_buffer_add_char(out, 0);
    vlr_push_hash(L, out);
    vlr_slice hash = vlr_check_slice(L, -1);
    if (lua_getfield(L, model, "edition") != LUA_TNUMBER) {
        lua_pop(L, 1);
        return;
    }
    vlr_hash_add(out, hash);
    vlr_hash_add(out, vlr_check_slice(L, -1));
    vlr_push_hash(L, out);
}

/* Of any other model: the names of its table and of what its view reads. */
static void push_owners_hash(lua_State *L, int model, vlr_buffer *out) {
    int table = lua_getfield(L, model, "table") == LUA_TTABLE ? lua_gettop(L) : model;
    int source = lua_getfield(L, model, "source") == LUA_TTABLE ? lua_gettop(L) : table;
    for (int i = 0; i < 2; i++) {
        vlr_add_relation_key(out, push_parts(L, i == 0 ? table : source), VLR_KEEP_CASE);
        vlr_push_buffer(L, out);
        lua_replace(L, 4 + i);
    }
    vlr_hash_add(out, vlr_check_slice(L, 4));
    vlr_hash_add(out, vlr_check_slice(L, 5));
    vlr_hash_add(out, push_text(L, model, "digest"));
    vlr_push_hash(L, out);
}

static int hash_models(lua_State *L) {
    lua_Integer count = check_set(L, 2, 2);
    vlr_buffer *out = vlr_push_scratch(L);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    const int model = 6; /* 4 and 5 hold keys */
    for (lua_Integer i = 1; i <= count; i++) {
        lua_settop(L, model - 1);
        lua_rawgeti(L, 1, i);
        if (strcmp(push_text(L, model, "built_by").data, "vlroute") == 0 && push_text(L, model, "digest").length) {
            push_own_hash(L, model, out);
        } else if (!push_text(L, model, "data_hash").length) {
            push_owners_hash(L, model, out);
        }
        lua_setfield(L, model, "data_hash");
    }
    return 0;
}

static int name_views(lua_State *L) {
    static const char *const parts[] = {"catalog", "schema", "name", "none", NULL};
    enum { CATALOG, SCHEMA, NAME, NONE, VIEW = 5, RULE };
    lua_Integer count = check_set(L, 2, 3);
    vlr_slice environment = vlr_check_slice(L, 3);
    vlr_buffer *out = vlr_push_scratch(L);
    for (lua_Integer i = 1; i <= count; i++, lua_settop(L, VIEW - 1)) {
        lua_rawgeti(L, 1, i);
        lua_rawgeti(L, 2, i);
        lua_getfield(L, RULE, "syntax");
        const vlr_dialect *dialect = luaL_testudata(L, -1, VLR_DIALECT_TYPE);
        vlr_case bare = dialect ? dialect->bare_case : VLR_KEEP_CASE;
        lua_getfield(L, RULE, "suffixed");
        int part = luaL_checkoption(L, -1, "none", parts);
        if (lua_getfield(L, VIEW, "schema") == LUA_TNIL) {
            vlr_text_add_cased(out, (vlr_slice){"default", strlen("default")}, bare);
            vlr_push_buffer(L, out);
            lua_setfield(L, VIEW, "schema");
        }
        /* Without a catalog, it must still not land on prod's name. */
        part = part == CATALOG && !push_text(L, VIEW, "catalog").length ? SCHEMA : part;
        if (part == NONE) {
            continue;
        }
        vlr_add_suffixed(out, push_text(L, VIEW, parts[part]), environment, part == CATALOG ? VLR_KEEP_CASE : bare);
        vlr_push_buffer(L, out);
        if (part == CATALOG && dialect) {
            vlr_add_folded(out, vlr_check_slice(L, -1), dialect);
            vlr_push_buffer(L, out);
        }
        lua_setfield(L, VIEW, parts[part]);
    }
    return 0;
}

/* The hash stands for the name, so that Lua need not keep a string of each. */
typedef struct {
    vlr_hash hash;
    lua_Integer first_use; /* 0 while the slot is free */
} name_slot;

static int collisions(lua_State *L) {
    lua_Integer count = check_set(L, 1, 2);
    vlr_buffer *key = vlr_push_scratch(L);
    size_t size = (size_t)(count + count / 2 + 1);
    name_slot *slots = memset(lua_newuserdatauv(L, size * sizeof *slots, 0), 0, size * sizeof *slots);
    lua_newtable(L); /* 5: the pairs */
    for (lua_Integer i = 1, found = 0; i <= count; i++, key->length = 0, lua_settop(L, 5)) {
        if (lua_rawgeti(L, 1, i) == LUA_TTABLE && lua_istable(L, 2)) {
            lua_rawgeti(L, 2, i);
            vlr_case letter_case = vlr_check_case(L, -1);
            vlr_add_relation_key(key, push_parts(L, 6), letter_case);
        } else {
            luaL_argcheck(L, lua_type(L, 6) == LUA_TSTRING, 1, "a list of strings or relations expected");
            vlr_buffer_add_slice(key, vlr_check_slice(L, 6));
        }
        vlr_hash hash = vlr_hash_of(vlr_buffer_slice(key));
        size_t at = vlr_checksum(vlr_buffer_slice(key), 0) % size;
        while (slots[at].first_use && memcmp(&slots[at].hash, &hash, sizeof hash) != 0) {
            at = (at + 1) % size;
        }
        if (slots[at].first_use) {
            lua_createtable(L, 2, 0);
            lua_pushinteger(L, slots[at].first_use);
            lua_rawseti(L, -2, 1);
            lua_pushinteger(L, i);
            lua_rawseti(L, -2, 2);
            lua_rawseti(L, 5, ++found);
        } else {
            slots[at] = (name_slot){hash, i};
        }
    }
    return key->failed ? vlr_fail(L, vlr_no_memory) : 1;
}

const luaL_Reg vlr_set_functions[] = {
    {"sort", sort}, {"hash_models", hash_models}, {"name_views", name_views}, {"collisions", collisions}, {NULL, NULL}};
