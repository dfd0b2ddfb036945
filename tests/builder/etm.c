#include "etm.h"

#include "arguments.h"
#include "container.h"
#include "fixed_packet.h"
#include "replay.h"
#include "trace.h"

#include <string.h>

enum {
    HEADER_EXTENSION = 0x00,
    HEADER_TRACE_INFO = 0x01,
    HEADER_TIMESTAMP = 0x02,
    HEADER_TIMESTAMP_CYCLES = 0x03,
    HEADER_TRACE_ON = 0x04,
    HEADER_EXCEPTION = 0x06,
    HEADER_EXCEPTION_RETURN = 0x07,
    HEADER_CYCLE_COUNT = 0x0e,
    HEADER_COMMIT = 0x2d,
    HEADER_CANCEL = 0x2e,
    HEADER_CONTEXT = 0x81,
    HEADER_ADDRESS32_CONTEXT = 0x82,
    HEADER_ADDRESS64_CONTEXT = 0x85,
    HEADER_ADDRESS_SHORT = 0x95,
    HEADER_ADDRESS32 = 0x9a,
    HEADER_ADDRESS64 = 0x9d,
    HEADER_ATOM_RUN = 0xc0,
};

enum { EXTENSION_DISCARD = 0x03, EXTENSION_OVERFLOW = 0x05, ASYNC_ZEROS = 11 };
enum { HAS_INFO = 1, HAS_SPECULATION = 4, HAS_THRESHOLD = 8 };
enum { SHORTEST_RUN = 3, LONGEST_RUN = 23, RUN_ENDS_IN_N = 0x20 };

static void put_async(struct fx_sink *out)
{
    fx_put_fill(out, 0, ASYNC_ZEROS);
    fx_put8(out, 0x80);
}

static void put_trace_info(struct fx_sink *out, uint64_t speculation, uint64_t cycle_threshold)
{
    fx_put8(out, HEADER_TRACE_INFO);
    fx_put8(out, HAS_INFO | (speculation ? HAS_SPECULATION : 0U) | (cycle_threshold ? HAS_THRESHOLD : 0U));
    fx_put8(out, cycle_threshold != 0);
    if (speculation)
        fx_put_varint(out, speculation);
    if (cycle_threshold)
        fx_put_varint(out, cycle_threshold);
}

void fx_etm_put_sync(struct fx_sink *out)
{
    put_async(out);
    put_trace_info(out, 0, 0);
}

void fx_etm_put_trace_on(struct fx_sink *out)
{
    fx_put8(out, HEADER_TRACE_ON);
}

void fx_etm_put_overflow(struct fx_sink *out)
{
    fx_put8(out, HEADER_EXTENSION);
    fx_put8(out, EXTENSION_OVERFLOW);
}

/* Always in full, so that it does not depend on the one before. */
static void put_time(struct fx_sink *out, uint64_t time)
{
    for (unsigned shift = 0; shift < 56; shift += 7)
        fx_put8(out, time >> shift | 0x80);
    fx_put8(out, time >> 56);
}

void fx_etm_put_timestamp(struct fx_sink *out, uint64_t time)
{
    fx_put8(out, HEADER_TIMESTAMP);
    put_time(out, time);
}

void fx_etm_put_exception(struct fx_sink *out, uint64_t type)
{
    fx_put8(out, HEADER_EXCEPTION);
    fx_put8(out, (type & 0x1f) << 1 | 1);
}

void fx_etm_put_exception_return(struct fx_sink *out)
{
    fx_put8(out, HEADER_EXCEPTION_RETURN);
}

/* Each header's T32 twin is the next number. */
static void put_long_address(struct fx_sink *out, uint64_t header, uint64_t address, size_t size)
{
    bool is_thumb = address & 1;
    fx_put8(out, header + is_thumb);
    fx_put8(out, address >> (is_thumb ? 1 : 2) & 0x7f);
    fx_put8(out, is_thumb ? address >> 8 : address >> 9 & 0x7f);
    fx_put_integer(out, address >> 16, size - 2);
}

void fx_etm_put_address(struct fx_sink *out, uint64_t address, enum fx_etm_address_form form)
{
    if (form == FX_ETM_LONG64) {
        put_long_address(out, HEADER_ADDRESS64, address, 8);
    } else if (form == FX_ETM_LONG32) {
        put_long_address(out, HEADER_ADDRESS32, address, 4);
    } else {
        bool is_thumb = address & 1;
        uint64_t bits = address >> (is_thumb ? 1 : 2);
        fx_put8(out, HEADER_ADDRESS_SHORT + (uint64_t)is_thumb);
        fx_put8(out, bits | 0x80);
        fx_put8(out, bits >> 7);
    }
}

static void put_context(struct fx_sink *out, const struct fx_etm_context *context)
{
    fx_put8(out, (context->el & 3) | (uint64_t)!context->is_aarch32 << 4 |
                     (uint64_t)!context->is_secure << 5 | (uint64_t)context->has_vmid << 6 |
                     (uint64_t)context->has_context_id << 7);
    if (context->has_vmid)
        fx_put32(out, context->vmid);
    if (context->has_context_id)
        fx_put32(out, context->context_id);
}

void fx_etm_put_context(struct fx_sink *out, const struct fx_etm_context *context)
{
    fx_put8(out, HEADER_CONTEXT);
    put_context(out, context);
}

void fx_etm_put_address_and_context(struct fx_sink *out, uint64_t address,
                                    const struct fx_etm_context *context)
{
    if (context->is_aarch32)
        put_long_address(out, HEADER_ADDRESS32_CONTEXT, address, 4);
    else
        put_long_address(out, HEADER_ADDRESS64_CONTEXT, address, 8);
    put_context(out, context);
}

/* Writes one packet, and returns how many atoms it holds. */
static size_t put_atom_packet(struct fx_sink *out, const char *atoms)
{
    static const struct {
        const char *atoms;
        uint8_t header;
    } patterns[] = {{"NEEEE", 0xf5}, {"NNNNN", 0xd5}, {"NENEN", 0xd6}, {"ENENE", 0xd7},
                    {"NEEE", 0xdc},  {"NNNN", 0xdd},  {"NENE", 0xde},  {"ENEN", 0xdf}};
    static const uint8_t header_by_count[] = {0, 0xf6, 0xd8, 0xf8};

    size_t run = fx_min(strspn(atoms, "E"), LONGEST_RUN);
    if (!atoms[run] && run > 0)
        run--; /* The packet carries one atom after its run. */
    if (run >= SHORTEST_RUN) {
        fx_put8(out, HEADER_ATOM_RUN + run - SHORTEST_RUN + (atoms[run] == 'N' ? RUN_ENDS_IN_N : 0));
        return run + 1;
    }
    for (size_t i = 0; i < FX_COUNT(patterns); i++) {
        if (strncmp(atoms, patterns[i].atoms, strlen(patterns[i].atoms)) == 0) {
            fx_put8(out, patterns[i].header);
            return strlen(patterns[i].atoms);
        }
    }
    size_t count = strnlen(atoms, 3);
    uint64_t header = header_by_count[count];
    for (size_t i = 0; i < count; i++)
        header |= (uint64_t)(atoms[i] == 'E') << i;
    fx_put8(out, header);
    return count;
}

void fx_etm_put_atoms(struct fx_sink *out, const char *atoms)
{
    while (*atoms)
        atoms += put_atom_packet(out, atoms);
}

static struct fx_etm_context read_context(struct fx_builder *builder)
{
    struct fx_etm_context context;
    context.el = fx_number(builder, "el", 0);
    context.is_secure = !fx_flag(builder, "ns", true);
    context.is_aarch32 = fx_flag(builder, "aarch32", false);
    context.has_context_id = fx_has(builder, "cid");
    context.context_id = fx_number(builder, "cid", 0);
    context.has_vmid = fx_has(builder, "vmid");
    context.vmid = fx_number(builder, "vmid", 0);
    return context;
}

static void write_async(struct fx_builder *builder)
{
    put_async(fx_out(builder));
}

static void write_trace_info(struct fx_builder *builder)
{
    uint64_t speculation = fx_number(builder, "spec", 0);
    put_trace_info(fx_out(builder), speculation, fx_number(builder, "threshold", 0));
}

static void write_address_and_context(struct fx_builder *builder)
{
    struct fx_etm_context context = read_context(builder);
    fx_etm_put_address_and_context(fx_out(builder), fx_required_number(builder), &context);
}

static void write_start(struct fx_builder *builder)
{
    write_async(builder);
    write_trace_info(builder);
    fx_etm_put_trace_on(fx_out(builder));
    write_address_and_context(builder);
}

static void write_address(struct fx_builder *builder)
{
    static const char *const forms[] = {"64", "32", "short", NULL};
    enum fx_etm_address_form form = (enum fx_etm_address_form)fx_choice(builder, "form", forms);
    fx_etm_put_address(fx_out(builder), fx_required_number(builder), form);
}

static void write_context(struct fx_builder *builder)
{
    struct fx_etm_context context = read_context(builder);
    fx_etm_put_context(fx_out(builder), &context);
}

static void write_atoms(struct fx_builder *builder)
{
    for (const struct fx_argument *word; (word = fx_next_word(builder));) {
        if (strspn(word->text, "EN") != word->length)
            fx_fail(builder, "atoms are E and N");
        fx_etm_put_atoms(fx_out(builder), word->text);
    }
}

static void write_timestamp(struct fx_builder *builder)
{
    struct fx_sink *out = fx_out(builder);
    bool has_cycles = fx_has(builder, "cycles");
    fx_put8(out, has_cycles ? HEADER_TIMESTAMP_CYCLES : HEADER_TIMESTAMP);
    put_time(out, fx_required_number(builder));
    if (has_cycles)
        fx_put_varint(out, fx_number(builder, "cycles", 0));
}

static void write_exception(struct fx_builder *builder)
{
    fx_etm_put_exception(fx_out(builder), fx_number(builder, "type", FX_ETM_EXCEPTION_IRQ));
    write_address(builder);
}

static void write_counted(struct fx_builder *builder)
{
    const uint8_t *header = fx_detail(builder);
    fx_put8(fx_out(builder), *header);
    fx_put_varint(fx_out(builder), fx_required_number(builder));
}

static void change_source(struct fx_builder *builder)
{
    struct fx_trace *trace = fx_framed_trace(builder);
    if (trace)
        trace->framer.id = (uint8_t)fx_required_number(builder);
}

static void write_barrier(struct fx_builder *builder)
{
    struct fx_trace *trace = fx_framed_trace(builder);
    if (!trace)
        return;
    fx_framer_finish_frame(&trace->framer);
    for (size_t done = 0; done < FX_FRAME_SIZE; done += sizeof(uint32_t))
        fx_put32(&trace->stored, 0x7fffffff);
}

const struct fx_command fx_etm_commands[] = {
    {"etm.run", fx_replay_as_etm, NULL},
    {"etm.start", write_start, NULL},
    {"etm.async", write_async, NULL},
    {"etm.info", write_trace_info, NULL},
    {"etm.address", write_address, NULL},
    {"etm.address_context", write_address_and_context, NULL},
    {"etm.context", write_context, NULL},
    {"etm.atoms", write_atoms, NULL},
    {"etm.timestamp", write_timestamp, NULL},
    {"etm.exception", write_exception, NULL},
    {"etm.cycles", write_counted, &(const uint8_t){HEADER_CYCLE_COUNT}},
    {"etm.commit", write_counted, &(const uint8_t){HEADER_COMMIT}},
    {"etm.cancel", write_counted, &(const uint8_t){HEADER_CANCEL}},
    {"etm.id", change_source, NULL},
    {"etm.barrier", write_barrier, NULL},
    FX_FIXED_PACKET("etm.on", 1, {HEADER_TRACE_ON}),
    FX_FIXED_PACKET("etm.overflow", 2, {HEADER_EXTENSION, EXTENSION_OVERFLOW}),
    FX_FIXED_PACKET("etm.discard", 2, {HEADER_EXTENSION, EXTENSION_DISCARD}),
    FX_FIXED_PACKET("etm.eret", 1, {HEADER_EXCEPTION_RETURN}),
    FX_FIXED_PACKET("etm.mispredict", 1, {0x30}),
    FX_FIXED_PACKET("etm.ignore", 1, {0x70}),
    FX_FIXED_PACKET("etm.event", 1, {0x70}, {{"mask", 0, 4}}),
    FX_FIXED_PACKET("etm.match", 1, {0x90}, {{"index", 0, 2}}),
    {NULL, NULL, NULL},
};
