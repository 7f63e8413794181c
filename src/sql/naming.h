/* The names that vlroute makes, and how engines compare names. */
#ifndef VLR_NAMING_H
#define VLR_NAMING_H

#include "sql/dialect.h"

typedef struct {
    vlr_slice catalog; /* a part that is absent is empty */
    vlr_slice schema;
    vlr_slice name;
} vlr_relation;

/* Appends a key that is equal for two relations just when an engine that
 * compares names in `letter_case` takes them for one. */
void vlr_add_relation_key(vlr_buffer *out, vlr_relation relation, vlr_case letter_case);

/* Append vlroute__<schema>, and <schema>__<name>__<version>. The version is
 * twelve digits that follow from `data_hash`. */
void vlr_add_table_schema(vlr_buffer *out, vlr_relation model);
void vlr_add_table_name(vlr_buffer *out, vlr_relation model, vlr_slice data_hash);

/* Appends <part>__<environment>, with the environment's name in `letter_case`. */
void vlr_add_suffixed(vlr_buffer *out, vlr_slice part, vlr_slice environment, vlr_case letter_case);

/* Appends an identifier as the dialect folds it: as a bare name if it could stand without quotes, else as a quoted one.
 */
void vlr_add_folded(vlr_buffer *out, vlr_slice identifier, const vlr_dialect *dialect);

/* Appends an environment's name as SQLMesh would store it. */
void vlr_add_environment_name(vlr_buffer *out, vlr_slice name);

#endif
