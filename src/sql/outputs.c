#include "sql/outputs.h"

static bool starts_clause(const vlr_token *token) {
    static const char *const clauses[] = {"from",  "where", "group", "having", "qualify",
                                          "order", "limit", "union", "except", "intersect"};
    const vlr_token *before = token - 1;
    if (token->type != VLR_WORD || before->symbol == '.' || vlr_is_word(before, "as") ||
        vlr_is_word(before, "distinct") || vlr_is_word(before, "within")) {
        return false;
    }
    for (size_t i = 0; i < sizeof clauses / sizeof *clauses; i++) {
        if (vlr_is_word(token, clauses[i])) {
            return !(before->symbol == '*' && vlr_is_word(token, "except"));
        }
    }
    return false;
}

static bool follows_comment(const vlr_token *token) {
    for (const char *p = vlr_token_end(token - 1); p < token->start; p++) {
        if ((uint8_t)*p > ' ') {
            return true;
        }
    }
    return false;
}

vlr_slice vlr_commented_outputs(const vlr_token *first, const vlr_token *end) {
    const vlr_slice none = {first->start, 0};
    while (first->symbol == '(') {
        first++;
    }
    if (!vlr_is_word(first, "select") && !vlr_is_word(first, "with") && !vlr_is_word(first, "from")) {
        return none;
    }
    ptrdiff_t depth = 0;
    while (first < end && (depth != 0 || !vlr_is_word(first, "select"))) {
        depth += vlr_nesting(first++);
    }
    if (first == end) {
        return none;
    }
    bool has_comment = false;
    for (const vlr_token *token = first + 1;; token++) {
        has_comment = has_comment || follows_comment(token);
        if (token == end || (depth == 0 && (token->symbol == ')' || starts_clause(token)))) {
            return has_comment ? (vlr_slice){first->start, (size_t)(token->start - first->start)} : none;
        }
        depth += vlr_nesting(token);
    }
}
