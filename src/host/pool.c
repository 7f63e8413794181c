#include "host/pool.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { GRAIN = 16, LARGEST_BLOCK = 1024, FIRST_SLAB = 128 << 10, LARGEST_SLAB = 2 << 20 };

static void *free_blocks[LARGEST_BLOCK / GRAIN]; /* by size; each block starts with a pointer to the next */
static char *rest;                               /* what is left of the latest slab */
static size_t rest_size;

static bool is_small(size_t size) {
    return size <= LARGEST_BLOCK;
}

static size_t class_of(size_t size) {
    return (size - 1) / GRAIN;
}

/* Slabs start small, for a quick start, and grow to a huge page. Either piece of advice saves a fault for each
 * small page, and a kernel that knows neither is only slower. */
static bool add_slab(void) {
    static size_t size = FIRST_SLAB;
    void *slab = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (slab == MAP_FAILED) {
        return false;
    }
    madvise(slab, size, MADV_HUGEPAGE);
#ifdef MADV_POPULATE_WRITE
    madvise(slab, size, MADV_POPULATE_WRITE);
#endif
    rest = slab;
    rest_size = size;
    size = size < LARGEST_SLAB ? 2 * size : size;
    return true;
}

static void *take(size_t size) {
    if (!is_small(size)) {
        return malloc(size);
    }
    void **list = &free_blocks[class_of(size)];
    void *block = *list;
    if (block) {
        memcpy(list, block, sizeof *list);
        return block;
    }
    size_t rounded = (class_of(size) + 1) * GRAIN;
    if (rest_size < rounded && !add_slab()) {
        return NULL;
    }
    block = rest;
    rest += rounded;
    rest_size -= rounded;
    return block;
}

static void give_back(void *block, size_t size) {
    if (!is_small(size)) {
        free(block);
        return;
    }
    void **list = &free_blocks[class_of(size)];
    memcpy(block, list, sizeof *list);
    *list = block;
}

void *vlr_pool_allocate(void *unused, void *block, size_t old_size, size_t new_size) {
    (void)unused;
    if (!block) { /* old_size is then a type's tag */
        return new_size > 0 ? take(new_size) : NULL;
    }
    if (!is_small(old_size) && !is_small(new_size)) {
        return realloc(block, new_size);
    }
    void *moved = NULL;
    if (new_size > 0) {
        moved = take(new_size);
        if (!moved) {
            return NULL;
        }
        memcpy(moved, block, old_size < new_size ? old_size : new_size);
    }
    give_back(block, old_size);
    return moved;
}
