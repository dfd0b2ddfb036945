#include "core/job/where.h"

#include "base/field_text.h"
#include "core/job/selection.h"

enum { VERDICTS = 4096 };

struct verdict {
    struct table_key key; /* of the text and the condition */
    bool matches;
};

void where_state_free(struct where_state *state)
{
    free(state->spelled.items);
    free(state->verdicts);
}

static char *make_room(struct where_state *state, size_t size)
{
    state->is_exhausted |= !ARRAY_RESERVE(state->spelled, size + 1);
    return state->is_exhausted ? NULL : state->spelled.items;
}

/* The value as JSON shows it. */
static struct td_text spell(struct where_state *state, const struct td_field *field, union td_value value)
{
    char *room = make_room(state, field_text_room(field, value));
    return room ? field_text(field, value, room) : (struct td_text){"", 0, 0};
}

/* regexec is slow, and takes a lock. Most texts are names that come again and again. */
static bool matches_pattern(const struct condition *condition, struct where_state *state, struct td_text text)
{
    if (!state->verdicts)
        state->verdicts = calloc(VERDICTS, sizeof *state->verdicts);
    state->is_exhausted |= !state->verdicts;
    if (!state->verdicts)
        return false;
    struct table_key key = table_key_of(text.data, text.size);
    key.b += (uintptr_t)condition;
    struct verdict *verdict = &state->verdicts[table_hash(key) % VERDICTS];
    if (verdict->key.a == key.a && verdict->key.b == key.b)
        return verdict->matches;
    char *copy = make_room(state, text.size);
    if (!copy)
        return false;
    if (text.size)
        memmove(copy, text.data, text.size);
    copy[text.size] = '\0';
    *verdict = (struct verdict){key, !regexec(&condition->pattern, copy, 0, NULL, 0)};
    return verdict->matches;
}

/* A binary or source file goes by its path, or by the end of that after any slash. */
static bool is_same(struct td_text text, struct td_text wanted, bool is_path)
{
    size_t start = (size_t)text.size - wanted.size;
    return text.size >= wanted.size && (!start || (is_path && text.data[start - 1] == '/')) &&
           memcmp(text.data + start, wanted.data, wanted.size) == 0;
}

static bool text_holds(const struct test *test, struct where_state *state, union td_value value)
{
    const struct condition *condition = test->condition;
    struct td_text text = spell(state, test->access.field, value);
    if (condition->has_pattern)
        return matches_pattern(condition, state, text);
    for (size_t i = 0; i < condition->alternative_count; i++)
        if (is_same(text, condition->alternatives[i].text, test->is_path))
            return true;
    /* The commas may be the text's own. */
    return condition->alternative_count > 1 && is_same(text, condition->value, test->is_path);
}

/* Neighbouring items are mostly of one function. All of a batch's texts exist at once, so within it one
 * address means one text. A common field's may be made on the stack, where that does not hold. */
static ALWAYS_INLINE bool has_text(const struct test *test, struct where_state *state, union td_value value)
{
    if (state->last_test != test || state->last_value != value.number || test->access.is_common) {
        state->last_test = test;
        state->last_value = value.number;
        state->last_holds = text_holds(test, state, value);
    }
    return state->last_holds;
}

static ALWAYS_INLINE bool is_in_spans(const struct test *test, uint64_t number)
{
    number ^= test->bits;
    bool is_in = false;
    for (const struct td_span *span = test->spans; span < test->spans + test->span_count; span++)
        is_in |= number - span->first <= span->last - span->first;
    return is_in;
}

static bool has_number_in_spans(const struct test *test, const struct td_text *list)
{
    for (size_t at = 0; at + 8 <= list->size; at += 8)
        if (is_in_spans(test, load_le(list->data + at, 8)))
            return true;
    return false;
}

static ALWAYS_INLINE bool passes(const struct test *test, struct where_state *state,
                                 const struct td_item *item)
{
    union td_value value;
    struct td_text room;
    if (!test->access.field || !field_access_read(&test->access, item, &value, &room))
        return test->passes_absent;
    bool holds = test->method == TEST_SPANS  ? is_in_spans(test, value.number)
                 : test->method == TEST_BITS ? value.number & test->bits
                 : test->method == TEST_TEXT ? has_text(test, state, value)
                                             : has_number_in_spans(test, value.text);
    return holds != test->is_negated;
}

static ALWAYS_INLINE bool all_pass(struct tests tests, struct where_state *state, const struct td_item *item)
{
    for (size_t i = 0; i < tests.count; i++)
        if (!passes(&tests.items[i], state, item))
            return false;
    return true;
}

bool tests_pass(struct tests tests, struct where_state *state, const struct td_item *item)
{
    state->last_test = NULL;
    return all_pass(tests, state, item);
}

size_t where_apply(const struct where *where, struct where_state *state, struct td_item *items, size_t count)
{
    const struct td_kind *kind = NULL;
    const struct kind_tests *found = NULL;
    size_t kept = 0;
    state->last_test = NULL;
    for (const struct td_item *item = items; item < items + count; item++) {
        if (item == items || item->kind != kind) {
            kind = item->kind;
            found = table_find(&where->kinds, sizeof *found, (struct table_key){(uintptr_t)kind, 0});
        }
        if (found ? all_pass((struct tests){found->all.items, item->context->known & TD_KNOWN_TIMES
                                                                  ? found->sum_count
                                                                  : found->all.count},
                             state, item)
            : kind->level == CROSSING_LEVEL ? all_pass(where->of_thread, state, item)
                                            : !(kind->level & where->levels))
            items[kept++] = *item;
    }
    return kept;
}
