/* Unicode text: decoding a file's bytes, and letter case. */
#ifndef VLR_TEXT_H
#define VLR_TEXT_H

#include "core/buffer.h"

typedef enum { VLR_KEEP_CASE, VLR_LOWER, VLR_UPPER, VLR_LOWER_ASCII } vlr_case;

/* Gives a file's bytes as UTF-8 with "\n" line ends and no byte-order mark.
 * Reads UTF-8, and UTF-16 and UTF-32 of either order. `text` points into `bytes`
 * or into `scratch`. Returns NULL, or a static reason, and then `text` holds
 * what came before the fault. */
const char *vlr_text_decode(vlr_slice bytes, vlr_buffer *scratch, vlr_slice *text);

/* Appends `bytes`, which are in an encoding that iconv knows, as UTF-8. Returns 0;
 * EILSEQ, and then `out` holds what came before the fault; or another errno. */
int vlr_text_convert(vlr_buffer *out, vlr_slice bytes, const char *encoding_name);

/* Appends `text` in the given case. Whole strings are mapped, so ß gives SS. */
void vlr_text_add_cased(vlr_buffer *out, vlr_slice text, vlr_case letter_case);

/* Appends `text` with an underscore for each character but letters and digits. */
void vlr_text_add_word_characters(vlr_buffer *out, vlr_slice text);

/* The line, from 1, on which `offset` falls. */
size_t vlr_text_line(const char *text, size_t offset);

static inline char vlr_ascii_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

#endif
