/* vlroute.native.yaml: libyaml's events, with their lines. See lua/types/yaml.lua. */
#include "bindings/binding.h"

#include <yaml.h>

#define PARSER_TYPE "vlroute.yaml.parser"

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event; /* the latest, kept here so that an error leaks nothing */
    bool open;
} reader;

static int release(lua_State *L) {
    reader *read = luaL_checkudata(L, 1, PARSER_TYPE);
    if (read->open) {
        yaml_event_delete(&read->event);
        yaml_parser_delete(&read->parser);
        read->open = false;
    }
    return 0;
}

static int push_fault(lua_State *L, const yaml_parser_t *parser) {
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem) {
        return vlr_fail(L, vlr_no_memory);
    }
    lua_pushliteral(L, "error");
    lua_pushinteger(L,
                    (lua_Integer)(parser->error == YAML_READER_ERROR ? parser->mark : parser->problem_mark).line + 1);
    if (parser->context) {
        lua_pushfstring(L, "%s %s that starts on line %d", parser->problem, parser->context,
                        (int)parser->context_mark.line + 1);
    } else {
        lua_pushstring(L, parser->problem);
    }
    return 3;
}

static int push_event(lua_State *L, const yaml_event_t *event, const char *type, const yaml_char_t *anchor) {
    lua_pushstring(L, type);
    lua_pushinteger(L, (lua_Integer)event->start_mark.line + 1);
    lua_pushstring(L, (const char *)anchor);
    return 3;
}

static int next(lua_State *L) {
    reader *read = luaL_checkudata(L, 1, PARSER_TYPE);
    luaL_argcheck(L, read->open, 1, "the parser is closed");
    yaml_event_t *event = &read->event;
    for (;;) {
        yaml_event_delete(event);
        if (!yaml_parser_parse(&read->parser, event) || read->parser.error) {
            return push_fault(L, &read->parser);
        }
        switch (event->type) {
        case YAML_SCALAR_EVENT:
            push_event(L, event, "scalar", event->data.scalar.anchor);
            lua_pushlstring(L, (const char *)event->data.scalar.value, event->data.scalar.length);
            lua_pushboolean(L, event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE);
            lua_pushstring(L, (const char *)event->data.scalar.tag);
            return 6;
        case YAML_MAPPING_START_EVENT:
            return push_event(L, event, "map", event->data.mapping_start.anchor);
        case YAML_SEQUENCE_START_EVENT:
            return push_event(L, event, "list", event->data.sequence_start.anchor);
        case YAML_ALIAS_EVENT:
            return push_event(L, event, "alias", event->data.alias.anchor);
        case YAML_MAPPING_END_EVENT:
        case YAML_SEQUENCE_END_EVENT:
            return push_event(L, event, "close", NULL);
        case YAML_STREAM_END_EVENT:
        case YAML_NO_EVENT:
            return push_event(L, event, "end", NULL);
        default:
            break;
        }
    }
}

static int parser(lua_State *L) {
    vlr_slice text = vlr_check_slice(L, 1);
    reader *read = vlr_push_owner(L, PARSER_TYPE, sizeof *read);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, 1); /* libyaml reads the string in place */
    read->open = yaml_parser_initialize(&read->parser);
    if (!read->open) {
        return vlr_fail(L, vlr_no_memory);
    }
    yaml_parser_set_input_string(&read->parser, (const unsigned char *)text.data, text.length);
    return 1;
}

VLR_EXPORT int luaopen_vlroute_native_yaml(lua_State *L) {
    static const luaL_Reg methods[] = {{"next", next}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"parser", parser}, {NULL, NULL}};
    vlr_define_type(L, PARSER_TYPE, release, methods);
    luaL_newlib(L, functions);
    return 1;
}
