/* Reads a relation's name, such as sales."Order Lines", and folds its parts. */
#ifndef VLR_NAME_H
#define VLR_NAME_H

#include "sql/lexer.h"

/* A key is catalog, schema and name, with this between them. A part that the
 * name lacks is empty. No part may hold a control character, so none holds this. */
#define VLR_KEY_SEPARATOR '\x1F'

/* Returns the token after the dotted name that starts at `first`, or `first`
 * itself where no name starts there. */
const vlr_token *vlr_name_end(const vlr_token *first, const vlr_dialect *dialect);

/* Appends the key of the name in [first, end). Returns NULL, or a static reason,
 * and then `key` is as it was. */
const char *vlr_name_add_key(vlr_buffer *key, const vlr_token *first, const vlr_token *end, const vlr_dialect *dialect);

#endif
