/* The one pass over a perf.data's records that opening makes. It steps over damage, unpacks what is
 * compressed or split, and leaves sections of valid records, so that nothing later has to care. Trace
 * payloads are skipped, not read. */
#ifndef CORE_PERF_SCAN_H
#define CORE_PERF_SCAN_H

#include "core/perf/records.h"
#include "core/perf/unpack.h"
#include "core/stream/collect.h"

#define CUT_ADVICE "all that is whole was read; copy the file again, or check for a full disk"

enum range_end {
    END_KNOWN,   /* the header gives it */
    END_OPEN,    /* the records run to the end of the file */
    END_CUT,     /* the file stops before the header says that it should */
    END_PENDING, /* more is still to be unpacked */
    END_AWAITED, /* more is still to arrive, and what it could change is left until it has */
};

struct scan {
    struct recording *recording;
    struct collector collector;
    struct unpacker records, trace; /* the two zstd streams */
    uint64_t unpacked_scanned, unpacked_sideband;
    struct input *joined; /* split records, put together */
    uint64_t joined_scanned;
    struct table hardware_ids;
    uint64_t searched;   /* for find_buffer_end */
    uint64_t round_end;  /* the file offset of the newest FINISHED_ROUND or FINISHED_INIT record, or 0 */
    uint64_t ring_count; /* as ID_INDEX shows it */
    bool is_past_header; /* a record has come that recorders write only after the events and the trace header
                          */
    bool is_in_garbage;  /* the bytes that had arrived ended before the next valid record was found */
};

void scan_begin(struct scan *scan, struct recording *recording);

/* Returns where to go on from, for END_AWAITED. That lies past `end` if a large buffer has been taken
 * ahead of its last bytes. */
uint64_t scan_records(struct scan *scan, const struct input *input, uint64_t begin, uint64_t end,
                      enum range_end ending);
void scan_end(struct scan *scan);

/* Takes from a record what opening needs: events, the trace header, the clock, AUX records. */
void scan_take_facts(struct scan *scan, struct record *record);

#endif
