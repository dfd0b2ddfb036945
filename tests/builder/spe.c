/* Arm SPE packets, and whole records in the order that Neoverse cores write them. */
#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "fixed_packet.h"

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

enum { ADDRESS_PC, ADDRESS_TARGET, ADDRESS_VIRTUAL, ADDRESS_PHYSICAL, ADDRESS_PREVIOUS_TARGET };
enum { COUNTER_TOTAL, COUNTER_ISSUE, COUNTER_TRANSLATION };
enum { CLASS_OTHER, CLASS_MEMORY, CLASS_BRANCH };
enum { BRANCH_CONDITIONAL = 1, BRANCH_INDIRECT = 2, BRANCH_CALL = 8, BRANCH_RETURN = 16 };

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

static uint64_t address_payload(struct fx_builder *builder, uint64_t index, uint64_t address)
{
    if (index == ADDRESS_VIRTUAL || index > ADDRESS_PREVIOUS_TARGET)
        return address;
    uint64_t payload = (address & ADDRESS_BITS) | (uint64_t)fx_flag(builder, "ns", true) << 63;
    if (index == ADDRESS_PHYSICAL)
        return payload | (uint64_t)fx_flag(builder, "ch", false) << 62 | fx_number(builder, "pat", 0) << 56;
    bool is_kernel = address >> 63;
    return payload | fx_number(builder, "el", is_kernel) << 61;
}

static void put_address(struct fx_builder *builder, uint64_t index, uint64_t address)
{
    put_indexed(fx_out(builder), HEADER_ADDRESS, index, address_payload(builder, index, address));
}

static void write_address(struct fx_builder *builder)
{
    const uint64_t *known_index = fx_detail(builder);
    uint64_t index = known_index ? *known_index : fx_number(builder, "index", 0);
    put_address(builder, index, fx_required_number(builder));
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

static void put_address_if_given(struct fx_builder *builder, const char *key, uint64_t index)
{
    if (fx_has(builder, key))
        put_address(builder, index, fx_number(builder, key, 0));
}

static void put_counter_if_given(struct fx_builder *builder, const char *key, uint64_t index)
{
    if (fx_has(builder, key))
        put_indexed(fx_out(builder), HEADER_COUNTER, index, fx_number(builder, key, 0));
}

static void read_branch_flags(struct fx_builder *builder, struct operation *branch)
{
    static const struct {
        const char *key;
        uint64_t payload, events;
    } flags[] = {
        {"cond", BRANCH_CONDITIONAL, 0},
        {"indirect", BRANCH_INDIRECT, 0},
        {"call", BRANCH_CALL, 0},
        {"return", BRANCH_INDIRECT | BRANCH_RETURN, 0},
        {"not_taken", BRANCH_CONDITIONAL, FX_NOT_TAKEN},
        {"mispredicted", 0, FX_MISPRED},
    };
    for (size_t i = 0; i < FX_COUNT(flags); i++) {
        if (fx_flag(builder, flags[i].key, false)) {
            branch->payload |= flags[i].payload;
            branch->events |= flags[i].events;
        }
    }
}

static void put_terminator(struct fx_builder *builder, struct fx_sink *out)
{
    if (fx_has(builder, "ts")) {
        fx_put8(out, HEADER_TIMESTAMP);
        fx_put64(out, fx_number(builder, "ts", 0));
    } else if (fx_flag(builder, "end", true)) {
        fx_put8(out, HEADER_END);
    }
}

static void write_record(struct fx_builder *builder)
{
    struct operation operation = *(const struct operation *)fx_detail(builder);
    operation.payload = fx_number(builder, "op", operation.payload);
    operation.events = fx_number(builder, "events", operation.events);
    if (operation.op_class == CLASS_BRANCH)
        read_branch_flags(builder, &operation);

    struct fx_sink *out = fx_out(builder);
    uint64_t start = out->total;
    put_address(builder, ADDRESS_PC, fx_number(builder, "pc", 0x400000));
    if (fx_has(builder, "context")) {
        fx_put8(out, HEADER_CONTEXT | fx_number(builder, "context_index", 0));
        fx_put32(out, fx_number(builder, "context", 0));
    }
    fx_put8(out, HEADER_OPERATION | operation.op_class);
    fx_put8(out, operation.payload);
    put_sized(out, HEADER_EVENTS, operation.events, 2);
    put_counter_if_given(builder, "issue", COUNTER_ISSUE);
    put_counter_if_given(builder, "total", COUNTER_TOTAL);
    put_address_if_given(builder, "va", ADDRESS_VIRTUAL);
    put_counter_if_given(builder, "xlat", COUNTER_TRANSLATION);
    put_address_if_given(builder, "pa", ADDRESS_PHYSICAL);
    put_address_if_given(builder, "target", ADDRESS_TARGET);
    put_address_if_given(builder, "pbt", ADDRESS_PREVIOUS_TARGET);
    if (fx_has(builder, "source"))
        put_sized(out, HEADER_SOURCE, fx_number(builder, "source", 0), 2);
    put_terminator(builder, out);
    uint64_t size = out->total - start;
    fx_put_fill(out, 0, fx_round_up(size, fx_positive(builder, "align", 1)) - size);
}

#define MEMORY_EVENTS (FX_RETIRED | FX_L1D_ACCESS | FX_TLB_ACCESS)

const struct fx_command fx_spe_commands[] = {
    {"spe.load", write_record, &(const struct operation){CLASS_MEMORY, 0, MEMORY_EVENTS}},
    {"spe.store", write_record, &(const struct operation){CLASS_MEMORY, 1, MEMORY_EVENTS}},
    {"spe.branch", write_record, &(const struct operation){CLASS_BRANCH, 0, FX_RETIRED}},
    {"spe.other", write_record, &(const struct operation){CLASS_OTHER, 0, FX_RETIRED}},
    {"spe.pc", write_address, &(const uint64_t){ADDRESS_PC}},
    {"spe.target", write_address, &(const uint64_t){ADDRESS_TARGET}},
    {"spe.va", write_address, &(const uint64_t){ADDRESS_VIRTUAL}},
    {"spe.pa", write_address, &(const uint64_t){ADDRESS_PHYSICAL}},
    {"spe.pbt", write_address, &(const uint64_t){ADDRESS_PREVIOUS_TARGET}},
    {"spe.address", write_address, NULL},
    {"spe.total", write_counter, &(const uint64_t){COUNTER_TOTAL}},
    {"spe.issue", write_counter, &(const uint64_t){COUNTER_ISSUE}},
    {"spe.xlat", write_counter, &(const uint64_t){COUNTER_TRANSLATION}},
    {"spe.counter", write_counter, NULL},
    {"spe.events", write_sized, &(const uint64_t){HEADER_EVENTS}},
    {"spe.source", write_sized, &(const uint64_t){HEADER_SOURCE}},
    FX_FIXED_PACKET("spe.op", 2, {HEADER_OPERATION}, {{"payload", 8, 8}, {"class", 0, 2}}),
    FX_FIXED_PACKET("spe.context", 5, {HEADER_CONTEXT}, {{"value", 8, 32}, {"index", 0, 2}}),
    FX_FIXED_PACKET("spe.ts", 9, {HEADER_TIMESTAMP}, {{"value", 8, 64}}),
    FX_FIXED_PACKET("spe.end", 1, {HEADER_END}),
    {NULL, NULL, NULL},
};
