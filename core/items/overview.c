#include "core/items/overview.h"

#include "base/line.h"
#include "core/items/feature_items.h"
#include "core/items/field_layout.h"
#include "core/model/error.h"
#include "core/model/wording.h"
#include "core/perf/filters.h"
#include "core/perf/sample.h"

#include <inttypes.h>

enum { WRITER_HIPERF = 2, MODE_DIRECTORY = 2 }; /* among the names below */
enum { KIND_FILE, KIND_EVENT, KIND_STREAM, KIND_HINT };

static const char *const container_names[] = {"perf.data", "bare trace", "snapshot directory"};
static const char *const writer_names[] = {"perf", "simpleperf", "hiperf"};
static const char *const mode_names[] = {"file", "pipe", "directory"};
static const char *const order_names[] = {"little-endian", "big-endian"};
static const char *const loss_names[] = {"truncated", "overwrite", "partial", "collision"};

static const char *const part_names[SAMPLE_PART_COUNT] = {
    "IP",
    "TID",
    "TIME",
    "ADDR",
    "READ",
    "CALLCHAIN",
    "ID",
    "CPU",
    "PERIOD",
    "STREAM_ID",
    "RAW",
    "BRANCH_STACK",
    "REGS_USER",
    "STACK_USER",
    "WEIGHT",
    "DATA_SRC",
    "IDENTIFIER",
    "TRANSACTION",
    "REGS_INTR",
    "PHYS_ADDR",
    "AUX",
    "CGROUP",
    "DATA_PAGE_SIZE",
    "CODE_PAGE_SIZE",
    "WEIGHT_STRUCT",
};

static const char *const flag_names[] = {
    "disabled",
    "inherit",
    "pinned",
    "exclusive",
    "exclude_user",
    "exclude_kernel",
    "exclude_hv",
    "exclude_idle",
    "mmap",
    "comm",
    "freq",
    "inherit_stat",
    "enable_on_exec",
    "task",
    "watermark",
    "precise_ip+1",
    "precise_ip+2",
    "mmap_data",
    "sample_id_all",
    "exclude_host",
    "exclude_guest",
    "exclude_callchain_kernel",
    "exclude_callchain_user",
    "mmap2",
    "comm_exec",
    "use_clockid",
    "context_switch",
    "write_backward",
    "namespaces",
    "ksymbol",
    "bpf_event",
    "aux_output",
    "cgroup",
    "text_poke",
    "build_id",
    "inherit_thread",
    "remove_on_exec",
    "sigtrap",
    "defer_callchain",
    "defer_output",
};

const struct td_kind overview_kinds[4] = {
    [KIND_FILE] = {.type = "file",
                   .level = TD_LEVEL_OVERVIEW,
                   .text = "{container}, {size} bytes{?writer}: from {writer}, {mode} mode, "
                           "{byte_order}{?compressed}, compressed{/}\n"
                           "  {records} records in {data_size} bytes at offset 0x{data_offset:x}{/}",
                   FIELDS(NAMED_FIELD("container", NAME, "what was opened", container_names),
                          FIELD("size", NUMBER, "bytes in the file"),
                          NAMED_FIELD("writer", NAME, "the program that recorded it", writer_names),
                          NAMED_FIELD("mode", NAME, "how it was written", mode_names),
                          NAMED_FIELD("byte_order", NAME, "the recording machine's", order_names),
                          FIELD("compressed", BOOL, "it holds zstd data"),
                          FIELD("records", NUMBER, "how many sound records"),
                          FIELD("data_offset", WIDE, "where they start"),
                          FIELD("data_size", WIDE, "their size, as the header gives it"))},
    [KIND_EVENT] =
        {.type = "perf.event",
         .level = TD_LEVEL_OVERVIEW,
         .text = "event {index}:{?event_name} {event_name}{/}{*}{?options}\n  options: {options}{/}\n"
                 "  sample_type: {sample_type:,}\n  flags: {flags:,}{?unknown_tail}\n  unknown rest of the "
                 "attribute: {unknown_tail}{/}",
         FIELDS(FIELD("index", NUMBER, "its number in the file"), FIELD("event_name", TEXT, "its name"),
                FIELD("pmu_type", NUMBER, "the PMU"), FIELD("config", ADDRESS, "what it counts or traces"),
                FIELD("config1", ADDRESS, "more of that, if any"), FIELD("config2", ADDRESS, "the same"),
                FIELD("config3", ADDRESS, "the same"), FIELD("config4", ADDRESS, "the same"),
                FIELD("period", WIDE, "events between samples"), FIELD("frequency", WIDE, "samples a second"),
                FIELD("aux_sample_size", NUMBER, "bytes of trace in each sample"),
                FIELD("attr_size", NUMBER, "the attribute's size"),
                FIELD("ids", NUMBER, "how many IDs it has"),
                NAMED_FIELD("sample_type", FLAGS, "what its samples hold", part_names),
                NAMED_FIELD("flags", FLAGS, "its switches", flag_names),
                FIELD("options", TEXT, "a trace event's config words, by name"),
                FIELD("unknown_tail", BYTES, "what lies past the newest layout that is known"))},
    [KIND_STREAM] = {.type = "stream.info",
                     .level = TD_LEVEL_OVERVIEW,
                     .text = "stream {stream_name}:{*}",
                     FIELDS(FIELD("stream_name", TEXT, "its name"), FIELD("bytes", NUMBER, "bytes of trace"),
                            FIELD("buffers", NUMBER, "how many buffers"),
                            NAMED_FIELD("losses", FLAGS, "flags of its AUX records, if any", loss_names),
                            FIELD("announced", NUMBER, "what AUX records add up to, if that is more"))},
    [KIND_HINT] = {.type = "hint",
                   .level = TD_LEVEL_OVERVIEW,
                   .text = "next: {advice}{?or}, or {or}{/}",
                   FIELDS(FIELD("options", TEXT, "what to try next"), FIELD("or", TEXT, "or else"),
                          FIELD("advice", TEXT, "`options` as a whole command"))},
};

static struct filler begin_item(struct job *job, size_t kind)
{
    return filler_emit(job, &overview_kinds[kind], &(struct td_context){0});
}

static void fill_if(struct filler *filler, bool present, uint64_t value)
{
    item_set_if(filler->item, filler->field++, present, value);
}

static void fill_name(struct filler *filler, const char *text)
{
    item_set_text(filler->item, filler->field++,
                  text ? job_copy_text(filler->job, text, strlen(text)) : NULL);
}

static void append_options(struct line *line, const struct event_option *option, const struct event *event)
{
    for (; option && option->name; option++)
        line_append(line, event_option_is_hex(option) ? "%s%s=%#" PRIx64 : "%s%s=%" PRIu64,
                    line->size ? " " : "", option->name, event_option_value(option, event));
}

static void fill_options(struct filler *filler, const struct event *event)
{
    const struct recording *recording = filler->job->recording;
    struct line line = {0};
    if (is_trace_event(recording, event)) {
        append_options(&line, recording->backend->event_options, event);
        append_options(&line, recording->backend->event_filters, event);
    }
    fill_name(filler, line.size ? line.text : NULL);
}

void emit_event(struct job *job, const struct event *event)
{
    struct filler filler = begin_item(job, KIND_EVENT);
    fill_number(&filler, (uint64_t)(event - job->recording->perf.events.items));
    fill_name(&filler, event->name);
    fill_number(&filler, event->type);
    for (size_t word = 0; word < COUNT_OF(event->config); word++)
        fill_if(&filler, !word || event->config[word], event->config[word]);
    fill_if(&filler, !(event->flags & EVENT_FREQUENCY), event->period);
    fill_if(&filler, event->flags & EVENT_FREQUENCY, event->period);
    fill_if(&filler, event->aux_sample_size, event->aux_sample_size);
    fill_number(&filler, event->size);
    fill_number(&filler, event->id_count);
    fill_number(&filler, event->sample_type);
    fill_number(&filler, event->flags);
    fill_options(&filler, event);
    if (event->unknown_tail.size)
        fill_text(&filler, event->unknown_tail);
}

void emit_file(struct job *job)
{
    const struct recording *recording = job->recording;
    uint64_t size = 0;
    ARRAY_EACH (input, recording->inputs)
        if (input == recording->inputs.items || input->name || recording->container != CONTAINER_PERF)
            size += input->size;
    struct filler filler = begin_item(job, KIND_FILE);
    fill_number(&filler, recording->container);
    fill_number(&filler, size);
    if (recording->container != CONTAINER_PERF)
        return;
    fill_number(&filler, recording->perf.from_hiperf ? WRITER_HIPERF : recording->perf.from_simpleperf);
    fill_number(&filler, recording->directory ? MODE_DIRECTORY : recording->perf.pipe_mode);
    fill_number(&filler, recording->perf.swapped);
    fill_number(&filler, recording->perf.compressed);
    fill_number(&filler, recording->perf.record_count);
    fill_number(&filler, recording->perf.data_offset);
    fill_number(&filler, recording->perf.data_size);
}

void emit_file_overview(struct job *job)
{
    emit_file(job);
    emit_features(job);
    ARRAY_EACH (event, job->recording->perf.events)
        emit_event(job, event);
}

uint32_t stream_loss_flags(const struct stream *stream)
{
    return stream->aux_flags & (AUX_TRUNCATED | AUX_OVERWRITE | AUX_PARTIAL | AUX_COLLISION);
}

void emit_stream(struct job *job, const struct stream *stream)
{
    struct td_context context = stream->info.context;
    context.known &= ~(uint32_t)TD_KNOWN_STREAM;
    uint32_t losses = stream_loss_flags(stream);
    struct filler filler = filler_emit(job, &overview_kinds[KIND_STREAM], &context);
    fill_name(&filler, stream->info.name);
    fill_number(&filler, stream->info.bytes);
    fill_number(&filler, stream->info.buffer_count);
    fill_if(&filler, losses, losses);
    fill_if(&filler, stream->info.announced_bytes > stream->info.bytes, stream->info.announced_bytes);
}

static int compare_streams(const void *a, const void *b)
{
    return strverscmp((*(const struct stream *const *)a)->info.name,
                      (*(const struct stream *const *)b)->info.name);
}

stream_list selected_streams(struct job *job)
{
    stream_list streams = {0};
    ARRAY_EACH (stream, job->recording->streams)
        if (selection_takes_stream(job->selection, job->recording, stream) && !ARRAY_PUSH(streams, stream))
            job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
    ARRAY_SORT(streams, compare_streams);
    return streams;
}

void emit_stream_overview(struct job *job)
{
    stream_list streams = selected_streams(job);
    ARRAY_EACH (stream, streams)
        emit_stream(job, *stream);
    free(streams.items);
}

void emit_hint(struct job *job)
{
    const struct recording *recording = job->recording;
    bool has_trace = false;
    ARRAY_EACH (stream, recording->streams)
        has_trace |= stream->info.bytes != 0;
    const struct backend *backend = recording->backend;
    bool decodable = !recording->trace.undecodable && backend->levels & TD_LEVEL_PACKET &&
                     (!backend->library || backend->library_version);
    const char *advice = !has_trace  ? "select the level `records`"
                         : decodable ? "select the level `packet`"
                                     : "select the level `raw`";
    const char *check = has_trace || recording->has_aux_info ? "look for `gap` and `error` items" : NULL;
    struct line room;
    struct filler filler = begin_item(job, KIND_HINT);
    fill_name(&filler, reword(recording, advice + strlen("select "), &room));
    fill_name(&filler, reword(recording, check, &room));
    fill_name(&filler, reword(recording, advice, &room));
}
