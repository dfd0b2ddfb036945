/* SAMPLE records, whose layout follows their event's sample_type. */
#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "events.h"
#include "records.h"

enum {
    READ_TIME_ENABLED = 1,
    READ_TIME_RUNNING = 2,
    READ_ID = 4,
    READ_GROUP = 8,
    READ_LOST = 16,
    BRANCH_HW_INDEX = 1 << 17,
    REGS_ABI_64 = 2,
    WORDS_IN_BRANCH = 3,
};

struct sample {
    struct fx_builder *builder;
    const struct fx_event *event;
    struct fx_sink body;
};

static bool has(const struct sample *sample, uint64_t bits)
{
    return (sample->event->sample_type & bits) != 0;
}

static void put_word(struct sample *sample, uint64_t bits, const char *key, uint64_t fallback)
{
    if (has(sample, bits))
        fx_put64(&sample->body, fx_number(sample->builder, key, fallback));
}

static void put_read_values(struct sample *sample, uint64_t time)
{
    uint64_t format = sample->event->read_format;
    uint64_t value = fx_number(sample->builder, "value", 0);
    fx_put64(&sample->body, format & READ_GROUP ? 1 : value);
    if (format & READ_TIME_ENABLED)
        fx_put64(&sample->body, time);
    if (format & READ_TIME_RUNNING)
        fx_put64(&sample->body, time);
    if (format & READ_GROUP)
        fx_put64(&sample->body, value);
    if (format & READ_ID)
        fx_put64(&sample->body, sample->event->id);
    if (format & READ_LOST)
        fx_put64(&sample->body, 0);
}

static void put_counted_list(struct sample *sample, const char *key, size_t words_in_entry,
                             bool with_hw_index)
{
    struct fx_sink words = fx_new_sink(sample->builder);
    fx_put_list(sample->builder, &words, fx_text(sample->builder, key, ""));
    fx_put64(&sample->body, words.size / sizeof(uint64_t) / words_in_entry);
    if (with_hw_index)
        fx_put64(&sample->body, 0);
    fx_put(&sample->body, words.data, words.size);
    fx_sink_free(&words);
}

/* The size counts the padding that brings the next field to a multiple of 8. */
static size_t put_sized_bytes(struct sample *sample, struct fx_sink *bytes, size_t size_width)
{
    size_t size = fx_round_up(size_width + bytes->size, 8) - size_width;
    fx_put_fill(bytes, 0, size - bytes->size);
    fx_put_integer(&sample->body, size, size_width);
    fx_put(&sample->body, bytes->data, size);
    fx_sink_free(bytes);
    return size;
}

static size_t put_sized_hex(struct sample *sample, const char *key, size_t size_width)
{
    struct fx_sink bytes = {0};
    fx_put_hex(sample->builder, &bytes, fx_text(sample->builder, key, ""));
    return put_sized_bytes(sample, &bytes, size_width);
}

/* Each register holds its own number. */
static void put_registers(struct sample *sample, uint64_t mask)
{
    fx_put64(&sample->body, mask ? REGS_ABI_64 : 0);
    for (unsigned number = 0; number < 64; number++)
        if (mask >> number & 1)
            fx_put64(&sample->body, number);
}

static void put_leading_fields(struct sample *sample, const struct fx_identity *identity)
{
    put_word(sample, FX_IDENTIFIER, "id", sample->event->id);
    put_word(sample, FX_IP, "ip", 0);
    if (has(sample, FX_TID)) {
        fx_put32(&sample->body, identity->pid);
        fx_put32(&sample->body, identity->tid);
    }
    if (has(sample, FX_TIME))
        fx_put64(&sample->body, identity->time);
    put_word(sample, FX_ADDR, "addr", 0);
    put_word(sample, FX_ID, "id", sample->event->id);
    put_word(sample, FX_STREAM_ID, "stream_id", sample->event->id);
    if (has(sample, FX_CPU)) {
        fx_put32(&sample->body, identity->cpu);
        fx_put32(&sample->body, 0);
    }
    put_word(sample, FX_PERIOD, "period", sample->event->period);
    if (has(sample, FX_READ))
        put_read_values(sample, identity->time);
}

static void put_stacks(struct sample *sample)
{
    if (has(sample, FX_CALLCHAIN))
        put_counted_list(sample, "callchain", 1, false);
    if (has(sample, FX_RAW))
        put_sized_hex(sample, "raw", sizeof(uint32_t));
    if (has(sample, FX_BRANCH_STACK))
        put_counted_list(sample, "branches", WORDS_IN_BRANCH,
                         sample->event->branch_sample_type & BRANCH_HW_INDEX);
    if (has(sample, FX_REGS_USER))
        put_registers(sample, sample->event->regs_user);
    if (has(sample, FX_STACK_USER)) {
        size_t size = put_sized_hex(sample, "stack", sizeof(uint64_t));
        if (size > 0)
            fx_put64(&sample->body, size);
    }
}

static void put_trailing_fields(struct sample *sample)
{
    put_word(sample, FX_WEIGHT | FX_WEIGHT_STRUCT, "weight", 0);
    put_word(sample, FX_DATA_SRC, "data_src", 0);
    put_word(sample, FX_TRANSACTION, "transaction", 0);
    if (has(sample, FX_REGS_INTR))
        put_registers(sample, sample->event->regs_intr);
    put_word(sample, FX_PHYS_ADDR, "phys_addr", 0);
    put_word(sample, FX_CGROUP, "cgroup", 0);
    put_word(sample, FX_DATA_PAGE_SIZE, "data_page_size", 4096);
    put_word(sample, FX_CODE_PAGE_SIZE, "code_page_size", 4096);
}

static void put_sample(struct fx_builder *builder, const struct fx_identity *identity, struct fx_sink *trace)
{
    struct fx_sink *out = fx_out(builder);
    struct fx_event event = *fx_event_of(builder, identity);
    struct sample sample = {builder, &event, fx_new_sink(builder)};
    put_leading_fields(&sample, identity);
    put_stacks(&sample);
    put_trailing_fields(&sample);
    if (has(&sample, FX_AUX))
        put_sized_bytes(&sample, trace, sizeof(uint64_t));
    fx_put_record(builder, out, FX_RECORD_SAMPLE, fx_read_cpu_mode(builder), &sample.body);
}

void fx_write_trace_sample(struct fx_builder *builder, const struct fx_identity *identity,
                           struct fx_sink *trace)
{
    struct fx_identity sampled = *identity;
    for (sampled.event = 0; sampled.event < builder->events->count; sampled.event++)
        if (builder->events->list[sampled.event].sample_type & FX_AUX) {
            put_sample(builder, &sampled, trace);
            return;
        }
    fx_fail(builder, "no event has AUX in its sample_type");
    fx_sink_free(trace);
}

static void write_sample(struct fx_builder *builder)
{
    fx_out(builder);
    struct fx_identity identity = fx_read_identity(builder);
    struct fx_sink trace = {0};
    if (fx_event_of(builder, &identity)->sample_type & FX_AUX)
        fx_run_block_into(builder, &trace);
    put_sample(builder, &identity, &trace);
}

const struct fx_command fx_sample_commands[] = {
    {"sample", write_sample, NULL},
    {NULL, NULL, NULL},
};
