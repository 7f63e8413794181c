#include "core/yaml_tree.h"

#include <yaml.h>

enum { LONGEST_TEXT = 1 << 29 }; /* so that every line and offset fits its field */
enum { ENTRY_DEPTH = 2 };

/* A map or a list that has yet to be closed. */
typedef struct {
    size_t index;
    bool wants_key;
    bool is_unwanted;
} parent;

typedef struct {
    vlr_yaml_tree *tree;
    vlr_yaml_limits limits;
    vlr_buffer parents;
    size_t count; /* of nodes, with those that were dropped */
} builder;

static parent *innermost(const builder *build) {
    return build->parents.length ? (parent *)(void *)(build->parents.data + build->parents.length) - 1 : NULL;
}

static bool is(vlr_slice text, vlr_slice other) {
    return text.length == other.length && memcmp(text.data, other.data, text.length) == 0;
}

/* Is the next node the value of the unwanted key? */
static bool is_unwanted(const builder *build) {
    const vlr_yaml_tree *tree = build->tree;
    const parent *within = innermost(build);
    return build->parents.length == (ENTRY_DEPTH + 1) * sizeof *within && build->limits.unwanted.length > 0 &&
           vlr_yaml_at(tree, within->index)->kind == VLR_YAML_MAP && !within->wants_key &&
           is(vlr_yaml_text(tree, vlr_yaml_at(tree, vlr_yaml_count(tree) - 1)), build->limits.unwanted);
}

static void close_parent(builder *build, const parent *within) {
    vlr_yaml_tree *tree = build->tree;
    vlr_yaml_node *node = vlr_yaml_at(tree, within->index);
    if (within->is_unwanted) {
        tree->nodes.length = (within->index + 1) * sizeof *node;
        tree->texts.length = node->start;
    }
    node->size = (uint32_t)(vlr_yaml_count(tree) - within->index - 1);
    build->parents.length -= sizeof *within;
}

/* This and the next two return false for what a tree cannot hold. */
static bool add_node(builder *build, const yaml_event_t *event, vlr_yaml_kind kind, vlr_slice text) {
    vlr_yaml_tree *tree = build->tree;
    size_t index = vlr_yaml_count(tree);
    parent *within = innermost(build);
    vlr_yaml_node node = {kind & 3U, (event->start_mark.line + 1) & 0x3FFFFFFFU, (uint32_t)tree->texts.length,
                          (uint32_t)text.length};
    bool is_merge = is(text, (vlr_slice){"<<", 2});
    bool is_misplaced = within ? within->wants_key && (is_merge || !vlr_yaml_is_scalar(&node)) : index > 0;
    if (is_misplaced || ++build->count > build->limits.nodes ||
        build->parents.length / sizeof(parent) > build->limits.depth) {
        return false;
    }
    parent opened = {index, kind == VLR_YAML_MAP, is_unwanted(build)};
    if (within) {
        within->wants_key = !within->wants_key && vlr_yaml_at(tree, within->index)->kind == VLR_YAML_MAP;
    }
    vlr_buffer_add(&tree->nodes, &node, sizeof node);
    vlr_buffer_add_slice(&tree->texts, text);
    if (!vlr_yaml_is_scalar(&node)) {
        vlr_buffer_add(&build->parents, &opened, sizeof opened);
    }
    return !tree->nodes.failed && !tree->texts.failed && !build->parents.failed;
}

static bool add_scalar(builder *build, const yaml_event_t *event) {
    const char *tag = (const char *)event->data.scalar.tag;
    bool is_bare = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && (!tag || strcmp(tag, YAML_STR_TAG) != 0);
    vlr_slice text = {(const char *)event->data.scalar.value, event->data.scalar.length};
    return add_node(build, event, is_bare ? VLR_YAML_BARE : VLR_YAML_TEXT, text);
}

static bool add_event(builder *build, const yaml_event_t *event) {
    const parent *within = innermost(build);
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(build, event);
    case YAML_MAPPING_START_EVENT:
        return add_node(build, event, VLR_YAML_MAP, (vlr_slice){"", 0});
    case YAML_SEQUENCE_START_EVENT:
        return add_node(build, event, VLR_YAML_LIST, (vlr_slice){"", 0});
    case YAML_MAPPING_END_EVENT:
    case YAML_SEQUENCE_END_EVENT:
        if (within) {
            close_parent(build, within);
        }
        return within != NULL;
    default:
        return event->type != YAML_ALIAS_EVENT;
    }
}

bool vlr_yaml_tree_read(vlr_yaml_tree *tree, vlr_slice text, vlr_yaml_limits limits) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) {
        return false;
    }
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.length);
    builder build = {.tree = tree, .limits = limits};
    bool is_held = text.length < LONGEST_TEXT;
    bool has_memory = true;
    for (bool is_over = false; is_held && !is_over;) {
        yaml_event_t event;
        bool is_valid = yaml_parser_parse(&parser, &event) && !parser.error;
        has_memory = is_valid || (parser.error != YAML_MEMORY_ERROR && parser.problem);
        is_held = is_valid && add_event(&build, &event);
        is_over = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    has_memory = has_memory && !tree->nodes.failed && !tree->texts.failed && !build.parents.failed;
    yaml_parser_delete(&parser);
    vlr_buffer_free(&build.parents);
    if (!is_held) {
        vlr_yaml_tree_free(tree);
    }
    return has_memory;
}

void vlr_yaml_tree_free(vlr_yaml_tree *tree) {
    vlr_buffer_free(&tree->nodes);
    vlr_buffer_free(&tree->texts);
}
