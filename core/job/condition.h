/* One "FIELD OP VALUE" of a selection: its text taken apart, and then made into a test for each kind.
 *
 * One name can mean a number in one kind and a word in another, so a value is wrong only if no selected kind
 * can use it. */
#ifndef CORE_JOB_CONDITION_H
#define CORE_JOB_CONDITION_H

#include "base/arena.h"
#include "base/field_access.h"
#include "base/line.h"

#include <regex.h>
#include <tracedump/tracedump.h>

enum relation { IS_NOT, AT_MOST, AT_LEAST, IS, BELOW, ABOVE, MATCHES, RELATION_COUNT };

/* One of the values of "A,B". */
struct alternative {
    struct td_text text; /* ends in NUL */
    bool is_usable;      /* by some kind */
};

struct condition {
    const char *text, *field;
    enum relation relation;
    struct td_text value;
    struct alternative *alternatives;
    size_t alternative_count;
    bool names_absence; /* one of them is [unknown] */
    bool has_pattern;
    uint64_t block_mask; /* a number stands for all that differ from it only in these bits */
    regex_t pattern;
};

/* Fails with TD_BAD_CALL or TD_NO_MEMORY. Call condition_free either way. */
enum td_status condition_parse(struct condition *condition, struct arena *arena, const char *text,
                               struct td_error *error);
void condition_free(struct condition *condition);

enum test_method {
    TEST_SPANS,      /* the number lies in one of the spans */
    TEST_LIST_SPANS, /* one of the numbers does */
    TEST_BITS,       /* it has one of the bits */
    TEST_TEXT,       /* as it is printed, it is one of the alternatives or matches the pattern */
};

/* A condition, for the items of one kind. */
struct test {
    const struct condition *condition;
    struct field_access access;
    enum test_method method;
    bool is_negated, passes_absent, is_path;
    uint64_t bits; /* for spans, the bit to flip so that signed numbers are in order */
    struct td_span *spans;
    size_t span_count;
};

/* Notes which alternatives the field can use. False when memory runs out. */
bool test_make(struct test *test, struct arena *arena, struct condition *condition,
               const struct td_kind *kind, struct field_access access);

/* Says what the field takes, to a caller who gave it `value`. `names` are those that it has in any kind. */
void describe_wrong_value(struct line *line, const struct condition *condition, const struct td_field *field,
                          const char *value, const char *const *names, size_t name_count);

#endif
