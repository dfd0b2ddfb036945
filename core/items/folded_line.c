#include "core/items/folded_line.h"

#include "core/items/field_layout.h"

enum { LINE_WIDTH = 100 };

static const struct td_field fields[] = {FIELD("text", TEXT, "several items, folded into a line")};

static const struct td_kind
    overview_kind = {.type = "folded", .level = TD_LEVEL_OVERVIEW, .text = "{text}", FIELD_TABLE(fields)},
    header_kind = {.type = "folded", .level = TD_LEVEL_HEADER, .text = "{text}", FIELD_TABLE(fields)};

void emit_line(struct job *job, uint32_t level, struct line *line)
{
    struct filler filler =
        filler_emit(job, level == TD_LEVEL_HEADER ? &header_kind : &overview_kind, &(struct td_context){0});
    fill_bytes(&filler, line->text, line->size);
    line->size = 0;
}

void line_append_wrapped(struct job *job, uint32_t level, struct line *line, const struct line *word)
{
    if (line->size + 1 + word->size > LINE_WIDTH) {
        emit_line(job, level, line);
        line_append(line, "   ");
    }
    line_append(line, " %s", word->text);
}
