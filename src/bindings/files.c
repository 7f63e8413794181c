/* vlroute.native.files: see lua/types/files.lua. */
#include "bindings/files.h"
#include "core/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>

#define BATCH_TYPE "vlroute.files.batch"

enum { MANY_FILES = 2000 };

typedef struct {
    size_t count;
    vlr_buffer summary; /* what the digest is of: the paths, then each file's hash and error */
    vlr_buffer scratch;
    vlr_file files[];
} batch;

static int release_batch(lua_State *L) {
    batch *read = luaL_checkudata(L, 1, BATCH_TYPE);
    bool is_large = read->count > MANY_FILES;
    while (read->count > 0) {
        vlr_buffer_free(&read->files[--read->count].bytes);
    }
#ifdef __GLIBC__
    if (is_large) {
        malloc_trim(0); /* Lua's small blocks do not come from malloc, so nothing would use that memory again */
    }
#endif
    vlr_buffer_free(&read->summary);
    vlr_buffer_free(&read->scratch);
    return 0;
}

static int read_files(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t limit = (size_t)luaL_checkinteger(L, 2);
    size_t count = lua_rawlen(L, 1);
    luaL_argcheck(L, count < 1U << 30, 1, "too many paths");
    batch *read = vlr_push_owner(L, BATCH_TYPE, sizeof *read + count * sizeof *read->files);
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, 1, (lua_Integer)i + 1) == LUA_TSTRING, 1, "a list of strings expected");
        const char *path = vlr_check_text(L, -1); /* the list keeps it alive until the file has been read */
        read->files[read->count++].path = path;
        vlr_buffer_add(&read->summary, path, strlen(path) + 1);
        lua_pop(L, 1);
    }
    vlr_files_read(read->files, count, limit);
    for (size_t i = 0; i < count; i++) {
        vlr_buffer_add(&read->summary, &read->files[i].hash, sizeof(vlr_hash));
        vlr_buffer_add(&read->summary, &read->files[i].error, sizeof(int));
    }
    return read->summary.failed ? vlr_fail(L, vlr_no_memory) : 1;
}

const vlr_file *vlr_check_file(lua_State *L, lua_Integer number) {
    const batch *read = luaL_checkudata(L, 1, BATCH_TYPE);
    luaL_argcheck(L, number >= 1 && (size_t)number <= read->count, 2, "no such file in the batch");
    return &read->files[number - 1];
}

static const vlr_file *check_file(lua_State *L) {
    return vlr_check_file(L, luaL_checkinteger(L, 2));
}

static int push_decoded(lua_State *L, vlr_slice bytes, const char *encoding, vlr_buffer *scratch) {
    vlr_slice text;
    scratch->length = 0;
    scratch->failed = false;
    const char *reason = vlr_text_decode(bytes, encoding, scratch, &text);
    if (reason) {
        vlr_fail(L, reason);
        lua_pushnil(L);
        lua_pushinteger(L, (lua_Integer)vlr_text_line(text.data, text.length));
        return 4;
    }
    vlr_push_slice(L, text);
    return 1;
}

static int batch_text(lua_State *L) {
    const vlr_file *file = check_file(L);
    batch *read = lua_touserdata(L, 1);
    return file->error ? vlr_fail_errno(L, file->error)
                       : push_decoded(L, vlr_buffer_slice(&file->bytes), NULL, &read->scratch);
}

static int batch_bytes(lua_State *L) {
    const vlr_file *file = check_file(L);
    if (file->error) {
        return vlr_fail_errno(L, file->error);
    }
    vlr_push_slice(L, vlr_buffer_slice(&file->bytes));
    return 1;
}

static int batch_hash(lua_State *L) {
    const vlr_file *file = check_file(L);
    if (file->error) {
        return vlr_fail_errno(L, file->error);
    }
    lua_pushlstring(L, file->hash.digits, sizeof file->hash.digits);
    return 1;
}

static int batch_digest(lua_State *L) {
    const batch *read = luaL_checkudata(L, 1, BATCH_TYPE);
    vlr_hash hash = vlr_hash_of(vlr_buffer_slice(&read->summary));
    lua_pushlstring(L, hash.digits, sizeof hash.digits);
    return 1;
}

static int decode(lua_State *L) {
    vlr_slice bytes = vlr_check_slice(L, 1);
    const char *encoding = lua_isnoneornil(L, 2) ? NULL : vlr_check_text(L, 2);
    return push_decoded(L, bytes, encoding, vlr_push_scratch(L));
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int list(lua_State *L) {
    const char *root = vlr_check_text(L, 1);
    size_t depth = (size_t)luaL_optinteger(L, 2, LUA_MAXINTEGER);
    vlr_buffer *paths = vlr_push_scratch(L);
    vlr_buffer *where = vlr_push_scratch(L);
    vlr_buffer *order = vlr_push_scratch(L);
    int error = vlr_files_list(paths, where, root, depth);
    if (error) {
        vlr_fail_errno(L, error);
        lua_pushstring(L, where->failed ? root : where->data);
        return 4;
    }
    for (size_t at = 0; at < paths->length; at += strlen(paths->data + at) + 1) {
        const char *path = paths->data + at;
        vlr_buffer_add(order, &path, sizeof path);
    }
    if (order->failed) {
        return vlr_fail(L, vlr_no_memory);
    }
    const char **sorted = (void *)order->data;
    size_t count = order->length / sizeof *sorted;
    if (count > 0) {
        qsort(sorted, count, sizeof *sorted, compare_paths);
    }
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushstring(L, sorted[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int status(lua_State *L) {
    const char *path = vlr_check_text(L, 1);
    struct stat found;
    /* A dangling link counts as a file: passing over it would drop a config without a word. */
    if (stat(path, &found) != 0 && lstat(path, &found) != 0) {
        return vlr_fail_errno(L, errno);
    }
    lua_pushstring(L, S_ISDIR(found.st_mode) ? "folder" : "file");
    lua_pushinteger(L, (lua_Integer)found.st_size);
    lua_pushnumber(L, (lua_Number)found.st_mtim.tv_sec + (lua_Number)found.st_mtim.tv_nsec / 1e9);
    lua_pushboolean(L, S_ISREG(found.st_mode));
    return 4;
}

static int make_folder(lua_State *L) {
    return luaL_fileresult(L, mkdir(vlr_check_text(L, 1), 0777) == 0 || errno == EEXIST, NULL);
}

static int real_path(lua_State *L) {
    char resolved[PATH_MAX];
    if (!realpath(vlr_check_text(L, 1), resolved)) {
        return vlr_fail_errno(L, errno);
    }
    lua_pushstring(L, resolved);
    return 1;
}

static int matches(lua_State *L) {
    lua_pushboolean(L, fnmatch(luaL_checkstring(L, 1), luaL_checkstring(L, 2), FNM_NOESCAPE) == 0);
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_files(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"text", batch_text}, {"bytes", batch_bytes}, {"hash", batch_hash}, {"digest", batch_digest}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"read", read_files},         {"decode", decode},       {"list", list},       {"status", status},
        {"make_folder", make_folder}, {"real_path", real_path}, {"matches", matches}, {NULL, NULL},
    };
    vlr_define_type(L, BATCH_TYPE, release_batch, methods);
    luaL_newlib(L, functions);
    return 1;
}
