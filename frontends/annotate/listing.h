/* One function's instructions, with their counts. */
#ifndef ANNOTATE_LISTING_H
#define ANNOTATE_LISTING_H

#include "annotate/gather.h"
#include "base/arena.h"
#include "base/array.h"

struct listed_instruction {
    struct td_instruction is; /* its size is 0 if no file has the code; then only `dso_offset` holds */
    struct td_source_line line;
    const struct counted_instruction *counted; /* NULL if it never ran, or was never sampled */
};

/* Zero it to start. */
struct function_listing {
    const struct counted_function *function;
    ARRAY(struct listed_instruction) instructions;
    struct td_error missing_code; /* why some instructions have none, unless its status is TD_OK */
    struct arena arena;
};

/* `counted` are the function's, by offset; `flags` are td_select_flags. False when memory runs out. */
bool function_listing_make(struct function_listing *listing, const struct counted_instruction *counted,
                           size_t count, uint32_t flags);
void function_listing_free(struct function_listing *listing);

#endif
