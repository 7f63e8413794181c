#include "sql/lexer.h"

typedef struct {
    const char *at;
    const char *end;
    const vlr_dialect *dialect;
    const char *fault;
} lexer;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (uint8_t)((c | 0x20) - 'a') < 26 || c == '_' || (uint8_t)c >= 0x80;
}

static char peek(const lexer *lex, size_t ahead) {
    return (char)(ahead < (size_t)(lex->end - lex->at) ? lex->at[ahead] : 0);
}

static const char *find(const char *from, const char *end, const char *needle, size_t length) {
    return memmem(from, (size_t)(end - from), needle, length);
}

/* Pasted text brings no-break spaces, which look like any other. */
static bool at_no_break_space(const lexer *lex) {
    return peek(lex, 0) == '\xC2' && peek(lex, 1) == '\xA0';
}

static bool skip_block_comment(lexer *lex) {
    size_t depth = 1;
    for (const char *p = lex->at + 2; p + 1 < lex->end; p++) {
        if (p[0] == '*' && p[1] == '/') {
            p++;
            if (--depth == 0) {
                lex->at = p + 1;
                return true;
            }
        } else if (p[0] == '/' && p[1] == '*' && lex->dialect->nested_comments) {
            p++;
            depth++;
        }
    }
    lex->fault = "a comment is never closed";
    return false;
}

static void skip_space(lexer *lex) {
    while (lex->at < lex->end) {
        char c = *lex->at;
        if ((uint8_t)c <= ' ') {
            lex->at++;
        } else if ((c == '-' && peek(lex, 1) == '-') || (c == '#' && lex->dialect->hash_comments) ||
                   (c == '/' && peek(lex, 1) == '/' && lex->dialect->slash_comments)) {
            const char *line_end = memchr(lex->at, '\n', (size_t)(lex->end - lex->at));
            lex->at = line_end ? line_end : lex->end;
        } else if (at_no_break_space(lex)) {
            lex->at += 2;
        } else if (c != '/' || peek(lex, 1) != '*' || !skip_block_comment(lex)) {
            return;
        }
    }
}

static void read_quoted(lexer *lex, char close, bool backslashes) {
    bool triple = lex->dialect->triple_quoted_strings && close != '`' && peek(lex, 1) == close && peek(lex, 2) == close;
    for (lex->at += triple ? 3 : 1; lex->at < lex->end; lex->at++) {
        if (*lex->at == '\\' && backslashes && lex->at + 1 < lex->end) {
            lex->at++;
        } else if (*lex->at == close && !triple) {
            if (peek(lex, 1) != close) {
                lex->at++;
                return;
            }
            lex->at++;
        } else if (*lex->at == close && peek(lex, 1) == close && peek(lex, 2) == close) {
            lex->at += 3;
            return;
        }
    }
    lex->fault = "a quote is never closed";
}

/* Reads $tag$...$tag$, if one starts here. */
static bool read_dollar_quoted(lexer *lex) {
    size_t tag = 1;
    while (is_letter(peek(lex, tag)) || (tag > 1 && is_digit(peek(lex, tag)))) {
        tag++;
    }
    if (peek(lex, tag++) != '$') {
        return false;
    }
    const char *close = find(lex->at + tag, lex->end, lex->at, tag);
    if (close) {
        lex->at = close + tag;
    } else {
        lex->fault = "a $$ string is never closed";
    }
    return true;
}

/* The length of the @{name} that starts here, or 0. */
static size_t braced_variable(const lexer *lex) {
    if (peek(lex, 0) != '@' || peek(lex, 1) != '{') {
        return 0;
    }
    size_t length = 2;
    while (is_letter(peek(lex, length)) || is_digit(peek(lex, length))) {
        length++;
    }
    return peek(lex, length) == '}' ? length + 1 : 0;
}

/* Returns whether the word holds a variable. */
static bool read_word(lexer *lex) {
    bool has_variable = false;
    while (lex->at < lex->end) {
        char c = *lex->at;
        if (is_letter(c) || is_digit(c) || c == '$') {
            if (c == '\xC2' && at_no_break_space(lex)) {
                break;
            }
            lex->at++;
        } else if (c == '@' && (braced_variable(lex) || is_letter(peek(lex, 1)))) {
            size_t braced = braced_variable(lex);
            lex->at += braced ? braced : 1;
            has_variable = true;
        } else {
            break;
        }
    }
    return has_variable;
}

static bool is_string_quote(char c, const vlr_dialect *dialect) {
    return c == '\'' || (c == '"' && dialect->double_quoted_strings);
}

static bool is_string_prefix(char c) {
    c = vlr_ascii_lower(c);
    return c == 'e' || c == 'r' || c == 'b' || c == 'x' || c == 'n';
}

static bool has_escapes(char prefix, const vlr_dialect *dialect) {
    prefix = vlr_ascii_lower(prefix);
    return prefix == 'e' || (dialect->backslash_escapes && prefix != 'r');
}

static vlr_token_type read_token(lexer *lex, bool *has_variable) {
    const vlr_dialect *dialect = lex->dialect;
    const char *start = lex->at;
    char c = *start;
    if (is_string_quote(c, dialect) || (is_string_quote(peek(lex, 1), dialect) && is_string_prefix(c))) {
        lex->at += is_letter(c);
        read_quoted(lex, *lex->at, has_escapes(c, dialect));
        return VLR_STRING;
    }
    if (is_letter(c) || is_digit(c) || (c == '@' && braced_variable(lex))) {
        *has_variable = read_word(lex);
        return is_digit(c) && !*has_variable ? VLR_NUMBER : VLR_WORD;
    }
    if (c == '"' || (c == '`' && dialect->backtick_names) || (c == '[' && dialect->bracket_names)) {
        read_quoted(lex, (char)(c == '[' ? ']' : c), c == '`' && dialect->hyphen_names);
        *has_variable = memchr(start, '@', (size_t)(lex->at - start)) != NULL;
        return VLR_QUOTED;
    }
    if (c == '$' && dialect->dollar_quoted_strings && read_dollar_quoted(lex)) {
        return VLR_STRING;
    }
    lex->at++;
    if (c == '@' && peek(lex, 0) == '@') { /* @@version is the engine's own */
        lex->at++;
        read_word(lex);
        return VLR_WORD;
    }
    if (c == '@' && (is_letter(peek(lex, 0)) || peek(lex, 0) == '\'')) {
        read_word(lex);
        *has_variable = true;
        return VLR_VARIABLE;
    }
    return VLR_SYMBOL;
}

static bool has_jinja_tag(const char *from, const char *end) {
    return find(from, end, "{{", 2) || find(from, end, "{%", 2) || find(from, end, "{#", 2);
}

/* Makes one token of a Jinja block, whose text is not SQL yet. A block without a
 * tag is SQL, and only its markers go: returns false to drop the token. */
static bool read_jinja(lexer *lex, vlr_token *token) {
    static const char end_marker[] = "JINJA_END";
    if (vlr_is_word(token, "jinja_end")) {
        return false;
    }
    if (!vlr_is_word(token, "jinja_query_begin") && !vlr_is_word(token, "jinja_statement_begin")) {
        return true;
    }
    const char *close = find(lex->at, lex->end, end_marker, sizeof end_marker - 1);
    if (!close) {
        close = lex->end;
    }
    if (!has_jinja_tag(lex->at, close)) {
        /* The search must not start again at every marker of a file without an end. */
        lex->fault = close == lex->end ? "a Jinja block has no JINJA_END" : NULL;
        return false;
    }
    lex->at = close;
    token->type = VLR_JINJA;
    token->length = (uint32_t)(close - token->start);
    return true;
}

const char *vlr_tokenize(vlr_buffer *tokens, vlr_slice text, const vlr_dialect *dialect) {
    lexer lex = {text.data, text.data + text.length, dialect, NULL};
    const char *stop = text.data;
    tokens->length = 0;
    if (text.length > UINT32_MAX) {
        lex.fault = "the text is too long";
    }
    while (!lex.fault) {
        skip_space(&lex);
        stop = lex.at;
        if (lex.fault || lex.at == lex.end) {
            break;
        }
        vlr_token token = {.start = lex.at};
        token.type = (uint8_t)read_token(&lex, &token.has_variable);
        token.length = (uint32_t)(lex.at - token.start);
        token.symbol = (char)(token.type == VLR_SYMBOL ? *token.start : 0);
        if (!lex.fault && (vlr_ascii_lower(*token.start) != 'j' || read_jinja(&lex, &token))) {
            vlr_buffer_add(tokens, &token, sizeof token);
        }
    }
    vlr_token end = {.start = stop, .type = VLR_END};
    vlr_buffer_add(tokens, &end, sizeof end);
    return tokens->failed ? vlr_no_memory : lex.fault;
}

static char unescape(char c) {
    switch (c) {
    case 'n':
        return '\n';
    case 't':
        return '\t';
    case 'r':
        return '\r';
    default:
        return c;
    }
}

void vlr_add_unquoted(vlr_buffer *out, const vlr_token *token, const vlr_dialect *dialect) {
    const char *at = token->start;
    const char *end = vlr_token_end(token);
    if (token->type != VLR_STRING && token->type != VLR_QUOTED) {
        vlr_buffer_add(out, at, token->length);
        return;
    }
    if (*at == '$') {
        size_t tag = (size_t)((const char *)memchr(at + 1, '$', token->length - 1) - at) + 1;
        vlr_buffer_add(out, at + tag, token->length - 2 * tag);
        return;
    }
    bool backslashes = token->type == VLR_STRING ? has_escapes(*at, dialect) : *at == '`' && dialect->hyphen_names;
    at += is_letter(*at);
    char close = end[-1];
    bool triple = dialect->triple_quoted_strings && close != '`' && end - at >= 6 && at[1] == close && at[2] == close;
    size_t quotes = triple ? 3 : 1;
    for (at += quotes, end -= quotes; at < end; at++) {
        if (*at == '\\' && backslashes) {
            vlr_buffer_add_char(out, unescape(*++at));
        } else {
            vlr_buffer_add_char(out, *at);
            at += *at == close && !triple;
        }
    }
}
