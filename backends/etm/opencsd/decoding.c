#include "backends/etm/opencsd/decoding.h"

void report_unsynced(struct decoding *decoding, const struct td_context *context, uint64_t position,
                     uint64_t first, uint64_t size)
{
    const struct piece *piece = decoding->piece;
    if (!size || position < piece->start || position >= piece->end)
        return;
    show_context(decoding->job, context);
    emit_unsynced(decoding->job, max_u64(first, piece->start), size);
}

void report_ownerless(struct decoding *decoding, uint64_t position)
{
    report_unsynced(decoding, &decoding->piece->stream->info.context, position, decoding->ownerless_offset,
                    decoding->ownerless);
    decoding->ownerless = 0;
}
