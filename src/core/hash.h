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

/* Appends one of the parts to be hashed. It goes in with its length, so that no two lists of parts run together alike.
 */
void vlr_hash_add(vlr_buffer *out, vlr_slice part);

vlr_hash vlr_hash_of(vlr_slice bytes);
uint64_t vlr_checksum(vlr_slice bytes, uint64_t seed);

#endif
