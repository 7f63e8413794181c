/* Unicode text: decoding a file's bytes, and letter case. */
#ifndef VLR_TEXT_H
#define VLR_TEXT_H

#include "core/buffer.h"

typedef enum { VLR_KEEP_CASE, VLR_LOWER, VLR_UPPER, VLR_LOWER_ASCII } vlr_case;

/* Gives a file's bytes as UTF-8 with "\n" line ends and no byte-order mark. They are
 * in the encoding `named` for iconv or, if that is NULL, in UTF-8, UTF-16 or UTF-32.
 * `text` points into `bytes` or into `scratch`, which must be empty. Returns NULL, or
 * a static reason, and then `text` holds what came before the fault. */
const char *vlr_text_decode(vlr_slice bytes, const char *named, vlr_buffer *scratch, vlr_slice *text);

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
