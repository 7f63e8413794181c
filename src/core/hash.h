/* XXH3, for telling contents apart. It is no defence against a forger.
 * Table names and stored records depend on these values: they never change. */
#ifndef VLR_HASH_H
#define VLR_HASH_H

#include "core/buffer.h"

#include <stdint.h>

enum { VLR_HASH_DIGITS = 32 };

/* 128 bits in hexadecimal, not terminated. */
typedef struct {
    char digits[VLR_HASH_DIGITS];
} vlr_hash;

vlr_hash vlr_hash_of(vlr_slice bytes);
uint64_t vlr_checksum(vlr_slice bytes, uint64_t seed);

#endif
