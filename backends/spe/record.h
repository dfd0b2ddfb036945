/* Gathering packets into records, and telling sound records from damaged ones.
 *
 * A record has no length or checksum, so damage shows only as a shape that hardware would not write. A
 * doubtful record is held against the sound ones before it. Which ones depends on its offset alone, and not
 * on where its piece began. */
#ifndef SPE_RECORD_H
#define SPE_RECORD_H

#include "backends/spe/packet.h"
#include "backends/spe/packet_items.h"
#include "backends/spe/shape.h"

enum { MAX_RECORD_BYTES = 2048 };

enum record_fault {
    RECORD_SOUND,
    RECORD_OUT_OF_SIGHT, /* the window is too short to tell */
    RECORD_UNFINISHED,
    RECORD_WITHOUT_PC,
    RECORD_WITHOUT_TERMINATOR,
    RECORD_REPEATS_PACKET,
    RECORD_LACKS_PACKET,
    RECORD_TOO_LONG,
};

struct spe_record {
    uint64_t begin, end;
    uint64_t slots; /* one bit for each that it has */
    unsigned operation;
    enum record_fault fault;
    uint64_t payloads[SLOT_EXTENDED];
};

/* Which packets the sound records of one class of operation have, along a part of the stream. */
struct usual_packets {
    uint64_t first_end;             /* of the first such record, or 0 */
    uint64_t absent_by[SLOT_COUNT]; /* the end of the first that lacks the packet, or 0 */
};

/* Zero it to start. */
struct record_habits {
    struct spe_shapes shapes;
    uint64_t after_lost_terminator;
    uint64_t usual_until; /* the end of the part that `usual` describes, which is read only on a doubt */
    struct usual_packets usual[4];
};

/* For a record that has the shape. */
static ALWAYS_INLINE void spe_read_by_shape(struct spe_record *record, const uint8_t *bytes,
                                            const struct spe_shape *shape, uint64_t at)
{
    spe_take_payloads(bytes, shape, record->payloads);
    record->begin = at;
    record->end = at + shape->size;
    record->slots = shape->slots;
    record->operation = operation_code(shape->operation_class, record->payloads[SLOT_OPERATION]);
    record->fault = RECORD_SOUND;
}

/* Whether spe_read_record would at once call sound a record that has the shape, and follows a sound one. */
static ALWAYS_INLINE bool spe_is_beyond_doubt(const struct spe_window *window, const struct spe_shape *shape,
                                              uint64_t at)
{
    uint64_t end = at + shape->size;
    return end < window->end && shape->slots & BIT(SLOT_PC) &&
           (!(shape->slots & BIT(SLOT_END)) || spe_slot_of_header[*spe_bytes_at(window, end)] == SLOT_PC);
}

/* Reads the record that starts at `at`. */
void spe_read_record(const struct spe_window *window, struct record_habits *habits, uint64_t at,
                     struct spe_record *record);

#endif
