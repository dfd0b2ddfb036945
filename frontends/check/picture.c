#include "check/picture.h"

/* More gaps than this would hide what was decoded between them. They are counted all the same. */
enum { MAX_GAP_CELLS = PICTURE_WIDTH / 4 };

void cells_merge(struct cells *into, const struct cells *from)
{
    into->packets |= from->packets;
    into->gaps |= from->gaps;
    into->unsynced |= from->unsynced;
    for (size_t i = 0; i < OUTCOMES; i++)
        into->outcomes[i] |= from->outcomes[i];
    for (size_t i = 0; i < PICTURE_WIDTH; i++)
        into->last[i] = from->last[i] > into->last[i] ? from->last[i] : into->last[i];
}

/* `cell` is a mask, and `before` the last outcome ahead of it. */
static char draw_cell(const struct cells *cells, uint64_t cell, enum outcome before, bool is_packets_only)
{
    static const char continued[OUTCOMES] = {'-', '#', '?', '-', 'X'};
    const uint64_t *outcomes = cells->outcomes;
    bool is_broken = (outcomes[OUTCOME_NO_CODE] | outcomes[OUTCOME_NO_DECODER]) & cell;
    if (outcomes[OUTCOME_DAMAGED] & cell)
        return 'X';
    if (cells->gaps & cell && __builtin_popcountll(cells->gaps) <= MAX_GAP_CELLS)
        return '~';
    if (outcomes[OUTCOME_DECODED] & cell)
        return is_broken ? '+' : '#';
    if (outcomes[OUTCOME_NO_CODE] & cell)
        return '?';
    if (cells->packets & cell)
        return (char)(is_packets_only ? '#' : is_broken ? '-' : continued[before]);
    if (cells->unsynced & cell)
        return '~';
    return before == OUTCOME_DAMAGED ? 'X' : '.';
}

void picture_draw(char *picture, const struct cells *cells, uint64_t stream_bytes, bool is_packets_only)
{
    enum outcome before = OUTCOME_NONE;
    unsigned width = (unsigned)min_u64(stream_bytes, PICTURE_WIDTH);
    for (unsigned i = 0; i < width; i++) {
        /* What lies at the very end of a short stream falls beyond its last cell. */
        picture[i] = draw_cell(cells, i + 1 == width ? ~low_bits(i) : BIT(i), before, is_packets_only);
        if (cells->last[i])
            before = (enum outcome)(cells->last[i] & low_bits(OUTCOME_BITS));
    }
}
