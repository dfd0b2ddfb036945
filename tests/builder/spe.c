#include "spe.h"

#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "fixed_packet.h"
#include "replay.h"

enum {
    HEADER_END = 0x01,
    HEADER_EXTENDED = 0x20,
    HEADER_EVENTS = 0x42,
    HEADER_SOURCE = 0x43,
    HEADER_OPERATION = 0x48,
    HEADER_CONTEXT = 0x64,
    HEADER_TIMESTAMP = 0x71,
    HEADER_COUNTER = 0x98,
    HEADER_ADDRESS = 0xb0,
};

#define ADDRESS_BITS ((UINT64_C(1) << 56) - 1)

struct operation {
    uint64_t op_class, payload, events;
};

static void put_indexed(struct fx_sink *out, uint64_t header, uint64_t index, uint64_t value)
{
    if (index > 7)
        fx_put8(out, HEADER_EXTENDED | index >> 3);
    fx_put8(out, header | (index & 7));
    fx_put_integer(out, value, (size_t)1 << (header >> 4 & 3));
}

/* The payload is as wide as asked, or wider if the value needs it. */
static void put_sized(struct fx_sink *out, uint64_t header, uint64_t value, uint64_t size)
{
    unsigned size_log = 0;
    while (size_log < 3 && (1U << size_log < size || value >> (8U << size_log) != 0))
        size_log++;
    fx_put8(out, header | size_log << 4);
    fx_put_integer(out, value, (size_t)1 << size_log);
}

static void put_if_present(struct fx_sink *out, uint64_t header, uint64_t index,
                           const struct fx_optional *values)
{
    if (values[index].is_present)
        put_indexed(out, header, index, values[index].value);
}

void fx_spe_put_record(struct fx_sink *out, const struct fx_spe_record *record)
{
    put_if_present(out, HEADER_ADDRESS, FX_SPE_PC, record->addresses);
    if (record->context.is_present)
        put_indexed(out, HEADER_CONTEXT, record->context_index, record->context.value);
    put_indexed(out, HEADER_OPERATION, record->op_class, record->operation);
    put_sized(out, HEADER_EVENTS, record->events, 2);
    put_if_present(out, HEADER_COUNTER, FX_SPE_ISSUE, record->counters);
    put_if_present(out, HEADER_COUNTER, FX_SPE_TOTAL, record->counters);
    put_if_present(out, HEADER_ADDRESS, FX_SPE_VIRTUAL, record->addresses);
    put_if_present(out, HEADER_COUNTER, FX_SPE_TRANSLATION, record->counters);
    put_if_present(out, HEADER_ADDRESS, FX_SPE_PHYSICAL, record->addresses);
    put_if_present(out, HEADER_ADDRESS, FX_SPE_TARGET, record->addresses);
    put_if_present(out, HEADER_ADDRESS, FX_SPE_PREVIOUS_TARGET, record->addresses);
    if (record->source.is_present)
        put_sized(out, HEADER_SOURCE, record->source.value, 2);
    if (record->timestamp.is_present)
        put_sized(out, HEADER_TIMESTAMP, record->timestamp.value, 8);
    else if (!record->lacks_end)
        fx_put8(out, HEADER_END);
}

static uint64_t address_payload(struct fx_builder *builder, uint64_t index, uint64_t address)
{
    if (index == FX_SPE_VIRTUAL || index > FX_SPE_PREVIOUS_TARGET)
        return address;
    uint64_t payload = (address & ADDRESS_BITS) | (uint64_t)fx_flag(builder, "ns", true) << 63;
    if (index == FX_SPE_PHYSICAL)
        return payload | (uint64_t)fx_flag(builder, "ch", false) << 62 | fx_number(builder, "pat", 0) << 56;
    bool is_kernel = address >> 63;
    return payload | fx_number(builder, "el", is_kernel) << 61;
}

static void write_address(struct fx_builder *builder)
{
    const uint64_t *known_index = fx_detail(builder);
    uint64_t index = known_index ? *known_index : fx_number(builder, "index", 0);
    put_indexed(fx_out(builder), HEADER_ADDRESS, index,
                address_payload(builder, index, fx_required_number(builder)));
}

static void write_counter(struct fx_builder *builder)
{
    const uint64_t *known_index = fx_detail(builder);
    uint64_t index = known_index ? *known_index : fx_number(builder, "index", 0);
    put_indexed(fx_out(builder), HEADER_COUNTER, index, fx_required_number(builder));
}

static void write_sized(struct fx_builder *builder)
{
    const uint64_t *header = fx_detail(builder);
    uint64_t value = fx_required_number(builder);
    put_sized(fx_out(builder), *header, value, fx_number(builder, "size", 2));
}

static void read_branch_flags(struct fx_builder *builder, struct fx_spe_record *branch)
{
    static const struct {
        const char *key;
        uint64_t payload, events;
    } flags[] = {
        {"cond", FX_SPE_CONDITIONAL, 0},
        {"indirect", FX_SPE_INDIRECT, 0},
        {"call", FX_SPE_CALL, 0},
        {"return", FX_SPE_INDIRECT | FX_SPE_RETURN, 0},
        {"not_taken", FX_SPE_CONDITIONAL, FX_NOT_TAKEN},
        {"mispredicted", 0, FX_MISPRED},
    };
    for (size_t i = 0; i < FX_COUNT(flags); i++) {
        if (fx_flag(builder, flags[i].key, false)) {
            branch->operation |= flags[i].payload;
            branch->events |= flags[i].events;
        }
    }
}

static struct fx_optional read_optional(struct fx_builder *builder, const char *key)
{
    return fx_has(builder, key) ? fx_present(fx_number(builder, key, 0)) : (struct fx_optional){0};
}

static struct fx_spe_record read_record(struct fx_builder *builder)
{
    static const char *const address_keys[FX_SPE_ADDRESS_COUNT] = {"pc", "target", "va", "pa", "pbt"};
    static const char *const counter_keys[FX_SPE_COUNTER_COUNT] = {"total", "issue", "xlat"};
    const struct operation *operation = fx_detail(builder);
    struct fx_spe_record record = {.op_class = operation->op_class};
    record.operation = fx_number(builder, "op", operation->payload);
    record.events = fx_number(builder, "events", operation->events);
    if (record.op_class == FX_SPE_CLASS_BRANCH)
        read_branch_flags(builder, &record);
    for (size_t i = 0; i < FX_SPE_ADDRESS_COUNT; i++)
        if (i == FX_SPE_PC || fx_has(builder, address_keys[i]))
            record.addresses[i] =
                fx_present(address_payload(builder, i, fx_number(builder, address_keys[i], 0x400000)));
    for (size_t i = 0; i < FX_SPE_COUNTER_COUNT; i++)
        record.counters[i] = read_optional(builder, counter_keys[i]);
    record.context = read_optional(builder, "context");
    record.context_index = fx_number(builder, "context_index", 0);
    record.source = read_optional(builder, "source");
    record.timestamp = read_optional(builder, "ts");
    record.lacks_end = !fx_flag(builder, "end", true);
    return record;
}

static void write_record(struct fx_builder *builder)
{
    struct fx_spe_record record = read_record(builder);
    struct fx_sink *out = fx_out(builder);
    uint64_t start = out->total;
    fx_spe_put_record(out, &record);
    uint64_t size = out->total - start;
    fx_put_fill(out, 0, fx_round_up(size, fx_positive(builder, "align", 1)) - size);
}

#define MEMORY_EVENTS (FX_RETIRED | FX_L1D_ACCESS | FX_TLB_ACCESS)

const struct fx_command fx_spe_commands[] = {
    {"spe.run", fx_replay_as_spe, NULL},
    {"spe.load", write_record, &(const struct operation){FX_SPE_CLASS_MEMORY, 0, MEMORY_EVENTS}},
    {"spe.store", write_record, &(const struct operation){FX_SPE_CLASS_MEMORY, FX_SPE_STORE, MEMORY_EVENTS}},
    {"spe.branch", write_record, &(const struct operation){FX_SPE_CLASS_BRANCH, 0, FX_RETIRED}},
    {"spe.other", write_record, &(const struct operation){FX_SPE_CLASS_OTHER, 0, FX_RETIRED}},
    {"spe.pc", write_address, &(const uint64_t){FX_SPE_PC}},
    {"spe.target", write_address, &(const uint64_t){FX_SPE_TARGET}},
    {"spe.va", write_address, &(const uint64_t){FX_SPE_VIRTUAL}},
    {"spe.pa", write_address, &(const uint64_t){FX_SPE_PHYSICAL}},
    {"spe.pbt", write_address, &(const uint64_t){FX_SPE_PREVIOUS_TARGET}},
    {"spe.address", write_address, NULL},
    {"spe.total", write_counter, &(const uint64_t){FX_SPE_TOTAL}},
    {"spe.issue", write_counter, &(const uint64_t){FX_SPE_ISSUE}},
    {"spe.xlat", write_counter, &(const uint64_t){FX_SPE_TRANSLATION}},
    {"spe.counter", write_counter, NULL},
    {"spe.events", write_sized, &(const uint64_t){HEADER_EVENTS}},
    {"spe.source", write_sized, &(const uint64_t){HEADER_SOURCE}},
    FX_FIXED_PACKET("spe.op", 2, {HEADER_OPERATION}, {{"payload", 8, 8}, {"class", 0, 2}}),
    FX_FIXED_PACKET("spe.context", 5, {HEADER_CONTEXT}, {{"value", 8, 32}, {"index", 0, 2}}),
    FX_FIXED_PACKET("spe.ts", 9, {HEADER_TIMESTAMP}, {{"value", 8, 64}}),
    FX_FIXED_PACKET("spe.end", 1, {HEADER_END}),
    {NULL, NULL, NULL},
};
