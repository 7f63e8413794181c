/* Finds the output columns of a query's outermost SELECT. */
#ifndef VLR_OUTPUTS_H
#define VLR_OUTPUTS_H

#include "sql/lexer.h"

/* The text from that SELECT up to the clause after its columns, or to `end`,
 * which ends the statement. It is empty if the statement is no query, or if no
 * comment stands there, as in most. */
vlr_slice vlr_commented_outputs(const vlr_token *first, const vlr_token *end);

#endif
