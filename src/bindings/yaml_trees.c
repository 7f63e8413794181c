/* vlroute.native.yaml_trees: see lua/types/yaml_trees.lua. */
#include "bindings/files.h"
#include "core/parallel.h"
#include "core/text.h"
#include "core/yaml_tree.h"

#define TREE_TYPE "vlroute.yaml.tree"

typedef struct {
    vlr_yaml_tree *tree;
    const vlr_file *file;
    vlr_yaml_limits limits;
    bool had_memory;
} reading;

static int release(lua_State *L) {
    vlr_yaml_tree_free(luaL_checkudata(L, 1, TREE_TYPE));
    return 0;
}

static void read_one(void *readings, size_t index) {
    reading *work = (reading *)readings + index;
    vlr_buffer scratch = {0};
    vlr_slice text;
    const char *reason = vlr_text_decode(vlr_buffer_slice(&work->file->bytes), NULL, &scratch, &text);
    bool is_text = !reason && !work->file->error;
    work->had_memory = is_text ? vlr_yaml_tree_read(work->tree, text, work->limits) : reason != vlr_no_memory;
    vlr_buffer_free(&scratch);
}

static int read_trees(lua_State *L) {
    luaL_checktype(L, 2, LUA_TTABLE);
    vlr_yaml_limits limits = {(size_t)luaL_checkinteger(L, 3), (size_t)luaL_checkinteger(L, 4), vlr_opt_slice(L, 5)};
    size_t count = lua_rawlen(L, 2);
    luaL_argcheck(L, count < 1U << 30, 2, "too many files");
    reading *readings = lua_newuserdatauv(L, count * sizeof *readings, 0);
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        readings[i] = (reading){vlr_push_owner(L, TREE_TYPE, sizeof(vlr_yaml_tree)), NULL, limits, false};
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    /* Nothing is allocated from here on, so no finalizer can close the batch. */
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, 2, (lua_Integer)i + 1);
        readings[i].file = vlr_check_file(L, lua_tointeger(L, -1));
        lua_pop(L, 1);
    }
    vlr_run_jobs(read_one, readings, count, 1);
    for (size_t i = 0; i < count; i++) {
        if (!readings[i].had_memory) {
            return vlr_fail(L, vlr_no_memory);
        }
        if (vlr_yaml_count(readings[i].tree) == 0) {
            lua_pushboolean(L, false);
            lua_rawseti(L, -2, (lua_Integer)i + 1);
        }
    }
    return 1;
}

static size_t check_index(lua_State *L, const vlr_yaml_tree *tree) {
    lua_Integer index = luaL_checkinteger(L, 2);
    luaL_argcheck(L, index >= 0 && (size_t)index < vlr_yaml_count(tree), 2, "no such node in the tree");
    return (size_t)index;
}

static int node(lua_State *L) {
    static const char *const kinds[] = {"map", "list", "text", "bare"};
    const vlr_yaml_tree *tree = luaL_checkudata(L, 1, TREE_TYPE);
    size_t index = check_index(L, tree);
    const vlr_yaml_node *found = vlr_yaml_at(tree, index);
    lua_pushstring(L, kinds[found->kind]);
    lua_pushinteger(L, found->line);
    lua_pushinteger(L, (lua_Integer)vlr_yaml_after(tree, index));
    if (!vlr_yaml_is_scalar(found)) {
        return 3;
    }
    vlr_push_slice(L, vlr_yaml_text(tree, found));
    return 4;
}

static int find(lua_State *L) {
    const vlr_yaml_tree *tree = luaL_checkudata(L, 1, TREE_TYPE);
    size_t map = check_index(L, tree);
    vlr_slice wanted = vlr_check_slice(L, 3);
    size_t end = vlr_yaml_at(tree, map)->kind == VLR_YAML_MAP ? vlr_yaml_after(tree, map) : 0;
    size_t found = 0;
    for (size_t at = map + 1; at < end; at = vlr_yaml_after(tree, at + 1)) {
        vlr_slice key = vlr_yaml_text(tree, vlr_yaml_at(tree, at));
        found = key.length == wanted.length && memcmp(key.data, wanted.data, key.length) == 0 ? at : found;
    }
    if (!found) {
        return 0;
    }
    lua_pushinteger(L, (lua_Integer)found + 1);
    lua_pushinteger(L, vlr_yaml_at(tree, found)->line);
    return 2;
}

VLR_EXPORT int luaopen_vlroute_native_yaml_trees(lua_State *L) {
    static const luaL_Reg methods[] = {{"node", node}, {"find", find}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"read", read_trees}, {NULL, NULL}};
    vlr_define_type(L, TREE_TYPE, release, methods);
    luaL_newlib(L, functions);
    return 1;
}
