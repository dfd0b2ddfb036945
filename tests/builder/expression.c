#include "expression.h"

#include "constants.h"
#include "program.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct evaluation {
    struct fx_builder *builder;
    const char *at;
    bool varies;
};

struct name {
    const char *text;
    size_t length;
};

/* Two-character operators come first, so that `<<` is not read as `<`. */
static const struct binary_operator {
    char text[3];
    char code;
    int precedence;
} operators[] = {
    {"<<", 'l', 6}, {">>", 'r', 6}, {"==", '=', 4}, {"!=", '!', 4}, {"|", '|', 1},
    {"^", '^', 2},  {"&", '&', 3},  {"<", '<', 5},  {">", '>', 5},  {"+", '+', 7},
    {"-", '-', 7},  {"*", '*', 8},  {"/", '/', 8},  {"%", '%', 8},
};

size_t fx_variable(struct fx_builder *builder, const char *name)
{
    for (size_t i = 0; i < builder->variable_count; i++)
        if (strcmp(builder->variables[i].name, name) == 0)
            return i;
    builder->variables =
        fx_grow_by_one(builder->variables, builder->variable_count, sizeof *builder->variables);
    builder->variables[builder->variable_count].name = fx_copy_text(name, strlen(name));
    return builder->variable_count++;
}

void fx_variable_set(struct fx_builder *builder, const char *name, uint64_t value)
{
    size_t index = fx_variable(builder, name);
    builder->variables[index].value = value;
}

void fx_variables_open(struct fx_builder *builder)
{
    fx_variable_set(builder, "pid", 100);
    fx_variable_set(builder, "cpu", 0);
    fx_variable_set(builder, "time", 1);
}

void fx_variables_close(struct fx_builder *builder)
{
    for (size_t i = 0; i < builder->variable_count; i++)
        free(builder->variables[i].name);
    free(builder->variables);
}

/* SplitMix64: the same sequence on every machine, and good from any seed. */
uint64_t fx_random(struct fx_builder *builder)
{
    builder->random_state += 0x9e3779b97f4a7c15;
    uint64_t mixed = builder->random_state;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

bool fx_chance(struct fx_builder *builder, uint64_t one_in)
{
    return one_in > 0 && fx_random(builder) % one_in == 0;
}

static bool accept(struct evaluation *evaluation, char expected)
{
    bool found = *evaluation->at == expected;
    evaluation->at += found;
    return found;
}

static void expect(struct evaluation *evaluation, char expected)
{
    if (!accept(evaluation, expected))
        fx_fail(evaluation->builder, "expected '%c' at '%s'", expected, evaluation->at);
}

static struct name read_name(struct evaluation *evaluation)
{
    const char *start = evaluation->at;
    while (isalnum((unsigned char)*evaluation->at) || *evaluation->at == '_')
        evaluation->at++;
    return (struct name){start, (size_t)(evaluation->at - start)};
}

static bool name_is(struct name name, const char *text)
{
    return strncmp(text, name.text, name.length) == 0 && text[name.length] == '\0';
}

static uint64_t read_literal(struct evaluation *evaluation)
{
    char *end = NULL;
    uint64_t value = strtoull(evaluation->at, &end, evaluation->at[1] == 'x' ? 16 : 10);
    evaluation->at = end;
    if (accept(evaluation, 'K'))
        return value << 10;
    if (accept(evaluation, 'M'))
        return value << 20;
    return accept(evaluation, 'G') ? value << 30 : value;
}

static uint64_t read_expression(struct evaluation *evaluation, int lowest_precedence);

static uint64_t read_call(struct evaluation *evaluation, struct name function)
{
    uint64_t values[32];
    size_t count = 0;
    do
        values[count++] = read_expression(evaluation, 0);
    while (count < FX_COUNT(values) && accept(evaluation, ','));
    expect(evaluation, ')');
    evaluation->varies = true;
    if (name_is(function, "pick"))
        return values[fx_random(evaluation->builder) % count];
    if (name_is(function, "rand") && count == 1 && values[0] != 0)
        return fx_random(evaluation->builder) % values[0];
    fx_fail(evaluation->builder, "the functions are rand(LIMIT) and pick(A,B,...)");
    return 0;
}

static uint64_t value_of(struct evaluation *evaluation, struct name name)
{
#define NAMED_BIT(bit_name, bit) {#bit_name, FX_##bit_name},
    static const struct {
        const char *name;
        uint64_t value;
    } bits[] = {FX_SAMPLE_BITS(NAMED_BIT) FX_AUX_BITS(NAMED_BIT) FX_SPE_EVENT_BITS(NAMED_BIT)};

    struct fx_builder *builder = evaluation->builder;
    for (size_t i = 0; i < builder->variable_count; i++) {
        if (name_is(name, builder->variables[i].name)) {
            evaluation->varies = true;
            return builder->variables[i].value;
        }
    }
    for (size_t i = 0; i < FX_COUNT(bits); i++)
        if (name_is(name, bits[i].name))
            return bits[i].value;
    fx_fail(builder, "expected a number or a known name at '%s'", name.text);
    return 0;
}

static uint64_t read_operand(struct evaluation *evaluation)
{
    if (isdigit((unsigned char)*evaluation->at))
        return read_literal(evaluation);
    if (accept(evaluation, '-'))
        return 0 - read_operand(evaluation);
    if (accept(evaluation, '~'))
        return ~read_operand(evaluation);
    if (accept(evaluation, '(')) {
        uint64_t value = read_expression(evaluation, 0);
        expect(evaluation, ')');
        return value;
    }
    bool is_symbol = accept(evaluation, '@');
    struct name name = read_name(evaluation);
    if (is_symbol)
        return fx_find_symbol(evaluation->builder, name.text, name.length).address;
    return accept(evaluation, '(') ? read_call(evaluation, name) : value_of(evaluation, name);
}

static uint64_t apply(struct fx_builder *builder, char code, uint64_t left, uint64_t right)
{
    switch (code) {
    case '|':
        return left | right;
    case '^':
        return left ^ right;
    case '&':
        return left & right;
    case '=':
        return left == right;
    case '!':
        return left != right;
    case '<':
        return left < right;
    case '>':
        return left > right;
    case 'l':
        return right < 64 ? left << right : 0;
    case 'r':
        return right < 64 ? left >> right : 0;
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    default:
        break;
    }
    if (right == 0) {
        fx_fail(builder, "division by zero");
        return 0;
    }
    return code == '/' ? left / right : left % right;
}

static const struct binary_operator *operator_at(const char *text)
{
    for (size_t i = 0; *text && i < FX_COUNT(operators); i++)
        if (text[0] == operators[i].text[0] && (!operators[i].text[1] || text[1] == operators[i].text[1]))
            return &operators[i];
    return NULL;
}

static uint64_t read_expression(struct evaluation *evaluation, int lowest_precedence)
{
    uint64_t value = read_operand(evaluation);
    for (;;) {
        const struct binary_operator *found = operator_at(evaluation->at);
        if (!found || found->precedence < lowest_precedence)
            return value;
        evaluation->at += strlen(found->text);
        uint64_t right = read_expression(evaluation, found->precedence + 1);
        value = apply(evaluation->builder, found->code, value, right);
    }
}

uint64_t fx_evaluate(struct fx_builder *builder, struct fx_argument *argument)
{
    argument->used = true;
    if (argument->is_constant && argument->program_count == fx_program_count(builder))
        return argument->value;
    struct evaluation evaluation = {builder, argument->text, false};
    argument->value = read_expression(&evaluation, 0);
    argument->is_constant = !evaluation.varies;
    argument->program_count = fx_program_count(builder);
    if (*evaluation.at)
        fx_fail(builder, "'%s' is not a number", argument->text);
    return argument->value;
}

uint64_t fx_evaluate_next(struct fx_builder *builder, const char **list)
{
    struct evaluation evaluation = {builder, *list, false};
    uint64_t value = read_expression(&evaluation, 0);
    if (*evaluation.at)
        expect(&evaluation, ',');
    *list = builder->failed ? "" : evaluation.at;
    return value;
}
