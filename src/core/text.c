#include "core/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

typedef struct {
    size_t width; /* bytes in a code unit */
    bool big_endian;
    size_t mark; /* bytes in the byte-order mark */
} encoding;

static bool starts_with(vlr_slice bytes, const char *prefix, size_t length) {
    return bytes.length >= length && memcmp(bytes.data, prefix, length) == 0;
}

static encoding detect(vlr_slice bytes) {
    if (starts_with(bytes, "\xEF\xBB\xBF", 3)) {
        return (encoding){1, false, 3};
    }
    if (starts_with(bytes, "\xFF\xFE\0\0", 4) || starts_with(bytes, "\0\0\xFE\xFF", 4)) {
        return (encoding){4, bytes.data[0] == 0, 4};
    }
    if (starts_with(bytes, "\xFF\xFE", 2) || starts_with(bytes, "\xFE\xFF", 2)) {
        return (encoding){2, bytes.data[0] == '\xFE', 2};
    }
    /* Without a mark, UTF-16 shows by the zero half of its first character. */
    if (bytes.length >= 2 && (bytes.data[0] == 0) != (bytes.data[1] == 0)) {
        return (encoding){2, bytes.data[0] == 0, 0};
    }
    return (encoding){1, false, 0};
}

static ucs4_t unit_at(const char *bytes, encoding form) {
    ucs4_t unit = 0;
    for (size_t i = 0; i < form.width; i++) {
        unit = unit << 8 | (uint8_t)bytes[form.big_endian ? i : form.width - 1 - i];
    }
    return unit;
}

static bool add_wide(vlr_buffer *out, vlr_slice bytes, encoding form) {
    size_t at = 0;
    while (at + form.width <= bytes.length) {
        ucs4_t c = unit_at(bytes.data + at, form);
        at += form.width;
        if (form.width == 2 && c >> 10 == 0xD800 >> 10 && at + 2 <= bytes.length) {
            ucs4_t low = unit_at(bytes.data + at, form);
            if (low >> 10 == 0xDC00 >> 10) {
                c = 0x10000 + ((c & 0x3FF) << 10 | (low & 0x3FF));
                at += 2;
            }
        }
        uint8_t encoded[4];
        int length = u8_uctomb(encoded, c, sizeof encoded);
        if (length < 0) {
            return false;
        }
        vlr_buffer_add(out, encoded, (size_t)length);
    }
    return at == bytes.length;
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
    uint64_t seen = 0;
    size_t i = 0;
    for (uint64_t word = 0; i + sizeof word <= text.length; i += sizeof word) {
        memcpy(&word, text.data + i, sizeof word);
        seen |= word;
    }
    for (; i < text.length; i++) {
        seen |= (uint8_t)text.data[i];
    }
    return (seen & 0x8080808080808080U) == 0;
}

const char *vlr_text_decode(vlr_slice bytes, vlr_buffer *scratch, vlr_slice *text) {
    encoding form = detect(bytes);
    bool whole = true;
    *text = (vlr_slice){bytes.data + form.mark, bytes.length - form.mark};
    if (form.width > 1 || memchr(text->data, '\r', text->length)) {
        if (form.width > 1) {
            whole = add_wide(scratch, *text, form);
        } else {
            vlr_buffer_add_slice(scratch, *text);
        }
        unify_line_ends(scratch);
        *text = vlr_buffer_slice(scratch);
    }
    if (scratch->failed) {
        return vlr_no_memory;
    }
    const char *zero = memchr(text->data, 0, text->length);
    if (zero) {
        text->length = (size_t)(zero - text->data);
        return "the file holds a zero byte, so it is not text";
    }
    const uint8_t *bad = is_ascii(*text) ? NULL : u8_check((const uint8_t *)text->data, text->length);
    if (bad) {
        text->length = (size_t)((const char *)bad - text->data);
    }
    return bad || !whole ? "the file is neither UTF-8 nor UTF-16" : NULL;
}

int vlr_text_convert(vlr_buffer *out, vlr_slice bytes, const char *encoding_name) {
    iconv_t converter = iconv_open("UTF-8", encoding_name);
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
    return out->failed ? ENOMEM : error;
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
