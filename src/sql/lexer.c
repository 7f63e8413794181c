#include "sql/lexer.h"

typedef struct {
    const char *at;
    const char *end;
    const vlr_dialect *dialect;
    const char *fault;
    bool nests_comments;
    bool in_header; /* no token yet, or within the MODEL block: only SQLMesh reads this, and no engine */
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

/* Pasted text brings spaces beyond ASCII, which look like any other. Gives the length of the one here, or 0. */
static size_t wide_space(const lexer *lex) {
    uint8_t first = (uint8_t)peek(lex, 0);
    uint8_t second = (uint8_t)peek(lex, 1);
    if (first == 0xC2 && second == 0xA0) {
        return 2;
    }
    if (!lex->in_header || first >> 4 != 0xE) {
        return 0;
    }
    unsigned code = (first & 0xFU) << 12 | (second & 0x3FU) << 6 | ((uint8_t)peek(lex, 2) & 0x3FU);
    bool is_space = (code >= 0x2000 && code <= 0x200A) || code == 0x2028 || code == 0x2029 || code == 0x202F ||
                    code == 0x205F || code == 0x3000;
    return is_space && lex->end - lex->at >= 3 ? 3 : 0;
}

static const char *block_comment_end(const lexer *lex) {
    size_t depth = 1;
    for (const char *p = lex->at + 2; p + 1 < lex->end; p++) {
        if (p[0] == '*' && p[1] == '/') {
            p++;
            if (--depth == 0) {
                return p + 1;
            }
        } else if (p[0] == '/' && p[1] == '*' && lex->nests_comments) {
            p++;
            depth++;
        }
    }
    return NULL;
}

static bool skip_comment(lexer *lex, const char *end) {
    if (end) {
        lex->at = end;
    } else {
        lex->fault = "a comment is never closed";
    }
    return end != NULL;
}

/* Returns whether a comment with a mark at each end stood here. */
static bool skip_block_comment(lexer *lex) {
    if (*lex->at == '{' && lex->in_header && peek(lex, 1) == '#') {
        const char *close = find(lex->at + 2, lex->end, "#}", 2);
        return skip_comment(lex, close ? close + 2 : NULL);
    }
    if (*lex->at != '/' || peek(lex, 1) != '*') {
        return false;
    }
    const char *end = block_comment_end(lex);
    if (!end && lex->dialect->may_nest_comments) {
        lex->nests_comments = false; /* for good, or each comment would search to the end again */
        end = block_comment_end(lex);
    }
    return skip_comment(lex, end);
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
        } else if ((uint8_t)c >= 0x80 && wide_space(lex)) {
            lex->at += wide_space(lex);
        } else if ((c != '/' && c != '{') || !skip_block_comment(lex)) {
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
            if ((uint8_t)c >= 0x80 && wide_space(lex)) {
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
    lexer lex = {
        .at = text.data,
        .end = text.data + text.length,
        .dialect = dialect,
        .nests_comments = dialect->nested_comments || dialect->may_nest_comments,
        .in_header = true,
    };
    bool has_block = false;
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
        if (lex.in_header) {
            lex.in_header = has_block ? token.symbol != ';' : token.symbol == ';' || vlr_is_word(&token, "model");
            has_block |= token.type == VLR_WORD;
        }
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
