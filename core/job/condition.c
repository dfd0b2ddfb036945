#include "core/job/condition.h"

#include "base/numbers.h"
#include "base/suggest.h"
#include "core/model/error.h"

#include <ctype.h>
#include <stdio.h>

#define ABSENT "[unknown]"

static const char *const signs[RELATION_COUNT] = {"!=", "<=", ">=", "=", "<", ">", "~"};

static bool is_equality(const struct condition *condition)
{
    return condition->relation == IS || condition->relation == IS_NOT;
}

/* The copy has no blanks at its ends, and NULL for its data when memory runs out. */
static struct td_text trimmed(struct arena *arena, const char *text, size_t size)
{
    for (; size && isblank((unsigned char)*text); size--)
        text++;
    while (size && isblank((unsigned char)text[size - 1]))
        size--;
    return (struct td_text){arena_copy(arena, text, size), (uint32_t)size, 0};
}

/* A comma within brackets is part of a name, as in C++'s f(int, char). */
static size_t alternative_size(const char *text)
{
    size_t size = 0;
    for (unsigned depth = 0; text[size] && (depth || text[size] != ','); size++)
        depth += strchr("(<[{", text[size]) ? 1 : depth && strchr(")>]}", text[size]) ? -1U : 0;
    return size;
}

static bool split_value(struct condition *condition, struct arena *arena)
{
    condition->alternatives =
        arena_alloc(arena, (condition->value.size + 1) * sizeof *condition->alternatives);
    for (const char *rest = condition->value.data; condition->alternatives; rest++) {
        size_t size = is_equality(condition) ? alternative_size(rest) : strlen(rest);
        struct td_text text = trimmed(arena, rest, size);
        if (!text.data)
            return false;
        if (is_equality(condition) && strcmp(text.data, ABSENT) == 0)
            condition->names_absence = true;
        else
            condition->alternatives[condition->alternative_count++].text = text;
        rest += size;
        if (!*rest)
            return true;
    }
    return false;
}

enum td_status condition_parse(struct condition *condition, struct arena *arena, const char *text,
                               struct td_error *error)
{
    const char *sign = text + strcspn(text, "!=<>~");
    unsigned relation = 0;
    while (relation < RELATION_COUNT && strncmp(sign, signs[relation], strlen(signs[relation])) != 0)
        relation++;
    const char *value = relation < RELATION_COUNT ? sign + strlen(signs[relation]) : "";
    *condition = (struct condition){.text = arena_string(arena, text),
                                    .field = trimmed(arena, text, (size_t)(sign - text)).data,
                                    .relation = relation,
                                    .value = trimmed(arena, value, strlen(value))};
    if (!condition->text || !condition->field || !condition->value.data || !split_value(condition, arena))
        return error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    if (!*condition->field || !condition->value.size ||
        (relation != MATCHES && *value && strchr("=<>", *value) && !(relation <= IS && *value == '<')))
        return error_set(error, TD_BAD_CALL,
                         "'%.200s' is not FIELD OP VALUE, such as op=LD or total_lat>=100; OP is one of =, "
                         "!=, <, <=, >, >= and ~",
                         text);
    if (relation != MATCHES)
        return TD_OK;
    int fault = regcomp(&condition->pattern, condition->value.data, REG_EXTENDED | REG_NOSUB);
    condition->has_pattern = !fault;
    char reason[128];
    regerror(fault, &condition->pattern, reason, sizeof reason);
    return fault ? error_set(error, TD_BAD_CALL, "'%.200s' has a wrong regular expression: %s", text, reason)
                 : TD_OK;
}

void condition_free(struct condition *condition)
{
    if (condition->has_pattern)
        regfree(&condition->pattern);
}

/* A value of a NAME or FLAGS field as it is printed. */
static const char *name_of(const struct td_field *field, uint32_t value, char room[16])
{
    if (value < field->name_count && field->names[value])
        return field->names[value];
    snprintf(room, 16, "%s%u", field->type == TD_FIELD_FLAGS ? "bit" : "", value);
    return room;
}

static bool is_named_by(struct condition *condition, const char *name)
{
    bool is_named = condition->has_pattern && !regexec(&condition->pattern, name, 0, NULL, 0);
    for (size_t i = 0; i < condition->alternative_count; i++) {
        bool is_this = is_equality(condition) && strcmp(condition->alternatives[i].text.data, name) == 0;
        is_named |= is_this;
        condition->alternatives[i].is_usable |= is_this || condition->has_pattern;
    }
    return is_named;
}

static void take_names(struct test *test, struct condition *condition)
{
    const struct td_field *field = test->access.field;
    test->method = field->type == TD_FIELD_FLAGS ? TEST_BITS : TEST_SPANS;
    for (uint32_t value = 0; value < (test->method == TEST_BITS ? 64 : field->name_count); value++) {
        char room[16];
        if (!is_named_by(condition, name_of(field, value, room)))
            continue;
        if (test->method == TEST_BITS)
            test->bits |= BIT(value);
        else
            test->spans[test->span_count++] = (struct td_span){value, value};
    }
}

/* Gives the number with the test's bit flipped. */
static bool read_operand(const struct test *test, const char *text, uint64_t *number)
{
    const struct td_field *field = test->access.field;
    if (field->type == TD_FIELD_BOOL) {
        *number = !strcmp(text, "true") || !strcmp(text, "1");
        return is_equality(test->condition) && (*number || !strcmp(text, "false") || !strcmp(text, "0"));
    }
    bool is_negative = test->bits && *text == '-';
    text += is_negative;
    if (!(strcmp(field->name, "time") == 0 ? read_time : read_number)(&text, number) || *text ||
        *number & test->bits)
        return false;
    *number = (is_negative ? -*number : *number) ^ test->bits;
    return true;
}

static void take_numbers(struct test *test, struct condition *condition)
{
    enum relation relation = condition->relation;
    test->method = test->access.field->type == TD_FIELD_ADDRESSES ? TEST_LIST_SPANS : TEST_SPANS;
    test->bits = test->access.field->type == TD_FIELD_SIGNED ? BIT(63) : 0;
    for (size_t i = 0; i < condition->alternative_count; i++) {
        uint64_t number;
        if (!read_operand(test, condition->alternatives[i].text.data, &number))
            continue;
        condition->alternatives[i].is_usable = true;
        uint64_t first = number & ~condition->block_mask, last = number | condition->block_mask;
        if ((relation == BELOW && !first) || (relation == ABOVE && last == UINT64_MAX))
            continue;
        const struct td_span spans[RELATION_COUNT] = {
            [IS] = {first, last},     [IS_NOT] = {first, last},         [AT_MOST] = {0, last},
            [BELOW] = {0, first - 1}, [AT_LEAST] = {first, UINT64_MAX}, [ABOVE] = {last + 1, UINT64_MAX}};
        test->spans[test->span_count++] = spans[relation];
    }
}

static void take_texts(struct test *test, struct condition *condition)
{
    bool is_of_kind = test->access.is_common && test->access.index <= COMMON_NAME;
    test->method = TEST_TEXT;
    test->is_path = test->access.field->type == TD_FIELD_IMAGE ||
                    IS_ONE_OF(test->access.field->name, "file", "from_file", "to_file");
    for (size_t i = 0; i < condition->alternative_count; i++) {
        struct alternative *alternative = &condition->alternatives[i];
        bool is_hex = strspn(alternative->text.data, "0123456789abcdef") == alternative->text.size;
        alternative->is_usable |=
            condition->has_pattern || (is_equality(condition) && alternative->text.size && !is_of_kind &&
                                       (is_hex || test->access.field->type != TD_FIELD_BYTES));
    }
}

static bool is_text(enum td_field_type type)
{
    return type == TD_FIELD_TEXT || type == TD_FIELD_IMAGE || type == TD_FIELD_CUSTOM ||
           type == TD_FIELD_BYTES;
}

bool test_make(struct test *test, struct arena *arena, struct condition *condition,
               const struct td_kind *kind, struct field_access access)
{
    const struct td_field *field = access.field;
    bool is_negated = condition->relation == IS_NOT;
    *test = (struct test){condition, access, .is_negated = is_negated,
                          .passes_absent = condition->names_absence && !is_negated,
                          .spans = arena_alloc(arena, (condition->alternative_count + field->name_count + 1) *
                                                          sizeof *test->spans)};
    if (!test->spans)
        return false;
    if (access.is_common && access.index <= COMMON_NAME)
        is_named_by(condition, access.index == COMMON_TYPE ? kind->type : kind->name);
    if (field->type == TD_FIELD_NAME || field->type == TD_FIELD_FLAGS)
        take_names(test, condition);
    else if (is_text(field->type) || (condition->has_pattern && field->type != TD_FIELD_ADDRESSES))
        take_texts(test, condition);
    else if (!condition->has_pattern)
        take_numbers(test, condition);
    return true;
}

void describe_wrong_value(struct line *line, const struct condition *condition, const struct td_field *field,
                          const char *value, const char *const *names, size_t name_count)
{
    bool has_no_order = name_count || is_text(field->type) || field->type == TD_FIELD_BOOL;
    if (condition->has_pattern)
        line_append(line, "%s is a list of numbers, which ~ cannot match", field->name);
    else if (has_no_order && !is_equality(condition))
        line_append(line, "%s has no order: use =, != or ~", field->name);
    else if (name_count)
        describe_unknown(line, "value", value, names, name_count);
    else
        line_append(line, "%s takes %s, not '%.100s'", field->name,
                    field->type == TD_FIELD_BOOL    ? "true or false"
                    : field->type == TD_FIELD_BYTES ? "hex digits, such as 0a1f"
                    : is_text(field->type)          ? "a name"
                    : !strcmp(field->name, "time")  ? "seconds with a point (12.5), or nanoseconds without"
                                                    : "a whole number, such as 100 or 0x40",
                    value);
}
