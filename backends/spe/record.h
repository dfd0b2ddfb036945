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

/* Reads the record that starts at `at`. */
void spe_read_record(const struct spe_window *window, struct record_habits *habits, uint64_t at,
                     struct spe_record *record);

#endif
