/* Turns the buffers and AUX records that were collected for each stream into what decoders read: one row of
 * bytes, the runs that tile it, and marks where trace was lost.
 *
 * The kernel writes trace into a ring, and describes each write with an AUX record: offset, size and flags.
 * The recorder copies the ring into buffers, each with its own offset. In a full recording every byte is
 * copied once. A snapshot or a sample copies only the newest part of a ring that is written over and over, so
 * it may repeat the one before, follow straight on from it, or come after a gap.
 *
 * The offsets decide which of those it is. Bytes are compared only to settle what the offsets leave open.
 * What offsets and flags mean differs from driver to driver, and the backend declares it
 * (model/aux_driver.h).
 *
 * | step | file          | job                                                                   |
 * |------|---------------|-----------------------------------------------------------------------|
 * | 1    | laps.c        | For offsets that are places in the ring: its size, and the laps made  |
 * |      | repair.c      | For the others: mends the offsets and sizes that are damaged          |
 * | 2    | aux_records.c | Takes the recorder's padding off each buffer                          |
 * | 3    | layout.c      | Lays the buffers end to end; overlap.c weighs the evidence of repeats |
 * | 4    | aux_records.c | Places each AUX record in the stream, with its losses and its time    |
 * | 5    | runs.c        | Cuts the stream into runs, at the borders that the other steps noted  | */
#ifndef CORE_STREAM_JOIN_H
#define CORE_STREAM_JOIN_H

#include "core/model/recording.h"

void streams_join(struct recording *recording);

/* Whether the buffers are snapshots or samples, once the trace header has been read. */
bool stream_has_snapshots(const struct recording *recording, const struct stream *stream);

#endif
