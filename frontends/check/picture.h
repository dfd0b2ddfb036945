/* The picture of a stream: a row of cells, each of which shows what its bytes gave at the deepest level.
 *
 * An error is reported where decoding breaks off, and a sample may stand for many bytes of trace. So a
 * cell with neither continues whichever came last before it. Items can be added in any order. */
#ifndef CHECK_PICTURE_H
#define CHECK_PICTURE_H

#include "base/common.h"

enum { PICTURE_WIDTH = 64 };

#define PICTURE_LEGEND "# decoded, + partly, ? no code, - packets only, ~ lost, X damaged, . nothing"

/* What decoding did at an offset. Of several at one offset, the later in this list came last. */
enum outcome {
    OUTCOME_NONE,
    OUTCOME_DECODED,
    OUTCOME_NO_CODE,
    OUTCOME_NO_DECODER,
    OUTCOME_DAMAGED,
    OUTCOMES
};

/* Zero it to start. Each mask has a bit for each cell. */
struct cells {
    uint64_t packets;
    uint64_t gaps;     /* trace is missing at a point */
    uint64_t unsynced; /* bytes that are there, but ahead of a sync point */
    uint64_t outcomes[OUTCOMES];
    uint32_t last[PICTURE_WIDTH]; /* the last outcome, below its place in the cell */
};

enum { CELL_PLACE_BITS = 28, OUTCOME_BITS = 3 };

/* Turns an offset into a place: the number of its cell, above CELL_PLACE_BITS bits for where in the cell. */
static inline double picture_scale(uint64_t stream_bytes)
{
    return stream_bytes
               ? (double)(min_u64(stream_bytes, PICTURE_WIDTH) << CELL_PLACE_BITS) / (double)stream_bytes
               : 0;
}

static inline uint64_t picture_place(uint64_t offset, double scale)
{
    return min_u64((uint64_t)(int64_t)((double)(int64_t)offset * scale),
                   ((uint64_t)PICTURE_WIDTH << CELL_PLACE_BITS) - 1);
}

/* The mask of the cells that some bytes lie in, or of the one at `offset` if there are none. */
static inline uint64_t cells_of(uint64_t offset, uint64_t size, double scale)
{
    return (BIT(picture_place(offset + size - (size != 0), scale) >> CELL_PLACE_BITS) << 1) -
           BIT(picture_place(offset, scale) >> CELL_PLACE_BITS);
}

static inline void cells_add_outcome(struct cells *cells, uint64_t offset, double scale, enum outcome outcome)
{
    uint64_t place = picture_place(offset, scale), cell = place >> CELL_PLACE_BITS;
    uint32_t last = (uint32_t)(place & low_bits(CELL_PLACE_BITS)) << OUTCOME_BITS | outcome;
    cells->outcomes[outcome] |= BIT(cell);
    cells->last[cell] = last > cells->last[cell] ? last : cells->last[cell];
}

void cells_merge(struct cells *into, const struct cells *from);

/* Writes up to PICTURE_WIDTH characters. Where packets are the deepest level, they count as decoded. */
void picture_draw(char *picture, const struct cells *cells, uint64_t stream_bytes, bool is_packets_only);

#endif
