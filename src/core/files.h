/* Lists a folder's files, and reads many files at once. */
#ifndef VLR_FILES_H
#define VLR_FILES_H

#include "core/hash.h"

typedef struct {
    const char *path; /* borrowed */
    vlr_buffer bytes;
    vlr_hash hash; /* of the bytes */
    int error;     /* 0, or an errno; EFBIG past the limit */
} vlr_file;

/* Reads and hashes each file, on several threads if there are many. Free `bytes` even after an error. */
void vlr_files_read(vlr_file *files, size_t count, size_t limit);

/* Appends to `paths` the terminated path, relative to `root`, of each file under
 * it, in no order. Links to folders are followed, but each folder is entered once,
 * and under its own name if it has one there. No path has more than `depth` parts.
 * Returns 0, or an errno, and then `where` holds the terminated path of the folder
 * that could not be read. */
int vlr_files_list(vlr_buffer *paths, vlr_buffer *where, const char *root, size_t depth);

#endif
