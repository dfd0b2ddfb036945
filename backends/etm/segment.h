/* A segment is the trace of one source from an A-sync to the next. Its summary says how much of a decoder's
 * state it states anew, and so whether decoding can start there and come out as it would from further back.
 *
 * A sync point does not have to repeat everything. The latest timestamp or context ID may lie many segments
 * back, and a decoder holds elements back until an instruction is traced. So each packet is reduced to a few
 * events, which the summary follows. It errs on the safe side: a segment that is wrongly thought unfit only
 * makes decoding start earlier. */
#ifndef ETM_SEGMENT_H
#define ETM_SEGMENT_H

#include "base/common.h"

#include <string.h>

/* What outlasts a sync point that does not repeat it. */
enum lasting_fact {
    FACT_CPU_STATE = 1 << 0, /* the exception level, the security state and the width of addresses */
    FACT_CONTEXT_ID = 1 << 1,
    FACT_VMID = 1 << 2,
    FACT_TIME = 1 << 3,
    FACT_BLOCK_CYCLES = 1 << 4,  /* those that no instruction or range has yet shown */
    FACT_OVERFLOW = 1 << 5,      /* whether the next Trace On ends one */
    FACT_GUEST = 1 << 6,         /* whether user code is a guest's; no packet states that anew */
    FACT_BRANCH_CYCLES = 1 << 7, /* those that no branch has */
    FACT_CYCLES = FACT_BLOCK_CYCLES | FACT_BRANCH_CYCLES,
};

struct segment_summary {
    uint8_t changed; /* facts that a packet changes, wholly or in part */
    uint8_t stated;  /* those that a packet states wholly */
    uint8_t settled; /* those that an instruction has since confirmed; an overflow discards the rest */
    uint8_t late;    /* those that are not yet stated when something is first traced */
    bool opens;      /* none of its packets depends on the segment before */
    bool anchors;    /* an instruction is traced from an address that it states */
    uint64_t first_timestamp, last_timestamp; /* of the whole ones; 0 if there is none */
};

/* What one packet does. */
struct packet_effect {
    uint8_t changes, states; /* lasting facts */
    bool opens;              /* a Trace Info outside speculation, or an I-sync */
    bool gives_address;
    bool needs_cpu_state; /* it cannot be read without FACT_CPU_STATE */
    bool is_execution;    /* it traces instructions, an exception or the like */
    bool is_trouble;      /* damage, or lost trace */
    uint32_t atoms, taken_atoms;
    uint32_t cancels; /* how many atoms it takes off those that the decoder holds back */
    uint64_t timestamp;
};

/* Zero it, and set `margin`: how many atoms a decoder may hold back before it acts on them. */
struct segment_reader {
    struct segment_summary summary;
    uint32_t margin;
    uint8_t wanted_cycles; /* those of FACT_CYCLES that the summary is to settle, if it can */
    bool has_address, is_spoiled;
    uint8_t settling, waiting; /* facts that `atoms` counts for, and those stated since */
    uint64_t atoms;
    uint64_t all_atoms, taken_atoms; /* since the segment opened */
};

void segment_take(struct segment_reader *reader, const struct packet_effect *effect);

/* False while atoms and plain addresses would change nothing that matters, so that a caller can skip them. */
static inline bool segment_wants_flow(const struct segment_reader *reader)
{
    return !reader->is_spoiled && (!reader->summary.anchors || reader->settling | reader->waiting ||
                                   reader->wanted_cycles & ~reader->summary.settled);
}

/* Finds the ends of A-syncs in a source's bytes, however those are split over calls. */
struct sync_finder {
    uint8_t sync_zeros; /* as in protocol_facts */
    uint8_t zeros;      /* how many the bytes so far end in */
};

static inline unsigned sync_finder_zeros_before(const struct sync_finder *finder, const uint8_t *bytes,
                                                unsigned at)
{
    unsigned zeros = 0;
    while (zeros < finder->sync_zeros && zeros < at && !bytes[at - 1 - zeros])
        zeros++;
    return zeros < at ? zeros : (unsigned)min_u64(zeros + finder->zeros, finder->sync_zeros);
}

/* Takes bytes up to the end of the first A-sync, and returns how many. Takes all and returns 0 if there is
 * none. */
static inline unsigned sync_finder_scan(struct sync_finder *finder, const uint8_t *bytes, unsigned count)
{
    for (const uint8_t *next = bytes, *end = bytes + count;
         finder->sync_zeros && (next = memchr(next, 0x80, (size_t)(end - next))); next++)
        if (sync_finder_zeros_before(finder, bytes, (unsigned)(next - bytes)) == finder->sync_zeros) {
            finder->zeros = 0;
            return (unsigned)(next + 1 - bytes);
        }
    finder->zeros = (uint8_t)sync_finder_zeros_before(finder, bytes, count);
    return 0;
}

#endif
