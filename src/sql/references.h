/* Finds the tables that a query reads. Names of CTEs, functions and columns are not among them. */
#ifndef VLR_REFERENCES_H
#define VLR_REFERENCES_H

#include "sql/lexer.h"

typedef struct {
    const vlr_token *first; /* the name is the tokens in [first, end) */
    const vlr_token *end;
    bool aliased;
} vlr_reference;

/* Appends a vlr_reference to `found` for each table in the statements of
 * [first, end), in order. Returns NULL, or a static reason. */
const char *vlr_find_references(vlr_buffer *found, const vlr_token *first, const vlr_token *end,
                                const vlr_dialect *dialect);

#endif
