/* A run as ETMv4 or ETE, with the thread in the context ID and the kernel at EL1. */
#include "arguments.h"
#include "etm.h"
#include "replay.h"
#include "trace.h"

enum { SHORT_ADDRESS_BITS = 17, RETURN_STACK_DEPTH = 15 };

struct etm_style {
    bool has_timestamps, has_return_stack;
    bool marks_exception_returns; /* ETE has no packet for them. */
    uint64_t timestamp_delay;
};

struct etm_writer {
    const struct etm_style *style;
    struct fx_unit *unit;
    const struct fx_stretch *stretch;
    char atoms[32];
    size_t atom_count;
    uint64_t branches_to_timestamp; /* 0 if none is due */
};

static void flush_atoms(struct etm_writer *writer)
{
    writer->atoms[writer->atom_count] = '\0';
    fx_etm_put_atoms(writer->unit->out, writer->atoms);
    writer->atom_count = 0;
}

static void put_address(struct etm_writer *writer, uint64_t address)
{
    uint64_t changed = address ^ writer->unit->last_address;
    enum fx_etm_address_form form = FX_ETM_LONG64;
    if (changed >> 32 == 0)
        form = changed >> SHORT_ADDRESS_BITS == 0 ? FX_ETM_SHORT : FX_ETM_LONG32;
    fx_etm_put_address(writer->unit->out, address, form);
    writer->unit->last_address = address;
}

static struct fx_etm_context context_at(const struct fx_stretch *stretch, size_t index, bool with_thread)
{
    return (struct fx_etm_context){
        .el = stretch->steps[index].address >> 63, .has_context_id = with_thread, .context_id = stretch->tid};
}

static void put_timestamp(struct etm_writer *writer, size_t index)
{
    writer->branches_to_timestamp = 0;
    if (writer->style->has_timestamps)
        fx_etm_put_timestamp(writer->unit->out, fx_time_of_step(writer->stretch, index));
}

/* The context ID is repeated only after a break. */
static void put_untimed_position(struct etm_writer *writer, size_t index, bool with_thread)
{
    struct fx_etm_context context = context_at(writer->stretch, index, with_thread);
    writer->unit->last_address = writer->stretch->steps[index].address;
    fx_etm_put_address_and_context(writer->unit->out, writer->unit->last_address, &context);
}

static void put_position(struct etm_writer *writer, size_t index, bool with_thread)
{
    put_untimed_position(writer, index, with_thread);
    put_timestamp(writer, index);
}

static void put_sync(struct fx_unit *unit)
{
    fx_mark_sync(unit);
    fx_etm_put_sync(unit->out);
    unit->return_count = 0;
}

/* Where an exception or a return from one leads. */
static void put_arrival(struct etm_writer *writer, size_t index)
{
    const struct fx_stretch *stretch = writer->stretch;
    if (context_at(stretch, index, false).el != context_at(stretch, index - 1, false).el) {
        put_position(writer, index, false);
    } else {
        put_address(writer, stretch->steps[index].address);
        put_timestamp(writer, index);
    }
}

/* The packet has the address at which the thread would resume. */
static void put_exception(struct etm_writer *writer, const struct fx_step *step, enum fx_stretch_end cause)
{
    bool accesses_data = step->instruction.kind == FX_LOAD || step->instruction.kind == FX_STORE;
    uint64_t type = FX_ETM_EXCEPTION_IRQ;
    if (cause == FX_END_SYSTEM_CALL)
        type = FX_ETM_EXCEPTION_CALL;
    else if (cause == FX_END_FAULT)
        type = accesses_data ? FX_ETM_EXCEPTION_DATA_FAULT : FX_ETM_EXCEPTION_INSTRUCTION_FAULT;
    flush_atoms(writer);
    fx_etm_put_exception(writer->unit->out, type);
    put_address(writer, step->address + (cause == FX_END_SYSTEM_CALL ? FX_A64_INSTRUCTION_SIZE : 0));
}

/* The return stack stands in for the address of any indirect branch that goes where its top says. */
static bool pops_return(struct fx_unit *unit, const struct fx_step *step)
{
    enum fx_instruction_kind kind = step->instruction.kind;
    bool pops = (kind == FX_RETURN || kind == FX_INDIRECT_JUMP) && unit->return_count > 0 &&
                unit->return_addresses[unit->return_count - 1] == step[1].address;
    unit->return_count -= pops;
    return pops;
}

static void put_branch(struct etm_writer *writer, size_t index)
{
    const struct fx_step *step = &writer->stretch->steps[index];
    enum fx_instruction_kind kind = step->instruction.kind;
    bool needs_address = kind >= FX_INDIRECT_JUMP && !pops_return(writer->unit, step);
    if (writer->style->has_return_stack && (kind == FX_CALL || kind == FX_INDIRECT_CALL))
        fx_push_return(writer->unit, step->address + FX_A64_INSTRUCTION_SIZE, RETURN_STACK_DEPTH);
    writer->atoms[writer->atom_count++] = fx_is_taken(step) ? 'E' : 'N';
    if (needs_address || writer->atom_count + 1 == sizeof writer->atoms)
        flush_atoms(writer);
    if (kind == FX_EXCEPTION_RETURN && writer->style->marks_exception_returns)
        fx_etm_put_exception_return(writer->unit->out);
    if (kind == FX_EXCEPTION_RETURN)
        put_arrival(writer, index + 1);
    else if (needs_address)
        put_address(writer, step[1].address);
}

/* Returns whether the step left a mark in the trace. */
static bool put_step(struct etm_writer *writer, size_t index)
{
    const struct fx_step *step = &writer->stretch->steps[index];
    if (!fx_step_runs(step) || step->instruction.kind == FX_SYSTEM_CALL) {
        enum fx_stretch_end cause = step->mark == FX_MARK_FAULT ? FX_END_FAULT : FX_END_INTERRUPT;
        put_exception(writer, step, fx_step_runs(step) ? FX_END_SYSTEM_CALL : cause);
        put_arrival(writer, index + 1);
    } else if (step->instruction.kind >= FX_CONDITIONAL) {
        put_branch(writer, index);
    } else {
        return false;
    }
    return true;
}

static void begin(struct etm_writer *writer)
{
    struct fx_unit *unit = writer->unit;
    bool flows = writer->stretch->start == FX_START_FLOWING && unit->out->total > 0;
    if (flows) {
        struct fx_etm_context context = context_at(writer->stretch, 0, true);
        fx_etm_put_context(unit->out, &context);
        put_timestamp(writer, 0);
        return;
    }
    if (fx_take_sync(unit))
        put_sync(unit);
    fx_etm_put_trace_on(unit->out);
    unit->return_count = 0;
    put_untimed_position(writer, 0, true);
    writer->branches_to_timestamp = writer->style->timestamp_delay;
    if (!writer->branches_to_timestamp)
        put_timestamp(writer, 0);
}

static void end(struct etm_writer *writer)
{
    const struct fx_stretch *stretch = writer->stretch;
    flush_atoms(writer);
    if (stretch->end == FX_END_OVERFLOW) {
        fx_etm_put_overflow(writer->unit->out);
        writer->unit->next_sync = 0;
        return;
    }
    if (stretch->end <= FX_END_SYSTEM_CALL)
        put_exception(writer, &stretch->steps[stretch->count - (stretch->end == FX_END_SYSTEM_CALL)],
                      stretch->end);
    fx_mark_shown(writer->unit, stretch, stretch->count);
    put_timestamp(writer, stretch->count);
}

static void encode(void *context, struct fx_unit *unit, const struct fx_stretch *stretch)
{
    struct etm_writer writer = {.style = context, .unit = unit, .stretch = stretch};
    begin(&writer);
    for (size_t next = 1; next <= stretch->count; next++) {
        if (fx_ends_in_system_call(stretch, next - 1) || !put_step(&writer, next - 1))
            continue;
        if (writer.atom_count == 0)
            fx_mark_shown(unit, stretch, next);
        if (next < stretch->count && fx_take_sync(unit)) {
            flush_atoms(&writer);
            fx_mark_shown(unit, stretch, next);
            put_sync(unit);
            put_position(&writer, next, true);
        } else if (writer.branches_to_timestamp && !--writer.branches_to_timestamp) {
            flush_atoms(&writer);
            put_timestamp(&writer, next);
        }
    }
    end(&writer);
}

void fx_replay_as_etm(struct fx_builder *builder)
{
    bool is_framed = builder->streams->is_framed;
    struct etm_style style = {.has_timestamps = fx_flag(builder, "timestamps", true),
                              .has_return_stack = fx_flag(builder, "return_stack", false),
                              .marks_exception_returns = is_framed,
                              .timestamp_delay = fx_number(builder, "timestamp_delay", 0)};
    fx_replay(builder, &(struct fx_encoder){fx_classify_a64, encode, &style,
                                            is_framed ? FX_DRIVER_ETR : FX_DRIVER_TRBE});
}
