/* vlroute.native.sql: see lua/types/sql.lua. */
#include "bindings/binding.h"
#include "core/parallel.h"
#include "sql/model_file.h"
#include "sql/name.h"

#define FILE_TYPE "vlroute.sql.file"
#define SCANNER_TYPE "vlroute.sql.scanner"

static int release_file(lua_State *L) {
    vlr_model_file_free(luaL_checkudata(L, 1, FILE_TYPE));
    return 0;
}

static void set_flag(lua_State *L, const char *name, bool value) {
    if (value) {
        lua_pushboolean(L, true);
        lua_setfield(L, -2, name);
    }
}

static void set_slice(lua_State *L, const char *name, vlr_slice value) {
    vlr_push_slice(L, value);
    lua_setfield(L, -2, name);
}

static void set_span(lua_State *L, vlr_slice text, const char *first, const char *end) {
    vlr_set_integer(L, "first", (size_t)(first - text.data) + 1);
    vlr_set_integer(L, "last", (size_t)(end - text.data));
}

static int fail_at(lua_State *L, const char *reason, size_t line) {
    vlr_fail(L, reason);
    lua_pushinteger(L, (lua_Integer)line);
    return 3;
}

static int tokens(lua_State *L) {
    static const char *const types[] = {"end", "word", "quoted", "string", "number", "variable", "symbol", "jinja"};
    vlr_slice text = vlr_check_slice(L, 1);
    const vlr_dialect *dialect = luaL_checkudata(L, 2, VLR_DIALECT_TYPE);
    vlr_buffer *array = vlr_push_scratch(L);
    vlr_buffer *value = vlr_push_scratch(L);
    const char *reason = vlr_tokenize(array, text, dialect);
    if (reason) {
        return vlr_fail(L, reason);
    }
    lua_newtable(L);
    lua_Integer count = 0;
    for (const vlr_token *token = vlr_tokens(array); token->type != VLR_END; token++) {
        lua_createtable(L, 0, 6);
        vlr_set_string(L, "type", types[token->type]);
        set_slice(L, "text", (vlr_slice){token->start, token->length});
        vlr_add_unquoted(value, token, dialect);
        vlr_push_buffer(L, value);
        lua_setfield(L, -2, "value");
        set_span(L, text, token->start, vlr_token_end(token));
        set_flag(L, "has_variable", token->has_variable);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

/* Pushes the references as keys, or with `text` as tables that also say where each stands. */
static void push_references(lua_State *L, vlr_model_file *file, const vlr_dialect *dialect, const vlr_slice *text) {
    const vlr_reference *found = (const void *)file->references.data;
    size_t count = file->references.length / sizeof *found;
    lua_createtable(L, (int)count, 0);
    lua_Integer kept = 0;
    for (size_t i = 0; i < count; i++) {
        file->scratch.length = 0;
        if (vlr_name_add_key(&file->scratch, found[i].first, found[i].end, dialect) && !file->scratch.failed) {
            continue; /* it is no name that a model could have */
        }
        vlr_push_buffer(L, &file->scratch);
        if (text) {
            lua_createtable(L, 0, 4);
            lua_insert(L, -2);
            lua_setfield(L, -2, "key");
            set_span(L, *text, found[i].first->start, vlr_token_end(found[i].end - 1));
            set_flag(L, "aliased", found[i].aliased);
        }
        lua_rawseti(L, -2, ++kept);
    }
}

static int references(lua_State *L) {
    vlr_slice text = vlr_check_slice(L, 1);
    const vlr_dialect *dialect = luaL_checkudata(L, 2, VLR_DIALECT_TYPE);
    vlr_model_file *file = lua_touserdata(L, lua_upvalueindex(1));
    if (!vlr_model_file_scan(file, text, dialect) || file->fault) {
        return fail_at(L, file->fault, file->fault_line);
    }
    push_references(L, file, dialect, &text);
    return 1;
}

/* Sets `properties` and `lines`. Of a property that stands twice, the last counts. */
static void set_properties(lua_State *L, vlr_model_file *file) {
    const vlr_property *properties = (const void *)file->properties.data;
    size_t count = file->properties.length / sizeof *properties;
    lua_createtable(L, 0, (int)count);
    lua_createtable(L, 0, (int)count);
    for (size_t i = 0; i < count; i++) {
        file->scratch.length = 0;
        vlr_text_add_cased(&file->scratch, properties[i].key, VLR_LOWER_ASCII);
        vlr_push_buffer(L, &file->scratch);
        lua_pushvalue(L, -1);
        lua_pushinteger(L, (lua_Integer)properties[i].line);
        lua_rawset(L, -4);
        vlr_push_slice(L, properties[i].value);
        lua_rawset(L, -4);
    }
    lua_setfield(L, -3, "lines");
    lua_setfield(L, -2, "properties");
}

static int push_scanned(lua_State *L, vlr_model_file *file, vlr_slice text, const vlr_dialect *dialect) {
    lua_createtable(L, 0, 16); /* with room for what the loader adds */
    if (file->has_block) {
        set_properties(L, file);
    }
    push_references(L, file, dialect, NULL);
    lua_setfield(L, -2, "references");
    set_slice(L, "digest", (vlr_slice){file->digest.digits, sizeof file->digest.digits});
    vlr_set_integer(L, "statements", file->statements);
    set_span(L, text, file->query.data, file->query.data + file->query.length);
    if (file->outputs.length > 0) {
        lua_createtable(L, 0, 2);
        set_span(L, text, file->outputs.data, file->outputs.data + file->outputs.length);
        lua_setfield(L, -2, "outputs");
    }
    if (file->preamble.length > 0) {
        vlr_set_integer(L, "preamble", file->preamble.length);
    }
    set_flag(L, "block_has_variables", file->block_has_variables);
    set_flag(L, "has_variables", file->has_variables);
    set_flag(L, "has_jinja", file->has_jinja);
    if (file->fault) {
        vlr_set_string(L, "fault", file->fault);
        vlr_set_integer(L, "fault_line", file->fault_line);
    }
    return 1;
}

static int scan(lua_State *L) {
    vlr_slice text = vlr_check_slice(L, 1);
    const vlr_dialect *dialect = luaL_checkudata(L, 2, VLR_DIALECT_TYPE);
    vlr_model_file *file = lua_touserdata(L, lua_upvalueindex(1));
    return vlr_model_file_scan(file, text, dialect) ? push_scanned(L, file, text, dialect)
                                                    : fail_at(L, file->fault, file->fault_line);
}

enum { TEXTS_AT_ONCE = 128 };

typedef struct {
    vlr_slice text; /* the scanner's user value keeps it alive */
    vlr_model_file file;
    bool is_read;
} slot;

typedef struct {
    vlr_background work;
    vlr_dialect dialect;
    slot slots[TEXTS_AT_ONCE];
} scanner;

static int release_scanner(lua_State *L) {
    scanner *ahead = luaL_checkudata(L, 1, SCANNER_TYPE);
    vlr_background_finish(&ahead->work);
    ahead->work.count = 0;
    for (size_t i = 0; i < TEXTS_AT_ONCE; i++) {
        vlr_model_file_free(&ahead->slots[i].file);
    }
    return 0;
}

static void scan_slot(void *context, size_t index) {
    scanner *ahead = context;
    slot *one = &ahead->slots[index];
    one->is_read = vlr_model_file_scan(&one->file, one->text, &ahead->dialect);
}

static int scanner_start(lua_State *L) {
    scanner *ahead = luaL_checkudata(L, 1, SCANNER_TYPE);
    luaL_checktype(L, 2, LUA_TTABLE);
    size_t count = lua_rawlen(L, 2);
    luaL_argcheck(L, count <= TEXTS_AT_ONCE, 2, "too many texts");
    lua_createtable(L, (int)count, 0);
    vlr_background_finish(&ahead->work);
    ahead->work.count = 0;
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, 2, (lua_Integer)i + 1) == LUA_TSTRING, 2, "a list of strings expected");
        ahead->slots[i].text = vlr_check_slice(L, -1);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setiuservalue(L, 1, 1);
    ahead->work = (vlr_background){.job = scan_slot, .context = ahead, .count = count};
    vlr_background_start(&ahead->work);
    return 0;
}

static int scanner_take(lua_State *L) {
    scanner *ahead = luaL_checkudata(L, 1, SCANNER_TYPE);
    lua_Integer number = luaL_checkinteger(L, 2);
    luaL_argcheck(L, number >= 1 && (size_t)number <= ahead->work.count, 2, "no such text");
    vlr_background_finish(&ahead->work);
    slot *one = &ahead->slots[number - 1];
    return one->is_read ? push_scanned(L, &one->file, one->text, &ahead->dialect) : 0;
}

static int new_scanner(lua_State *L) {
    const vlr_dialect *dialect = luaL_checkudata(L, 1, VLR_DIALECT_TYPE);
    scanner *ahead = vlr_push_owner(L, SCANNER_TYPE, sizeof *ahead);
    ahead->dialect = *dialect;
    lua_pushinteger(L, TEXTS_AT_ONCE);
    return 2;
}

VLR_EXPORT int luaopen_vlroute_native_sql(lua_State *L) {
    static const luaL_Reg methods[] = {{"start", scanner_start}, {"take", scanner_take}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"tokens", tokens}, {"references", references}, {"scan", scan}, {"scanner", new_scanner}, {NULL, NULL}};
    vlr_define_type(L, FILE_TYPE, release_file, NULL);
    vlr_define_type(L, SCANNER_TYPE, release_scanner, methods);
    luaL_newlibtable(L, functions);
    vlr_push_owner(L, FILE_TYPE, sizeof(vlr_model_file)); /* reused from file to file */
    luaL_setfuncs(L, functions, 1);
    return 1;
}
