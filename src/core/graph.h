/* Puts nodes in order, parents first. It does not recurse, since a chain may be deeper than any stack. */
#ifndef VLR_GRAPH_H
#define VLR_GRAPH_H

#include <stddef.h>

/* Nodes are known by their indexes, from 1. 0 is none. */
typedef struct {
    size_t next; /* the caller sets these two: its parents are parents[next] up to, but not with, parents[end] */
    size_t end;
    size_t child; /* the node through which it was reached */
    enum { VLR_UNSEEN, VLR_OPEN, VLR_SORTED } state;
} vlr_node;

/* Nodes that are each other's ancestors: `child` leads from `last` to `first`. */
typedef struct {
    size_t first;
    size_t last;
} vlr_cycle;

/* Writes the indexes of nodes[1] to nodes[count] to `order`, and returns the first cycle that it met, or zeroes.
 * Being its own parent is no cycle. */
vlr_cycle vlr_graph_sort(vlr_node *nodes, size_t count, const size_t *parents, size_t *order);

#endif
