#include "core/json.h"

#include <stdint.h>
#include <unistr.h>

enum { REPLACEMENT_CHARACTER = 0xFFFD };

static const char escape_letters[] = "\"\\/bfnrt";
static const char escaped_characters[] = "\"\\/\b\f\n\r\t";
static const char hex_digits[] = "0123456789abcdef";

bool vlr_json_fail(vlr_json_reader *reader, const char *fault) {
    if (!reader->fault) {
        reader->fault = reader->at < reader->end || fault == vlr_no_memory ? fault : "the text ends too early";
    }
    return false;
}

bool vlr_json_next(vlr_json_reader *reader, char close, bool first) {
    char c = vlr_json_peek(reader);
    if (c == close) {
        reader->at++;
        return false;
    }
    if (!first) {
        if (c != ',') {
            return vlr_json_fail(reader, "a comma or a closing bracket should stand here");
        }
        reader->at++;
    }
    return !reader->fault;
}

/* Returns the closing quote of the string whose contents start at `from`, or NULL. */
static const char *closing_quote(const char *from, const char *end) {
    for (const char *quote = from; (quote = memchr(quote, '"', (size_t)(end - quote))); quote++) {
        const char *run = quote;
        while (run > from && run[-1] == '\\') {
            run--;
        }
        if ((quote - run) % 2 == 0) {
            return quote;
        }
    }
    return NULL;
}

/* Reads \uXXXX. Returns -1 if something else stands there. */
static long code_unit(const char *at, const char *end) {
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u') {
        return -1;
    }
    long unit = 0;
    for (int i = 2; i < 6; i++) {
        const char *digit = at[i] >= '0' ? strchr(hex_digits, at[i] | 0x20) : NULL;
        if (!digit) {
            return -1;
        }
        unit = unit * 16 + (digit - hex_digits);
    }
    return unit;
}

/* Appends the escape at `at`. Returns what follows it, or NULL. */
static const char *add_escaped(vlr_buffer *out, const char *at, const char *end) {
    const char *letter = at[1] ? strchr(escape_letters, at[1]) : NULL;
    if (letter) {
        vlr_buffer_add_char(out, escaped_characters[letter - escape_letters]);
        return at + 2;
    }
    long c = code_unit(at, end);
    if (c < 0) {
        return NULL;
    }
    at += 6;
    long low = code_unit(at, end);
    if (c >= 0xD800 && c < 0xDC00 && low >= 0xDC00 && low < 0xE000) {
        c = 0x10000 + ((c & 0x3FF) << 10 | (low & 0x3FF));
        at += 6;
    } else if (c >= 0xD800 && c < 0xE000) {
        c = REPLACEMENT_CHARACTER;
    }
    uint8_t encoded[4];
    vlr_buffer_add(out, encoded, (size_t)u8_uctomb(encoded, (ucs4_t)c, sizeof encoded));
    return at;
}

bool vlr_json_read_string(vlr_json_reader *reader, vlr_buffer *scratch, vlr_slice *text) {
    if (vlr_json_peek(reader) != '"') {
        return vlr_json_fail(reader, "a string in double quotes should stand here");
    }
    const char *at = reader->at + 1;
    const char *end = closing_quote(at, reader->end);
    if (!end) {
        return vlr_json_fail(reader, "a string is never closed");
    }
    *text = (vlr_slice){at, (size_t)(end - at)};
    const char *escape = memchr(at, '\\', text->length);
    if (escape) {
        for (scratch->length = 0; escape; escape = memchr(at, '\\', (size_t)(end - at))) {
            vlr_buffer_add(scratch, at, (size_t)(escape - at));
            at = add_escaped(scratch, escape, end);
            if (!at) {
                return vlr_json_fail(reader, "a string holds an unknown escape");
            }
        }
        vlr_buffer_add(scratch, at, (size_t)(end - at));
        *text = vlr_buffer_slice(scratch);
    }
    reader->at = end + 1;
    return !scratch->failed || vlr_json_fail(reader, vlr_no_memory);
}

bool vlr_json_read_key(vlr_json_reader *reader, vlr_buffer *scratch, vlr_slice *key) {
    if (!vlr_json_read_string(reader, scratch, key) || vlr_json_peek(reader) != ':') {
        return vlr_json_fail(reader, "a colon should stand here");
    }
    reader->at++;
    return true;
}

bool vlr_json_read_word(vlr_json_reader *reader, vlr_slice *word) {
    vlr_json_peek(reader);
    const char *at = reader->at;
    while (at < reader->end && ((*at >= '0' && *at <= '9') || ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') ||
                                *at == '-' || *at == '+' || *at == '.')) {
        at++;
    }
    *word = (vlr_slice){reader->at, (size_t)(at - reader->at)};
    reader->at = at;
    return word->length > 0 || vlr_json_fail(reader, "a value should stand here");
}

bool vlr_json_skip(vlr_json_reader *reader) {
    char first = vlr_json_peek(reader);
    if (first != '"' && first != '{' && first != '[') {
        vlr_slice word;
        return vlr_json_read_word(reader, &word);
    }
    size_t depth = 0;
    for (const char *at = reader->at; at < reader->end; at++) {
        if (*at == '"') {
            at = closing_quote(at + 1, reader->end);
            if (!at) {
                break;
            }
        } else if (*at == '{' || *at == '[') {
            depth++;
        } else if (*at == '}' || *at == ']') {
            depth--;
        }
        if (depth == 0) {
            reader->at = at + 1;
            return true;
        }
    }
    return vlr_json_fail(reader, "this value is never closed");
}

/* Appends the character at `at`, which is not plain ASCII. Returns its length. */
static size_t add_special(vlr_buffer *out, const char *at, size_t room) {
    uint8_t c = (uint8_t)*at;
    if (c >= 0x80) {
        ucs4_t character = 0;
        int length = u8_mbtoucr(&character, (const uint8_t *)at, room);
        if (length < 0) {
            vlr_buffer_add_text(out, "\\ufffd");
            return 1;
        }
        vlr_buffer_add(out, at, (size_t)length);
        return (size_t)length;
    }
    const char *known = c ? strchr(escaped_characters, c) : NULL;
    if (known) {
        char escape[] = {'\\', escape_letters[known - escaped_characters]};
        vlr_buffer_add(out, escape, sizeof escape);
    } else {
        char escape[] = {'\\', 'u', '0', '0', hex_digits[c >> 4], hex_digits[c & 15]};
        vlr_buffer_add(out, escape, sizeof escape);
    }
    return 1;
}

void vlr_json_add_string(vlr_buffer *out, vlr_slice text) {
    size_t plain = 0;
    vlr_buffer_add_char(out, '"');
    for (size_t i = 0; i < text.length;) {
        uint8_t c = (uint8_t)text.data[i];
        if (c >= ' ' && c < 0x80 && c != '"' && c != '\\') {
            i++;
        } else {
            vlr_buffer_add(out, text.data + plain, i - plain);
            i += add_special(out, text.data + i, text.length - i);
            plain = i;
        }
    }
    vlr_buffer_add(out, text.data + plain, text.length - plain);
    vlr_buffer_add_char(out, '"');
}
