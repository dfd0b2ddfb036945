/* The binaries of a recording. Each loads in stages, when a stage is first needed: its file, its symbols, its
 * lines. One lock covers all loading, and what a stage gives depends only on the image. */
#ifndef PLACES_IMAGES_H
#define PLACES_IMAGES_H

#include "core/places/lines.h"
#include "core/places/unwind_tables.h"

/* Releases the catalog with all that was loaded. Any thread may call the rest. */
void images_free(struct catalog *catalog);

void image_load(struct image *image, enum image_stage stage);

/* Where the code at an offset lies: `address` is an offset in the image. */
bool image_code(struct image *image, uint64_t offset, struct code_file *code);

/* Where image_code has failed: how many bytes on it may next succeed, or 0 if it does not. */
uint64_t image_gap_size(struct image *image, uint64_t offset);

/* False if the image's file shows that an offset holds no instructions. Narrows `alike` to offsets with the
 * same answer. */
bool image_may_run(struct image *image, uint64_t offset, struct td_span *alike);

enum entry_point image_entry_point(struct image *image, uint64_t offset);

/* Whether its file says that a program starts there. */
bool image_starts_program(struct image *image, uint64_t offset);

/* Where an exception that comes out of a call enters the caller. False if it does not. */
bool image_landing_pad(struct image *image, uint64_t call_offset, uint64_t *pad_offset);

/* The function that holds an offset, as the unwind tables have it, or NULL. */
const struct unwind_range *image_unwind_range(struct image *image, uint64_t offset, uint64_t *range_offset);

/* Whether its code comes from a file that the running system is known to patch. */
bool image_code_is_assumed(struct image *image);

/* The same words for every address at which image_code fails. */
const char *image_want_of_code(struct image *image);

/* NULL if it is not known. */
const struct td_text *image_symbol(struct image *image, uint64_t offset, uint64_t *symbol_offset);

/* Its two steps. `address` gets the offset as the symbol's own addresses have it. Each may give NULL. */
struct symbol *image_find_symbol(struct image *image, uint64_t offset, uint64_t *address);
const struct td_text *image_spell_symbol(struct image *image, struct symbol *symbol);

/* Anonymous memory as a child process has it. That is another image if the child has a JIT map of its own. */
struct image *image_after_fork(struct image *image, int32_t child_pid);

/* As image_symbol, for a variable, by an address as `data_symbols` has them. That stage must be loaded. */
const struct td_text *image_data_symbol(struct image *image, uint64_t address, uint64_t *symbol_offset);

/* As lines_find. */
struct source_texts image_source(struct image *image, uint64_t offset, const struct td_text *symbol,
                                 uint32_t flags);

/* As lines_find_calls. */
size_t image_inlined_calls(struct image *image, uint64_t offset, struct inlined_call *calls, size_t most);

static inline struct image *image_of(const struct td_image *shown)
{
    return (struct image *)shown;
}

#endif
