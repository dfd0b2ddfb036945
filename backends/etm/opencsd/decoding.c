#include "backends/etm/opencsd/decoding.h"

void report_unsynced(struct decoding *decoding, const struct td_context *context, uint64_t position,
                     uint64_t first, uint64_t size)
{
    if (!size)
        return;
    show_context(decoding->job, context);
    job_reach(decoding->job, position);
    emit_unsynced(decoding->job, first, size);
}

void report_ownerless(struct decoding *decoding, uint64_t position)
{
    report_unsynced(decoding, &decoding->piece->stream->info.context, position, decoding->ownerless.offset,
                    decoding->ownerless.size);
    decoding->ownerless.size = 0;
}
