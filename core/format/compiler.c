/* Lays out a kind's line in each output format. */
#include "core/format/compiler.h"
#include "base/digits.h"
#include "core/format/builder.h"

#include <stdio.h>

static struct column find(const struct builder *builder, const char *name)
{
    return builder_find(builder, (struct string){name, strlen(name)});
}

static void add_json_member(struct builder *builder, const char *name, struct column column)
{
    char lead[64];
    snprintf(lead, sizeof lead, ",\"%.54s\":", name);
    builder_value(builder, column, lead, "");
}

/* Gaps and errors are shown whole, whatever fields were chosen for the rest. */
static const char *const *chosen_columns(const struct builder *builder)
{
    return builder->kind->level & (TD_LEVEL_GAP | TD_LEVEL_ERROR) ? NULL : builder->style->columns;
}

static void add_trailing_members(struct builder *builder, uint32_t known)
{
    if (!(builder->kind->level & TRACKED_LEVELS))
        return;
    builder->program->trailing = known | TD_KNOWN_GUEST | TD_KNOWN_ASSUMED;
    builder->program->shows_comm |= (known & TD_KNOWN_COMM) != 0;
    builder->program->fixed_size += 128;
}

static void compile_json(struct builder *builder)
{
    const struct td_kind *kind = builder->kind;
    builder_value(builder,
                  (struct column){.source = COLUMN_CONSTANT, .type = TD_FIELD_TEXT, .constant = kind->type},
                  "{\"type\":", "");
    if (chosen_columns(builder)) {
        for (const char *const *name = chosen_columns(builder); *name; name++)
            if (strcmp(*name, "type") != 0)
                add_json_member(builder, *name, find(builder, *name));
    } else {
        if (find(builder, "name").source == COLUMN_CONSTANT)
            add_json_member(builder, "name", find(builder, "name"));
        builder_directive(builder, OP_JSON_PLACE, 192);
        if (find(builder, "bytes").source == COLUMN_BYTES)
            add_json_member(builder, "bytes", find(builder, "bytes"));
        for (unsigned i = 0; i < kind->field_count; i++)
            add_json_member(builder, kind->fields[i].name, builder_field(builder, i));
        add_trailing_members(builder, TD_KNOWN_FULL);
    }
    builder_string(builder, "}\n");
}

static void compile_csv(struct builder *builder)
{
    if (!(builder->kind->level & builder->style->csv_levels))
        return;
    for (const char *const *name = builder->style->columns; *name; name++) {
        builder_value(builder, find(builder, *name), "", "");
        builder_string(builder, name[1] ? "," : "\n");
    }
}

static void compile_text(struct builder *builder)
{
    const char *const *name =
        builder->kind->level & (TD_LEVEL_HEADER | TD_LEVEL_BUFFER) ? NULL : chosen_columns(builder);
    if (!name) {
        compile_template(builder);
        /* The other levels have timestamps and counts of cycles among their own fields. */
        add_trailing_members(builder, builder->kind->level & (EXECUTION_LEVELS | TD_LEVEL_CALL)
                                          ? TD_KNOWN_TICKS | TD_KNOWN_CYCLES
                                          : 0);
    }
    for (; name && *name; name++) {
        struct column column = find(builder, *name);
        builder_value(builder, column, "", column.type == TD_FIELD_FLAGS ? "," : "");
        builder_string(builder, name[1] ? "\t" : "");
    }
    builder_string(builder, "\n");
}

static bool needs_only_fields(const struct directive *directive)
{
    return !directive->needed_context &&
           (directive->operation <= OP_WORDS || directive->operation == OP_ITEM_BYTES ||
            directive->operation == OP_PLACE || directive->operation >= OP_SKIP);
}

/* The middle is the longest row of directives that need only the fields. */
static void split_program(struct program *program)
{
    const struct directive *directives = program->directives;
    size_t count = program->count, begin = 0, end = 0;
    for (size_t i = 0, first = 0; i < count; i++) {
        first = needs_only_fields(&directives[i]) ? first : i + 1;
        if (i + 1 - first > end - begin)
            begin = first, end = i + 1;
    }
    for (size_t i = 0; i < end; i++)
        if (directives[i].operation >= OP_SKIP &&
            i + directives[i].spelling.width >= (i < begin ? begin : end))
            return; /* a section lies across two parts */
    for (size_t i = 0; i < count; i++)
        if ((i < begin || i >= end) &&
            (directives[i].needed_fields & program->sized_fields || directives[i].operation == OP_PLACE ||
             directives[i].operation == OP_CALL))
            program->sized_outside_middle = program->sized_fields;
    program->middle_begin = begin;
    program->middle_end = end;
    program->has_usual_ends =
        begin == 1 && directives->operation == OP_WHO && !directives->literal_size && end == count;
}

static bool is_packet_line(const struct program *program, bool mixes_streams)
{
    const struct directive *first = program->directives, *end = first + program->count;
    if (mixes_streams && (first->operation != OP_WHO || first++->literal_size))
        return false;
    for (const struct directive *directive = first + 1; directive < end; directive++)
        if (directive->operation != OP_TRACE_ID &&
            (!needs_only_fields(directive) || directive->operation == OP_ITEM_BYTES))
            return false;
    return first->operation == OP_PACKET_COLUMNS && !first->literal_size && !program->sized_fields &&
           !program->trailing;
}

bool program_compile(struct program *program, const struct td_kind *kind, const struct print_style *style,
                     struct arena *arena)
{
    *program = (struct program){.fixed_size = sizeof(struct directive) + DIGITS_SLACK, .repeats = 1};
    struct builder builder = {.kind = kind, .style = style, .arena = arena, .program = program};
    if (!(kind->level & style->hidden_levels))
        (style->format == FORMAT_JSONL ? compile_json
         : style->format == FORMAT_CSV ? compile_csv
                                       : compile_text)(&builder);
    builder_directive(&builder, OP_LITERAL, 0);
    program->count = builder.directives.count;
    if (!builder.failed)
        program->directives = (const void *)arena_copy(
            arena, builder.directives.items, builder.directives.count * sizeof *program->directives);
    if (program->directives && kind->flags & TD_KIND_IDENTITY)
        split_program(program);
    program->is_packet_line = program->directives && is_packet_line(program, style->mixes_streams);
    free(builder.directives.items);
    return program->directives;
}
