/* How the trace was recorded: the header, the event and the user's settings, put together. */
#ifndef PT_SETUP_H
#define PT_SETUP_H

#include "core/places/places.h"

enum { PT_MAX_FILTERS = 16 };

/* Addresses to trace, or at which to stop. With a file they are offsets in it. */
struct pt_filter {
    bool stops;
    uint64_t first, last;
    struct string file;
};

struct pt_setup {
    bool has_cpu;
    uint16_t family;
    uint8_t model, stepping;

    struct clock clock;
    bool is_clock_recorded; /* no setting has changed it, so it is the clock of the records */
    bool has_mtc_freq;
    uint8_t mtc_freq, nom_freq;
    uint32_t tsc_ctc_numerator, tsc_ctc_denominator;
    uint64_t ticks_per_mtc;       /* by that ratio, or 0 without it */
    const char *missing_for_time; /* a setting without which the others would give wrong times */

    bool branches_off, tnt_off, compression_off;
    bool cycles_off; /* known to be; bare trace does not say */
    struct pt_filter filters[PT_MAX_FILTERS];
    size_t filter_count;
};

/* Leaves a pt_setup in the recording's backend_state. */
void pt_read_header(struct recording *recording);

/* Reads perf's filter string, which must outlive the setup. False if it is malformed. */
bool pt_parse_filters(struct pt_setup *setup, const char *text);

/* Whether the filters keep an address of `region` out of the trace. */
bool pt_filters_exclude(const struct pt_setup *setup, const struct region *region, uint64_t address);

#endif
