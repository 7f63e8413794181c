#include "core/pattern_cost.h"

#include <ctype.h>
#include <setjmp.h>

enum { MOST_CAPTURES = 32, MOST_CHOICES = 250, BYTES_A_STEP = 16 };

typedef const unsigned char *place; /* in the text or the pattern */

typedef struct {
    place text;
    place text_end;
    place pattern_end;
    int64_t steps_left;
    jmp_buf over; /* the rehearsal owns nothing, so it can end from anywhere */
    place opened[MOST_CAPTURES];
    size_t lengths[MOST_CAPTURES];
} rehearsal;

/* How far one attempt has come. It is passed by value, so backtracking has nothing to undo. */
typedef struct {
    place at;   /* in the text; NULL once the attempt has failed */
    place item; /* in the pattern */
    int captures;
    uint32_t unclosed; /* a bit for each capture */
    int choices;
} progress;

/* A macro, so that the static analyser always sees the jump. */
#define STOP_IF(run, is_over) ((is_over) ? longjmp((run)->over, 1) : (void)0)

static void spend(rehearsal *run, ptrdiff_t bytes) {
    run->steps_left -= 1 + bytes / BYTES_A_STEP;
    STOP_IF(run, run->steps_left < 0);
}

static int is_zero(int byte) {
    return byte == 0;
}

/* Does `%letter` take this byte? */
static bool in_class(int letter, int byte) {
    static const char letters[] = "acdglpsuwxz";
    static int (*const tests[])(int) = {isalpha, iscntrl, isdigit, isgraph,  islower, ispunct,
                                        isspace, isupper, isalnum, isxdigit, is_zero};
    const char *known = letter ? strchr(letters, tolower(letter)) : NULL;
    return known ? (tests[known - letters](byte) != 0) == (letter == *known) : letter == byte;
}

/* Does the item from `first` to before `end` take this byte? */
static bool takes(place first, place end, int byte) {
    if (*first != '[') {
        return *first == '%' ? in_class(first[1], byte) : *first == '.' || *first == byte;
    }
    bool is_negated = first[1] == '^';
    bool found = false;
    for (place member = first + 1 + is_negated; member + 1 < end && !found; member++) {
        if (*member == '%') {
            found = in_class(*++member, byte);
        } else if (member[1] == '-' && member + 3 < end) {
            found = *member <= byte && byte <= member[2];
            member += 2;
        } else {
            found = *member == byte;
        }
    }
    return found != is_negated;
}

/* Where an item that stands for one byte ends. */
static place item_end(rehearsal *run, place first) {
    place last = first + (*first == '%');
    if (*first == '[') {
        last += first[1] == '^' ? 2 : 1;
        do {
            last += *last == '%' ? 2 : 1;
        } while (last < run->pattern_end && *last != ']');
        spend(run, last - first);
    }
    STOP_IF(run, last >= run->pattern_end);
    return last + 1;
}

static bool takes_next(rehearsal *run, place first, place end, place at) {
    spend(run, end - first);
    return at < run->text_end && takes(first, end, *at);
}

static void pass_bracket(rehearsal *run, progress *now) {
    if (*now->item++ == '(') {
        STOP_IF(run, now->captures == MOST_CAPTURES);
        run->opened[now->captures] = now->at;
        now->unclosed |= 1U << now->captures++;
        return;
    }
    STOP_IF(run, now->unclosed == 0);
    int i = MOST_CAPTURES - 1 - __builtin_clz(now->unclosed); /* the last to be opened */
    now->unclosed ^= 1U << i;
    bool is_position = now->item[-2] == '(' && run->opened[i] == now->at;
    run->lengths[i] = is_position ? SIZE_MAX : (size_t)(now->at - run->opened[i]); /* no text repeats a position */
}

/* This and the next two return what follows in the text, or NULL. */
static place pass_text(rehearsal *run, place at, place wanted, size_t length) {
    size_t same = 0;
    if (length > (size_t)(run->text_end - at)) {
        return NULL;
    }
    while (same < length && wanted[same] == at[same]) {
        same++;
    }
    spend(run, (ptrdiff_t)same);
    return same == length ? at + same : NULL;
}

static place pass_balanced(rehearsal *run, place at, int opener, int closer) {
    if (*at++ != opener) {
        return NULL;
    }
    int64_t depth = 1;
    for (; depth > 0 && at < run->text_end; at++, run->steps_left--) {
        depth += *at == closer ? -1 : *at == opener;
    }
    return depth == 0 ? at : NULL;
}

static place pass_frontier(const rehearsal *run, place at, place set, place end) {
    return !takes(set, end, at > run->text ? at[-1] : 0) && takes(set, end, *at) ? at : NULL;
}

static place attempt(rehearsal *run, progress now);

/* Tries the rest of the pattern after each number of repeats that the item's quantifier allows, in Lua's order. */
static place choose(rehearsal *run, progress now, place quantifier) {
    place item = now.item;
    place least = now.at + (*quantifier == '+');
    place most = *quantifier == '?' ? now.at + 1 : NULL;
    bool is_lazy = *quantifier == '-';
    now.item = quantifier + 1;
    run->steps_left = ++now.choices > MOST_CHOICES ? -1 : run->steps_left; /* which bounds the recursion */
    while (!is_lazy && now.at != most && takes_next(run, item, quantifier, now.at)) {
        now.at++;
    }
    place end = attempt(run, now);
    while (!end && (is_lazy ? takes_next(run, item, quantifier, now.at) : now.at > least)) {
        now.at += is_lazy ? 1 : -1;
        end = attempt(run, now);
    }
    return end;
}

/* Returns where the match ends in the text, or NULL. */
static place attempt(rehearsal *run, progress now) {
    while (now.at && now.item < run->pattern_end) {
        place item = now.item;
        int escaped = *item == '%' ? item[1] : 0;
        spend(run, 0);
        if (*item == '(' || *item == ')') {
            pass_bracket(run, &now);
        } else if (*item == '$' && item + 1 == run->pattern_end) {
            return now.at == run->text_end ? now.at : NULL;
        } else if (escaped == 'b') {
            now.item += 4;
            STOP_IF(run, now.item > run->pattern_end);
            now.at = pass_balanced(run, now.at, item[2], item[3]);
        } else if (escaped == 'f') {
            now.item = item_end(run, item + 2);
            STOP_IF(run, item[2] != '[');
            now.at = pass_frontier(run, now.at, item + 2, now.item);
        } else if (isdigit(escaped)) {
            int i = escaped - '1';
            now.item += 2;
            STOP_IF(run, i < 0 || i >= now.captures || (now.unclosed & (1U << i)));
            now.at = pass_text(run, now.at, run->opened[i], run->lengths[i]);
        } else {
            place after = item_end(run, item);
            bool is_optional = *after == '*' || *after == '-' || *after == '?';
            bool is_taken = takes_next(run, item, after, now.at);
            if (is_taken && (is_optional || *after == '+')) {
                return choose(run, now, after);
            }
            now.at = is_taken || is_optional ? now.at + is_taken : NULL;
            now.item = after + is_optional;
        }
    }
    return now.at;
}

static void rehearse(rehearsal *run, const vlr_search *search) {
    if (setjmp(run->over) != 0) {
        return;
    }
    place pattern = (place)search->pattern.data;
    place last_end = NULL;
    size_t last_start =
        search->is_anchored && search->start < search->text.length ? search->start : search->text.length;
    run->text_end = run->text + search->text.length;
    run->pattern_end = pattern + search->pattern.length;
    int64_t found = 0;
    for (size_t start = search->start; found < search->matches && start <= last_start;) {
        progress now = {.at = run->text + start, .item = pattern};
        place end = search->is_plain ? pass_text(run, now.at, pattern, search->pattern.length) : attempt(run, now);
        if (end && end != last_end) {
            found++;
            last_end = end;
            start = (size_t)(end - run->text);
        } else {
            start++;
        }
    }
}

int64_t vlr_pattern_cost(const vlr_search *search, int64_t limit) {
    rehearsal run = {.text = (place)search->text.data, .steps_left = limit};
    rehearse(&run, search);
    return limit - run.steps_left;
}
