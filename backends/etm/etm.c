/* Arm CoreSight: ETMv3, PTM, ETMv4, ETE and STM. The header, the frames and snapshots are read natively;
 * packets and elements come from OpenCSD. */
#include "backends/etm/extract.h"
#include "backends/etm/header.h"
#include "backends/etm/piece.h"
#include "backends/etm/snapshot.h"
#include "backends/etm/sync_index.h"

#if TD_WITH_OPENCSD
#include "backends/etm/opencsd/elements.h"
#include "backends/etm/opencsd/library.h"
#include "backends/etm/opencsd/packets.h"
#endif

enum { AUX_TYPE_CORESIGHT = 3, ETE_IGNORE_PACKET = 0x70 };

static const struct kind_list kinds[] = {
    {&frame_kind, 1},
#if TD_WITH_OPENCSD
    {etm4_kinds, ETM4_KIND_COUNT},
    {etm3_kinds, ETM3_KIND_COUNT},
    {ptm_kinds, PTM_KIND_COUNT},
    {stm_kinds, STM_KIND_COUNT},
    {element_kinds, ELEMENT_KIND_COUNT},
#endif
    {0},
};

static const struct event_option event_options[] = {
    {"preset", 0, 0, 4},
    {"branch_broadcast", 0, 8, 1},
    {"cycacc", 0, 12, 1},
    {"contextid1", 0, 14, 1},
    {"contextid2", 0, 15, 1},
    {"timestamp", 0, 28, 1},
    {"retstack", 0, 29, 1},
    {"sinkid", 2, 0, 32},
    {"configid", 2, 32, 32},
    {"cc_threshold", 3, 0, 12},
    {0},
};

static const struct aux_driver *aux_driver(uint32_t aux_flags)
{
    /* ETR, ETF and ETB fill memory of their own round and round, and the newest part is copied to the ring.
     * The kernel turns an event off after any TRUNCATED, so that flag means a loss on either side. */
    static const struct aux_driver formatting_sink = {
        .losses = {{AUX_TRUNCATED, TD_GAP_TRUNCATION, LOST_BEFORE},
                   {AUX_TRUNCATED, TD_GAP_DISABLED, LOST_AFTER},
                   {AUX_PARTIAL, TD_GAP_PARTIAL, LOST_AFTER}},
        .snapshot_offsets = OFFSETS_COUNT_BYTES,
        .restarts_each_record = true,
        .unit_size = FRAME_SIZE,
    };
    /* TRBE writes to the ring itself. At each limit it stops, at any byte, and the driver sets COLLISION. */
    static const struct aux_driver trbe = {
        .losses = {{AUX_TRUNCATED, TD_GAP_TRUNCATION, LOST_AFTER},
                   {AUX_PARTIAL, TD_GAP_PARTIAL, LOST_AFTER},
                   {AUX_COLLISION, TD_GAP_WRAP, LOST_AFTER}},
        .snapshot_offsets = OFFSETS_COUNT_BYTES,
        .restarts_each_record = true,
        .pads = true,
        .pad_byte = ETE_IGNORE_PACKET,
    };
    return framing_of_flags(aux_flags) == FRAMING_NONE ? &trbe : &formatting_sink;
}

static bool can_decode(const struct recording *recording, uint32_t levels, char *reason, size_t size)
{
    if (!(levels & DECODED_LEVELS))
        return true;
#if TD_WITH_OPENCSD
    if (!library_fits_build(reason, size))
        return false;
#endif
    return etm_header_suffices(recording, reason, size);
}

const struct backend etm_backend = {
    .aux_type = AUX_TYPE_CORESIGHT,
    .name = "etm",
    .title = "Arm CoreSight",
    .pmu = "cs_etm",
    .arch = "aarch64",
    .levels = TD_LEVEL_RAW | TD_LEVEL_PACKET | TD_LEVEL_ELEMENT | FLOW_LEVELS | STACK_LEVELS,
    .library_levels = TD_LEVEL_PACKET | TD_LEVEL_ELEMENT | FLOW_LEVELS | STACK_LEVELS,
    .library = "OpenCSD",
    .library_package = "libopencsd-dev",
#if TD_WITH_OPENCSD
    .library_version = library_version_text,
#endif
    .buffer_kind = BUFFER_KIND("CoreSight Trace data: size 0x{size:x} bytes"),
    .kinds = kinds,
    .event_options = event_options,
    .has_source_ids = true,
    .has_context_ids = true,
    .emits_raw = true,
    .aux_driver = aux_driver,
    .open = etm_header_read,
    .close = coresight_free,
    .open_directory = snapshot_open,
    .can_decode = can_decode,
    .has_several_sources = frames_have_several_sources,
    .find_cut = etm_find_cut,
    .decode = etm_decode,
    .create_shared = sync_index_create,
    .free_shared = sync_index_free,
    .finish = etm_finish,
    .free_decoder = etm_free_decoder,
    .extract = etm_extract,
};
