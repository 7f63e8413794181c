/* What the scanner and the resolver need to know of a SQL dialect. */
#ifndef VLR_DIALECT_H
#define VLR_DIALECT_H

#include "core/text.h"

typedef struct {
    vlr_case bare_case;   /* how a name without quotes is folded */
    vlr_case quoted_case; /* and one within them */
    bool backtick_names;
    bool bracket_names;
    bool hyphen_names; /* my-project.a.b, and `a.b.c` as three parts */
    bool double_quoted_strings;
    bool triple_quoted_strings;
    bool dollar_quoted_strings;
    bool backslash_escapes;
    bool hash_comments;
    bool slash_comments;
    bool nested_comments;
    bool may_nest_comments; /* they nest where that closes them */
    bool lower_lone_names;  /* a name of one part ignores case, though longer ones keep it */
} vlr_dialect;

#endif
