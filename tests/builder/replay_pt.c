/* A run as Intel PT, with compressed addresses and, by default, returns. */
#include "arguments.h"
#include "pt.h"
#include "replay.h"

enum { MAX_DEFERRED = 8 };

/* As in the header's defaults. The core runs at the counter's rate, so a tick is a cycle. */
enum { TICKS_PER_CRYSTAL = 50, NOMINAL_RATIO = 10 };

struct pt_style {
    bool has_timing; /* MTC and CYC packets */
    unsigned mtc_period;
    bool has_timestamps, defers_tips, compresses_returns;
    bool keeps_calls; /* while the trace is off */
};

struct pt_writer {
    const struct pt_style *style;
    struct fx_unit *unit;
    uint64_t now; /* the end of the step in hand */
    char branches[FX_PT_SHORT_TNT_BITS];
    size_t branch_count;
    uint64_t deferred[MAX_DEFERRED];
    size_t deferred_count;
};

static void put_cycles_until(struct pt_writer *writer, uint64_t time)
{
    if (time > writer->unit->timed)
        fx_pt_put_cyc(writer->unit->out, time - writer->unit->timed);
    writer->unit->timed = time;
}

/* What goes ahead of a packet, or of a TNT's first branch. */
static void put_timing(struct pt_writer *writer)
{
    if (!writer->style->has_timing)
        return;
    uint64_t period = (uint64_t)TICKS_PER_CRYSTAL << writer->style->mtc_period;
    for (uint64_t count = writer->unit->timed / period + 1; count * period <= writer->now; count++) {
        put_cycles_until(writer, count * period);
        fx_put8(writer->unit->out, 0x59);
        fx_put8(writer->unit->out, count);
    }
    put_cycles_until(writer, writer->now);
}

/* A TMA for the TSC just written, and a CBR. */
static void put_crystal(struct pt_writer *writer)
{
    struct fx_sink *out = writer->unit->out;
    writer->unit->timed = writer->now;
    if (!writer->style->has_timing)
        return;
    uint64_t crystal = writer->now / TICKS_PER_CRYSTAL;
    const uint64_t bytes[] = {0x02, 0x73, crystal, crystal >> 8,  0, writer->now % TICKS_PER_CRYSTAL,
                              0,    0x02, 0x03,    NOMINAL_RATIO, 0};
    for (size_t i = 0; i < sizeof bytes / sizeof *bytes; i++)
        fx_put8(out, bytes[i]);
}

static void put_tsc(struct pt_writer *writer)
{
    if (writer->style->has_timestamps)
        fx_pt_put_tsc(writer->unit->out, writer->now);
    put_crystal(writer);
}

static void put_compressed_ip(struct pt_writer *writer, enum fx_pt_ip_packet packet, uint64_t ip)
{
    uint64_t changed = ip ^ writer->unit->last_address;
    enum fx_pt_ip_form form = fx_pt_whole_form(ip);
    if (changed >> 32 == 0)
        form = changed >> 16 == 0 ? FX_PT_UPDATE16 : FX_PT_UPDATE32;
    fx_pt_put_ip(writer->unit->out, packet, form, ip);
    writer->unit->last_address = ip;
}

static void flush_branches(struct pt_writer *writer)
{
    if (writer->branch_count > 0)
        fx_pt_put_short_tnt(writer->unit->out, writer->branches, writer->branch_count);
    for (size_t i = 0; i < writer->deferred_count; i++)
        put_compressed_ip(writer, FX_PT_TIP, writer->deferred[i]);
    writer->branch_count = writer->deferred_count = 0;
}

static void add_branch(struct pt_writer *writer, bool is_taken)
{
    if (writer->branch_count == 0)
        put_timing(writer);
    writer->branches[writer->branch_count++] = is_taken ? 'T' : 'N';
    if (writer->branch_count == FX_PT_SHORT_TNT_BITS)
        flush_branches(writer);
}

static void put_ip(struct pt_writer *writer, enum fx_pt_ip_packet packet, uint64_t ip)
{
    flush_branches(writer);
    put_timing(writer);
    put_compressed_ip(writer, packet, ip);
}

/* Only a TNT that has been begun can hold a TIP back. */
static void put_indirect(struct pt_writer *writer, uint64_t target)
{
    if (writer->style->defers_tips && writer->branch_count > 0 && writer->deferred_count < MAX_DEFERRED)
        writer->deferred[writer->deferred_count++] = target;
    else
        put_ip(writer, FX_PT_TIP, target);
}

static void put_sync(struct pt_writer *writer, const uint64_t *ip)
{
    if (ip)
        put_timing(writer);
    fx_mark_sync(writer->unit);
    fx_pt_put_sync(writer->unit->out, writer->style->has_timestamps ? &writer->now : NULL, ip);
    put_crystal(writer);
    writer->unit->last_address = ip ? *ip : 0;
    writer->unit->return_count = 0;
}

/* Every return takes one address off the stack, whether it goes there or not. */
static void put_return(struct pt_writer *writer, uint64_t target)
{
    struct fx_unit *unit = writer->unit;
    if (unit->return_count > 0 && unit->return_addresses[--unit->return_count] == target)
        add_branch(writer, true);
    else
        put_ip(writer, FX_PT_TIP, target);
}

/* Returns whether the step left a mark in the trace. */
static bool put_step(struct pt_writer *writer, const struct fx_step *step)
{
    if (!fx_step_runs(step)) {
        put_ip(writer, FX_PT_FUP, step->address);
        put_ip(writer, FX_PT_TIP, step[1].address);
        return true;
    }
    enum fx_instruction_kind kind = step->instruction.kind;
    uint64_t after = step->address + step->instruction.size;
    /* The processor does not count a call to the next instruction. */
    bool pushes = kind == FX_INDIRECT_CALL || (kind == FX_CALL && step[1].address != after);
    if (pushes && writer->style->compresses_returns)
        fx_push_return(writer->unit, after, FX_MAX_RETURN_STACK);
    if (kind == FX_CONDITIONAL)
        add_branch(writer, fx_is_taken(step));
    else if (kind == FX_RETURN)
        put_return(writer, step[1].address);
    else if (kind == FX_SYSTEM_CALL || kind == FX_EXCEPTION_RETURN)
        put_ip(writer, FX_PT_TIP, step[1].address);
    else if (kind >= FX_INDIRECT_JUMP)
        put_indirect(writer, step[1].address);
    else
        return false;
    return true;
}

static void flow_on(struct pt_writer *writer, const struct fx_stretch *stretch)
{
    /* A new buffer's unit has told no time yet. */
    if (writer->unit->out->total == 0)
        writer->unit->timed = writer->now;
    if (fx_take_sync(writer->unit))
        put_sync(writer, &stretch->steps[0].address);
    else if (!writer->style->has_timing)
        put_tsc(writer);
}

static void begin(struct pt_writer *writer, const struct fx_stretch *stretch)
{
    if (stretch->start == FX_START_FLOWING) {
        flow_on(writer, stretch);
        return;
    }
    bool follows_overflow = stretch->start == FX_START_AFTER_OVERFLOW;
    if (follows_overflow || !writer->style->keeps_calls)
        writer->unit->return_count = 0;
    if (!follows_overflow && fx_take_sync(writer->unit))
        put_sync(writer, NULL);
    else
        put_tsc(writer);
    put_ip(writer, follows_overflow ? FX_PT_FUP : FX_PT_TIP_PGE, stretch->steps[0].address);
}

static void end(struct pt_writer *writer, const struct fx_stretch *stretch)
{
    struct fx_sink *out = writer->unit->out;
    flush_branches(writer);
    if (stretch->end == FX_END_FLOWING)
        return;
    if (stretch->end == FX_END_OVERFLOW) {
        fx_pt_put_overflow(out);
        writer->unit->last_address = 0;
        return;
    }
    put_timing(writer);
    put_tsc(writer);
    if (stretch->end != FX_END_SYSTEM_CALL)
        put_ip(writer, FX_PT_FUP, stretch->steps[stretch->count].address);
    fx_pt_put_ip(out, FX_PT_TIP_PGD, FX_PT_NO_IP, 0);
}

static void encode(void *context, struct fx_unit *unit, const struct fx_stretch *stretch)
{
    struct pt_writer writer = {.style = context, .unit = unit, .now = stretch->time};
    begin(&writer, stretch);
    for (size_t next = 1; next <= stretch->count; next++) {
        writer.now = fx_time_of_step(stretch, next);
        if (fx_ends_in_system_call(stretch, next - 1) || !put_step(&writer, &stretch->steps[next - 1]))
            continue;
        bool syncs = next < stretch->count && fx_take_sync(unit);
        if (syncs)
            flush_branches(&writer);
        if (writer.branch_count == 0)
            fx_mark_shown(unit, stretch, next);
        if (syncs)
            put_sync(&writer, &stretch->steps[next].address);
    }
    end(&writer, stretch);
    fx_mark_shown(unit, stretch, stretch->count);
}

void fx_replay_as_pt(struct fx_builder *builder)
{
    struct pt_style style = {.has_timing = fx_flag(builder, "timing", false),
                             .mtc_period = (unsigned)fx_number(builder, "mtc_period", 0) % 16,
                             .has_timestamps = fx_flag(builder, "timestamps", true),
                             .defers_tips = fx_flag(builder, "defer", false),
                             .compresses_returns = !fx_flag(builder, "noretcomp", false),
                             .keeps_calls = fx_flag(builder, "keep_calls", false)};
    fx_replay(builder, &(struct fx_encoder){fx_classify_x86_64, encode, &style, FX_DRIVER_PT});
}
