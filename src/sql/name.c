#include "sql/name.h"

enum { PARTS = 3 };

static bool is_bare(const vlr_token *token) {
    return token->type == VLR_WORD || token->type == VLR_NUMBER;
}

static bool touches_next(const vlr_token *token) {
    return vlr_token_end(token) == token[1].start;
}

static const vlr_token *part_end(const vlr_token *token, const vlr_dialect *dialect) {
    if (token->type == VLR_QUOTED || (token->type == VLR_STRING && *token->start == '"')) {
        return token + 1;
    }
    if (!is_bare(token)) {
        return token;
    }
    while (dialect->hyphen_names && token[1].symbol == '-' && touches_next(token) && touches_next(token + 1) &&
           is_bare(token + 2)) {
        token += 2;
    }
    return token + 1;
}

const vlr_token *vlr_name_end(const vlr_token *first, const vlr_dialect *dialect) {
    const vlr_token *end = part_end(first, dialect);
    while (end != first && end->symbol == '.' && part_end(end + 1, dialect) != end + 1) {
        end = part_end(end + 1, dialect);
    }
    return end;
}

/* Appends one part and a separator. Returns false if it holds a control character. */
static bool add_part(vlr_buffer *key, const vlr_token *first, const vlr_token *end, const vlr_dialect *dialect) {
    size_t start = key->length;
    if (is_bare(first)) {
        vlr_slice text = {first->start, (size_t)(vlr_token_end(end - 1) - first->start)};
        vlr_text_add_cased(key, text, dialect->bare_case);
    } else {
        vlr_buffer unquoted = {0};
        vlr_add_unquoted(&unquoted, first, dialect);
        vlr_text_add_cased(key, vlr_buffer_slice(&unquoted), dialect->quoted_case);
        key->failed |= unquoted.failed;
        vlr_buffer_free(&unquoted);
        for (size_t i = start; i < key->length; i++) {
            if ((uint8_t)key->data[i] < ' ') {
                return false;
            }
            if (key->data[i] == '.' && dialect->hyphen_names) {
                key->data[i] = VLR_KEY_SEPARATOR;
            }
        }
    }
    vlr_buffer_add_char(key, VLR_KEY_SEPARATOR);
    return true;
}

static void lower_from(vlr_buffer *key, size_t start) {
    vlr_buffer lower = {0};
    vlr_text_add_cased(&lower, (vlr_slice){key->data + start, key->length - start}, VLR_LOWER);
    key->length = start;
    vlr_buffer_add_slice(key, vlr_buffer_slice(&lower));
    key->failed |= lower.failed;
    vlr_buffer_free(&lower);
}

/* Turns parts that each end in a separator into a key of three. */
static const char *pad(vlr_buffer *key, size_t start, const vlr_dialect *dialect) {
    if (key->failed) {
        return vlr_no_memory;
    }
    size_t parts = 0;
    for (size_t i = start; i < key->length; i++) {
        if (key->data[i] == VLR_KEY_SEPARATOR) {
            if (i == start || key->data[i - 1] == VLR_KEY_SEPARATOR) {
                return "a part of it is empty";
            }
            parts++;
        }
    }
    if (parts > PARTS) {
        return "it has more than three parts";
    }
    if (parts == 1 && dialect->lower_lone_names) {
        lower_from(key, start);
    }
    size_t missing = PARTS - parts;
    if (key->failed || !vlr_buffer_reserve(key, missing)) {
        return vlr_no_memory;
    }
    memmove(key->data + start + missing, key->data + start, key->length - start);
    memset(key->data + start, VLR_KEY_SEPARATOR, missing);
    key->length += missing - 1;
    return NULL;
}

const char *vlr_name_add_key(vlr_buffer *key, const vlr_token *first, const vlr_token *end,
                             const vlr_dialect *dialect) {
    size_t start = key->length;
    const char *reason = first == end ? "it is empty" : NULL;
    for (const vlr_token *part = first; !reason && part < end;) {
        const vlr_token *next = part_end(part, dialect);
        if (!add_part(key, part, next, dialect)) {
            reason = "it holds a control character";
        }
        part = next + 1;
    }
    if (!reason) {
        reason = pad(key, start, dialect);
    }
    if (reason) {
        key->length = start;
    }
    return reason;
}
