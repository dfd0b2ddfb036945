/* The fields and layout of each record type. */
#include "base/digits.h"
#include "core/items/record_items.h"
#include "core/perf/binaries.h"

static void fill_mmap2(struct filler *filler, struct cursor *body, const struct record *record)
{
    struct cursor identity = cursor_slice(body, 24, 1);
    if (record->misc & MISC_MMAP_BUILD_ID && identity.next) {
        filler->field += 4;
        fill_bytes(filler, identity.next + 4, min_u64(identity.next[0], 20));
    } else {
        fill_layout(filler, &identity, "4488");
        filler->field++;
    }
    fill_layout(filler, body, "44s");
}

static void fill_text_poke(struct filler *filler, struct cursor *body, const struct record *record)
{
    (void)record;
    uint16_t old_size = cursor_u16(body), new_size = cursor_u16(body);
    struct cursor old = cursor_slice(body, old_size, 1), new = cursor_slice(body, new_size, 1);
    fill_layout(filler, &old, "b");
    fill_layout(filler, &new, "b");
}

static void fill_build_id(struct filler *filler, struct cursor *body, const struct record *record)
{
    struct cursor whole = {record->bytes, record->size, body->swapped, false};
    struct build_id_entry entry;
    body->overrun = !build_id_next(&whole, &entry);
    if (body->overrun)
        return;
    fill_bytes(filler, entry.id, entry.id_size);
    fill_text(filler, entry.path);
}

/* Adds a number to the list that runs from `start` to `out`. */
static char *put_listed(const char *start, char *out, int32_t number)
{
    return put_signed(out == start ? out : stpcpy(out, ","), number);
}

/* A list that the record cuts short is left out. */
static void fill_listed(struct filler *filler, const struct cursor *body, const char *start, const char *end)
{
    if (!body->overrun)
        fill_text(filler, (struct string){start, (size_t)(end - start)});
}

static void fill_threads(struct filler *filler, struct cursor *body, const struct record *record)
{
    (void)record;
    struct cursor entries = cursor_slice(body, cursor_u64(body), 24);
    char *text = job_allocate(filler->job, entries.left * 2 + DIGITS_SLACK), *out = text;
    if (!text)
        return;
    while (entries.left) {
        out = put_listed(text, out, (int32_t)cursor_u64(&entries));
        struct string comm = cursor_padded_string(&entries, 16);
        if (comm.size)
            out = mempcpy(stpcpy(out, ":"), comm.data, comm.size);
    }
    fill_listed(filler, body, text, out);
}

static char *put_cpu_mask(char *text, struct cursor *body)
{
    char *out = text;
    uint16_t count = cursor_u16(body), word_size = cursor_u16(body) == 8 ? 8 : 4;
    cursor_take(body, word_size == 8 ? 4 : 0);
    for (int index = 0; index < count && !body->overrun; index++)
        for (uint64_t word = cursor_number(body, word_size); word; word &= word - 1)
            out = put_listed(text, out, index * word_size * 8 + __builtin_ctzll(word));
    return out;
}

static void fill_cpus(struct filler *filler, struct cursor *body, const struct record *record)
{
    enum { LIST, MASK, RANGE, MOST_FOR_EACH_BIT = sizeof ",4194239" - 1 };
    (void)record;
    char *text = job_allocate(filler->job, body->left * 8 * MOST_FOR_EACH_BIT + DIGITS_SLACK), *out = text;
    if (!text)
        return;
    uint16_t form = cursor_u16(body);
    if (form == LIST) {
        for (struct cursor cpus = cursor_slice(body, cursor_u16(body), 2); cpus.left;)
            out = put_listed(text, out, (int16_t)cursor_u16(&cpus));
    } else if (form == MASK) {
        out = put_cpu_mask(text, body);
    } else if (form == RANGE) {
        out = cursor_u8(body) ? put_listed(text, out, -1) : out;
        cursor_u8(body);
        out = put_listed(text, out, cursor_u16(body));
        out = put_decimal(stpcpy(out, "-"), cursor_u16(body));
    }
    fill_listed(filler, body, text, out);
}

static void fill_event_update(struct filler *filler, struct cursor *body, const struct record *record)
{
    enum { UNIT, SCALE, NAME, CPUS };
    if (body->overrun)
        return;
    uint64_t update = filler->item->values[RECORD_FIELDS].number;
    if (update == CPUS) {
        fill_cpus(filler, body, record);
    } else if (update == SCALE) {
        union td_value scale = {.number = cursor_u64(body)};
        if (!body->overrun)
            item_set_text(filler->item, filler->field, job_format_text(filler->job, "%g", scale.real));
    } else {
        fill_layout(filler, body, "s");
    }
}

static void fill_trace_error(struct filler *filler, struct cursor *body, const struct record *record)
{
    (void)record;
    uint32_t version = cursor_u32(body);
    fill_layout(filler, body, version ? "8ts" : "8s");
}

static void fill_unknown(struct filler *filler, struct cursor *body, const struct record *record)
{
    fill_number(filler, record->type);
    fill_layout(filler, body, "b");
}

static const char *const aux_flag_names[] = {"truncated", "overwrite", "partial", "collision", [8] = "raw"};
static const char *const update_names[] = {"unit", "scale", "name", "cpus"};

/* clang-format off */
#define FORM(record_name, layout, fill_rest, ...) {RECORD_KIND(record_name, __VA_ARGS__), (layout), (fill_rest)}
#define DATA FIELD("data", BYTES, "contents that are not decoded")
#define EVENT_ID FIELD("event_id", WIDE, "the event's ID")
#define FILENAME FIELD("filename", TEXT, "the file's path")
#define BUILD_ID FIELD("build_id", BYTES, "the file's build-id")
#define ADDR FIELD("addr", ADDRESS, "the address")
#define MAPPING ADDR, FIELD("len", ADDRESS, "the length"), FIELD("pgoff", ADDRESS, "the offset in the file")
#define TASK FIELD("ppid", SIGNED, "the parent process"), FIELD("ptid", SIGNED, "the parent thread")
#define THROTTLE EVENT_ID, FIELD("stream_id", WIDE, "the ID of the event it inherited from")
#define SWITCH FIELD("out", BOOL, "the thread stops running"), FIELD("preempt", BOOL, "it could have run on")
#define LOST FIELD("lost", WIDE, "how many were lost")
#define ENTRIES(about) FIELD("count", WIDE, "how many entries"), FIELD("entries", ADDRESSES, about)
#define SIZE FIELD("size", WIDE, "bytes of data")
#define AUX_OFFSET FIELD("aux_offset", WIDE, "the place in the kernel's ring")

static const struct record_form forms[] = {
    [0] = FORM("UNKNOWN", "", fill_unknown, FIELD("record_type", NUMBER, "the type's number"), DATA),
    [RECORD_MMAP] = FORM("MMAP", "PT888s", NULL, MAPPING, FILENAME),
    [RECORD_LOST] = FORM("LOST", "88", NULL, EVENT_ID, LOST),
    [RECORD_COMM] = FORM("COMM", "PTsm", NULL, FIELD("comm", TEXT, "the thread's name"), FIELD("exec", BOOL, "it comes from an exec")),
    [RECORD_EXIT] = FORM("EXIT", "PiTit", NULL, TASK),
    [RECORD_THROTTLE] = FORM("THROTTLE", "t88", NULL, THROTTLE),
    [RECORD_UNTHROTTLE] = FORM("UNTHROTTLE", "t88", NULL, THROTTLE),
    [RECORD_FORK] = FORM("FORK", "PiTit", NULL, TASK),
    [RECORD_READ] = FORM("READ", "PTl", NULL, FIELD("counts", ADDRESSES, "counter words, as read_format lays them out")),
    [RECORD_MMAP2] = FORM("MMAP2", "PT888", fill_mmap2, MAPPING, FIELD("maj", NUMBER, "the device's major number"),
        FIELD("min", NUMBER, "its minor number"), FIELD("ino", WIDE, "the inode"), FIELD("ino_generation", WIDE, "its generation"),
        BUILD_ID, FIELD("prot", NUMBER, "1 read, 2 write, 4 execute"), FIELD("map_flags", ADDRESS, "mmap's flags"), FILENAME),
    [RECORD_AUX] = FORM("AUX", "888", NULL, AUX_OFFSET, FIELD("aux_size", WIDE, "bytes of trace"),
        NAMED_FIELD("flags", FLAGS, "losses, and the trace's form", aux_flag_names)),
    [RECORD_ITRACE_START] = FORM("ITRACE_START", "PT", NULL, DATA),
    [RECORD_LOST_SAMPLES] = FORM("LOST_SAMPLES", "8", NULL, LOST),
    [RECORD_SWITCH] = FORM("SWITCH", "mn", NULL, SWITCH),
    [RECORD_SWITCH_CPU_WIDE] = FORM("SWITCH_CPU_WIDE", "mnii", NULL, SWITCH,
        FIELD("next_prev_pid", SIGNED, "the other process"), FIELD("next_prev_tid", SIGNED, "the other thread")),
    [RECORD_NAMESPACES] = FORM("NAMESPACES", "PT8l", NULL, ENTRIES("the device and inode of each namespace")),
    [RECORD_KSYMBOL] = FORM("KSYMBOL", "8422s", NULL, ADDR, FIELD("len", ADDRESS, "the length"), FIELD("ksym_type", NUMBER, "1 BPF, 2 out of line"),
        FIELD("unregister", NUMBER, "1 if the symbol goes"), FIELD("symbol", TEXT, "its name")),
    [RECORD_BPF_EVENT] = FORM("BPF_EVENT", "2xx4B", NULL, FIELD("bpf_type", NUMBER, "1 load, 2 unload"),
        FIELD("program", NUMBER, "the program's ID"), FIELD("tag", BYTES, "its tag")),
    [RECORD_CGROUP] = FORM("CGROUP", "8s", NULL, FIELD("cgroup", WIDE, "the cgroup's ID"), FIELD("path", TEXT, "its path")),
    [RECORD_TEXT_POKE] = FORM("TEXT_POKE", "8", fill_text_poke, ADDR, FIELD("old_bytes", BYTES, "the code before"), FIELD("new_bytes", BYTES, "the code after")),
    [RECORD_AUX_OUTPUT_HW_ID] = FORM("AUX_OUTPUT_HW_ID", "8", NULL, FIELD("hw_id", ADDRESS, "the hardware's ID for the event")),
    [RECORD_CALLCHAIN_DEFERRED] = FORM("CALLCHAIN_DEFERRED", "88l", NULL, FIELD("cookie", ADDRESS, "ties it to its samples"), ENTRIES("return addresses")),

    [RECORD_ATTR] = FORM("ATTR", "448888", NULL, FIELD("pmu_type", NUMBER, "the PMU"), FIELD("attr_size", NUMBER, "the attribute's size"),
        FIELD("config", ADDRESS, "what the event counts"), FIELD("period", WIDE, "its period or frequency"),
        FIELD("sample_type", ADDRESS, "what its samples hold"), FIELD("read_format", ADDRESS, "what its counts hold")),
    [RECORD_EVENT_TYPE] = FORM("EVENT_TYPE", "8s", NULL, EVENT_ID, FIELD("event_name", TEXT, "its name")),
    [RECORD_TRACING_DATA] = FORM("TRACING_DATA", "4", NULL, SIZE),
    [RECORD_BUILD_ID] = FORM("BUILD_ID", "P", fill_build_id, BUILD_ID, FILENAME),
    [RECORD_FINISHED_ROUND] = FORM("FINISHED_ROUND", "|b", NULL, DATA),
    [RECORD_ID_INDEX] = FORM("ID_INDEX", "8l", NULL, ENTRIES("the ID, ring, CPU and thread of each")),
    [RECORD_AUXTRACE_INFO] = FORM("AUXTRACE_INFO", "4xxxxl", NULL, FIELD("aux_type", NUMBER, "the trace format"), FIELD("words", ADDRESSES, "its header")),
    [RECORD_AUXTRACE] = FORM("AUXTRACE", "8884TC", NULL, SIZE, AUX_OFFSET, FIELD("reference", ADDRESS, "a timestamp from when it was read"),
        FIELD("idx", NUMBER, "the ring's index")),
    [RECORD_AUXTRACE_ERROR] = FORM("AUXTRACE_ERROR", "44CPT", fill_trace_error, FIELD("error_type", NUMBER, "the decoder that failed"),
        FIELD("code", NUMBER, "its error code"), FIELD("ip", ADDRESS, "the instruction pointer"), FIELD("text", TEXT, "its message")),
    [RECORD_THREAD_MAP] = FORM("THREAD_MAP", "", fill_threads, FIELD("threads", TEXT, "the threads recorded")),
    [RECORD_CPU_MAP] = FORM("CPU_MAP", "", fill_cpus, FIELD("cpus", TEXT, "the CPUs recorded")),
    [RECORD_STAT_CONFIG] = FORM("STAT_CONFIG", "8l", NULL, ENTRIES("the tag and value of each term")),
    [RECORD_STAT] = FORM("STAT", "8C4888", NULL, EVENT_ID, FIELD("thread", NUMBER, "an index into the thread map"), FIELD("total", WIDE, "the count"),
        FIELD("enabled", WIDE, "nanoseconds enabled"), FIELD("running", WIDE, "nanoseconds running")),
    [RECORD_STAT_ROUND] = FORM("STAT_ROUND", "88", NULL, FIELD("final", WIDE, "1 for the last round"), FIELD("elapsed", WIDE, "nanoseconds since the start")),
    [RECORD_EVENT_UPDATE] = FORM("EVENT_UPDATE", "88", fill_event_update, NAMED_FIELD("update", NAME, "what changes", update_names), EVENT_ID,
        FIELD("value", TEXT, "what it becomes")),
    [RECORD_TIME_CONV] = FORM("TIME_CONV", "888|8811", NULL, FIELD("time_shift", WIDE, "ns = zero + (count * mult >> shift)"),
        FIELD("time_mult", WIDE, "see time_shift"), FIELD("time_zero", WIDE, "see time_shift"), FIELD("time_cycles", WIDE, "a recent count"),
        FIELD("time_mask", ADDRESS, "the counter's width"), FIELD("cap_user_time_zero", NUMBER, "1 if these are usable"),
        FIELD("cap_user_time_short", NUMBER, "1 if the counter is narrow")),
    [RECORD_FEATURE] = FORM("FEATURE", "8", NULL, FIELD("feature", WIDE, "the feature's number; the overview decodes it")),
    [RECORD_COMPRESSED] = FORM("COMPRESSED", "", NULL, DATA),
    [RECORD_FINISHED_INIT] = FORM("FINISHED_INIT", "|b", NULL, DATA),
    [RECORD_COMPRESSED2] = FORM("COMPRESSED2", "8", NULL, SIZE),
    [RECORD_BPF_METADATA] = FORM("BPF_METADATA", "b", NULL, DATA),
};

static const struct record_form simpleperf_forms[] = {
    FORM("KERNEL_SYMBOL", "S", NULL, FIELD("kallsyms", TEXT, "the kernel's symbols")),
    FORM("DSO", "888s", NULL, FIELD("dso_type", WIDE, "the sort of file"), FIELD("dso_id", WIDE, "the file's number"), ADDR, FILENAME),
    FORM("SYMBOL", "888s", NULL, ADDR, FIELD("len", ADDRESS, "the length"), FIELD("dso_id", WIDE, "the file's number"), FIELD("symbol", TEXT, "its name")),
    FORM("SPLIT", "", NULL, DATA),
    FORM("SPLIT_END", "", NULL, DATA),
    FORM("EVENT_ID", "8l", NULL, ENTRIES("the event index and ID of each")),
    FORM("CALLCHAIN", "PT8t8l", NULL, FIELD("chain_type", WIDE, "how it was unwound"), ENTRIES("the addresses, then the stack pointers")),
    FORM("UNWINDING_RESULT", "t88888b", NULL, FIELD("elapsed", WIDE, "nanoseconds since the start"), FIELD("code", WIDE, "its error code"), ADDR,
        FIELD("stack_start", ADDRESS, "the stack's lowest address"), FIELD("stack_end", ADDRESS, "its end"), DATA),
    FORM("TRACING_DATA", "4", NULL, SIZE),
    FORM("DEBUG", "ts", NULL, FIELD("text", TEXT, "its message")),
};
/* clang-format on */

const struct record_form *record_form_of(uint32_t type)
{
    if (type == RECORD_SAMPLE)
        return &sample_form;
    if (type - RECORD_KERNEL_SYMBOL < COUNT_OF(simpleperf_forms))
        return &simpleperf_forms[type - RECORD_KERNEL_SYMBOL];
    return &forms[type < COUNT_OF(forms) && forms[type].layout ? type : 0];
}

const struct td_kind *record_kind_at(size_t *index)
{
    for (uint32_t type = 0; type < RECORD_SIMPLEPERF_END;
         type = type == RECORD_PERF_END ? RECORD_SIMPLEPERF : type + 1)
        if ((type == 0 || record_form_of(type) != forms) && (*index)-- == 0)
            return &record_form_of(type)->kind;
    return NULL;
}
