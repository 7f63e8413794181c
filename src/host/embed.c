/* A build step that writes the tables of bundle.h.
 *
 *     embed OUTPUT [KIND NAME FILE]...
 *
 * KIND is module (compiled), asset (kept as it is), native (a C module, whose
 * NAME gives its luaopen function) or source (only hashed). */
#include "core/files.h"

#include <lauxlib.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    const char *kind;
    const char *name;
    const char *file;
} entry;

static _Noreturn void die(const char *subject, const char *reason) {
    fprintf(stderr, "embed: %s: %s\n", subject, reason);
    exit(EXIT_FAILURE);
}

static int collect(lua_State *L, const void *bytes, size_t length, void *buffer) {
    (void)L;
    vlr_buffer_add(buffer, bytes, length);
    return 0;
}

/* Debug information stays in, so that a traceback has lines. */
static void compile(const entry *module, vlr_buffer *bytes) {
    char chunk_name[256];
    snprintf(chunk_name, sizeof chunk_name, "=%s", module->name);
    lua_State *L = luaL_newstate();
    if (!L || luaL_loadbufferx(L, bytes->data, bytes->length, chunk_name, "t") != LUA_OK) {
        die(module->file, L ? lua_tostring(L, -1) : vlr_no_memory);
    }
    bytes->length = 0;
    lua_dump(L, collect, bytes, 0);
    lua_close(L);
}

static void write_data(FILE *out, size_t number, const entry *item, vlr_buffer *hashes) {
    vlr_file file = {.path = item->file};
    vlr_files_read(&file, 1, SIZE_MAX / 8);
    if (file.error) {
        die(item->file, strerror(file.error));
    }
    vlr_buffer_add(hashes, &file.hash, sizeof file.hash);
    if (strcmp(item->kind, "module") == 0) {
        compile(item, &file.bytes);
    }
    if (strcmp(item->kind, "module") == 0 || strcmp(item->kind, "asset") == 0) {
        fprintf(out, "static const unsigned char data_%zu[] = \"", number);
        for (size_t i = 0; i < file.bytes.length; i++) {
            fprintf(out, i % 32 == 31 ? "\\%o\"\n\"" : "\\%o", (unsigned char)file.bytes.data[i]);
        }
        fputs("\";\n", out);
    } else if (strcmp(item->kind, "native") == 0) {
        fprintf(out, "int luaopen_vlroute_native_%s(lua_State *L);\n", item->name);
    }
    vlr_buffer_free(&file.bytes);
}

static void write_table(FILE *out, const char *declaration, const char *kind, const entry *entries, size_t count) {
    fprintf(out, "const %s[] = {\n", declaration);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(entries[i].kind, kind) != 0) {
            continue;
        }
        if (strcmp(kind, "native") == 0) {
            fprintf(out, "{\"vlroute.native.%s\", luaopen_vlroute_native_%s},\n", entries[i].name, entries[i].name);
        } else {
            fprintf(out, "{\"%s\", data_%zu, sizeof data_%zu - 1},\n", entries[i].name, i, i);
        }
    }
    fputs("{0}};\n", out);
}

int main(int argc, char **argv) {
    if (argc < 2 || argc % 3 != 2) {
        die("usage", "embed OUTPUT [KIND NAME FILE]...");
    }
    FILE *out = fopen(argv[1], "w");
    size_t count = (size_t)argc / 3;
    entry *entries = calloc(count + 1, sizeof *entries);
    if (!out || !entries) {
        die(argv[1], "cannot be written");
    }
    vlr_buffer hashes = {0};
    fputs("#include \"host/bundle.h\"\n", out);
    for (size_t i = 0; i < count; i++) {
        entries[i] = (entry){argv[2 + 3 * i], argv[3 + 3 * i], argv[4 + 3 * i]};
        write_data(out, i, &entries[i], &hashes);
    }
    write_table(out, "vlr_bundled vlr_bundled_modules", "module", entries, count);
    write_table(out, "vlr_bundled vlr_bundled_assets", "asset", entries, count);
    write_table(out, "vlr_native vlr_native_modules", "native", entries, count);
    vlr_hash digest = vlr_hash_of(vlr_buffer_slice(&hashes));
    fprintf(out, "const char vlr_bundle_digest[] = \"%.*s\";\n", VLR_HASH_DIGITS, digest.digits);
    vlr_buffer_free(&hashes);
    free(entries);
    return fclose(out) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
