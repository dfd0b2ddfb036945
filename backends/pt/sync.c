#include "backends/pt/sync.h"

#include "backends/pt/setup.h"
#include "core/job/selection.h"

enum { PAIR_SIZE = 2, SEARCH_STEP = 128 };

static bool is_pair(const uint8_t *bytes)
{
    return load_le(bytes, PAIR_SIZE) == (uint16_t)PSB_WORD;
}

/* The two bytes of the pair differ only in their top bit, so this finds a PSB in either phase. */
static bool is_like_psb(const uint8_t *step)
{
    const uint64_t top_bits = 0x8080808080808080;
    return (load_le(step, 8) | top_bits) == (PSB_WORD | top_bits);
}

/* Wherever a PSB lies, it covers one of these 8-byte steps whole. The packet before it may end in the same
 * pair of bytes, so the PSB is the last 16 of a longer row. */
size_t pt_search_psb(const uint8_t *bytes, size_t starts, size_t size)
{
    size_t steps_end = min_u64(size - size % 8, add_saturating(starts, 8));
    for (size_t at = 0; at < steps_end; at += 8) {
        while (at + 32 < steps_end && !is_like_psb(bytes + at) && !is_like_psb(bytes + at + 8) &&
               !is_like_psb(bytes + at + 16) && !is_like_psb(bytes + at + 24))
            at += 32;
        uint64_t word = load_le(bytes + at, 8);
        if (word != PSB_WORD && word != __builtin_bswap64(PSB_WORD))
            continue;
        size_t end = at + 8 - (word != PSB_WORD);
        while (end + PAIR_SIZE <= size && is_pair(bytes + end))
            end += PAIR_SIZE;
        if (end >= PSB_SIZE && load_le(bytes + end - PSB_SIZE, 8) == PSB_WORD &&
            load_le(bytes + end - 8, 8) == PSB_WORD)
            return min_u64(end - PSB_SIZE, starts);
    }
    return starts;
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
        size_t skipped = pt_search_psb(bytes, starts, size);
        from += skipped;
        if (skipped < starts)
            return from;
    }
    return limit;
}

bool pt_find_cut(const struct cut_search *search, struct cut *cut)
{
    const struct pt_setup *setup = search->recording->backend_state;
    uint64_t limit = min_u64(add_saturating(search->highest, 1), search->run->end);
    cut->start = cut->from = pt_find_psb(search->reader, search->stream, search->run, search->lowest, limit);
    /* The cycles after a segment's last item go to the first item of the next. */
    if (!setup->cycles_off && search->levels & FLOW_LEVELS && cut->start < limit)
        cut->from = pt_find_psb(search->reader, search->stream, search->run, cut->start + PSB_SIZE, limit);
    return cut->from < limit;
}
