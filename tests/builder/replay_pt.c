/* A run as Intel PT: user code only, with compressed addresses and returns. */
#include "pt.h"
#include "replay.h"

enum { RETURN_STACK_DEPTH = 64 };

struct pt_writer {
    struct fx_unit *unit;
    char branches[FX_PT_SHORT_TNT_BITS];
    size_t branch_count;
    uint64_t calls[RETURN_STACK_DEPTH];
    size_t call_count;
};

static void flush_branches(struct pt_writer *writer)
{
    if (writer->branch_count > 0)
        fx_pt_put_short_tnt(writer->unit->out, writer->branches, writer->branch_count);
    writer->branch_count = 0;
}

static void add_branch(struct pt_writer *writer, bool is_taken)
{
    writer->branches[writer->branch_count++] = is_taken ? 'T' : 'N';
    if (writer->branch_count == FX_PT_SHORT_TNT_BITS)
        flush_branches(writer);
}

static void put_ip(struct pt_writer *writer, enum fx_pt_ip_packet packet, uint64_t ip)
{
    uint64_t changed = ip ^ writer->unit->last_address;
    enum fx_pt_ip_form form = fx_pt_whole_form(ip);
    if (changed >> 32 == 0)
        form = changed >> 16 == 0 ? FX_PT_UPDATE16 : FX_PT_UPDATE32;
    flush_branches(writer);
    fx_pt_put_ip(writer->unit->out, packet, form, ip);
    writer->unit->last_address = ip;
}

static void put_sync(struct pt_writer *writer, uint64_t time, const uint64_t *ip)
{
    fx_mark_sync(writer->unit);
    fx_pt_put_sync(writer->unit->out, &time, ip);
    writer->unit->last_address = ip ? *ip : 0;
    writer->call_count = 0;
}

static void push_call(struct pt_writer *writer, uint64_t address)
{
    /* Forgetting calls is always safe: their returns then carry an address. */
    if (writer->call_count == RETURN_STACK_DEPTH)
        writer->call_count = 0;
    writer->calls[writer->call_count++] = address;
}

static void put_return(struct pt_writer *writer, uint64_t target)
{
    if (writer->call_count > 0 && target - writer->calls[--writer->call_count] <= FX_LONGEST_INSTRUCTION) {
        add_branch(writer, true);
    } else {
        writer->call_count = 0;
        put_ip(writer, FX_PT_TIP, target);
    }
}

/* Returns whether the instruction left a mark in the trace. */
static bool put_step(struct pt_writer *writer, const struct fx_step *step)
{
    enum fx_instruction_kind kind = step->instruction.kind;
    if (kind == FX_CALL || kind == FX_INDIRECT_CALL)
        push_call(writer, step->address);
    if (kind == FX_CONDITIONAL)
        add_branch(writer, fx_is_taken(step));
    else if (kind == FX_RETURN)
        put_return(writer, step[1].address);
    else if (kind >= FX_INDIRECT_JUMP)
        put_ip(writer, FX_PT_TIP, step[1].address);
    else
        return false;
    return true;
}

static void begin(struct pt_writer *writer, const struct fx_stretch *stretch)
{
    if (!stretch->follows_overflow && fx_take_sync(writer->unit))
        put_sync(writer, stretch->time, NULL);
    else
        fx_pt_put_tsc(writer->unit->out, stretch->time);
    put_ip(writer, stretch->follows_overflow ? FX_PT_FUP : FX_PT_TIP_PGE, stretch->steps[0].address);
}

static void end(struct pt_writer *writer, const struct fx_stretch *stretch)
{
    struct fx_sink *out = writer->unit->out;
    flush_branches(writer);
    if (stretch->end == FX_END_OVERFLOW) {
        fx_pt_put_overflow(out);
        writer->unit->last_address = 0;
        return;
    }
    fx_pt_put_tsc(out, fx_time_of_step(stretch, stretch->count));
    if (stretch->end == FX_END_INTERRUPT)
        put_ip(writer, FX_PT_FUP, stretch->steps[stretch->count].address);
    fx_pt_put_ip(out, FX_PT_TIP_PGD, FX_PT_NO_IP, 0);
}

static void encode(void *context, struct fx_unit *unit, const struct fx_stretch *stretch)
{
    (void)context;
    struct pt_writer writer = {.unit = unit};
    begin(&writer, stretch);
    for (size_t next = 1; next <= stretch->count; next++) {
        if (!put_step(&writer, &stretch->steps[next - 1]))
            continue;
        bool syncs = next < stretch->count && fx_take_sync(unit);
        if (syncs)
            flush_branches(&writer);
        if (writer.branch_count == 0)
            fx_mark_shown(unit, stretch, next);
        if (syncs)
            put_sync(&writer, fx_time_of_step(stretch, next), &stretch->steps[next].address);
    }
    end(&writer, stretch);
    fx_mark_shown(unit, stretch, stretch->count);
}

void fx_replay_as_pt(struct fx_builder *builder)
{
    fx_replay(builder, &(struct fx_encoder){fx_classify_x86_64, encode, NULL, FX_DRIVER_PT});
}
