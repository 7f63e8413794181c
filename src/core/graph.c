#include "core/graph.h"

vlr_cycle vlr_graph_sort(vlr_node *nodes, size_t count, const size_t *parents, size_t *order) {
    vlr_cycle cycle = {0};
    for (size_t root = 1; root <= count; root++) {
        for (size_t at = nodes[root].state == VLR_UNSEEN ? root : 0; at;) {
            vlr_node *node = &nodes[at];
            size_t parent = node->next < node->end ? parents[node->next++] : 0;
            node->state = parent ? VLR_OPEN : VLR_SORTED;
            if (!parent) {
                *order++ = at;
                at = node->child;
            } else if (nodes[parent].state == VLR_UNSEEN) {
                nodes[parent].child = at;
                at = parent;
            } else if (nodes[parent].state == VLR_OPEN && parent != at && !cycle.last) {
                cycle = (vlr_cycle){parent, at};
            }
        }
    }
    return cycle;
}
