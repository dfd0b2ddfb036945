/* A function's disassembly and source, with counts. gather.c counts, listing.c joins the counts to the code,
 * items.c turns that into items, and text.c lays those out. */
#ifndef ANNOTATE_ANNOTATE_H
#define ANNOTATE_ANNOTATE_H

#include "annotate/listing.h"
#include "annotate/sources.h"
#include "periods.h"
#include "report.h"

enum annotation_field {
    ANNOTATION_COUNT,
    ANNOTATION_SHARE,
    ANNOTATION_MISSES,
    ANNOTATION_MEAN = ANNOTATION_MISSES + MISS_COUNT,
    ANNOTATION_LATENCY_SHARE,
    ANNOTATION_CYCLES,
    ANNOTATION_TAKEN,
    ANNOTATION_TAKEN_SHARE,
    ANNOTATION_ADDRESS,
    ANNOTATION_PC,
    ANNOTATION_SYMBOL_OFFSET,
    ANNOTATION_BYTES,
    ANNOTATION_TEXT,
    ANNOTATION_TARGET,
    ANNOTATION_TARGET_OFFSET,
    ANNOTATION_SOURCE,
    ANNOTATION_SOURCE_TEXT,
    ANNOTATION_FILE,
    ANNOTATION_SYMBOL,
    ANNOTATION_DSO,
    ANNOTATION_DSO_OFFSET,
    ANNOTATION_FIELDS,
};

struct annotation {
    const struct options *options;
    const struct td_reader *reader;
    bool is_sampled; /* else every instruction is counted */
    struct periods periods;
    struct code_gathering gathering;
    struct sources sources;
};

extern const struct td_kind annotation_kind, annotated_function_kind;

/* An item that points into itself. */
struct annotation_item {
    struct td_item item;
    union td_value values[ANNOTATION_FIELDS];
    struct td_text bytes, source_text;
};

void annotation_item_fill(struct annotation_item *filled, struct annotation *annotation,
                          const struct function_listing *listing,
                          const struct listed_instruction *instruction);

void annotation_print_items(struct annotation *annotation, const struct function_listing *listing,
                            struct console *console);

/* False when memory runs out. */
bool annotation_print_text(struct annotation *annotation, const struct function_listing *listing,
                           struct console *console);

#endif
