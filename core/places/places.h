/* From a process, a time and an address to code, a binary, a symbol and a source line.
 *
 * A machine is the recording's threads and mappings, versioned by time. It is built once, only for levels
 * that need it, and shared by all threads; binaries load when first asked for. Each thread reaches it
 * through a `struct places` of its own, which caches. A time of NO_TIME means as things stood at the end. */
#ifndef CORE_PLACES_H
#define CORE_PLACES_H

#include "core/model/kinds.h"
#include "core/model/recording.h"

struct machine;
struct places;

/* NULL on failure, with `error` set. */
struct machine *machine_build(const struct recording *recording, struct td_error *error);
void machine_free(struct machine *machine);

/* Whether memory ran out while a binary was loading, so that answers may have been short. */
bool machine_is_exhausted(const struct machine *machine);

bool machine_next_absence(const struct machine *machine, size_t *position, struct td_absence *absence);

/* NULL when memory runs out. */
struct places *places_create(struct machine *machine, bool source_lines);
void places_free(struct places *places);

enum { NO_THREAD = -1 };

/* A time that can be compared with `from` and `until`, even if it is NO_TIME. */
static inline uint64_t settled_time(uint64_t time)
{
    return min_u64(time, NO_TIME - 1);
}

static inline bool time_within(uint64_t time, uint64_t from, uint64_t until)
{
    return settled_time(time) - from < until - from;
}

/* Who ran on a CPU, and for which times the answer holds: from <= time < until. */
struct tenancy {
    int32_t pid, tid; /* or NO_THREAD */
    uint64_t from, until;
    uint32_t record_type; /* the record that says so */
    uint64_t file_offset;
};

/* From ITRACE_START and every kind of switch record. */
struct tenancy places_thread_on_cpu(struct places *places, int32_t cpu, uint64_t time);

/* For trace that nothing else gives to a thread: the one that its buffer names, or else no thread of the
 * recording's only process. */
struct tenancy places_thread_of_buffer(struct places *places, const struct buffer *buffer, uint64_t time);

/* The thread on the CPU or, if no record ever says who ran there, that of the buffer. */
struct tenancy places_thread_on_cpu_or_of_buffer(struct places *places, int32_t cpu,
                                                 const struct buffer *buffer, uint64_t time);

/* The process of a thread, or NO_THREAD. */
int32_t places_process_of(struct places *places, int32_t tid, uint64_t time);

/* Whose address space, and when. With NO_THREAD only the kernel and fixed code are seen. */
struct moment {
    int32_t pid;
    uint64_t time;
};

/* Addresses that map one stretch of one image, or nothing, and for which times that holds. A mapping is
 * several regions if others ever start or end within it. */
struct region {
    uint64_t first, last;
    uint64_t from, until;
    const struct td_image *image; /* NULL where nothing is mapped */
    uint64_t dso_offset;          /* of `first` */
    uint64_t mapping_start, mapping_end;
    uint32_t record_type; /* the record that mapped it, or 0 */
    uint64_t file_offset;
    bool is_patched;       /* its bytes come from a TEXT_POKE record */
    uint64_t patch_offset; /* of `first`, among all such bytes */
};

static inline bool region_holds(const struct region *region, uint64_t address, uint64_t time)
{
    return address - region->first <= region->last - region->first &&
           time_within(time, region->from, region->until);
}

struct region places_region(struct places *places, struct moment moment, uint64_t address);

/* Where the bytes of the code around an address lie on disk. */
struct code_file {
    const char *path; /* lasts as long as the machine */
    uint64_t address, file_offset, size;
};

/* The stretch of `region` around `address` that a file holds. False if the code is missing. */
bool places_code_file(struct places *places, const struct region *region, uint64_t address,
                      struct code_file *file);

/* Copies code, and returns how many bytes were there. It stops at the end of the region. */
size_t places_read_code(struct places *places, struct moment moment, uint64_t address, void *code,
                        size_t size);

/* The td_place_field values of an address. */
struct place {
    union td_value values[TD_PLACE_FIELDS];
    uint64_t present;
};

/* Valid until the next call. Never NULL. */
const struct place *places_resolve(struct places *places, struct moment moment, uint64_t address);

static inline void item_set_place(struct td_item *item, unsigned first_field, const struct place *place)
{
    memcpy(&item->values[first_field], place->values, sizeof place->values);
    item->present |= place->present << first_field;
}

#endif
