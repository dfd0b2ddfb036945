/* Collects a source's bytes from the frames, finds its A-syncs, and hands what lies between to its packet
 * decoder.
 *
 * Nothing here depends on how the bytes are split over calls, and after the bytes of an A-sync the source is
 * always in sync, whatever damage came before. Taking a source up at a sync point rests on both. */
#ifndef ETM_FEEDER_H
#define ETM_FEEDER_H

#include "backends/etm/opencsd/source.h"

enum ending { ENDING_CLEAN, ENDING_IN_LOSS, ENDING_IN_CUT_FILE };

/* NULL when memory runs out. */
struct source *source_create(struct decoding *decoding, const struct unit *unit, uint8_t id);

void source_free(struct source *source);

/* A second decoder for the same bytes, which makes no items. NULL stops the job. */
struct source *source_create_summariser(const struct source *source);

/* Each forgets all earlier bytes. The second goes on as if an A-sync had just ended at `offset`. */
void source_start(struct source *source);

void source_start_after_sync(struct source *source, uint64_t offset);

/* Decodes the bytes that source_take has collected. */
void source_flush(struct source *source);

static ALWAYS_INLINE void source_take(struct source *source, const struct frame *frame, struct burst burst)
{
    size_t slot = (source->fed + source->waiting) % SOURCE_HISTORY;
    /* Copying a whole frame's worth is quicker than counting. The excess is overwritten before it is read. */
    memcpy(source->chunk + source->waiting, frame->data + burst.first, FRAME_SIZE);
    uint64_t *restrict offsets = &source->offsets[slot], base = frame->offset;
    const uint32_t *distances = frame->distances + burst.first;
    for (unsigned i = 0; i < FRAME_SIZE; i++)
        offsets[i] = base + distances[i];
    if (slot > SOURCE_HISTORY - FRAME_SIZE)
        memcpy(source->offsets, source->offsets + SOURCE_HISTORY, FRAME_SIZE * sizeof *offsets);
    source->waiting += burst.count;
    if (source->waiting >= SOURCE_CHUNK)
        source_flush(source);
}

/* Where the packet, or the unsynced bytes, start that the source is in the middle of, or UINT64_MAX. Flush
 * first. */
uint64_t source_unfinished_offset(const struct source *source);

void source_finish(struct source *source, uint64_t offset, enum ending ending);

#endif
