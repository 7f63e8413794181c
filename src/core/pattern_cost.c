#include "core/pattern_cost.h"

#include <ctype.h>
#include <setjmp.h>

enum { MOST_CAPTURES = 32, MOST_CHOICES = 250, BYTES_A_STEP = 16 };

typedef struct {
    vlr_slice text;
    vlr_slice pattern;
    int64_t steps_left;
    jmp_buf over;                 /* the rehearsal owns nothing, so it can end from anywhere */
    size_t opened[MOST_CAPTURES]; /* where each capture starts in the text */
    size_t closed[MOST_CAPTURES];
} rehearsal;

/* How far one attempt has come. It is passed by value, so backtracking has nothing to undo. */
typedef struct {
    size_t at;   /* in the text */
    size_t item; /* in the pattern */
    int captures;
    uint32_t unclosed; /* a bit for each capture */
    int choices;
} progress;

/* A macro, so that the static analyser always sees the jump. */
#define STOP_IF(run, is_over) ((is_over) ? longjmp((run)->over, 1) : (void)0)

static void spend(rehearsal *run, size_t bytes) {
    run->steps_left -= 1 + (int64_t)(bytes / BYTES_A_STEP);
    STOP_IF(run, run->steps_left < 0);
}

/* Zero beyond either end, as for Lua. */
static int byte_at(vlr_slice slice, size_t at) {
    return at < slice.length ? (unsigned char)slice.data[at] : 0;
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
    if (!known) {
        return letter == byte;
    }
    return (tests[known - letters](byte) != 0) == (letter == *known);
}

/* Does the item from `first` to before `end` take this byte? */
static bool takes(vlr_slice pattern, size_t first, size_t end, int byte) {
    int head = byte_at(pattern, first);
    if (head != '[') {
        return head == '%' ? in_class(byte_at(pattern, first + 1), byte) : head == '.' || head == byte;
    }
    bool is_negated = byte_at(pattern, first + 1) == '^';
    bool found = false;
    for (size_t i = first + 1 + is_negated; i + 1 < end && !found; i++) {
        int member = byte_at(pattern, i);
        if (member == '%') {
            found = in_class(byte_at(pattern, ++i), byte);
        } else if (byte_at(pattern, i + 1) == '-' && i + 3 < end) {
            i += 2;
            found = member <= byte && byte <= byte_at(pattern, i);
        } else {
            found = member == byte;
        }
    }
    return found != is_negated;
}

/* Where an item that stands for one byte ends. */
static size_t item_end(rehearsal *run, size_t first) {
    int head = byte_at(run->pattern, first);
    size_t end = first + (head == '%' ? 2 : 1);
    if (head == '[') {
        end += byte_at(run->pattern, end) == '^';
        do {
            end += byte_at(run->pattern, end) == '%' ? 2 : 1;
        } while (end < run->pattern.length && byte_at(run->pattern, end) != ']');
        spend(run, end++ - first);
    }
    STOP_IF(run, end > run->pattern.length);
    return end;
}

static bool takes_next(rehearsal *run, size_t first, size_t end, size_t at) {
    spend(run, end - first);
    return at < run->text.length && takes(run->pattern, first, end, byte_at(run->text, at));
}

static void pass_bracket(rehearsal *run, progress *now) {
    if (byte_at(run->pattern, now->item++) == '(') {
        STOP_IF(run, now->captures == MOST_CAPTURES);
        run->opened[now->captures] = now->at;
        now->unclosed |= 1U << now->captures++;
        return;
    }
    STOP_IF(run, now->unclosed == 0);
    int i = MOST_CAPTURES - 1 - __builtin_clz(now->unclosed); /* the last to be opened */
    now->unclosed ^= 1U << i;
    bool is_position = byte_at(run->pattern, now->item - 2) == '(' && run->opened[i] == now->at;
    run->closed[i] = is_position ? SIZE_MAX : now->at; /* no text repeats a position */
}

static bool pass_balanced(rehearsal *run, progress *now) {
    int opener = byte_at(run->pattern, now->item + 2);
    int closer = byte_at(run->pattern, now->item + 3);
    now->item += 4;
    STOP_IF(run, now->item > run->pattern.length);
    if (byte_at(run->text, now->at++) != opener) {
        return false;
    }
    size_t depth = 1;
    for (; depth > 0 && now->at < run->text.length; run->steps_left--) {
        int byte = byte_at(run->text, now->at++);
        depth = byte == closer ? depth - 1 : depth + (byte == opener);
    }
    return depth == 0;
}

static bool pass_frontier(rehearsal *run, progress *now) {
    size_t first = now->item + 2;
    now->item = item_end(run, first);
    STOP_IF(run, byte_at(run->pattern, first) != '[');
    return !takes(run->pattern, first, now->item, byte_at(run->text, now->at - 1)) &&
           takes(run->pattern, first, now->item, byte_at(run->text, now->at));
}

static bool pass_text(rehearsal *run, progress *now, vlr_slice wanted) {
    size_t same = 0;
    if (wanted.length > run->text.length - now->at) {
        return false;
    }
    while (same < wanted.length && wanted.data[same] == run->text.data[now->at + same]) {
        same++;
    }
    spend(run, same);
    now->at += same;
    return same == wanted.length;
}

static bool pass_repeat(rehearsal *run, progress *now) {
    int i = byte_at(run->pattern, now->item + 1) - '1';
    now->item += 2;
    STOP_IF(run, i < 0 || i >= now->captures || (now->unclosed & (1U << i)));
    return pass_text(run, now, (vlr_slice){run->text.data + run->opened[i], run->closed[i] - run->opened[i]});
}

static bool attempt(rehearsal *run, progress now, size_t *end);

/* Tries the rest of the pattern after each number of repeats that the item's quantifier allows, in Lua's order. */
// NOLINTNEXTLINE(misc-no-recursion): MOST_CHOICES bounds it
static bool choose(rehearsal *run, progress now, size_t quantifier_at, size_t *end) {
    int quantifier = byte_at(run->pattern, quantifier_at);
    size_t first = now.item;
    size_t least = now.at + (quantifier == '+');
    size_t most = quantifier == '?' ? now.at + 1 : SIZE_MAX;
    now.item = quantifier_at + 1;
    run->steps_left = ++now.choices > MOST_CHOICES ? -1 : run->steps_left;
    if (quantifier == '-') {
        while (!attempt(run, now, end)) {
            if (!takes_next(run, first, quantifier_at, now.at++)) {
                return false;
            }
        }
        return true;
    }
    while (now.at < most && takes_next(run, first, quantifier_at, now.at)) {
        now.at++;
    }
    for (; now.at > least; now.at--) {
        if (attempt(run, now, end)) {
            return true;
        }
    }
    return attempt(run, now, end);
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool attempt(rehearsal *run, progress now, size_t *end) {
    bool goes_on = true;
    while (goes_on && now.item < run->pattern.length) {
        int head = byte_at(run->pattern, now.item);
        int escaped = head == '%' ? byte_at(run->pattern, now.item + 1) : 0;
        spend(run, 0);
        if (head == '(' || head == ')') {
            pass_bracket(run, &now);
        } else if (head == '$' && now.item + 1 == run->pattern.length) {
            goes_on = now.at == run->text.length;
            now.item++;
        } else if (escaped == 'b' || escaped == 'f') {
            goes_on = escaped == 'b' ? pass_balanced(run, &now) : pass_frontier(run, &now);
        } else if (isdigit(escaped)) {
            goes_on = pass_repeat(run, &now);
        } else {
            size_t after = item_end(run, now.item);
            int quantifier = byte_at(run->pattern, after);
            bool is_optional = quantifier == '*' || quantifier == '-' || quantifier == '?';
            bool is_taken = takes_next(run, now.item, after, now.at);
            if (is_taken && (is_optional || quantifier == '+')) {
                return choose(run, now, after, end);
            }
            goes_on = is_taken || is_optional;
            now.at += is_taken;
            now.item = after + is_optional;
        }
    }
    *end = now.at;
    return goes_on;
}

static void rehearse(rehearsal *run, const vlr_search *search) {
    if (setjmp(run->over) != 0) {
        return;
    }
    size_t last_end = SIZE_MAX;
    size_t last_start = search->is_anchored && search->start < run->text.length ? search->start : run->text.length;
    size_t at = search->start;
    for (int64_t found = 0; found < search->matches && at <= last_start;) {
        progress now = {.at = at};
        size_t end = 0;
        bool matches = search->is_plain ? pass_text(run, &now, run->pattern) : attempt(run, now, &end);
        if (matches && end != last_end) {
            found++;
            at = last_end = end;
        } else {
            at++;
        }
    }
}

int64_t vlr_pattern_cost(const vlr_search *search, int64_t limit) {
    rehearsal run = {.text = search->text, .pattern = search->pattern, .steps_left = limit};
    rehearse(&run, search);
    return limit - run.steps_left;
}
