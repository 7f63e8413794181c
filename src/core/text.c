#include "core/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

/* UTF-16 and UTF-32 show by their mark, or UTF-16 by the zero half of its first character. NULL stands for UTF-8. */
static const char *wide_encoding(vlr_slice bytes) {
    const char *first = bytes.data;
    if (bytes.length >= 4 && (memcmp(first, "\xFF\xFE\0\0", 4) == 0 || memcmp(first, "\0\0\xFE\xFF", 4) == 0)) {
        return first[0] ? "UTF-32LE" : "UTF-32BE";
    }
    if (bytes.length >= 2 && (memcmp(first, "\xFF\xFE", 2) == 0 || (first[0] && !first[1]))) {
        return "UTF-16LE";
    }
    return bytes.length >= 2 && (memcmp(first, "\xFE\xFF", 2) == 0 || (!first[0] && first[1])) ? "UTF-16BE" : NULL;
}

static void unify_line_ends(vlr_buffer *text) {
    size_t kept = 0;
    for (size_t i = 0; i < text->length; i++) {
        char c = text->data[i];
        if (c == '\r') {
            c = '\n';
            i += i + 1 < text->length && text->data[i + 1] == '\n';
        }
        text->data[kept++] = c;
    }
    text->length = kept;
}

static bool is_ascii(vlr_slice text) {
    uint8_t seen = 0;
    for (size_t i = 0; i < text.length; i++) { /* with no early exit, so that the compiler can use vectors */
        seen |= (uint8_t)text.data[i];
    }
    return seen < 0x80;
}

/* Returns 0, EINVAL if there is no such encoding, or another errno, and then `out` holds what came before the fault. */
static int convert(vlr_buffer *out, vlr_slice bytes, const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return errno;
    }
    char *from = (char *)bytes.data;
    int error = 0;
    /* The last call, with no input, gives up a letter that was held back for an accent. */
    for (bool finished = false; !finished && !error;) {
        char chunk[4096];
        char *to = chunk;
        size_t room = sizeof chunk;
        finished = bytes.length == 0;
        if (iconv(converter, finished ? NULL : &from, &bytes.length, &to, &room) == (size_t)-1 && errno != E2BIG) {
            error = EILSEQ;
        }
        vlr_buffer_add(out, chunk, sizeof chunk - room);
    }
    iconv_close(converter);
    return error;
}

const char *vlr_text_decode(vlr_slice bytes, const char *named, vlr_buffer *scratch, vlr_slice *text) {
    const char *encoding = named ? named : wide_encoding(bytes);
    int error = encoding ? convert(scratch, bytes, encoding) : 0;
    if (!encoding && memchr(bytes.data, '\r', bytes.length)) {
        vlr_buffer_add_slice(scratch, bytes);
    }
    unify_line_ends(scratch);
    *text = encoding || scratch->length > 0 ? vlr_buffer_slice(scratch) : bytes;
    if (scratch->failed || (error && error != EILSEQ)) {
        return error == EINVAL ? "there is no such encoding" : vlr_no_memory;
    }
    if (text->length >= 3 && memcmp(text->data, "\xEF\xBB\xBF", 3) == 0) {
        *text = (vlr_slice){text->data + 3, text->length - 3};
    }
    const char *zero = memchr(text->data, 0, text->length);
    const char *bad =
        zero || is_ascii(*text) ? zero : (const char *)u8_check((const uint8_t *)text->data, text->length);
    text->length = bad ? (size_t)(bad - text->data) : text->length;
    if (zero) {
        return "the file holds a zero byte, so it is not text";
    }
    const char *reason = named ? "the bytes are not in that encoding" : "the file is neither UTF-8 nor UTF-16";
    return bad || error ? reason : NULL;
}

static void add_cased_unicode(vlr_buffer *out, vlr_slice text, vlr_case letter_case) {
    size_t length = 0;
    uint8_t *mapped = (letter_case == VLR_UPPER ? u8_toupper : u8_tolower)((const uint8_t *)text.data, text.length,
                                                                           NULL, NULL, NULL, &length);
    if (!mapped) {
        out->failed = true;
        return;
    }
    vlr_buffer_add(out, mapped, length);
    free(mapped);
}

void vlr_text_add_cased(vlr_buffer *out, vlr_slice text, vlr_case letter_case) {
    if ((letter_case == VLR_LOWER || letter_case == VLR_UPPER) && !is_ascii(text)) {
        add_cased_unicode(out, text, letter_case);
        return;
    }
    size_t start = out->length;
    vlr_buffer_add_slice(out, text);
    char first = letter_case == VLR_UPPER ? 'a' : 'A';
    for (size_t i = start; letter_case != VLR_KEEP_CASE && i < out->length; i++) {
        if (out->data[i] >= first && out->data[i] <= first + ('z' - 'a')) {
            out->data[i] ^= 'a' ^ 'A';
        }
    }
}

void vlr_text_add_word_characters(vlr_buffer *out, vlr_slice text) {
    for (size_t at = 0; at < text.length;) {
        ucs4_t c = 0;
        size_t length = (size_t)u8_mbtouc(&c, (const uint8_t *)text.data + at, text.length - at);
        if (uc_is_general_category_withtable(c, UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_N)) {
            vlr_buffer_add(out, text.data + at, length);
        } else {
            vlr_buffer_add_char(out, '_');
        }
        at += length;
    }
}

size_t vlr_text_line(const char *text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset; i++) {
        line += text[i] == '\n';
    }
    return line;
}
