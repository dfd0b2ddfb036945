/* Compiles a kind's text template. docs/templates.md has the syntax. */
#include "base/digits.h"
#include "core/format/builder.h"

#include <stdio.h>

enum { MAX_DEPTH = 8, KEY_COLUMN = 22 };

struct template
{
    struct builder *builder;
    uint64_t named_fields;
    size_t open_sections[MAX_DEPTH], depth;
};

static const char *line_color(const struct builder *builder)
{
    uint32_t level = builder->style->color ? builder->kind->level : 0;
    return level == TD_LEVEL_ERROR                       ? "\033[1;31m"
           : level == TD_LEVEL_GAP                       ? "\033[1;33m"
           : level & (TD_LEVEL_BUFFER | TD_LEVEL_HEADER) ? "\033[1m"
           : !level                                      ? NULL
           : builder->kind->flags & TD_KIND_SYNC         ? "\033[32m"
           : builder->kind->flags & TD_KIND_PADDING      ? "\033[2m"
                                                         : NULL;
}

static void add_colored(struct builder *builder, const char *color, bool begins)
{
    if (builder->style->color && !line_color(builder))
        builder_string(builder, begins ? color : RESET);
}

/* The fields that the template does not name: on its line, or each on one of its own. */
static void add_remaining(struct template *template, bool one_a_line)
{
    struct builder *builder = template->builder;
    for (unsigned i = 0; i < builder->kind->field_count; i++) {
        char lead[64];
        if (one_a_line)
            snprintf(lead, sizeof lead, "\n  %-*s ", KEY_COLUMN, builder->kind->fields[i].name);
        else
            snprintf(lead, sizeof lead, " %s=", builder->kind->fields[i].name);
        struct column column = builder_field(builder, i);
        if (!(template->named_fields & BIT(i)))
            builder_value(builder, column, lead, column.type == TD_FIELD_FLAGS ? "," : "");
    }
}

static void open_section(struct template *template, struct column column, bool if_present)
{
    struct builder *builder = template->builder;
    bool never = column.source == COLUMN_NONE;
    struct directive *directive =
        builder_directive(builder, if_present != never ? OP_SKIP_IF_UNMET : OP_SKIP, 0);
    builder_require(directive, column);
    directive->needs_truth = column.source == COLUMN_FIELD && column.type == TD_FIELD_BOOL;
    builder->failed |= template->depth == MAX_DEPTH;
    if (!builder->failed)
        template->open_sections[template->depth++] = builder->directives.count - 1;
}

static void close_section(struct template *template)
{
    struct builder *builder = template->builder;
    if (!template->depth || builder->failed)
        return;
    size_t opening = template->open_sections[--template->depth];
    if (builder->next.literal_size)
        builder_directive(builder, OP_LITERAL, 0);
    builder->directives.items[opening].spelling.width = (uint16_t)(builder->directives.count - 1 - opening);
}

static struct column column_of(const struct builder *builder, const char *tag)
{
    tag += *tag == '?' || *tag == '!';
    return builder_find(builder, (struct string){tag, strcspn(tag, ":}")});
}

static void add_value(struct builder *builder, const char *tag)
{
    char spelling[8] = "";
    sscanf(tag, "%*[^:}]:%7[^}]", spelling);
    struct column column = column_of(builder, tag);
    const char *name = column.source == COLUMN_FIELD ? builder->kind->fields[column.index].name : "";
    bool is_symbol = strlen(name) >= 6 && strcmp(name + strlen(name) - 6, "symbol") == 0;
    const char *color = is_symbol ? SYMBOL_COLOR : column.source == COLUMN_BYTES ? "\033[2m" : NULL;
    if (color)
        add_colored(builder, color, true);
    builder_value(builder, column, "", spelling);
    if (color)
        add_colored(builder, color, false);
}

static bool is_place(const struct builder *builder, const char *tag)
{
    struct column column = column_of(builder, tag);
    return strncmp(tag + strcspn(tag, ":}"), ":place}", 7) == 0 && column.source == COLUMN_FIELD &&
           column.index + TD_PLACE_FIELDS <= builder->kind->field_count;
}

/* Flow is mostly places, so one has a directive of its own. */
static void add_place(struct builder *builder, struct column column)
{
    struct directive *directive = builder_directive(builder, OP_PLACE, 64);
    builder_require(directive, column);
    directive->spelling.width = builder->style->color && !line_color(builder);
    builder->program->sized_fields |= (BIT(TD_PLACE_DSO) | BIT(TD_PLACE_SYMBOL) | BIT(TD_PLACE_SOURCE))
                                      << column.index;
}

/* A call's line has one too, for speed. */
static void add_call(struct builder *builder)
{
    struct directive *directive = builder_directive(builder, OP_CALL, 2 * MOST_INDENTED_DEPTH + 256);
    directive->spelling.width = builder->style->color;
    builder->program->sized_fields |= (BIT(TD_PLACE_DSO) | BIT(TD_PLACE_SYMBOL) | BIT(TD_PLACE_SOURCE))
                                      << TD_CALL_PLACE;
}

static void add_dimmed(struct builder *builder, enum operation operation)
{
    add_colored(builder, "\033[2m", true);
    builder_directive(builder, operation, 160);
    add_colored(builder, NULL, false);
}

static void add_tag(struct template *template, const char *tag)
{
    struct builder *builder = template->builder;
    if (*tag == '?' || *tag == '!') {
        open_section(template, column_of(builder, tag), *tag == '?');
    } else if (*tag == '/') {
        close_section(template);
    } else if (*tag == '*') {
        add_remaining(template, tag[1] == '*');
    } else if (*tag == '>') {
        uint16_t column = (uint16_t)strtoul(tag + 1, NULL, 10);
        builder_directive(builder, OP_COLUMN, column)->spelling.width = column;
    } else if (strncmp(tag, "who}", 4) == 0) {
        add_dimmed(builder, OP_WHO);
    } else if (strncmp(tag, "trace_id}", 9) == 0) {
        builder_directive(builder, OP_TRACE_ID, 32);
    } else if (strncmp(tag, "hexdump}", 8) == 0) {
        builder_directive(builder, OP_HEXDUMP, 160);
    } else if (strncmp(tag, "call}", 5) == 0 && builder->kind->level == TD_LEVEL_CALL) {
        add_call(builder);
    } else if (is_place(builder, tag)) {
        add_place(builder, column_of(builder, tag));
    } else {
        add_value(builder, tag);
    }
}

void compile_template(struct builder *builder)
{
    const char *text = builder->kind->text ? builder->kind->text : "{name}{*}", *color = line_color(builder);
    struct template template = {.builder = builder};
    for (const char *tag = text; (tag = strchr(tag, '{')); tag++) {
        struct column column = column_of(builder, tag + 1);
        uint64_t fields = low_bits(is_place(builder, tag + 1) ? TD_PLACE_FIELDS : 1);
        template.named_fields |= column.source == COLUMN_FIELD ? fields << column.index : 0;
        /* A line has room only for a place's short source. */
        int inlined = fields > 1 ? td_kind_find_field(builder->kind, "inlined") : -1;
        template.named_fields |=
            inlined > 0 ? low_bits(TD_SOURCE_FIELDS) << (inlined - TD_SOURCE_INLINED) : 0;
    }
    if (color)
        builder_string(builder, color);
    if (builder->style->mixes_streams &&
        builder->kind->level & ~(uint32_t)(TD_LEVEL_HEADER | TD_LEVEL_GAP | TD_LEVEL_BACKTRACE) &&
        !strstr(text, "{who}") && !strstr(text, "{cpu}"))
        add_dimmed(builder, OP_WHO);
    if (builder->kind->flags & TD_KIND_PACKET_LINE)
        add_dimmed(builder, OP_PACKET_COLUMNS);
    for (const char *end; *text; text++) {
        if (*text != '{' || text[1] == '{') {
            builder_literal(builder, text, 1);
            text += *text == '{';
        } else if ((end = strchr(text, '}'))) {
            add_tag(&template, text + 1);
            text = end;
        }
    }
    if (color)
        builder_string(builder, RESET);
}
