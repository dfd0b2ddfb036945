#include "arguments.h"

#include "expression.h"

#include <string.h>

static struct fx_argument *find(struct fx_builder *builder, const char *key)
{
    struct fx_statement *statement = builder->statement;
    for (size_t i = 0; i < statement->argument_count; i++) {
        struct fx_argument *argument = &statement->arguments[i];
        if (argument->key && argument->key[0] == key[0] && strcmp(argument->key, key) == 0)
            return argument;
    }
    return NULL;
}

bool fx_has(struct fx_builder *builder, const char *key)
{
    return find(builder, key) != NULL;
}

uint64_t fx_number(struct fx_builder *builder, const char *key, uint64_t fallback)
{
    struct fx_argument *argument = find(builder, key);
    return argument ? fx_evaluate(builder, argument) : fallback;
}

uint64_t fx_positive(struct fx_builder *builder, const char *key, uint64_t fallback)
{
    uint64_t value = fx_number(builder, key, fallback);
    if (value == 0)
        fx_fail(builder, "%s cannot be 0", key);
    return value ? value : 1;
}

const char *fx_text(struct fx_builder *builder, const char *key, const char *fallback)
{
    struct fx_argument *argument = find(builder, key);
    if (!argument)
        return fallback;
    argument->used = true;
    return argument->text;
}

bool fx_flag(struct fx_builder *builder, const char *key, bool fallback)
{
    struct fx_statement *statement = builder->statement;
    for (size_t i = 0; i < statement->argument_count; i++) {
        struct fx_argument *argument = &statement->arguments[i];
        if (!argument->key && strcmp(argument->text, key) == 0) {
            argument->used = true;
            return true;
        }
    }
    return fx_number(builder, key, fallback) != 0;
}

size_t fx_choice(struct fx_builder *builder, const char *key, const char *const *choices)
{
    const char *text = fx_text(builder, key, choices[0]);
    for (size_t i = 0; choices[i]; i++)
        if (strcmp(choices[i], text) == 0)
            return i;
    fx_fail(builder, "%s cannot be '%s'", key, text);
    return 0;
}

struct fx_argument *fx_next_word(struct fx_builder *builder)
{
    struct fx_statement *statement = builder->statement;
    for (size_t i = 0; i < statement->argument_count; i++) {
        struct fx_argument *argument = &statement->arguments[i];
        if (!argument->key && !argument->used) {
            argument->used = true;
            return argument;
        }
    }
    return NULL;
}

uint64_t fx_operand(struct fx_builder *builder, const char *key, uint64_t fallback)
{
    struct fx_argument *argument = find(builder, key);
    if (!argument)
        argument = fx_next_word(builder);
    return argument ? fx_evaluate(builder, argument) : fallback;
}

static struct fx_argument *required_word(struct fx_builder *builder)
{
    struct fx_argument *word = fx_next_word(builder);
    if (!word)
        fx_fail(builder, "an argument is missing");
    return word;
}

const char *fx_required_text(struct fx_builder *builder)
{
    const struct fx_argument *word = required_word(builder);
    return word ? word->text : "";
}

uint64_t fx_required_number(struct fx_builder *builder)
{
    struct fx_argument *word = required_word(builder);
    return word ? fx_evaluate(builder, word) : 0;
}

void fx_put_hex(struct fx_builder *builder, struct fx_sink *sink, const char *digits)
{
    for (const char *pair = digits; *pair; pair += 2) {
        int byte = fx_hex_byte(pair);
        if (byte < 0) {
            fx_fail(builder, "'%s' is not pairs of hex digits", digits);
            return;
        }
        fx_put8(sink, (uint64_t)byte);
    }
}

void fx_put_list(struct fx_builder *builder, struct fx_sink *sink, const char *list)
{
    while (*list)
        fx_put64(sink, fx_evaluate_next(builder, &list));
}
