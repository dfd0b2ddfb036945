#include "backends/spe/header.h"

#include "backends/spe/advice.h"
#include "backends/spe/packet.h"
#include "core/model/settings.h"

#include <inttypes.h>
#include <stdio.h>

#define CPU_MAGIC UINT64_C(0x1010101010101010)

enum { V1_WORDS = 2, V2_HEAD_WORDS = 4, TS_ENABLE = 1, BUFFER_ALIGNMENT = 8 };

struct cpu_entry {
    struct table_key key;
    const struct cpu_model *model;
    uint64_t pmu_type, min_interval;
};

struct models {
    struct table by_cpu;
    const struct cpu_model *shared; /* for a stream of no listed CPU */
    uint64_t min_interval;          /* likewise; 0 if it is not known */
    bool mixed;
};

static void note_damage(struct recording *recording, const char *what)
{
    recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET, "the `settings` entry midr=VALUE names the CPU",
                   "the SPE header %s", what);
}

/* Without a list of CPUs, one MIDR stands for the whole machine. */
static void read_machine_midr(struct recording *recording, struct models *models)
{
    char *end = NULL;
    uint64_t midr = recording->perf.cpuid ? strtoull(recording->perf.cpuid, &end, 16) : 0;
    if (end && !*end)
        midr = setting_number(recording, "midr", TD_FIELD_ADDRESS, midr);
    else if (!setting_supplied_number(recording, "midr", TD_FIELD_ADDRESS, &midr))
        midr = 0;
    models->shared = cpu_model_of(midr);
}

static struct cpu_entry *add_cpu(struct recording *recording, struct models *models, int32_t cpu,
                                 uint64_t midr)
{
    struct cpu_entry *entry =
        table_find_or_add(&models->by_cpu, sizeof *entry, (struct table_key){(uint32_t)cpu, 0});
    if (recording_allocated(recording, entry) && entry)
        entry->model = cpu_model_of(midr);
    return entry;
}

static void read_cpu(struct recording *recording, struct models *models, int32_t cpu, struct cursor words)
{
    static const struct {
        const char *key;
        enum td_field_type type;
    } known[] = {{"midr", TD_FIELD_ADDRESS},
                 {"pmu_type", TD_FIELD_SIGNED},
                 {"min_interval", TD_FIELD_NUMBER},
                 {"event_filter", TD_FIELD_ADDRESS}};
    uint64_t midr = 0, pmu_type = 0, min_interval = 0;
    for (unsigned index = 0; words.left; index++) {
        char extra[24];
        snprintf(extra, sizeof extra, "param%u", index);
        bool is_known = index < COUNT_OF(known);
        uint64_t value = setting_number(recording, is_known ? known[index].key : extra,
                                        is_known ? known[index].type : TD_FIELD_ADDRESS, cursor_u64(&words));
        midr = index == 0 ? value : midr;
        pmu_type = index == 1 ? value : pmu_type;
        min_interval = index == 2 ? value : min_interval;
    }
    struct cpu_entry *entry = add_cpu(recording, models, cpu, midr);
    if (!entry || pmu_type == UINT64_MAX) /* it has no SPE */
        return;
    entry->pmu_type = pmu_type;
    entry->min_interval = models->min_interval = min_interval;
    models->mixed |= models->shared && models->shared != entry->model;
    models->shared = entry->model;
}

static void read_cpus(struct recording *recording, struct models *models, struct cursor words, uint64_t count)
{
    for (; count; count--) {
        uint64_t magic = cursor_u64(&words);
        int32_t cpu = (int32_t)cursor_u64(&words);
        struct cursor parameters = cursor_slice(&words, cursor_u64(&words), 8);
        if (words.overrun) {
            note_damage(recording, "stops short of the CPUs that it counts");
            return;
        }
        settings_begin_block(recording, cpu);
        if (magic == CPU_MAGIC) {
            read_cpu(recording, models, cpu, parameters);
            continue;
        }
        setting_number(recording, "magic", TD_FIELD_ADDRESS, magic);
        settings_show_words(recording, parameters);
        recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET,
                       "its packets still decode, but its data sources have no names",
                       "the SPE header's block for CPU %" PRId32 " has the unknown magic 0x%016" PRIx64, cpu,
                       magic);
        add_cpu(recording, models, cpu, 0);
        models->mixed = true;
    }
}

static void read_pmu_type(struct recording *recording, struct cursor *words)
{
    recording->trace.trace_event = recording_event_of_type(
        recording, setting_number(recording, "pmu_type", TD_FIELD_NUMBER, cursor_u64(words)));
    /* hiperf writes 7, whatever the PMU's number is. */
    ARRAY_EACH (event, recording->perf.events)
        if (recording->perf.from_hiperf && event->name &&
            strncmp(event->name, "arm_spe", strlen("arm_spe")) == 0)
            recording->trace.trace_event = event;
}

/* Version 1 has no version word: its size tells it. */
static void read_header(struct recording *recording, struct models *models)
{
    struct cursor words = recording->aux_info, peek = words;
    uint64_t version = words.left <= V1_WORDS * sizeof(uint64_t) ? 1 : cursor_u64(&peek);
    if (words.left < V1_WORDS * sizeof(uint64_t)) {
        if (recording->has_aux_info)
            note_damage(recording, "is too short");
        settings_show_words(recording, words);
        read_machine_midr(recording, models);
        return;
    }
    setting_number(recording, "version", TD_FIELD_NUMBER, version);
    if (words.left <= V1_WORDS * sizeof(uint64_t)) {
        read_pmu_type(recording, &words);
        setting_number(recording, "per_cpu_mmaps", TD_FIELD_NUMBER, cursor_u64(&words));
        read_machine_midr(recording, models);
    } else if (version == 2) {
        uint64_t head_words = setting_number(recording, "header_words", TD_FIELD_NUMBER, cursor_u64(&peek));
        read_pmu_type(recording, &peek);
        uint64_t cpu_count = setting_number(recording, "cpu_count", TD_FIELD_NUMBER, cursor_u64(&peek));
        settings_show_words(recording,
                            cursor_slice(&peek, max_u64(head_words, V2_HEAD_WORDS) - V2_HEAD_WORDS, 8));
        read_cpus(recording, models, peek, cpu_count);
    } else {
        settings_show_words(recording, words);
        recording->trace.undecodable = true;
        recording_note(recording, TD_CAUSE_NO_BACKEND, TD_NO_OFFSET,
                       "the level `raw` shows the bytes; `td_reader_extract`, then `raw_format`, decodes "
                       "them without the header",
                       "the SPE header has version %" PRIu64 "; versions 1 and 2 are supported", version);
    }
}

/* Takes from the first records what the header does not say. Returns whether they have timestamps. */
static bool sample_first_records(const struct recording *recording, struct spe_setup *setup)
{
    if (!recording->arrivals.count)
        return false;
    const struct buffer *buffer = recording->streams.items[recording->arrivals.items->stream].buffers.items;
    uint8_t bytes[4096 + MAX_PACKET_SIZE] = {0};
    size_t size = min_u64(buffer->size, sizeof bytes - MAX_PACKET_SIZE);
    if (!input_read(&recording->inputs.items[buffer->input], buffer->position, bytes, size))
        return false;
    bool has_timestamps = false;
    for (size_t at = 0; at < size;) {
        struct spe_packet packet = spe_read_packet(bytes + at, at);
        has_timestamps |= packet.slot == SLOT_TIMESTAMP;
        /* A hypervisor that is not the kernel runs at low addresses. */
        setup->host_is_at_el2 |=
            packet.slot == SLOT_PC && spe_exception_level(packet.payload) == 2 && packet.payload & BIT(55);
        at += packet.size;
    }
    return has_timestamps;
}

/* Whether a buffer's neighbours leave just the room for it, give or take the padding of two. Then it belongs
 * there, whatever its own offset says. */
static bool fills_its_room(const struct stream *stream, const struct buffer *buffer)
{
    uint64_t begin = buffer == stream->buffers.items ? 0 : buffer[-1].aux_offset + buffer[-1].size;
    return stream->buffers.count > 2 && buffer < ARRAY_LAST(stream->buffers) &&
           begin + buffer->size - buffer[1].aux_offset < 2 * (uint64_t)BUFFER_ALIGNMENT;
}

/* The header does not say whether the buffers are snapshots. The AUX records' flags do. Without those, the
 * sign is a buffer that starts inside the one before, unless the offset of one of the two is merely damaged.
 */
static bool holds_snapshots(const struct stream *stream)
{
    for (size_t i = 1; i < stream->buffers.count && !stream->aux_records.count; i++) {
        const struct buffer *buffer = &stream->buffers.items[i], *before = buffer - 1;
        if (buffer->aux_offset > before->aux_offset &&
            add_saturating(buffer->aux_offset - before->aux_offset, BUFFER_ALIGNMENT) <= before->size &&
            !fills_its_room(stream, buffer) && !fills_its_room(stream, before))
            return true;
    }
    return stream->aux_flags & AUX_OVERWRITE;
}

/* The driver raises a period to the CPU's least, and the register has no room for its low byte. */
static uint64_t period_of(const struct recording *recording, const struct models *models,
                          const struct cpu_entry *cpu)
{
    const uint64_t step = 256, largest = BIT(32) - step;
    const struct event *event = cpu ? recording_event_of_type(recording, cpu->pmu_type) : NULL;
    event = event ? event : recording->trace.trace_event;
    if (!event || !event->period || event->flags & EVENT_FREQUENCY)
        return 0;
    uint64_t least = max_u64(cpu ? cpu->min_interval : models->min_interval, step);
    return min_u64(max_u64(event->period, least), largest) / step * step;
}

void spe_open(struct recording *recording)
{
    recording->advise = spe_advise;
    struct spe_setup *setup = arena_alloc(&recording->arena, sizeof *setup);
    const struct cpu_model **stream_models =
        arena_alloc(&recording->arena, recording->streams.count * sizeof *stream_models);
    if (!recording_allocated(recording, setup && stream_models) || !setup)
        return;
    recording->backend_state = setup;
    setup->models = stream_models;
    for (unsigned code = 0; code < OPERATION_COUNT; code++)
        setup->operations[code] = operation_decode(code);

    struct models models = {0};
    read_header(recording, &models);
    ARRAY_EACH (stream, recording->streams) {
        const struct td_context *owner = &stream->info.context;
        const struct cpu_entry *entry =
            owner->known & TD_KNOWN_CPU
                ? table_find(&models.by_cpu, sizeof *entry, (struct table_key){(uint32_t)owner->cpu, 0})
                : NULL;
        setup->models[owner->stream] = entry                            ? entry->model
                                       : models.shared && !models.mixed ? models.shared
                                                                        : cpu_model_of(0);
        stream->info.period = period_of(recording, &models, entry);
        recording->trace.snapshots |= holds_snapshots(stream);
    }
    table_free(&models.by_cpu);
    recording->trace.has_timestamps =
        sample_first_records(recording, setup) ||
        (recording->trace.trace_event && recording->trace.trace_event->config[0] & TS_ENABLE);
    recording->trace.timed = recording->clock.known && recording->trace.has_timestamps;
}
