/* The statements that open a recording: each adds the trace event and its AUXTRACE_INFO. */
#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "feature_sections.h"
#include "trace.h"

#include <inttypes.h>
#include <string.h>

enum { AUX_TYPE_PT = 1, AUX_TYPE_BTS, AUX_TYPE_CORESIGHT, AUX_TYPE_SPE };
enum { DEFAULT_PMU_TYPE = 8, DEFAULT_CPU_COUNT = 1, NEOVERSE_N1 = 0x413fd0c1 };
enum { SPE_TS_ENABLE = 1, SPE_V2_HEADER_WORDS = 4 };
enum { ETM_CONTEXT_ID = 1 << 14, ETM_TIMESTAMP = 1 << 28 };
enum {
    PT_PASS_THROUGH = 1,
    PT_CYC = 0x2,
    PT_MTC = 0x200,
    PT_TSC = 0x400,
    PT_NORETCOMP = 0x800,
    PT_BRANCH = 0x2000,
    PT_MTC_PERIOD = 0x3c000,
};

#define SPE_CPU_MAGIC 0x1010101010101010
#define SKYLAKE "GenuineIntel,6,85,4"

struct word {
    const char *key;
    uint64_t fallback;
};

struct trace_unit {
    uint64_t magic;
    size_t register_count; /* Without TS_SOURCE, which came later. */
    bool is_framed;
    struct word registers[9];
};

enum { UNIT_ETM4, UNIT_ETE, UNIT_ETM3, UNIT_PTM, TRACE_ID_REGISTER = 1 };

static const char *const unit_names[] = {"etm4", "ete", "etm3", "ptm", NULL};

/* clang-format off */
static const struct trace_unit units[] = {
    [UNIT_ETM4] = {0x4040404040404040, 7, true,
        {{"configr", 0x841}, {"trace_id", 0}, {"idr0", 0x28000ea1}, {"idr1", 0x4100f443},
         {"idr2", 0x20001088}, {"idr8", 0}, {"authstatus", 0xcc}, {"ts_source", 1}}},
    [UNIT_ETE] = {0x5050505050505050, 8, false,
        {{"configr", 0x841}, {"trace_id", 0}, {"idr0", 0x2801cea1}, {"idr1", 0x4100fff0},
         {"idr2", 0xd0001088}, {"idr8", 0}, {"authstatus", 0xcc}, {"devarch", 0x47705a13},
         {"ts_source", 1}}},
    [UNIT_ETM3] = {0x3030303030303030, 4, true,
        {{"etmcr", 0}, {"trace_id", 0}, {"etmccer", 0x344008f2}, {"etmidr", 0x410cf250}}},
    [UNIT_PTM] = {0x3030303030303030, 4, true,
        {{"etmcr", 0}, {"trace_id", 0}, {"etmccer", 0x34c01ac2}, {"etmidr", 0x411cf312}}},
};
/* clang-format on */

static void put_words(struct fx_builder *builder, struct fx_sink *out, const struct word *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fx_put64(out, fx_number(builder, words[i].key, words[i].fallback));
}

/* Frees `words`. */
static void write_info(struct fx_builder *builder, uint64_t aux_type, struct fx_sink *words)
{
    struct fx_sink body = fx_new_sink(builder);
    fx_put32(&body, aux_type);
    fx_put32(&body, 0);
    uint64_t limit = fx_number(builder, "words", UINT32_MAX) * sizeof(uint64_t);
    fx_put(&body, words->data, fx_min(words->size, limit));
    fx_sink_free(words);
    if (fx_flag(builder, "info", true))
        fx_put_record(builder, fx_out_or_waiting(builder, &builder->container->header_records),
                      FX_RECORD_AUXTRACE_INFO, 0, &body);
    fx_sink_free(&body);
}

static uint64_t add_trace_event(struct fx_builder *builder, const char *name, uint64_t config)
{
    builder->streams->is_per_thread = fx_flag(builder, "per_thread", false);
    return fx_event_add(builder, name, DEFAULT_PMU_TYPE, config)->type;
}

static void default_arm_machine(struct fx_builder *builder, uint64_t midr, uint64_t cpus)
{
    char cpuid[32];
    snprintf(cpuid, sizeof cpuid, "0x%016" PRIx64, midr);
    fx_features_default_machine(builder, "aarch64", cpuid, cpus);
}

typedef void put_cpu_block(struct fx_builder *builder, struct fx_sink *out, uint64_t cpu);

/* Either the statement's block lists the CPUs, or its own keys describe `cpus` like ones. */
static struct fx_sink collect_cpu_blocks(struct fx_builder *builder, put_cpu_block *put_cpu)
{
    struct fx_sink blocks = fx_new_sink(builder);
    builder->streams->cpu_blocks = 0;
    if (builder->statement->has_block) {
        fx_run_block_into(builder, &blocks);
    } else {
        uint64_t cpus = fx_number(builder, "cpus", DEFAULT_CPU_COUNT);
        for (uint64_t cpu = 0; cpu < cpus; cpu++)
            put_cpu(builder, &blocks, cpu);
    }
    return blocks;
}

static void write_cpu_block(struct fx_builder *builder, put_cpu_block *put_cpu)
{
    put_cpu(builder, fx_out(builder), fx_operand(builder, "cpu", builder->streams->cpu_blocks));
}

/* Appends the words of extra=, and frees `values`. */
static void put_cpu_values(struct fx_builder *builder, struct fx_sink *out, uint64_t magic, uint64_t cpu,
                           struct fx_sink *values, bool with_count)
{
    fx_put_list(builder, values, fx_text(builder, "extra", ""));
    fx_put64(out, fx_number(builder, "magic", magic));
    fx_put64(out, cpu);
    if (with_count)
        fx_put64(out, fx_number(builder, "count", values->size / sizeof(uint64_t)));
    fx_put(out, values->data, values->size);
    fx_sink_free(values);
    builder->streams->cpu_blocks++;
}

static void put_spe_cpu(struct fx_builder *builder, struct fx_sink *out, uint64_t cpu)
{
    static const struct word words[] = {
        {"midr", NEOVERSE_N1}, {"type", DEFAULT_PMU_TYPE}, {"min_interval", 256}, {"event_filter", 0}};
    struct fx_sink values = fx_new_sink(builder);
    put_words(builder, &values, words, FX_COUNT(words) - !fx_has(builder, "event_filter"));
    put_cpu_values(builder, out, SPE_CPU_MAGIC, cpu, &values, true);
}

static void write_spe_cpu(struct fx_builder *builder)
{
    write_cpu_block(builder, put_spe_cpu);
}

static void open_spe(struct fx_builder *builder)
{
    uint64_t pmu_type = add_trace_event(builder, "arm_spe_0//", SPE_TS_ENABLE);
    uint64_t version = fx_number(builder, "version", 1);
    uint64_t cpus = fx_number(builder, "cpus", DEFAULT_CPU_COUNT);
    struct fx_sink words = fx_new_sink(builder);
    if (version == 1) {
        fx_put64(&words, pmu_type);
        fx_put64(&words, !builder->streams->is_per_thread);
    } else {
        struct fx_sink blocks = collect_cpu_blocks(builder, put_spe_cpu);
        cpus = builder->streams->cpu_blocks;
        fx_put64(&words, version);
        fx_put64(&words, SPE_V2_HEADER_WORDS);
        fx_put64(&words, pmu_type);
        fx_put64(&words, cpus);
        fx_put(&words, blocks.data, blocks.size);
        fx_sink_free(&blocks);
    }
    default_arm_machine(builder, fx_number(builder, "midr", NEOVERSE_N1), cpus);
    write_info(builder, AUX_TYPE_SPE, &words);
}

static void put_etm_cpu(struct fx_builder *builder, struct fx_sink *out, uint64_t cpu)
{
    struct trace_unit unit = units[fx_choice(builder, "unit", unit_names)];
    unit.registers[TRACE_ID_REGISTER].fallback = fx_legacy_trace_id(cpu);
    if (builder->streams->cpu_blocks == 0)
        builder->streams->is_framed = unit.is_framed;
    bool with_ts_source = fx_has(builder, "ts_source") && unit.registers[unit.register_count].key;
    struct fx_sink values = fx_new_sink(builder);
    put_words(builder, &values, unit.registers, unit.register_count + with_ts_source);
    put_cpu_values(builder, out, unit.magic, cpu, &values, builder->streams->header_version > 0);
}

static void write_etm_cpu(struct fx_builder *builder)
{
    write_cpu_block(builder, put_etm_cpu);
}

static void open_coresight(struct fx_builder *builder)
{
    struct fx_streams *streams = builder->streams;
    uint64_t pmu_type = add_trace_event(builder, "cs_etm//", ETM_CONTEXT_ID | ETM_TIMESTAMP);
    streams->is_coresight = true;
    streams->header_version = fx_number(builder, "version", 1);
    struct fx_sink blocks = collect_cpu_blocks(builder, put_etm_cpu);
    struct fx_sink words = fx_new_sink(builder);
    fx_put64(&words, streams->header_version);
    fx_put64(&words, pmu_type << 32 | fx_number(builder, "cpus", streams->cpu_blocks));
    fx_put64(&words, fx_flag(builder, "snapshot", false));
    fx_put(&words, blocks.data, blocks.size);
    fx_sink_free(&blocks);
    default_arm_machine(builder, NEOVERSE_N1, streams->cpu_blocks);
    write_info(builder, AUX_TYPE_CORESIGHT, &words);
}

/* PT and BTS headers start alike. By default a tick is a nanosecond. */
static struct fx_sink begin_intel_header(struct fx_builder *builder, const char *name, uint64_t config)
{
    static const struct word clock[] = {{"shift", 0}, {"mult", 1}, {"zero", 0}, {"cap_zero", 1}};
    struct fx_sink words = fx_new_sink(builder);
    fx_put64(&words, add_trace_event(builder, name, config));
    put_words(builder, &words, clock, FX_COUNT(clock));
    fx_features_default_machine(builder, "x86_64", SKYLAKE, fx_number(builder, "cpus", DEFAULT_CPU_COUNT));
    return words;
}

static void open_pt(struct fx_builder *builder)
{
    struct fx_sink words = begin_intel_header(builder, "intel_pt//", PT_PASS_THROUGH | PT_TSC | PT_BRANCH);
    fx_put64(&words, PT_TSC);
    fx_put64(&words, PT_NORETCOMP);
    fx_put64(&words, fx_number(builder, "switches", 0));
    fx_put64(&words, fx_flag(builder, "snapshot", false));
    fx_put64(&words, !builder->streams->is_per_thread);
    fx_put64(&words, PT_MTC);
    fx_put64(&words, PT_MTC_PERIOD);
    fx_put64(&words, fx_number(builder, "ctc_numerator", 100));
    fx_put64(&words, fx_number(builder, "ctc_denominator", 2));
    fx_put64(&words, PT_CYC);
    fx_put64(&words, fx_number(builder, "nom_freq", 10));
    const char *filter = fx_text(builder, "filter", "");
    fx_put64(&words, strlen(filter));
    if (*filter)
        fx_put_string(&words, filter, 8);
    fx_put64(&words, fx_flag(builder, "event_trace", false));
    write_info(builder, AUX_TYPE_PT, &words);
}

static void open_bts(struct fx_builder *builder)
{
    struct fx_sink words = begin_intel_header(builder, "intel_bts//", 0);
    fx_put64(&words, fx_flag(builder, "snapshot", false));
    write_info(builder, AUX_TYPE_BTS, &words);
}

static void write_plain_info(struct fx_builder *builder)
{
    uint64_t aux_type = fx_required_number(builder);
    struct fx_sink words = fx_new_sink(builder);
    fx_run_block_into(builder, &words);
    write_info(builder, aux_type, &words);
}

const struct fx_command fx_aux_info_commands[] = {
    {"spe", open_spe, NULL},
    {"spe.cpu", write_spe_cpu, NULL},
    {"etm", open_coresight, NULL},
    {"etm.cpu", write_etm_cpu, NULL},
    {"pt", open_pt, NULL},
    {"bts", open_bts, NULL},
    {"auxtrace_info", write_plain_info, NULL},
    {NULL, NULL, NULL},
};
