/* Cuts SQL, with SQLMesh's @variables, into tokens. Comments and space give none. */
#ifndef VLR_LEXER_H
#define VLR_LEXER_H

#include "sql/dialect.h"

#include <stdint.h>

typedef enum {
    VLR_END,
    VLR_WORD, /* may hold variables: shop_@{brand} */
    VLR_QUOTED,
    VLR_STRING,
    VLR_NUMBER,
    VLR_VARIABLE, /* @name, or a lone @ before a string */
    VLR_SYMBOL,   /* one character */
    VLR_JINJA,    /* a whole JINJA_QUERY_BEGIN block that holds a tag */
} vlr_token_type;

typedef struct {
    const char *start; /* points into the text */
    uint32_t length;
    uint8_t type;
    char symbol; /* the character of a VLR_SYMBOL, else 0 */
    bool has_variable;
} vlr_token;

/* Replaces what `tokens` holds with an array that ends in a VLR_END, so that any
 * other token has a next one. Returns NULL, or a static reason; VLR_END then
 * stands at the fault. Only after vlr_no_memory is the array unusable. */
const char *vlr_tokenize(vlr_buffer *tokens, vlr_slice text, const vlr_dialect *dialect);

static inline const vlr_token *vlr_tokens(const vlr_buffer *tokens) {
    return (const vlr_token *)(const void *)tokens->data;
}

static inline const char *vlr_token_end(const vlr_token *token) {
    return token->start + token->length;
}

/* Is the token this word, in any case? `word` is in lower case. */
static inline bool vlr_is_word(const vlr_token *token, const char *word) {
    size_t length = strlen(word);
    if (token->length != length || token->type != VLR_WORD) {
        return false;
    }
    for (size_t i = 0; i < length; i++) {
        if (vlr_ascii_lower(token->start[i]) != word[i]) {
            return false;
        }
    }
    return true;
}

/* +1 for an opening bracket of any shape, -1 for a closing one, else 0. */
static inline int vlr_nesting(const vlr_token *token) {
    char c = token->symbol;
    return (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
}

/* Appends what a word, quoted name or string says, without quotes and escapes. */
void vlr_add_unquoted(vlr_buffer *out, const vlr_token *token, const vlr_dialect *dialect);

#endif
