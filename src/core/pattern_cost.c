#include "core/pattern_cost.h"

#include <ctype.h>

enum { MOST_CAPTURES = 32, MOST_CHOICES = 250, BYTES_A_STEP = 16 };

typedef struct {
    vlr_slice text;
    vlr_slice pattern;
    int64_t steps_left;
    bool is_malformed;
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

static bool is_over(const rehearsal *run) {
    return run->is_malformed || run->steps_left < 0;
}

static bool malformed(rehearsal *run) {
    run->is_malformed = true;
    return false;
}

static void spend(rehearsal *run, size_t bytes) {
    run->steps_left -= 1 + (int64_t)(bytes / BYTES_A_STEP);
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

/* Where an item that stands for one byte ends. It is past the pattern's end if the item is cut short. */
static size_t item_end(rehearsal *run, size_t first) {
    int head = byte_at(run->pattern, first);
    if (head != '[') {
        return first + (head == '%' ? 2 : 1);
    }
    size_t i = first + 1 + (byte_at(run->pattern, first + 1) == '^');
    do {
        i += byte_at(run->pattern, i) == '%' ? 2 : 1;
    } while (i < run->pattern.length && byte_at(run->pattern, i) != ']');
    spend(run, i - first);
    return i + 1;
}

static bool takes_next(rehearsal *run, size_t first, size_t end, size_t at) {
    spend(run, end - first);
    return !is_over(run) && at < run->text.length && takes(run->pattern, first, end, byte_at(run->text, at));
}

static bool pass_bracket(rehearsal *run, progress *now) {
    if (byte_at(run->pattern, now->item++) == '(') {
        if (now->captures == MOST_CAPTURES) {
            return malformed(run);
        }
        run->opened[now->captures] = now->at;
        now->unclosed |= 1U << now->captures++;
        return true;
    }
    for (int i = now->captures - 1; i >= 0; i--) {
        if (now->unclosed & (1U << i)) {
            now->unclosed ^= 1U << i;
            bool is_position = byte_at(run->pattern, now->item - 2) == '(' && run->opened[i] == now->at;
            run->closed[i] = is_position ? SIZE_MAX : now->at; /* no text repeats a position */
            return true;
        }
    }
    return malformed(run);
}

static bool pass_balanced(rehearsal *run, progress *now) {
    int opener = byte_at(run->pattern, now->item + 2);
    int closer = byte_at(run->pattern, now->item + 3);
    now->item += 4;
    if (now->item > run->pattern.length) {
        return malformed(run);
    }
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
    if (byte_at(run->pattern, first) != '[' || now->item > run->pattern.length) {
        return malformed(run);
    }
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
    if (i < 0 || i >= now->captures || (now->unclosed & (1U << i))) {
        return malformed(run);
    }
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
    if (++now.choices > MOST_CHOICES) {
        run->steps_left = -1;
        return false;
    }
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
    for (; now.at > least && !is_over(run); now.at--) {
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
        if (is_over(run)) {
            return false;
        }
        if (head == '(' || head == ')') {
            goes_on = pass_bracket(run, &now);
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
            bool is_taken = after <= run->pattern.length ? takes_next(run, now.item, after, now.at) : malformed(run);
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

int64_t vlr_pattern_cost(const vlr_search *search, int64_t limit) {
    rehearsal run = {.text = search->text, .pattern = search->pattern, .steps_left = limit};
    size_t last_end = SIZE_MAX;
    size_t at = search->start;
    for (int64_t found = 0; found < search->matches && at <= run.text.length && !is_over(&run);) {
        progress now = {.at = at};
        size_t end = 0;
        bool matches = search->is_plain ? pass_text(&run, &now, run.pattern) : attempt(&run, now, &end);
        if (matches && end != last_end) {
            found++;
            at = last_end = end;
        } else {
            at++;
        }
        if (search->is_anchored) {
            break;
        }
    }
    return limit - run.steps_left;
}
