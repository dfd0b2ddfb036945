#include "backends/etm/extract.h"

#include "backends/etm/dumps.h"
#include "backends/etm/frames.h"
#include "backends/etm/snapshot.h"
#include "backends/etm/snapshot_cores.h"
#include "core/model/backend.h"

#include <inttypes.h>

enum { MAX_DUMPS = 4096 };

/* A source belongs to one buffer, so a unit that writes to several files is several sources. */
struct written_source {
    const struct trace_file *file;
    const struct unit *unit;
    uint8_t id;
    int32_t core; /* NO_CPU if it has none */
    bool is_first_of_core;
};

typedef ARRAY(struct written_source) source_list;

/* The core starts a new file where the format changes, so the first run speaks for all. */
static enum framing framing_of_file(const struct recording *recording, const struct trace_file *file)
{
    return framing_of_run(recording, file->stream, file->runs);
}

static void add_source(struct extraction *extraction, source_list *sources, struct written_source source)
{
    bool is_itm = source.unit && source.unit->stated & BIT(ITMTCR);
    if (!source.unit || (source.unit->protocol == PROTOCOL_OTHER && !is_itm))
        return;
    source.core = source.unit->protocol == PROTOCOL_STM || is_itm ? NO_CPU
                  : source.unit->cpu == NO_CPU                    ? 0
                                                                  : source.unit->cpu;
    struct td_context context = source_context(source.file->stream, source.unit, source.id);
    if (selection_takes_source(extraction->selection, &context) && !ARRAY_PUSH(*sources, source))
        extraction->status = TD_NO_MEMORY;
}

static void find_sources(struct extraction *extraction, const struct trace_file *file, source_list *sources)
{
    const struct recording *recording = extraction->recording;
    const struct stream *stream = file->stream;
    struct written_source source = {.file = file};
    if (framing_of_file(recording, file) == FRAMING_NONE) {
        source.unit = unit_of_stream(recording, stream, &source.id);
        add_source(extraction, sources, source);
        return;
    }
    struct source_ids ids = {0};
    struct stream_reader bytes = {.inputs = recording->inputs.items};
    for (const struct run *run = file->runs; run < file->runs + file->run_count; run++)
        frames_find_sources(recording, &bytes, stream, run, ID_COUNT, &ids);
    if (bytes.failed)
        extraction->status = TD_IO_FAILED;
    stream_reader_free(&bytes);
    for (source.id = 1; id_is_source(source.id); source.id++) {
        source.unit = ids.has[source.id] ? unit_of_id(recording, stream, source.id) : NULL;
        add_source(extraction, sources, source);
    }
}

/* Returns how many cores there are. */
static size_t mark_first_of_cores(struct extraction *extraction, source_list *sources)
{
    struct table cores = {0};
    ARRAY_EACH (source, *sources) {
        size_t before = cores.count;
        if (source->core != NO_CPU && !table_find_or_add(&cores, sizeof(struct table_key),
                                                         (struct table_key){(uint32_t)source->core, 0}))
            extraction->status = TD_NO_MEMORY;
        source->is_first_of_core = cores.count > before;
    }
    size_t count = cores.count;
    table_free(&cores);
    return count;
}

/* A snapshot's buffer starts at a frame. A probe's has a footer at each 512 bytes from its start. */
static void refuse_cut_frame(struct extraction *extraction, const struct trace_file *file)
{
    enum framing framing = framing_of_file(extraction->recording, file);
    unsigned unit = framing == FRAMING_MEMORY ? FRAME_SIZE : framing == FRAMING_DSTREAM ? DSTREAM_BLOCK : 1;
    const struct run *run = file->runs;
    while (run->end <= file->begin)
        run++;
    uint64_t excess = (file->begin - run->begin) % unit;
    if (excess)
        extraction_refuse(extraction,
                          "`offsets` starts inside a frame of %s, which would put all the later ones out of "
                          "step; start at 0x%" PRIx64,
                          file->stream->info.name, file->begin - excess);
}

static void write_source(struct extraction *extraction, const struct written_source *source, size_t number)
{
    struct unit unit = *source->unit;
    /* The lister believes the type, where recorders have mislabelled units. */
    if (unit_is_etm4(&unit)) {
        unit.registers[TRCIDR1] = unit_versioned_idr1(&unit);
        unit.protocol =
            unit.protocol == PROTOCOL_ETE && unit_version(&unit) >= 0x50 ? PROTOCOL_ETE : PROTOCOL_ETM4;
    }
    const struct protocol_facts *facts = &protocol_facts[unit.protocol];
    uint32_t *id_register = &unit.registers[facts->id_register];
    *id_register &= ~(UINT32_C(0x7f) << facts->id_shift);
    *id_register |= (uint32_t)(id_is_source(source->id) ? source->id : 1) << facts->id_shift;

    extraction_begin(extraction, "source%zu.ini", number);
    extraction_print(extraction, "[device]\nname=source%zu\nclass=trace_source\ntype=%s\n\n[regs]\n", number,
                     facts->device_type);
    for (unsigned i = 0; i < facts->register_count; i++)
        if (facts->registers[i] != TS_SOURCE)
            extraction_print(extraction, "%s=0x%" PRIx32 "\n", register_names[facts->registers[i]],
                             unit.registers[facts->registers[i]]);
}

static void write_core(struct extraction *extraction, const struct written_source *source,
                       const dump_list *dumps)
{
    const struct unit *unit = source->unit;
    const char *type = unit_is_etm4(unit) ? "ARM-AA64" : "ARMv7-A";
    if (unit->is_m_profile)
        type = unit->is_v7 ? "ARMv7-M" : "ARMv8-M";
    extraction_begin(extraction, "cpu_%d.ini", source->core);
    extraction_print(extraction, "[device]\nname=cpu_%d\nclass=core\ntype=%s\n", source->core, type);
    ARRAY_EACH (dump, *dumps) {
        if (dump->space >= 0 && dump->space / SPACE_COUNT != unit->cpu)
            continue;
        extraction_print(extraction,
                         "\n[dump%td]\nfile=" DUMP_NAME "\naddress=0x%" PRIx64 "\nlength=0x%" PRIx64 "\n",
                         dump - dumps->items, dump->file, dump->address, dump->size);
        if (dump->space >= 0 && unit->has_spaces)
            extraction_print(extraction, "space=%s\n", snapshot_space_names[dump->space % SPACE_COUNT]);
    }
}

static void write_trace_index(struct extraction *extraction, const source_list *sources)
{
    const struct recording *recording = extraction->recording;
    const char *separator = "";
    extraction_begin(extraction, "trace.ini");
    extraction_print(extraction, "[trace_buffers]\nbuffers=");
    ARRAY_EACH (file, extraction->trace_files) {
        extraction_print(extraction, "%s%s", separator, file->label);
        separator = ",";
    }
    ARRAY_EACH (file, extraction->trace_files) {
        enum framing framing = framing_of_file(recording, file);
        extraction_print(extraction, "\n\n[%s]\nname=%s\nfile=%s\nformat=%s%s", file->label, file->label,
                         file->name, snapshot_format_name(framing),
                         framing == FRAMING_PORT ? "\n" PORT_FRAMING_KEY "=1" : "");
    }
    extraction_print(extraction, "\n\n[source_buffers]\n");
    for (size_t i = 0; i < sources->count; i++)
        extraction_print(extraction, "source%zu=%s\n", i, sources->items[i].file->label);
    extraction_print(extraction, "\n[core_trace_sources]\n");
    for (size_t i = 0; i < sources->count; i++)
        if (sources->items[i].core != NO_CPU)
            extraction_print(extraction, "cpu_%d=source%zu\n", sources->items[i].core, i);
}

static void write_index(struct extraction *extraction, const source_list *sources)
{
    extraction_begin(extraction, "snapshot.ini");
    extraction_print(extraction, "[snapshot]\nversion=1.0\n\n[trace]\nmetadata=trace.ini\n\n[device_list]\n");
    for (size_t i = 0; i < sources->count; i++) {
        extraction_print(extraction, "device%zu=source%zu.ini\n", 2 * i, i);
        if (sources->items[i].is_first_of_core)
            extraction_print(extraction, "device%zu=cpu_%d.ini\n", 2 * i + 1, sources->items[i].core);
    }
}

void etm_extract(struct extraction *extraction)
{
    source_list sources = {0};
    dump_list dumps = {0};
    size_t buffer_count = 0;
    ARRAY_EACH (file, extraction->trace_files) {
        refuse_cut_frame(extraction, file);
        if (!extraction->status)
            find_sources(extraction, file, &sources);
        if (++buffer_count > MAX_SNAPSHOT_BUFFERS || sources.count > MAX_SNAPSHOT_SOURCES)
            extraction_refuse(extraction,
                              "a snapshot holds at most %d buffers and %d sources; choose fewer with `cpus`, "
                              "`tids` or `offsets`",
                              MAX_SNAPSHOT_BUFFERS, MAX_SNAPSHOT_SOURCES);
    }
    size_t core_count = mark_first_of_cores(extraction, &sources);
    if (sources.count && !extraction->status) {
        /* Every core lists every dump. */
        dumps_write(extraction, min_u64(MAX_DUMPS, MAX_SNAPSHOT_DUMPS / max_u64(core_count, 1)), &dumps);
        for (size_t i = 0; i < sources.count; i++) {
            write_source(extraction, &sources.items[i], i);
            if (sources.items[i].is_first_of_core)
                write_core(extraction, &sources.items[i], &dumps);
        }
        write_trace_index(extraction, &sources);
        write_index(extraction, &sources);
    }
    free(sources.items);
    free(dumps.items);
}
