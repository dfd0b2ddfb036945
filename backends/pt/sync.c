#include "backends/pt/sync.h"

enum { PAIR_SIZE = 2, SEARCH_STEP = 128 };

static const uint8_t psb[PSB_SIZE] = {2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82};

/* The packet before a PSB may end in the same pair of bytes, so the PSB is the last 16 of a longer row. */
static size_t find_in(const uint8_t *bytes, size_t starts, size_t size)
{
    for (const uint8_t *next = bytes, *end = bytes + size;; next += PAIR_SIZE) {
        next = memmem(next, (size_t)(end - next), psb, PSB_SIZE);
        if (!next || next >= bytes + starts)
            return starts;
        if (end - next < PSB_SIZE + PAIR_SIZE || memcmp(next + PSB_SIZE, psb, PAIR_SIZE) != 0)
            return (size_t)(next - bytes);
    }
}

uint64_t pt_find_psb(struct stream_reader *reader, const struct stream *stream, const struct run *run,
                     uint64_t from, uint64_t limit)
{
    for (size_t step = SEARCH_STEP; from < limit; step = min_u64(2 * step, KIB(256))) {
        size_t starts = min_u64(step, limit - from);
        size_t size = min_u64(starts + PSB_SIZE + PAIR_SIZE, run->end - from);
        const uint8_t *bytes = stream_read(reader, stream, from, size);
        if (!bytes)
            break;
        size_t skipped = find_in(bytes, starts, size);
        from += skipped;
        if (skipped < starts)
            return from;
    }
    return limit;
}

bool pt_find_cut(const struct cut_search *search, struct cut *cut)
{
    uint64_t limit = min_u64(add_saturating(search->highest, 1), search->run->end);
    cut->start = cut->from = pt_find_psb(search->reader, search->stream, search->run, search->lowest, limit);
    return cut->start < limit;
}
