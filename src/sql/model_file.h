/* Reads a SQLMesh model file in one pass: the MODEL block, and of the SQL after
 * it the references and a hash that comments and space do not change. */
#ifndef VLR_MODEL_FILE_H
#define VLR_MODEL_FILE_H

#include "core/hash.h"
#include "sql/references.h"

typedef struct {
    vlr_slice key;   /* without quotes; a macro call that stands for properties starts with @ */
    vlr_slice value; /* as written, from its first token to its last */
    size_t line;
} vlr_property;

/* A zeroed file is safe to scan into and to free. It can be scanned into again,
 * which reuses its memory. Its slices and tokens point into the text. */
typedef struct {
    vlr_buffer tokens;
    vlr_buffer properties; /* of vlr_property */
    vlr_buffer references; /* of vlr_reference */
    vlr_buffer scratch;

    bool has_block;
    bool block_has_variables;
    vlr_slice preamble; /* the comments before the block */

    size_t statements; /* audits aside */
    vlr_slice query;   /* from the first statement to the last */
    vlr_slice outputs; /* the query's output columns, if a comment stands among them */
    vlr_hash digest;
    bool has_variables;
    bool has_jinja;

    const char *fault; /* why the block, or else the SQL after it, cannot be read */
    size_t fault_line;
} vlr_model_file;

/* Returns false if the MODEL block cannot be read. A fault after the block only
 * sets `fault`, because such a model can still be routed. */
bool vlr_model_file_scan(vlr_model_file *file, vlr_slice text, const vlr_dialect *dialect);

void vlr_model_file_free(vlr_model_file *file);

#endif
