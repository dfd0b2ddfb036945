/* From a process, a time and an address to code, a binary, a symbol and a source line.
 *
 * Each thread reaches the shared machine through a `struct places` of its own, which caches. A time of
 * NO_TIME means as things stood at the end. */
#ifndef CORE_PLACES_H
#define CORE_PLACES_H

#include "core/model/kinds.h"
#include "core/places/machine.h"
#include "core/places/threads.h"

struct places;

/* `flags` are td_select_flags. NULL when memory runs out. */
struct places *places_create(struct machine *machine, uint32_t flags);
void places_free(struct places *places);

/* The recording's threads, uncached. */
const struct threads *places_threads(const struct places *places);

/* Who ran on a CPU at a moment, going by ITRACE_START and every kind of switch record. Its pid is not read.
 * For a span of time, the answer is what all the threads in it share. Valid until the next call. */
const struct thread_interval *places_thread_on_cpu(struct places *places, int32_t cpu,
                                                   const struct moment *moment);

/* The process and the name of a thread. Valid until the next call. */
const struct thread_interval *places_thread(struct places *places, int32_t tid, uint64_t time);

/* The recording's threads, to be changed. That is safe only under NUMBERING_UNTESTED, when one job decodes.
 */
struct threads *places_probed_threads(struct places *places);

struct region places_region(struct places *places, struct moment moment, uint64_t address);

/* The first time after `time` at which a process maps something or execs, or NO_TIME. */
uint64_t places_next_change(struct places *places, int32_t pid, uint64_t time);

/* The first time after `time` at which a process has a new address space, or NO_TIME. */
uint64_t places_next_exec(const struct places *places, int32_t pid, uint64_t time);

/* Whether the first exec in a moment's span, if there is one, can start its program at an address. That is
 * the entry point of the program or of its interpreter. */
enum entry_point places_entry_point(const struct places *places, struct moment moment, uint64_t address);

/* The part of `region` around `address` that a file holds. False if the code is missing. */
bool places_code_file(struct places *places, const struct region *region, uint64_t address,
                      struct code_file *file);

/* Copies code, and returns how many bytes were there. It stops at the end of the region. */
size_t places_read_code(struct places *places, struct moment moment, uint64_t address, void *code,
                        size_t size);

/* The same from a region that holds the address. */
size_t places_read_code_in(struct places *places, const struct region *region, uint64_t address, void *code,
                           size_t size);

/* The td_place_field values of an address. */
struct place {
    union td_value values[TD_PLACE_FIELDS];
    uint64_t present;
    const struct td_text *file, *inlined; /* or NULL */
};

/* Valid until the next call. Never NULL. */
const struct place *places_resolve(struct places *places, const struct moment *moment, uint64_t address);

/* Whether so many addresses were resolved that it pays to say which will probably come next. */
bool places_are_many(const struct places *places);
void places_prefetch(const struct places *places, int32_t pid, uint64_t address);

/* As places_resolve, for an address in a region that is already known. It is worked out afresh each time. */
struct place places_resolve_in(struct places *places, const struct region *region, uint64_t address);

/* `first_field` and `file_field` start the kind's td_place_field and td_source_field groups. */
static inline void item_set_place(struct td_item *item, unsigned first_field, unsigned file_field,
                                  const struct place *place)
{
    memcpy(&item->values[first_field], place->values, sizeof place->values);
    item->present |= place->present << first_field;
    if (UNLIKELY(place->file || place->inlined)) {
        item_set_text(item, file_field + TD_SOURCE_FILE, place->file);
        item_set_text(item, file_field + TD_SOURCE_INLINED, place->inlined);
    }
}

/* Sets the td_variable_field group for a data address. */
void places_set_variable(struct places *places, const struct moment *moment, uint64_t address,
                         struct td_item *item, unsigned first_field);

#endif
