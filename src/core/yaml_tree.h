/* Holds a YAML document in two flat buffers, so that it can be read on any thread and costs little until it is used. */
#ifndef VLR_YAML_TREE_H
#define VLR_YAML_TREE_H

#include "core/buffer.h"

#include <stdint.h>

/* VLR_YAML_BARE is a scalar that may stand for a number, a boolean or null. */
typedef enum { VLR_YAML_MAP, VLR_YAML_LIST, VLR_YAML_TEXT, VLR_YAML_BARE } vlr_yaml_kind;

typedef struct {
    uint32_t kind : 2;
    uint32_t line : 30; /* from 1 */
    uint32_t start;     /* of a scalar, within `texts` */
    uint32_t size;      /* of a scalar, its bytes; else the nodes within it at any depth, which follow it */
} vlr_yaml_node;

/* A zeroed tree is empty and safe to free. */
typedef struct {
    vlr_buffer nodes; /* of vlr_yaml_node, from the root; a map holds keys and values in turn */
    vlr_buffer texts;
} vlr_yaml_tree;

typedef struct {
    size_t depth;
    size_t nodes;
    vlr_slice
        unwanted; /* a key whose map or list is kept empty in an entry, which is a map two levels below the root */
} vlr_yaml_limits;

/* Fills the empty `tree` and keeps no pointer into `text`. It stays empty unless the text is one valid document within
 * the limits, with no alias, no merge key and only scalars as keys. Returns false only if memory ran out. */
bool vlr_yaml_tree_read(vlr_yaml_tree *tree, vlr_slice text, vlr_yaml_limits limits);

/* Leaves `tree` empty, so a second call does nothing. */
void vlr_yaml_tree_free(vlr_yaml_tree *tree);

static inline size_t vlr_yaml_count(const vlr_yaml_tree *tree) {
    return tree->nodes.length / sizeof(vlr_yaml_node);
}

static inline vlr_yaml_node *vlr_yaml_at(const vlr_yaml_tree *tree, size_t index) {
    return (vlr_yaml_node *)(void *)tree->nodes.data + index;
}

static inline bool vlr_yaml_is_scalar(const vlr_yaml_node *node) {
    return node->kind >= VLR_YAML_TEXT;
}

/* The index that follows a node and all within it. */
static inline size_t vlr_yaml_after(const vlr_yaml_tree *tree, size_t index) {
    const vlr_yaml_node *node = vlr_yaml_at(tree, index);
    return index + 1 + (vlr_yaml_is_scalar(node) ? 0 : node->size);
}

/* A scalar's text, valid as long as the tree. */
static inline vlr_slice vlr_yaml_text(const vlr_yaml_tree *tree, const vlr_yaml_node *node) {
    return (vlr_slice){vlr_buffer_slice(&tree->texts).data + node->start, node->size};
}

#endif
