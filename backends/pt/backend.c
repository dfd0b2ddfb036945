/* Intel Processor Trace. docs/intel-pt.md says how the parts fit. */
#include "backends/pt/event_kinds.h"
#include "backends/pt/extract.h"
#include "backends/pt/libipt/decode.h"
#include "backends/pt/packet.h"
#include "backends/pt/setup.h"
#include "backends/pt/sync.h"
#include "core/job/selection.h"

#include <stdio.h>

enum { AUX_TYPE_PT = 1, LIBRARY_LEVELS = TD_LEVEL_PACKET | TD_LEVEL_EVENT | FLOW_LEVELS | STACK_LEVELS };

static const struct event_option event_options[] = {
    {"pt", 0, 0, 1},          {"cyc", 0, 1, 1},         {"pwr_evt", 0, 4, 1},
    {"fup_on_ptw", 0, 5, 1},  {"mtc", 0, 9, 1},         {"tsc", 0, 10, 1},
    {"noretcomp", 0, 11, 1},  {"ptw", 0, 12, 1},        {"branch", 0, 13, 1},
    {"mtc_period", 0, 14, 4}, {"cyc_thresh", 0, 19, 4}, {"psb_period", 0, 24, 4},
    {"event", 0, 31, 1},      {"notnt", 0, 55, 1},      {0},
};

static const struct kind_list kinds[] = {{packet_kinds, PACKET_TYPES}, {pt_event_kinds, PT_EVENT_KINDS}, {0}};

/* PARTIAL means that VMXON had tracing off for a while. The packets before and after that are whole. */
static const struct aux_driver *aux_driver(uint32_t aux_flags)
{
    static const struct aux_driver driver = {
        .losses = {{AUX_TRUNCATED, TD_GAP_TRUNCATION, LOST_AFTER}, {AUX_PARTIAL, TD_GAP_PARTIAL, LOST_AMONG}},
        .snapshot_offsets = OFFSETS_IN_RING,
    };
    (void)aux_flags;
    return &driver;
}

static bool can_decode(const struct recording *recording, uint32_t levels, char *reason, size_t size)
{
    const struct pt_setup *setup = recording->backend_state;
    if (levels & FLOW_LEVELS && (setup->branches_off || setup->tnt_off)) {
        snprintf(reason, size, "the trace was recorded with %s, so it holds packets and events but no flow",
                 setup->branches_off ? "branch=0" : "notnt=1");
        return false;
    }
    if (levels & PLACED_LEVELS && setup->missing_for_time) {
        snprintf(reason, size, "the time settings are incomplete: add the `settings` entry %s=N",
                 setup->missing_for_time);
        return false;
    }
    return true;
}

static bool recognises(const uint8_t *bytes, size_t size)
{
    return pt_search_psb(bytes, size, size) < size;
}

const struct backend pt_backend = {
    .aux_type = AUX_TYPE_PT,
    .name = "pt",
    .title = "Intel PT",
    .pmu = "intel_pt",
    .arch = "x86_64",
    .levels = TD_LEVEL_RAW | LIBRARY_LEVELS,
    .library_levels = LIBRARY_LEVELS,
    .library = "libipt",
    .library_package = "libipt-dev",
    .buffer_kind = BUFFER_KIND("Intel Processor Trace data: size {size} bytes"),
    .kinds = kinds,
    .event_options = event_options,
    .aux_driver = aux_driver,
    .open = pt_read_header,
    .recognises = recognises,
    .can_decode = can_decode,
    .find_cut = pt_find_cut,
    .extract = pt_extract,
#if TD_WITH_LIBIPT
    .library_version = pt_describe_library,
    .decode = pt_decode_piece,
    .finish = pt_finish,
    .free_decoder = pt_free_decoder,
#endif
};
