/* What lies at an address, and for how long. */
#ifndef PLACES_REGION_H
#define PLACES_REGION_H

#include "core/model/stream.h"

/* In place of a pid. With NO_THREAD only the kernel and fixed code are seen; with GUEST_SPACE, nothing that
 * the host's records mapped. */
enum { NO_THREAD = -1, GUEST_SPACE = -2 };

/* Whose address space, and when. Trace without timestamps is known only to lie within a span of time. */
struct moment {
    int32_t pid;
    uint64_t time; /* the latest that it can be; NO_TIME is the end of the recording */
    uint64_t span; /* how much earlier it can be */
};

static inline struct moment moment_at(int32_t pid, uint64_t time)
{
    return (struct moment){pid, time, 0};
}

/* A time that can be compared with `from` and `until`, even if it is NO_TIME. */
static inline uint64_t settled_time(uint64_t time)
{
    return min_u64(time, NO_TIME - 1);
}

static inline uint64_t moment_earliest(const struct moment *moment)
{
    return settled_time(moment->time) - moment->span;
}

static inline bool time_within(uint64_t time, uint64_t from, uint64_t until)
{
    return settled_time(time) - from < until - from;
}

/* Whether an answer that came with `from` and `until` holds for a moment. The caller compares the pid.
 *
 * Most answers hold for every moment that lies wholly within from <= time < until. One that was pieced
 * together from several states holds for its own moment alone, and says so by having that moment's bounds the
 * wrong way round. Either way, answers for one moment combine by taking the greatest `from` and the least
 * `until`, and two zeros hold for no moment. */
static inline bool moment_within(const struct moment *moment, uint64_t from, uint64_t until)
{
    uint64_t latest = settled_time(moment->time), earliest = latest - moment->span;
    return LIKELY(from <= earliest && latest < until) || (from == latest + 1 && until == earliest);
}

/* Addresses that map one part of one image, or nothing, and for which moments that holds. A mapping is
 * several regions if others ever start or end within it. */
struct region {
    uint64_t first, last;
    uint64_t from, until;         /* for moment_within */
    const struct td_image *image; /* NULL where nothing is mapped, or where it is not known what is */
    uint64_t dso_offset;          /* of `first` */
    uint64_t mapping_start, mapping_end;
    uint32_t record_type; /* the record that mapped it, or 0 */
    bool is_data;         /* it was mapped without leave to execute */
    bool is_patched;      /* its bytes come from a TEXT_POKE record */
    bool is_assumed;      /* the code that ran may not be the code that is read */
    uint64_t file_offset;
    uint64_t patch_offset; /* of `first`, among all patched bytes */
    /* If several binaries lay here in the moment's span, the last two; else NULL. */
    const struct td_image *candidates[2];
};

static inline void region_restrict_to_moment(struct region *region, const struct moment *moment)
{
    region->from = settled_time(moment->time) + 1;
    region->until = moment_earliest(moment);
}

static inline bool region_holds(const struct region *region, uint64_t address, const struct moment *moment)
{
    return address - region->first <= region->last - region->first &&
           moment_within(moment, region->from, region->until);
}

static inline uint64_t region_dso_offset(const struct region *region, uint64_t address)
{
    return region->dso_offset + (address - region->first);
}

/* Whether a program can start at an address. */
enum entry_point {
    ENTRY_RULED_OUT,
    ENTRY_POSSIBLE,
    ENTRY_IN_FLAT_CODE, /* the file is not ELF, and so names none */
};

/* Where the bytes of the code around an address lie on disk. */
struct code_file {
    const char *path; /* lasts as long as the machine */
    uint64_t address, file_offset, size;
};

#endif
