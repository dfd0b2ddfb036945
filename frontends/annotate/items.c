#include "annotate/annotate.h"
#include "figures.h"

static const struct td_field annotation_fields[ANNOTATION_FIELDS] = {
    FIELD("count", NUMBER, "how often the instruction was sampled, or how often it ran"),
    FIELD("share", REAL, "the count as a percentage of the function's"),
    MISS_FIELDS,
    FIELD("total_mean", REAL, "mean cycles from dispatch to finish"),
    FIELD("latency_share", REAL, "its cycles as a percentage of the function's"),
    FIELD("cycles", NUMBER, "the total latencies of its samples, summed"),
    FIELD("taken", NUMBER, "how often a branch was taken"),
    FIELD("taken_share", REAL, "the same as a percentage of the times that it retired"),
    FIELD("address", ADDRESS, "the address that objdump shows"),
    FIELD("pc", ADDRESS, "the address that it ran at; the lowest, if its binary lay at several"),
    FIELD("symbol_offset", NUMBER, "bytes from the function's start"),
    FIELD("bytes", BYTES, "the instruction"),
    FIELD("text", TEXT, "its disassembly"),
    FIELD("target_symbol", TEXT, "the function that a direct branch goes to"),
    FIELD("target_symbol_offset", NUMBER, "bytes from that function's start"),
    FIELD("source", TEXT, "file:line"),
    FIELD("source_text", TEXT, "that line, if the file was found"),
    FIELD("file", TEXT, "the full path of the source file"),
    FIELD("symbol", TEXT, "the function, demangled"),
    FIELD("dso", IMAGE, "the binary"),
    FIELD("dso_offset", ADDRESS, "the offset in that file"),
};

enum { COUNT, SHARE, CYCLES, LATENCY_SHARE, SYMBOL, DSO, ADDRESS, SIZE, PERIOD, FUNCTION_FIELDS };

static const struct td_field function_fields[FUNCTION_FIELDS] = {
    FIELD("count", NUMBER, "the function's sampled operations, or executed instructions"),
    FIELD("share", REAL, "the count as a percentage of all"),
    FIELD("cycles", NUMBER, "the total latencies of its samples, summed"),
    FIELD("latency_share", REAL, "those as a percentage of all"),
    FIELD("symbol", TEXT, "its name, demangled"),
    FIELD("dso", IMAGE, "the binary"),
    FIELD("address", ADDRESS, "its start, as objdump shows it"),
    FIELD("size", WIDE, "its bytes"),
    PERIOD_FIELD,
};

const struct td_kind annotation_kind = {
    .type = "annotate", .level = TD_LEVEL_SAMPLE, FIELD_TABLE(annotation_fields)};
const struct td_kind annotated_function_kind = {
    .type = "annotate.function", .level = TD_LEVEL_SAMPLE, FIELD_TABLE(function_fields)};

static void set_counts(struct td_item *item, const struct annotation *annotation,
                       const struct counted_function *function, const struct listed_instruction *instruction)
{
    const struct instruction_counts counts =
        instruction->counted ? instruction->counted->counts : (struct instruction_counts){0};
    item_set(item, ANNOTATION_COUNT, counts.count);
    item_set_percentage(item, ANNOTATION_SHARE, counts.count, function->count);
    for (unsigned i = 0; i < MISS_COUNT; i++)
        item_set_if(item, ANNOTATION_MISSES + i, annotation->gathering.has_events && counts.count,
                    counts.misses[i]);
    if (counts.with_latency) {
        item_set_rounded(item, ANNOTATION_MEAN, (double)counts.cycles / (double)counts.with_latency);
        item_set_percentage(item, ANNOTATION_LATENCY_SHARE, counts.cycles, function->cycles);
        item_set(item, ANNOTATION_CYCLES, counts.cycles);
    }
    bool is_traced_branch =
        !annotation->is_sampled && (counts.taken || instruction->is.sort == TD_CODE_CONDITIONAL);
    if (is_traced_branch || counts.sampled_branches) {
        item_set(item, ANNOTATION_TAKEN, counts.taken);
        item_set_percentage(item, ANNOTATION_TAKEN_SHARE, counts.taken,
                            is_traced_branch ? counts.count : counts.sampled_branches);
    }
}

void annotation_item_fill(struct annotation_item *filled, struct annotation *annotation,
                          const struct function_listing *listing,
                          const struct listed_instruction *instruction)
{
    const struct counted_function *function = listing->function;
    const struct td_instruction *is = &instruction->is;
    struct td_item *item = &filled->item;
    *item = report_item(&annotation_kind, filled->values, 0);
    if (is->sort != TD_CODE_DATA || instruction->counted)
        set_counts(item, annotation, function, instruction);
    filled->bytes = (struct td_text){(const char *)is->bytes, (uint32_t)is->size, 0};
    item_set_if(item, ANNOTATION_ADDRESS, is->size, is->address);
    item_set_if(item, ANNOTATION_PC, instruction->counted,
                instruction->counted ? instruction->counted->pc : 0);
    item_set(item, ANNOTATION_SYMBOL_OFFSET, is->dso_offset - function->key.b);
    item_set_text(item, ANNOTATION_BYTES, is->size ? &filled->bytes : NULL);
    item_set_text(item, ANNOTATION_TEXT, is->text);
    item_set_text(item, ANNOTATION_TARGET, is->target_symbol);
    item_set_if(item, ANNOTATION_TARGET_OFFSET, is->target_symbol, is->target_symbol_offset);
    item_set_text(item, ANNOTATION_SOURCE, instruction->line.source);
    if (instruction->line.source &&
        source_line_text(&annotation->sources, &instruction->line, &filled->source_text))
        item_set_text(item, ANNOTATION_SOURCE_TEXT, &filled->source_text);
    item_set_text(item, ANNOTATION_FILE, instruction->line.file);
    item_set_text(item, ANNOTATION_SYMBOL, function->is.name);
    item_set_image(item, ANNOTATION_DSO, function->image);
    item_set(item, ANNOTATION_DSO_OFFSET, is->dso_offset);
}

static void print_function_item(const struct annotation *annotation, const struct function_listing *listing,
                                struct console *console)
{
    const struct counted_function *function = listing->function;
    const struct listed_instruction *first = listing->instructions.items;
    union td_value values[FUNCTION_FIELDS];
    struct td_item item = report_item(&annotated_function_kind, values, 0);
    item_set(&item, COUNT, function->count);
    item_set_percentage(&item, SHARE, function->count, annotation->gathering.count);
    item_set_if(&item, CYCLES, annotation->gathering.cycles, function->cycles);
    item_set_percentage(&item, LATENCY_SHARE, function->cycles, annotation->gathering.cycles);
    item_set_text(&item, SYMBOL, function->is.name);
    item_set_image(&item, DSO, function->image);
    if (first && first->is.size)
        item_set(&item, ADDRESS, first->is.address);
    item_set_if(&item, SIZE, function->is.size, function->is.size);
    item_set_if(&item, PERIOD, annotation->periods.differ, annotation->periods.unit);
    console_print_items(console, &item, 1);
}

void annotation_print_items(struct annotation *annotation, const struct function_listing *listing,
                            struct console *console)
{
    if (annotation->options->style.format == FORMAT_JSONL)
        print_function_item(annotation, listing, console);
    ARRAY_EACH (instruction, listing->instructions) {
        struct annotation_item filled;
        annotation_item_fill(&filled, annotation, listing, instruction);
        console_print_items(console, &filled.item, 1);
    }
}
