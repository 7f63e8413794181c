/* Lua's allocator in the host. A run makes hundreds of thousands of small strings and tables, and Lua
 * says how big each was when it frees it, so small blocks need neither a header nor a search.
 * On 10,000 models, malloc takes 15% more of the processor's time for `routes`, and 9% more for `plan`. */
#ifndef VLR_POOL_H
#define VLR_POOL_H

#include <stddef.h>

/* A lua_Alloc for one thread. Memory that it takes is reused, and goes back to the system only at exit. */
void *vlr_pool_allocate(void *unused, void *block, size_t old_size, size_t new_size);

#endif
