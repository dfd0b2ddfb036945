/* A run as ETMv4: user code only, with the thread in the context ID. */
#include "etm.h"
#include "replay.h"
#include "trace.h"

enum { SHORT_ADDRESS_BITS = 17 };

struct etm_writer {
    struct fx_unit *unit;
    const struct fx_stretch *stretch;
    char atoms[32];
    size_t atom_count;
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

static void put_position(struct etm_writer *writer, size_t index)
{
    const struct fx_stretch *stretch = writer->stretch;
    struct fx_etm_context context = {.has_context_id = true, .context_id = stretch->tid};
    writer->unit->last_address = stretch->steps[index].address;
    fx_etm_put_address_and_context(writer->unit->out, writer->unit->last_address, &context);
    fx_etm_put_timestamp(writer->unit->out, fx_time_of_step(stretch, index));
}

static void put_sync(struct fx_unit *unit)
{
    fx_mark_sync(unit);
    fx_etm_put_sync(unit->out);
}

static void put_branch(struct etm_writer *writer, const struct fx_step *step)
{
    bool is_indirect = step->instruction.kind >= FX_INDIRECT_JUMP;
    writer->atoms[writer->atom_count++] = fx_is_taken(step) ? 'E' : 'N';
    if (is_indirect || writer->atom_count + 1 == sizeof writer->atoms)
        flush_atoms(writer);
    if (is_indirect)
        put_address(writer, step[1].address);
}

static void end(struct etm_writer *writer)
{
    const struct fx_stretch *stretch = writer->stretch;
    const struct fx_step *last = &stretch->steps[stretch->count - 1];
    struct fx_sink *out = writer->unit->out;
    flush_atoms(writer);
    if (stretch->end == FX_END_OVERFLOW) {
        fx_etm_put_overflow(out);
        writer->unit->next_sync = 0;
        return;
    }
    bool is_call = stretch->end == FX_END_SYSTEM_CALL;
    fx_etm_put_exception(out, is_call ? FX_ETM_EXCEPTION_CALL : FX_ETM_EXCEPTION_IRQ);
    put_address(writer, is_call ? last->address + FX_A64_INSTRUCTION_SIZE : last[1].address);
    fx_mark_shown(writer->unit, stretch, stretch->count);
    fx_etm_put_timestamp(out, fx_time_of_step(stretch, stretch->count));
}

static void encode(void *context, struct fx_unit *unit, const struct fx_stretch *stretch)
{
    (void)context;
    struct etm_writer writer = {.unit = unit, .stretch = stretch};
    if (fx_take_sync(unit))
        put_sync(unit);
    fx_etm_put_trace_on(unit->out);
    put_position(&writer, 0);
    for (size_t next = 1; next <= stretch->count; next++) {
        const struct fx_step *step = &stretch->steps[next - 1];
        if (step->instruction.kind < FX_CONDITIONAL)
            continue;
        put_branch(&writer, step);
        if (writer.atom_count == 0)
            fx_mark_shown(unit, stretch, next);
        if (next < stretch->count && fx_take_sync(unit)) {
            flush_atoms(&writer);
            fx_mark_shown(unit, stretch, next);
            put_sync(unit);
            put_position(&writer, next);
        }
    }
    end(&writer);
}

void fx_replay_as_etm(struct fx_builder *builder)
{
    enum fx_driver driver = builder->streams->is_framed ? FX_DRIVER_ETR : FX_DRIVER_TRBE;
    fx_replay(builder, &(struct fx_encoder){fx_classify_a64, encode, NULL, driver});
}
