#include "core/items/feature_items.h"

#include "core/items/field_layout.h"
#include "core/perf/binaries.h"
#include "core/perf/features.h"

enum repeat { ONCE, COUNTED, TO_THE_END };

struct feature_form {
    unsigned number;
    enum repeat repeat;
    const char *layout;                                                                     /* of one entry */
    void (*emit)(struct job *job, const struct feature_form *form, struct cursor *section); /* if irregular */
    struct td_kind kind;
};

static struct filler begin_item(struct job *job, const struct feature_form *form)
{
    return filler_emit(job, &form->kind, &(struct td_context){0});
}

static void emit_entries(struct job *job, const struct feature_form *form, struct cursor *section)
{
    uint64_t count = form->repeat == COUNTED ? cursor_u32(section) : form->repeat == ONCE ? 1 : UINT64_MAX;
    if (!count && !section->overrun)
        begin_item(job, form);
    for (; count && !section->overrun && !job->stopped && (section->left || form->repeat != TO_THE_END);
         count--) {
        struct filler filler = begin_item(job, form);
        fill_layout(&filler, section, form->layout);
    }
}

static void emit_size(struct job *job, const struct feature_form *form, struct cursor *section)
{
    struct filler filler = begin_item(job, form);
    fill_number(&filler, section->left);
}

/* Its damage was noted on opening, since it matters to more than the overview. */
static void emit_build_ids(struct job *job, const struct feature_form *form, struct cursor *section)
{
    for (struct build_id_entry entry; build_id_next(section, &entry);) {
        struct filler filler = begin_item(job, form);
        fill_bytes(&filler, entry.id, entry.id_size);
        fill_text(&filler, entry.path);
    }
    section->overrun = false;
}

/* hiperf's first number leaves out the CPUs that are online. */
static void emit_cpu_counts(struct job *job, const struct feature_form *form, struct cursor *section)
{
    struct filler filler = begin_item(job, form);
    fill_layout(&filler, section, form->layout);
    if (job->recording->perf.from_hiperf && !section->overrun)
        filler.item->values[0].number += filler.item->values[1].number;
}

static void emit_cmdline(struct job *job, const struct feature_form *form, struct cursor *section)
{
    struct filler filler = begin_item(job, form);
    fill_layout(&filler, section, cmdline_is_one_string(*section) ? "S" : "L");
}

static void emit_event_names(struct job *job, const struct feature_form *form, struct cursor *section)
{
    uint32_t count = cursor_u32(section), attr_size = cursor_u32(section);
    for (; count && cursor_take(section, attr_size) && !section->overrun; count--) {
        struct filler filler = begin_item(job, form);
        uint32_t id_count = cursor_u32(section);
        fill_layout(&filler, section, "S");
        cursor_slice(section, id_count, 8);
        if (!section->overrun)
            fill_number(&filler, id_count);
    }
}

/* Between the lists of siblings lie each CPU's core and socket numbers. */
static void emit_topology(struct job *job, const struct feature_form *form, struct cursor *section)
{
    enum { FEATURE_NRCPUS = 7 };
    struct filler filler = begin_item(job, form);
    fill_layout(&filler, section, "LL");
    struct cursor counts = job->recording->perf.features[FEATURE_NRCPUS];
    uint32_t cpu_count = cursor_u32(&counts);
    if (cpu_count && section->left / 8 >= cpu_count) {
        cursor_slice(section, cpu_count, 8);
        fill_layout(&filler, section, "|L");
    }
}

/* perf leads with a count; simpleperf does not. */
static void emit_trace_index(struct job *job, const struct feature_form *form, struct cursor *section)
{
    struct filler filler = begin_item(job, form);
    fill_number(&filler, section->left / 16);
}

static void emit_caches(struct job *job, const struct feature_form *form, struct cursor *section)
{
    cursor_u32(section); /* version */
    emit_entries(job, form, section);
}

static void emit_capabilities(struct job *job, const struct feature_form *form, struct cursor *section)
{
    for (uint32_t pmus = cursor_u32(section); pmus && !section->overrun; pmus--) {
        uint32_t count = cursor_u32(section);
        struct cursor pairs = *section;
        for (uint64_t i = 0; i < 2 * (uint64_t)count && !section->overrun; i++)
            cursor_counted_string(section);
        struct string pmu = cursor_counted_string(section);
        if (pmu.size > MAX_SHARED_NAME) {
            emit_error(job, 0, TD_CAUSE_DAMAGED, "a PMU's name is longer than the limit of 255 bytes", NULL);
            continue;
        }
        for (; count && !section->overrun; count--) {
            struct filler filler = begin_item(job, form);
            fill_text(&filler, pmu);
            fill_layout(&filler, &pairs, "SS");
        }
    }
}

static void emit_files(struct job *job, const struct feature_form *form, struct cursor *section)
{
    *section = listed_files(job->recording, form->number);
    for (struct listed_file file; listed_file_next(section, form->number, &file);) {
        struct filler filler = begin_item(job, form);
        fill_text(&filler, file.path);
        fill_number(&filler, file.kind);
        fill_number(&filler, file.lowest_address);
        fill_number(&filler, file.symbol_count);
        if (file.build_id_size)
            fill_bytes(&filler, file.build_id, file.build_id_size);
    }
}

static const char *const file_kind_names[] = {"kernel", "module", "elf", "dex", "symbol-map", "unknown"};

/* clang-format off */
#define FORM(number, feature, repeat, layout, emit, line, ...) \
    {(number), (repeat), (layout), (emit), {.type = "perf.feature", .name = (feature), .level = TD_LEVEL_OVERVIEW, \
     .text = "  {name}{>18}" line, FIELDS(__VA_ARGS__)}}
#define VALUE FIELD("value", TEXT, "what it says")
#define TEXT_FORM(number, feature) FORM(number, feature, ONCE, "S", NULL, " {value}", VALUE)
#define SIZE_FORM(number, feature) FORM(number, feature, ONCE, "", emit_size, " {size} bytes", FIELD("size", NUMBER, "the section's size"))
#define KEY FIELD("key", TEXT, "the entry's name")
#define PMU FIELD("pmu", TEXT, "a PMU's name")
#define CPUS FIELD("cpus", TEXT, "the CPUs that it covers")
#define FILENAME FIELD("filename", TEXT, "the file's path")
#define VERSION FIELD("version", WIDE, "the section's version")
#define COUNT FIELD("count", WIDE, "how many entries")
#define FILE_FORM(number, feature) FORM(number, feature, ONCE, "", emit_files, " {filename}{*}", FILENAME, \
    NAMED_FIELD("file_kind", NAME, "the sort of file", file_kind_names), FIELD("min_vaddr", ADDRESS, "its lowest address"), \
    FIELD("symbols", NUMBER, "how many symbols it lists"), FIELD("build_id", BYTES, "the file's build-id"))

static const struct feature_form forms[] = {
    SIZE_FORM(1, "TRACING_DATA"),
    FORM(2, "BUILD_ID", ONCE, "", emit_build_ids, " {build_id} {filename}", FIELD("build_id", BYTES, "the file's build-id"), FILENAME),
    TEXT_FORM(3, "HOSTNAME"),
    TEXT_FORM(4, "OSRELEASE"),
    TEXT_FORM(5, "VERSION"),
    TEXT_FORM(6, "ARCH"),
    FORM(7, "NRCPUS", ONCE, "44", emit_cpu_counts, "{*}", FIELD("available", NUMBER, "CPUs present"), FIELD("online", NUMBER, "CPUs online")),
    TEXT_FORM(8, "CPUDESC"),
    TEXT_FORM(9, "CPUID"),
    FORM(10, "TOTAL_MEM", ONCE, "8", NULL, " {total_kb} kB", FIELD("total_kb", WIDE, "memory in all")),
    FORM(11, "CMDLINE", ONCE, "", emit_cmdline, " {value}", VALUE),
    FORM(12, "EVENT_DESC", ONCE, "", emit_event_names, " {value}{*}", VALUE, FIELD("ids", NUMBER, "how many IDs the event has")),
    FORM(13, "CPU_TOPOLOGY", ONCE, "", emit_topology, " sockets: {sockets}; cores: {cores}{?dies}; dies: {dies}{/}",
        FIELD("sockets", TEXT, "the CPUs of each socket"), FIELD("cores", TEXT, "the CPUs of each core"), FIELD("dies", TEXT, "the CPUs of each die")),
    FORM(14, "NUMA_TOPOLOGY", COUNTED, "488S", NULL, "{*}", FIELD("node", NUMBER, "the node"), FIELD("total_kb", WIDE, "memory in all"),
        FIELD("free_kb", WIDE, "memory free"), CPUS),
    SIZE_FORM(15, "BRANCH_STACK"),
    FORM(16, "PMU_MAPPINGS", COUNTED, "4S", NULL, "{?pmu} {pmu}={pmu_type}{/}", FIELD("pmu_type", NUMBER, "the PMU's number"), PMU),
    FORM(17, "GROUP_DESC", COUNTED, "S44", NULL, "{*}", FIELD("group", TEXT, "the group's name"), FIELD("leader", NUMBER, "its first event"),
        FIELD("members", NUMBER, "how many events it has")),
    FORM(18, "AUXTRACE", ONCE, "", emit_trace_index, " an index of {count} buffers", COUNT),
    SIZE_FORM(19, "STAT"),
    FORM(20, "CACHE", COUNTED, "4444SSS", emit_caches, " L{level} {cache_type} {capacity}{*}", FIELD("level", NUMBER, "the cache's level"),
        FIELD("line_size", NUMBER, "bytes in a line"), FIELD("sets", NUMBER, "its sets"), FIELD("ways", NUMBER, "its ways"),
        FIELD("cache_type", TEXT, "what it holds"), FIELD("capacity", TEXT, "its size"), CPUS),
    FORM(21, "SAMPLE_TIME", ONCE, "88", NULL, "{*}", FIELD("first", WIDE, "the first sample's time"), FIELD("last", WIDE, "the last one's")),
    FORM(22, "MEM_TOPOLOGY", ONCE, "888", NULL, "{*}", VERSION, FIELD("block_size", ADDRESS, "the size of a memory block"), FIELD("nodes", WIDE, "how many nodes")),
    FORM(23, "CLOCKID", ONCE, "8", NULL, "{*}", FIELD("resolution_ns", WIDE, "the clock's step")),
    FORM(24, "DIR_FORMAT", ONCE, "8", NULL, "{*}", VERSION),
    FORM(25, "BPF_PROG_INFO", ONCE, "|4", NULL, "{*}", COUNT),
    FORM(26, "BPF_BTF", ONCE, "|4", NULL, "{*}", COUNT),
    FORM(27, "COMPRESSED", ONCE, "44444", NULL, "{*}", VERSION, FIELD("method", NUMBER, "1 for zstd"), FIELD("level", NUMBER, "the compression level"),
        FIELD("ratio", NUMBER, "the ratio reached"), FIELD("mmap_len", NUMBER, "the size of a ring")),
    FORM(28, "CPU_PMU_CAPS", COUNTED, "SS", NULL, "{?key} {key}={value}{/}", KEY, VALUE),
    FORM(29, "CLOCK_DATA", ONCE, "4488", NULL, "{*}", VERSION, FIELD("clockid", NUMBER, "the clock that times come from"),
        FIELD("wall_ns", WIDE, "a time of day"), FIELD("clock_ns", WIDE, "that clock at the same moment")),
    FORM(30, "HYBRID_TOPOLOGY", COUNTED, "SS", NULL, "{*}", PMU, CPUS),
    FORM(31, "PMU_CAPS", ONCE, "", emit_capabilities, " {pmu} {key}={value}", PMU, KEY, VALUE),
    SIZE_FORM(32, "CPU_DOMAIN_INFO"),
    FORM(33, "E_MACHINE", ONCE, "44", NULL, "{*}", FIELD("e_machine", NUMBER, "the ELF machine"), FIELD("e_flags", ADDRESS, "its flags")),
    FORM(34, "CLN_SIZE", ONCE, "4", NULL, "{*}", FIELD("line_size", NUMBER, "bytes in a line")),
    FILE_FORM(128, "FILE"),
    FORM(129, "META_INFO", TO_THE_END, "zz", NULL, " {key}={value}", KEY, VALUE),
    SIZE_FORM(130, "DEBUG_UNWIND"),
    SIZE_FORM(131, "DEBUG_UNWIND_FILE"),
    FILE_FORM(132, "FILE2"),
    SIZE_FORM(133, "ETM_BRANCH_LIST"),
    SIZE_FORM(134, "INIT_MAP"),
    FILE_FORM(192, "FILES_SYMBOL"),
    TEXT_FORM(193, "WORKLOAD_CMD"),
    TEXT_FORM(194, "RECORD_TIME"),
    SIZE_FORM(195, "CPU_OFF"),
    TEXT_FORM(196, "HM_DEVHOST"),
    SIZE_FORM(197, "UNISTACK_TABLE"),
    TEXT_FORM(198, "ADD_COUNTER"),
    FORM(FEATURE_COUNT, "UNKNOWN", ONCE, "", NULL, "{*}", FIELD("feature", NUMBER, "the feature's number"), FIELD("data", BYTES, "its contents")),
};
/* clang-format on */

static void emit_feature(struct job *job, unsigned number, struct cursor section)
{
    const struct feature_form *form = forms;
    while (form->number != number && form->number != FEATURE_COUNT)
        form++;
    if (form->number == FEATURE_COUNT) {
        struct filler filler = begin_item(job, form);
        fill_number(&filler, number);
        fill_layout(&filler, &section, "b");
    } else if (!section.left) {
        begin_item(job, form);
    } else {
        (form->emit ? form->emit : emit_entries)(job, form, &section);
    }
    if (section.overrun) {
        struct td_item *error =
            emit_error(job, 0, TD_CAUSE_DAMAGED, "a feature section is too short for its contents", NULL);
        item_set_text(error, TD_ERROR_DETAIL, job_format_text(job, "%s", form->kind.name));
    }
}

void emit_features(struct job *job)
{
    for (unsigned number = 0; number < FEATURE_COUNT; number++)
        if (job->recording->perf.features[number].next)
            emit_feature(job, number, job->recording->perf.features[number]);
}

const struct td_kind *feature_kind_at(size_t index)
{
    return index < COUNT_OF(forms) ? &forms[index].kind : NULL;
}
