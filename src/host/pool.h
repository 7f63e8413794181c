/* Lua's allocator in the host. A run makes hundreds of thousands of small strings and tables, and Lua
 * says how big each was when it frees it, so small blocks need neither a header nor a search.
 * On 10,000 models, malloc takes 15% more of the processor's time for `routes`, and 9% more for `plan`. */
#ifndef VLR_POOL_H
#define VLR_POOL_H

#include <stddef.h>

enum { VLR_POOL_CLASSES = 64 };

/* A zeroed pool is empty. Memory that it takes is reused, and goes back to the system only at exit. */
typedef struct {
    void *free_blocks[VLR_POOL_CLASSES]; /* by size; each block starts with a pointer to the next */
    char *unused;                        /* what is left of the latest slab */
    size_t unused_size;
    size_t slab_size;
} vlr_pool;

/* A lua_Alloc, whose first argument is a vlr_pool. */
void *vlr_pool_allocate(void *pool, void *block, size_t old_size, size_t new_size);

#endif
