/* Sorts buffers and AUX records into streams as a container meets them, for join.h to work on afterwards.
 *
 * A recording has a ring for each CPU or for each thread, and its first buffer tells which. An AUX record
 * names its CPU and thread only if the event asked for them. One that cannot be placed yet waits as a stray.
 * Streams are numbered as they first appear, so the start of a file numbers them as the whole does. */
#ifndef CORE_STREAM_COLLECT_H
#define CORE_STREAM_COLLECT_H

#include "core/model/recording.h"

/* Whether the offset in an AUX record is that of its end. The kernel makes it so in a ring that is written
 * over, and hiperf always takes it so. */
static inline bool aux_offset_is_end(const struct recording *recording, uint32_t aux_flags)
{
    return aux_flags & AUX_OVERWRITE || recording->perf.from_hiperf;
}

struct stray_record {
    struct aux_record record;
    struct td_context owner;
};

/* Zero it, then set `recording`. */
struct collector {
    struct recording *recording;
    struct table stream_of_owner;
    bool mode_known, per_thread; /* the first buffer tells */
    ARRAY(struct stray_record) strays;
};

/* `record_end` is where the buffer's record ends, in the recording's last section. An owner with no CPU or
 * thread is told by its `stream`, which holds the ring's index. */
void collect_buffer(struct collector *collector, const struct td_context *owner, struct buffer buffer,
                    uint64_t record_end, bool in_sample);
void collect_aux_record(struct collector *collector, const struct td_context *owner,
                        struct aux_record record);

/* Where the newest AUX record of the stream that a buffer would go to ends, or 0. */
uint64_t collect_announced_end(struct collector *collector, const struct td_context *owner);

/* Gives up waiting for a buffer to place the strays that lie before `file_offset`, and goes by what they say.
 */
void collect_place_strays(struct collector *collector, uint64_t file_offset);

/* Places all strays, and releases the collector. */
void collect_finish(struct collector *collector);

/* Adds a stream that is a whole regular file, or several in turn if called again with the stream's index.
 * `stream` is -1 for a new one. Returns the stream's index, or -1 with errno set. */
int collect_trace_file(struct recording *recording, int stream, const char *name, const char *path);

/* The same for an input that is open. */
int collect_whole_input(struct recording *recording, int stream, const char *name, const struct input *input);

#endif
