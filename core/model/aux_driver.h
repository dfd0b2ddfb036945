/* What a kernel driver means by its AUX records. The record's layout is the same for all, but each driver
 * puts the flags and offsets to its own use, so a backend declares that use and core/stream follows it. */
#ifndef CORE_MODEL_AUX_DRIVER_H
#define CORE_MODEL_AUX_DRIVER_H

#include <stdbool.h>
#include <stdint.h>
#include <tracedump/shared.h>

enum aux_flag {
    AUX_TRUNCATED = 1 << 0,
    AUX_OVERWRITE = 1 << 1,
    AUX_PARTIAL = 1 << 2,
    AUX_COLLISION = 1 << 3,
    AUX_FORMAT_SHIFT = 8, /* bits 15:8 belong to the trace format */
};

/* Where the trace that a flag reports was lost, as seen from the bytes of the flag's record. */
enum loss_position {
    LOST_AFTER,  /* the bytes stop short, perhaps inside a packet */
    LOST_BEFORE, /* the oldest bytes made way for these */
    LOST_AMONG,  /* somewhere between whole packets, so decoding goes on; the gap is shown at the end */
};

struct aux_loss {
    uint32_t flag;
    enum td_gap cause;
    enum loss_position place;
};

/* What the offsets mean when the ring is written over and over, for snapshots to be taken of it. */
enum snapshot_offsets {
    OFFSETS_COUNT_BYTES,   /* they rise for ever, as in a full recording */
    OFFSETS_IN_RING,       /* they start again at each lap, and a record's size is that of the ring */
    OFFSETS_IN_RING_SIZED, /* the same, but a record's size is what was written, so laps can be counted */
};

struct aux_driver {
    struct aux_loss losses[3]; /* unused ones have no flag */
    enum snapshot_offsets snapshot_offsets;
    bool restarts_each_record; /* the trace unit is switched on afresh for each AUX record */
    uint8_t unit_size;         /* of the frames or records, if they all have one size; else 0 */
    bool pads;                 /* it puts `pad_byte` between its writes, or at their start */
    uint8_t pad_byte;
};

#endif
