#include "sql/references.h"

#include "sql/name.h"

enum { MAX_DEPTH = 1000, MAX_CTES = 5000 };

typedef enum { NO_WITH, AT_CTE_NAME, IN_CTE } with_state;

/* What is known within one pair of brackets. */
typedef struct {
    const vlr_token *first; /* its first token */
    const vlr_token *cte;   /* the name of the CTE that is being defined */
    size_t outer_ctes;      /* how many CTEs were visible when it opened */
    with_state with;
    bool recursive;
    bool is_cte_body;
    bool from_is_argument; /* EXTRACT(year FROM t.day) */
    bool in_from;          /* a comma starts another table */
    bool at_table;
    bool prefix_alias; /* DuckDB's FROM o: shop.orders */
} scope;

typedef struct {
    const vlr_dialect *dialect;
    vlr_buffer *found;
    scope *top;
    size_t cte_count;
    scope scopes[MAX_DEPTH];
    const vlr_token *ctes[MAX_CTES];
} finder;

static bool is_any(const vlr_token *token, const char *const *words) {
    int first = token->type == VLR_WORD ? (unsigned char)vlr_ascii_lower(*token->start) : 0;
    for (; first && *words; words++) {
        if (**words == first && vlr_is_word(token, *words)) {
            return true;
        }
    }
    return false;
}

static const char *const set_operators[] = {"union", "intersect", "except", "minus", NULL};
static const char *const clauses[] = {"select", "where", "group",  "having", "qualify", "window",
                                      "order",  "limit", "offset", "fetch",  NULL};
static const char *const joins[] = {
    "join",    "inner",       "left",       "right", "full", "cross",  "natural",         "asof",
    "semi",    "anti",        "positional", "outer", "on",   "using",  "pivot",           "unpivot",
    "lateral", "tablesample", "with",       "at",    "for",  "before", "match_recognize", "straight_join",
    NULL};
static const char *const locks[] = {"update", "share", NULL};
static const char *const frame_ends[] = {"first", "last", NULL};
static const char *const after_frame_end[] = {"over", "ignore", "respect", NULL};
static const char *const table_statements[] = {"pivot", "unpivot", "summarize", "describe", "table", NULL};
static const char *const from_functions[] = {"extract", "substring", "substr", "trim", "overlay", "position", NULL};

static vlr_slice inner_text(const vlr_token *token) {
    size_t quote = token->type == VLR_QUOTED;
    return (vlr_slice){token->start + quote, token->length - 2 * quote};
}

static char folded(char c, const vlr_token *name, const vlr_dialect *dialect) {
    /* Even where tables' names keep their case, those of CTEs do not. */
    if (dialect->bare_case == VLR_KEEP_CASE) {
        return vlr_ascii_lower(c);
    }
    vlr_case letter_case = name->type == VLR_QUOTED ? dialect->quoted_case : dialect->bare_case;
    if (letter_case == VLR_UPPER) {
        return (char)(c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c);
    }
    return (char)(letter_case == VLR_KEEP_CASE ? c : vlr_ascii_lower(c));
}

static bool same_name(const vlr_token *a, const vlr_token *b, const vlr_dialect *dialect) {
    vlr_slice x = inner_text(a);
    vlr_slice y = inner_text(b);
    bool same = x.length == y.length;
    for (size_t i = 0; same && i < x.length; i++) {
        same = folded(x.data[i], a, dialect) == folded(y.data[i], b, dialect);
    }
    return same;
}

static bool is_cte(const finder *find, const vlr_token *name) {
    for (size_t i = find->cte_count; i > 0; i--) {
        if (same_name(find->ctes[i - 1], name, find->dialect)) {
            return true;
        }
    }
    return false;
}

static bool reveal_cte(finder *find) {
    if (find->cte_count == MAX_CTES) {
        return false;
    }
    find->ctes[find->cte_count++] = find->top->cte;
    return true;
}

/* Some clauses start with a word that can also be a name, and show only by what follows it. */
static bool starts_clause(const vlr_token *word) {
    const vlr_token *next = word + 1;
    if (is_any(word, clauses) || is_any(word, set_operators)) {
        return true;
    }
    return next->type == VLR_WORD &&
           (vlr_is_word(next, "by") || (vlr_is_word(word, "lateral") && vlr_is_word(next, "view")) ||
            (vlr_is_word(word, "for") && is_any(next, locks)) ||
            (vlr_is_word(word, "settings") && next[1].symbol == '='));
}

static bool is_alias(const vlr_token *token) {
    return token->type == VLR_QUOTED || (token->type == VLR_WORD && !starts_clause(token) && !is_any(token, joins));
}

/* Reads what stands where a table may. Returns the next token to look at. */
static const vlr_token *read_table(finder *find, const vlr_token *first) {
    scope *top = find->top;
    const vlr_token *end = vlr_name_end(first, find->dialect);
    if (vlr_is_word(first, "lateral") || (end == first + 1 && vlr_is_word(first, "only"))) {
        return first + 1;
    }
    if (end == first + 1 && end->symbol == ':' && end[1].symbol != ':') {
        top->prefix_alias = true;
        return end + 1;
    }
    bool is_function = end->symbol == '(';
    if (end != first && first->type != VLR_NUMBER && !is_function && !(end == first + 1 && is_cte(find, first))) {
        vlr_reference reference = {first, end, top->prefix_alias || is_alias(end)};
        vlr_buffer_add(find->found, &reference, sizeof reference);
    }
    top->at_table = top->prefix_alias = false;
    return end == first ? first + 1 : end;
}

/* As in IS DISTINCT FROM, and NTH_VALUE(...) FROM FIRST OVER. */
static bool is_operator_from(const scope *top, const vlr_token *from) {
    if (is_any(from + 1, frame_ends) && is_any(from + 2, after_frame_end)) {
        return true;
    }
    return from - top->first >= 2 && vlr_is_word(from - 1, "distinct") &&
           (vlr_is_word(from - 2, "is") || vlr_is_word(from - 2, "not"));
}

static bool precedes_table(const scope *top, const vlr_token *token) {
    if (vlr_is_word(token, "from")) {
        return !top->from_is_argument && !is_operator_from(top, token);
    }
    return vlr_is_word(token, "join") ? token == top->first || !vlr_is_word(token - 1, "array")
                                      : top->in_from && vlr_is_word(token, "straight_join");
}

/* Within a statement, WITH also stands in WITH ORDINALITY, WITH TIME ZONE and the like. */
static bool starts_ctes(const scope *top, const vlr_token *token) {
    if (!vlr_is_word(token, "with") || token[1].type == VLR_END) {
        return false;
    }
    return token == top->first || vlr_is_word(token - 1, "as") || vlr_is_word(token + 1, "recursive") ||
           (vlr_is_word(token + 2, "as") && token[3].symbol == '(');
}

static bool is_name(const scope *top, const vlr_token *word) {
    return word[1].symbol == '.' ||
           (word != top->first && (word[-1].symbol == '.' || word[-1].symbol == ':' || vlr_is_word(word - 1, "as")));
}

static bool starts_query(const scope *top, const vlr_token *token) {
    return token == top->first || (top->with == IN_CTE && token[-1].symbol == ')') ||
           is_any(token - 1, set_operators) || vlr_is_word(token - 1, "all");
}

/* Follows a keyword. Returns false for any other word. */
static bool read_keyword(scope *top, const vlr_token *token) {
    if (starts_ctes(top, token)) {
        top->in_from = top->at_table = false;
        top->with = AT_CTE_NAME;
        return true;
    }
    if (is_name(top, token)) {
        return false;
    }
    if (precedes_table(top, token)) {
        top->in_from = top->at_table = true;
    } else if (starts_clause(token) || (vlr_is_word(token, "values") && (top->at_table || !top->in_from))) {
        top->in_from = top->at_table = top->from_is_argument = false;
    } else if (is_any(token, table_statements) && starts_query(top, token)) {
        top->in_from = false;
        top->at_table = true;
    } else {
        return false;
    }
    top->with = NO_WITH;
    return true;
}

static bool open_scope(finder *find, const vlr_token *bracket) {
    scope *outer = find->top;
    if (outer == &find->scopes[MAX_DEPTH - 1]) {
        return false;
    }
    const vlr_token *before = bracket == outer->first ? bracket : bracket - 1;
    bool at_table = outer->at_table && bracket->symbol == '(';
    outer->at_table = outer->prefix_alias = false;
    *++find->top = (scope){
        .first = bracket + 1,
        .outer_ctes = find->cte_count,
        .is_cte_body = outer->with == IN_CTE && (vlr_is_word(before, "as") || vlr_is_word(before, "materialized")),
        .from_is_argument = is_any(before, from_functions),
        .in_from = at_table,
        .at_table = at_table,
    };
    return true;
}

/* A CTE's name means the CTE after its body, and within it only if recursive. */
static bool close_scope(finder *find) {
    if (find->top == find->scopes) {
        return true;
    }
    const scope *inner = find->top--;
    find->cte_count = inner->outer_ctes;
    return !inner->is_cte_body || find->top->recursive || reveal_cte(find);
}

static bool read_cte_name(finder *find, const vlr_token *token) {
    scope *top = find->top;
    if (vlr_is_word(token, "recursive")) {
        top->recursive = true;
        return true;
    }
    top->cte = token;
    top->with = IN_CTE;
    return !top->recursive || reveal_cte(find);
}

static void start_statement(finder *find, const vlr_token *first) {
    find->top = find->scopes;
    *find->top = (scope){.first = first};
    find->cte_count = 0;
}

static bool read_symbol(finder *find, const vlr_token *token) {
    scope *top = find->top;
    if (vlr_nesting(token) != 0) {
        return vlr_nesting(token) > 0 ? open_scope(find, token) : close_scope(find);
    }
    if (token->symbol == ';') {
        start_statement(find, token + 1);
    } else if (token->symbol == ',' && top->with == IN_CTE) {
        top->with = AT_CTE_NAME;
    } else {
        top->at_table = token->symbol == ',' && top->in_from;
    }
    return true;
}

const char *vlr_find_references(vlr_buffer *found, const vlr_token *first, const vlr_token *end,
                                const vlr_dialect *dialect) {
    finder find; /* its arrays are large, and filled as they are used */
    find.dialect = dialect;
    find.found = found;
    start_statement(&find, first);

    for (const vlr_token *token = first; token < end;) {
        bool fits = true;
        if (token->type == VLR_SYMBOL) {
            fits = read_symbol(&find, token++);
        } else if (find.top->with == AT_CTE_NAME) {
            fits = read_cte_name(&find, token++);
        } else if ((token->type == VLR_WORD && read_keyword(find.top, token)) || !find.top->at_table) {
            token++;
        } else {
            token = read_table(&find, token);
        }
        if (!fits) {
            return "the query nests more than 1000 brackets, or has more than 5000 CTEs";
        }
    }
    return found->failed ? vlr_no_memory : NULL;
}
