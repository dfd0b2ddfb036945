#include "annotate/annotate.h"
#include "figures.h"
#include "table/names.h"
#include "table/text_table.h"

#include <inttypes.h>

/* An instruction is hot or warm by its part of the hottest one's cycles or, without those, count. */
enum { HOT_PART = 2, WARM_PART = 8, MOST_SOURCE_WIDTH = 400 };

struct listing_layout {
    struct annotation *annotation;
    const struct function_listing *listing;
    struct text_table table;
    struct table file_endings;
    bool is_usual; /* --fields chose none of the columns */
    uint64_t most_heat;
    struct annotation_item filled; /* of the row in hand */
};

static void print_heading(const struct annotation *annotation, const struct counted_function *function,
                          struct console *console)
{
    const struct code_gathering *all = &annotation->gathering;
    console_set_color(console, "1");
    console_print_name(console, function->is.name);
    console_set_color(console, "0");
    console_print(console, " in ");
    console_print_name(console, &function->image->name);
    console_print(console, ": %" PRIu64 " of %" PRIu64 " %s", function->count, all->count,
                  annotation->is_sampled ? "records" : "instructions");
    periods_print_unit(&annotation->periods, console);
    if (all->count)
        console_print(console, " (%.1f%%)", percentage(function->count, all->count));
    if (all->cycles)
        console_print(console, ", %.1f%% of all latency", percentage(function->cycles, all->cycles));
    console_print(console, "\n\n");
}

static uint64_t heat_of(const struct listing_layout *layout, const struct listed_instruction *instruction)
{
    if (!instruction->counted)
        return 0;
    return layout->listing->function->cycles ? instruction->counted->counts.cycles
                                             : instruction->counted->counts.count;
}

static const char *color_of(const struct listing_layout *layout, uint64_t heat)
{
    if (!heat)
        return layout->annotation->is_sampled ? NULL : "2";
    return heat * HOT_PART >= layout->most_heat    ? "1;31"
           : heat * WARM_PART >= layout->most_heat ? "33"
                                                   : NULL;
}

/* A column of counts shows only if some instruction has one. */
static void choose_columns(struct listing_layout *layout)
{
    uint64_t shown = BIT(ANNOTATION_COUNT);
    ARRAY_EACH (instruction, layout->listing->instructions) {
        struct annotation_item filled;
        annotation_item_fill(&filled, layout->annotation, layout->listing, instruction);
        for (unsigned field = 0; field < ANNOTATION_ADDRESS; field++)
            shown |=
                td_item_has(&filled.item, field) && (filled.values[field].number || field >= ANNOTATION_TAKEN)
                    ? BIT(field)
                    : 0;
        shown |= instruction->is.size ? BIT(ANNOTATION_ADDRESS) | BIT(ANNOTATION_TEXT)
                                      : BIT(ANNOTATION_PC) | BIT(ANNOTATION_SYMBOL_OFFSET);
        layout->most_heat = max_u64(layout->most_heat, heat_of(layout, instruction));
        if (instruction->line.file)
            file_endings_add(&layout->file_endings, instruction->line.file);
    }
    struct text_table *table = &layout->table;
    if (layout->is_usual)
        text_table_add(table, shown & ~BIT(ANNOTATION_CYCLES));
    for (size_t i = 0; i < table->count; i++) {
        if (table->columns[i].field == ANNOTATION_TEXT)
            table->columns[i].sort = CELL_WORDS;
    }
}

/* As objdump has it: a branch's target by name, and the bytes of what is no known instruction. */
static const char *spell_instruction(struct arena *arena, const struct listed_instruction *instruction,
                                     const struct counted_function *function)
{
    const struct td_instruction *is = &instruction->is;
    if (!is->text) {
        const char *text = is->sort == TD_CODE_DATA ? "data:" : "bytes:";
        for (size_t i = 0; text && i < is->size; i++)
            text = arena_format(arena, "%s %02x", text, is->bytes[i]);
        return is->size ? text : NULL;
    }
    if (!is->target_symbol)
        return NULL;
    /* Within the function, its name would only be in the way. */
    struct td_text name = is->target_symbol == function->is.name && is->target_symbol_offset
                              ? (struct td_text){"", 0, 0}
                              : *is->target_symbol;
    const char *offset =
        is->target_symbol_offset ? arena_format(arena, "+0x%" PRIx64, is->target_symbol_offset) : "";
    return offset ? arena_format(arena, "%.*s <%.*s%s>", (int)is->text->size, is->text->data, (int)name.size,
                                 name.data, offset)
                  : NULL;
}

static bool spell_row(void *context, struct text_table *table, size_t row, struct td_text *cells)
{
    struct listing_layout *layout = context;
    const struct listed_instruction *instruction = &layout->listing->instructions.items[row];
    struct annotation_item *filled = &layout->filled;
    annotation_item_fill(filled, layout->annotation, layout->listing, instruction);
    /* Zeros would hide the numbers that matter. That an instruction never ran, or never branched, does. */
    for (unsigned field = layout->annotation->is_sampled ? 0 : ANNOTATION_SHARE;
         layout->is_usual && field < ANNOTATION_TAKEN; field++) {
        if (td_item_has(&filled->item, field) && !filled->values[field].number)
            filled->item.present &= ~BIT(field);
    }
    text_table_spell(table, &filled->item, "", cells);
    for (size_t i = 0; layout->is_usual && i < table->count; i++) {
        const char *text = table->columns[i].field == ANNOTATION_TEXT
                               ? spell_instruction(&table->texts, instruction, layout->listing->function)
                           : table->columns[i].field == ANNOTATION_ADDRESS && instruction->is.size
                               ? arena_format(&table->texts, "%" PRIx64 ":", instruction->is.address)
                               : NULL;
        cells[i] = text ? td_text_make(text, strlen(text)) : cells[i];
    }
    return true;
}

static bool share_line(const struct listed_instruction *a, const struct listed_instruction *b)
{
    return a->line.file == b->line.file && a->line.number == b->line.number;
}

/* Without its indentation, and with tabs as spaces. */
static void print_source_text(const struct td_text *text, struct console *console)
{
    char plain[MOST_SOURCE_WIDTH];
    size_t size = 0, at = 0;
    for (; at < text->size && size < sizeof plain; at++) {
        plain[size] = (char)(text->data[at] == '\t' ? ' ' : text->data[at]);
        size += size || plain[0] != ' ';
    }
    console_print(console, "%s", size ? "  " : "");
    console_print_name(console, &(struct td_text){plain, (uint32_t)size, 0});
    console_print(console, "%s", at < text->size ? "..." : "");
}

/* Heads the instructions from `first` on that have its line. */
static void print_source(struct listing_layout *layout, const struct listed_instruction *first)
{
    struct console *console = layout->table.console;
    const struct listed_instruction *end =
        layout->listing->instructions.items + layout->listing->instructions.count;
    uint64_t heat = 0;
    for (const struct listed_instruction *next = first; next < end && share_line(first, next); next++)
        heat = max_u64(heat, heat_of(layout, next));
    size_t column = 0;
    while (column + 1 < layout->table.count && layout->table.columns[column].field < ANNOTATION_ADDRESS)
        column++;
    console_print(console, "%*s", text_table_margin(&layout->table, column), "");
    console_set_color(console, heat && heat * HOT_PART >= layout->most_heat ? "1;36" : "36");
    struct td_text source = first->line.source
                                ? line_with_folders(&layout->table.texts, &layout->file_endings,
                                                    first->line.file, *first->line.source)
                                : td_text_make("[no line]", strlen("[no line]"));
    console_print_name(console, &source);
    if (td_item_has(&layout->filled.item, ANNOTATION_SOURCE_TEXT))
        print_source_text(&layout->filled.source_text, console);
    console_set_color(console, "0");
    console_print(console, "\n");
}

static const char *introduce_row(void *context, size_t row)
{
    struct listing_layout *layout = context;
    const struct listed_instruction *instruction = &layout->listing->instructions.items[row];
    if (layout->is_usual && !share_line(row ? instruction - 1 : &(struct listed_instruction){0}, instruction))
        print_source(layout, instruction);
    return color_of(layout, heat_of(layout, instruction));
}

bool annotation_print_text(struct annotation *annotation, const struct function_listing *listing,
                           struct console *console)
{
    struct listing_layout layout = {.annotation = annotation, .listing = listing};
    layout.is_usual =
        !text_table_init(&layout.table, console, &annotation_kind, annotation->options->style.columns);
    choose_columns(&layout);
    print_heading(annotation, listing->function, console);
    bool fits = text_table_print(
        &layout.table, (struct text_rows){listing->instructions.count, &layout, spell_row, introduce_row});
    table_free(&layout.file_endings);
    text_table_free(&layout.table);
    return fits;
}
