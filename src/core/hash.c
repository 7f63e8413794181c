#include "core/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void vlr_hash_add(vlr_buffer *out, vlr_slice part) {
    for (size_t length = part.length + 1; length > 0; length >>= 7) {
        vlr_buffer_add_char(out, (char)((length & 0x7F) | (length > 0x7F ? 0x80 : 0)));
    }
    vlr_buffer_add_slice(out, part);
}

vlr_hash vlr_hash_of(vlr_slice bytes) {
    static const char hex[] = "0123456789abcdef";
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(bytes.data, bytes.length));

    vlr_hash hash;
    for (size_t i = 0; i < sizeof canonical.digest; i++) {
        hash.digits[2 * i] = hex[canonical.digest[i] >> 4];
        hash.digits[2 * i + 1] = hex[canonical.digest[i] & 15];
    }
    return hash;
}

uint64_t vlr_checksum(vlr_slice bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data, bytes.length, seed);
}
