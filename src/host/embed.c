/* A build step that writes the table of bundle.h.
 *
 *     embed OUTPUT [KIND NAME FILE]...
 *
 * KIND is module (compiled), asset (kept as it is), native (a C module, whose
 * NAME gives its luaopen function) or source (only hashed). */
#include "core/files.h"

#include <lauxlib.h>
#include <stdint.h>
#include <stdlib.h>

enum { KIND, NAME, FILE_PATH, ENTRY_LENGTH };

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
static void compile(char **entry, vlr_buffer *bytes) {
    char chunk_name[256];
    snprintf(chunk_name, sizeof chunk_name, "=%s", entry[NAME]);
    lua_State *L = luaL_newstate();
    if (!L || luaL_loadbufferx(L, bytes->data, bytes->length, chunk_name, "t") != LUA_OK) {
        die(entry[FILE_PATH], L ? lua_tostring(L, -1) : vlr_no_memory);
    }
    bytes->length = 0;
    lua_dump(L, collect, bytes, 0);
    lua_close(L);
}

static bool is(char **entry, const char *kind) {
    return strcmp(entry[KIND], kind) == 0;
}

static void write_entry(FILE *out, char **entry, vlr_buffer *hashes) {
    vlr_file file = {.path = entry[FILE_PATH]};
    vlr_files_read(&file, 1, SIZE_MAX / 8);
    if (file.error) {
        die(file.path, strerror(file.error));
    }
    vlr_buffer_add(hashes, &file.hash, sizeof file.hash);
    if (is(entry, "module")) {
        compile(entry, &file.bytes);
    }
    if (is(entry, "native")) {
        fprintf(out, "{\"vlroute.native.%s\", .open = luaopen_vlroute_native_%s},\n", entry[NAME], entry[NAME]);
    } else if (!is(entry, "source")) {
        fprintf(out, "{\"%s\", %d, .bytes = {\"", entry[NAME], is(entry, "asset"));
        for (size_t i = 0; i < file.bytes.length; i++) {
            fprintf(out, i % 32 == 31 ? "\\%o\"\n\"" : "\\%o", (unsigned char)file.bytes.data[i]);
        }
        fprintf(out, "\", %zu}},\n", file.bytes.length);
    }
    vlr_buffer_free(&file.bytes);
}

int main(int argc, char **argv) {
    if (argc % ENTRY_LENGTH != 2) {
        die("usage", "embed OUTPUT [KIND NAME FILE]...");
    }
    FILE *out = fopen(argv[1], "w");
    if (!out) {
        die(argv[1], "cannot be written");
    }
    fputs("#include \"host/bundle.h\"\n", out);
    for (char **entry = argv + 2; *entry; entry += ENTRY_LENGTH) {
        if (is(entry, "native")) {
            fprintf(out, "int luaopen_vlroute_native_%s(lua_State *L);\n", entry[NAME]);
        }
    }
    vlr_buffer hashes = {0};
    fputs("const vlr_bundled vlr_bundle[] = {\n", out);
    for (char **entry = argv + 2; *entry; entry += ENTRY_LENGTH) {
        write_entry(out, entry, &hashes);
    }
    vlr_hash digest = vlr_hash_of(vlr_buffer_slice(&hashes));
    fprintf(out, "{0}};\nconst char vlr_bundle_digest[] = \"%.*s\";\n", VLR_HASH_DIGITS, digest.digits);
    vlr_buffer_free(&hashes);
    return fclose(out) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
