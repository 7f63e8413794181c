/* Tells how much work a search with one of Lua's string patterns takes.
 *
 * Nothing can interrupt Lua's own matcher, and a short pattern can backtrack for
 * years. So a policy's search is first rehearsed here, where steps are counted.
 * A bound from the lengths alone would refuse ordinary searches of long texts, and a
 * signal could not leave gsub safely. */
#ifndef VLR_PATTERN_COST_H
#define VLR_PATTERN_COST_H

#include "core/buffer.h"

#include <stdint.h>

/* A zero byte follows the text and the pattern, as it follows each of Lua's strings. */
typedef struct {
    vlr_slice text;
    vlr_slice pattern; /* without the ^ that anchors it */
    size_t start;      /* an offset in `text` */
    int64_t matches;   /* the search ends after so many */
    bool is_anchored;
    bool is_plain; /* the pattern has no special characters */
} vlr_search;

/* Returns the steps, or more than `limit` as soon as it is passed. Counting ends
 * at a mistake in the pattern, as Lua's search will. Allocates nothing. */
int64_t vlr_pattern_cost(const vlr_search *search, int64_t limit);

#endif
