/* Statements that write plain bytes, wherever they stand. */
#include "arguments.h"
#include "container.h"
#include "expression.h"
#include "feature_sections.h"

static void write_hex(struct fx_builder *builder)
{
    for (const struct fx_argument *word; (word = fx_next_word(builder));)
        fx_put_hex(builder, fx_out(builder), word->text);
}

static void write_integers(struct fx_builder *builder)
{
    const size_t *width = fx_detail(builder);
    for (struct fx_argument *word; (word = fx_next_word(builder));)
        fx_put_integer(fx_out(builder), fx_evaluate(builder, word), *width);
}

static void write_text(struct fx_builder *builder)
{
    for (const struct fx_argument *word; (word = fx_next_word(builder));)
        fx_put(fx_out(builder), word->text, word->length);
}

static void write_string(struct fx_builder *builder)
{
    fx_put_string(fx_out(builder), fx_required_text(builder), fx_positive(builder, "align", 8));
}

static void write_feature_strings(struct fx_builder *builder)
{
    for (const struct fx_argument *word; (word = fx_next_word(builder));)
        fx_put_feature_string(fx_out(builder), word->text);
}

static void write_fill(struct fx_builder *builder)
{
    uint64_t count = fx_required_number(builder);
    fx_put_fill(fx_out(builder), (uint8_t)fx_number(builder, "byte", 0), count);
}

static void write_alignment(struct fx_builder *builder)
{
    struct fx_sink *out = fx_out(builder);
    uint64_t unit = fx_required_number(builder);
    fx_put_fill(out, (uint8_t)fx_number(builder, "byte", 0),
                fx_round_up(out->total, unit ? unit : 1) - out->total);
}

static void write_random(struct fx_builder *builder)
{
    struct fx_sink *out = fx_out(builder);
    for (uint64_t left = fx_required_number(builder); left > 0; left--)
        fx_put8(out, fx_random(builder));
}

static void write_included_file(struct fx_builder *builder)
{
    FILE *file = fx_open_input(builder, fx_required_text(builder));
    if (!file)
        return;
    uint64_t size = fx_number(builder, "size", UINT64_MAX);
    if (fseeko(file, (off_t)fx_number(builder, "offset", 0), SEEK_SET) != 0)
        fx_fail(builder, "cannot seek to that offset");
    if (fx_put_file(fx_out(builder), file, size) != size && size != UINT64_MAX)
        fx_fail(builder, "the file is shorter than offset and size ask");
    fclose(file);
}

const struct fx_command fx_data_commands[] = {
    {"hex", write_hex, NULL},
    {"u8", write_integers, &(const size_t){1}},
    {"u16", write_integers, &(const size_t){2}},
    {"u32", write_integers, &(const size_t){4}},
    {"u64", write_integers, &(const size_t){8}},
    {"text", write_text, NULL},
    {"string", write_string, NULL},
    {"feature_string", write_feature_strings, NULL},
    {"fill", write_fill, NULL},
    {"align", write_alignment, NULL},
    {"random", write_random, NULL},
    {"include", write_included_file, NULL},
    {NULL, NULL, NULL},
};
