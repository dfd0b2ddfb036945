#include "core/format/builder.h"

#include "base/digits.h"
#include "base/escape.h"

#include <stdio.h>

struct column builder_field(const struct builder *builder, unsigned index)
{
    return (struct column){.source = COLUMN_FIELD, .index = index, .type = builder->kind->fields[index].type};
}

struct column builder_find(const struct builder *builder, struct string name)
{
    const struct td_kind *kind = builder->kind;
    for (unsigned i = 0; i < kind->field_count; i++)
        if (string_is(name, kind->fields[i].name))
            return builder_field(builder, i);
    for (unsigned id = 0; id < COMMON_FIELDS; id++) {
        const struct common_field *common = &common_fields[id];
        if (common->known && string_is(name, common->field.name))
            return (struct column){COLUMN_MEMBER, id, (uint16_t)common->known, common->field.type, NULL};
    }
    if (string_is(name, "bytes") && kind->flags & TD_KIND_BYTES)
        return (struct column){.source = COLUMN_BYTES, .index = TD_MAX_FIELDS, .type = TD_FIELD_BYTES};
    const char *constant = string_is(name, "type") ? kind->type : string_is(name, "name") ? kind->name : NULL;
    return (struct column){
        .source = constant ? COLUMN_CONSTANT : COLUMN_NONE, .type = TD_FIELD_TEXT, .constant = constant};
}

struct directive *builder_directive(struct builder *builder, enum operation operation, size_t size)
{
    struct directive directive = builder->next;
    builder->next = (struct directive){0};
    directive.operation = (uint8_t)operation;
    builder->program->fixed_size += directive.literal_size + size + 1;
    builder->failed |= !ARRAY_PUSH(builder->directives, directive);
    return builder->failed ? &builder->next : ARRAY_LAST(builder->directives);
}

void builder_literal(struct builder *builder, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (builder->next.literal_size >= sizeof builder->next.literal)
            builder_directive(builder, OP_LITERAL, 0);
        builder->next.literal[builder->next.literal_size++] = text[i];
    }
}

void builder_string(struct builder *builder, const char *text)
{
    builder_literal(builder, text, strlen(text));
}

void builder_require(struct directive *directive, struct column column)
{
    directive->field = (uint8_t)column.index;
    directive->needed_fields = column.source == COLUMN_FIELD ? BIT(column.index) : 0;
    directive->needed_context = column.known;
}

static struct padded spell(struct builder *builder, const char *before, const char *name, const char *after)
{
    struct td_text text = td_text_make(name, strlen(name));
    char *spelled = arena_alloc(builder->arena, ESCAPED_SIZE(text.size) + 8 + LITERAL_CHUNK);
    builder->failed |= !spelled;
    if (!spelled)
        return (struct padded){"", 0};
    /* These names are our own, so one such as --- needs no guard against being taken for a formula. */
    enum output_format format = builder->style->format;
    bool is_bare = format == FORMAT_CSV && text.traits == (TD_TEXT_PLAIN | TD_TEXT_NO_COMMA);
    char *end = stpcpy(spelled, before);
    end = stpcpy(is_bare ? stpcpy(end, name) : put_escaped(end, &text, format), after);
    return (struct padded){spelled, (size_t)(end - spelled)};
}

/* Spells every name once. One that the table lacks is its number after `unnamed`. Returns their total size.
 */
static size_t spell_names(struct builder *builder, struct directive *directive, const char *const *names,
                          uint32_t named_count, const char *before, const char *after, const char *unnamed)
{
    struct padded *spelled = arena_alloc(builder->arena, directive->spelling.name_count * sizeof *spelled);
    builder->failed |= !spelled;
    size_t total = 0, longest = 0;
    for (uint32_t i = 0; spelled && i < directive->spelling.name_count; i++) {
        char number[24];
        bool named = i < named_count && names[i];
        if (!named)
            *put_decimal(stpcpy(number, unnamed), i) = '\0';
        spelled[i] = spell(builder, before, named ? names[i] : number, after);
        total += spelled[i].size;
        longest = max_u64(longest, spelled[i].size);
    }
    directive->spelling.names = spelled;
    return directive->operation == OP_FLAGS ? total : longest;
}

static void add_names(struct builder *builder, struct directive *directive, struct column column,
                      const char *spelling)
{
    static const char *const digits[] = {"0", "1"}, *const truths[] = {"false", "true"};
    enum output_format format = builder->style->format;
    const struct td_field *field =
        column.source == COLUMN_FIELD ? &builder->kind->fields[column.index] : NULL;
    size_t *size = &builder->program->fixed_size;
    if (!field || column.type == TD_FIELD_BOOL) {
        directive->spelling.name_count = 2;
        *size += spell_names(builder, directive, format == FORMAT_TEXT ? digits : truths, 2, "", "", "");
    } else if (column.type == TD_FIELD_NAME) {
        directive->spelling.name_count = (uint16_t)min_u64(field->name_count, UINT16_MAX);
        *size += spell_names(builder, directive, field->names, field->name_count, "", "", "");
    } else {
        /* In a joined list each name brings the separator after it, and the last one is taken back. */
        const char *after = format == FORMAT_JSONL ? "\","
                            : format == FORMAT_CSV ? ":"
                            : *spelling == ','     ? ","
                                                   : "";
        directive->spelling.name_count = 64;
        directive->spelling.separator = *after;
        *size += spell_names(builder, directive, field->names, field->name_count,
                             format == FORMAT_JSONL ? "\""
                             : *after               ? ""
                                                    : " ",
                             after, "bit");
    }
}

static enum operation operation_for(struct column column, const char *spelling, enum output_format format)
{
    static const enum operation by_type[] = {
        [TD_FIELD_NUMBER] = OP_DECIMAL, [TD_FIELD_SIGNED] = OP_SIGNED, [TD_FIELD_WIDE] = OP_DECIMAL,
        [TD_FIELD_ADDRESS] = OP_HEX,    [TD_FIELD_BOOL] = OP_NAME,     [TD_FIELD_REAL] = OP_REAL,
        [TD_FIELD_NAME] = OP_NAME,      [TD_FIELD_FLAGS] = OP_FLAGS,   [TD_FIELD_CUSTOM] = OP_CUSTOM,
        [TD_FIELD_TEXT] = OP_TEXT,      [TD_FIELD_BYTES] = OP_BYTES,   [TD_FIELD_ADDRESSES] = OP_WORDS,
        [TD_FIELD_IMAGE] = OP_TEXT,
    };
    switch (spelling[strspn(spelling, "0123456789")]) {
    case 'x':
        return OP_HEX;
    case 'X':
        return OP_UPPER_HEX;
    case 'd':
        return OP_DECIMAL;
    case 's':
        return OP_SIGNED;
    default:
        if (column.source == COLUMN_MEMBER && column.index == COMMON_TIME && format == FORMAT_TEXT)
            return OP_SECONDS;
        return column.source == COLUMN_BYTES ? OP_ITEM_BYTES : by_type[column.type];
    }
}

static const char *json_brackets(enum td_field_type type)
{
    if (type == TD_FIELD_FLAGS || type == TD_FIELD_ADDRESSES)
        return "[]";
    return type == TD_FIELD_NUMBER || type == TD_FIELD_SIGNED || type == TD_FIELD_BOOL ||
                   type == TD_FIELD_REAL
               ? "\0"
               : "\"\"";
}

void builder_value(struct builder *builder, struct column column, const char *lead, const char *spelling)
{
    if (column.source == COLUMN_NONE)
        return;
    enum output_format format = builder->style->format;
    const char *brackets = format == FORMAT_JSONL ? json_brackets(column.type) : "\0";
    char opening[sizeof builder->next.literal + 1];
    snprintf(opening, sizeof opening, "%.60s%.1s%s", lead, brackets,
             column.type == TD_FIELD_ADDRESS && !*spelling ? "0x" : "");
    if (column.source == COLUMN_CONSTANT) {
        builder_string(builder, opening);
        builder_string(builder, spell(builder, "", column.constant, brackets + 1).text);
        return;
    }
    if (builder->next.literal_size + strlen(opening) > sizeof builder->next.literal)
        builder_directive(builder, OP_LITERAL, 0);
    builder_string(builder, opening);

    enum operation operation = operation_for(column, spelling, format);
    struct directive *directive =
        builder_directive(builder, column.source == COLUMN_MEMBER ? OP_MEMBER : operation,
                          operation == OP_CUSTOM ? ESCAPED_SIZE(TD_MAX_APPEND) : 32);
    builder_require(directive, column);
    directive->spelling.then = (uint8_t)operation;
    directive->spelling.opening_size = (uint8_t)strlen(opening);
    directive->spelling.closer = brackets[1];
    directive->spelling.width = (uint16_t)min_u64(max_u64(strtoul(spelling, NULL, 10), 1), 16);
    if (operation == OP_NAME || operation == OP_FLAGS) {
        add_names(builder, directive, column, spelling);
    } else if (operation == OP_CUSTOM) {
        directive->spelling.append = builder->kind->fields[column.index].append;
    } else if (operation >= OP_TEXT) {
        builder->program->shows_comm |= column.source == COLUMN_MEMBER;
        builder->program->sized_fields |= directive->needed_fields;
        builder->program->repeats = max_u64(builder->program->repeats, ++builder->uses[column.index]);
    }
}
