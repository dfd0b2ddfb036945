#include "records.h"

#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "feature_sections.h"

enum { MAPPING_PRIVATE = 2 };

uint64_t fx_read_cpu_mode(struct fx_builder *builder)
{
    return fx_number(builder, "misc", fx_flag(builder, "kernel", false) ? FX_MISC_KERNEL : FX_MISC_USER);
}

static struct fx_sink body_with_thread(struct fx_builder *builder, uint64_t pid, uint64_t tid)
{
    struct fx_sink body = fx_new_sink(builder);
    fx_put32(&body, pid);
    fx_put32(&body, tid);
    return body;
}

static void finish(struct fx_builder *builder, uint32_t type, uint64_t misc, struct fx_sink *body,
                   const struct fx_identity *identity)
{
    struct fx_sink *out = fx_out(builder);
    fx_put_sample_id(builder, body, identity);
    fx_put_record(builder, out, type, misc, body);
}

static void write_comm(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    uint64_t misc = fx_flag(builder, "exec", false) ? FX_MISC_COMM_EXEC : 0;
    struct fx_sink body = body_with_thread(builder, identity.pid, identity.tid);
    fx_put_string(&body, fx_required_text(builder), 8);
    finish(builder, FX_RECORD_COMM, misc, &body, &identity);
}

static struct fx_mapping read_mapping(struct fx_builder *builder)
{
    bool is_data = fx_flag(builder, "data", false);
    struct fx_mapping mapping = {0};
    mapping.misc = fx_read_cpu_mode(builder) | (is_data ? FX_MISC_MMAP_DATA : 0);
    mapping.start = fx_number(builder, "start", 0x400000);
    mapping.size = fx_number(builder, "size", 0x1000);
    mapping.file_offset = fx_number(builder, "pgoff", 0);
    mapping.protection = is_data ? FX_PROTECTION_READ_WRITE : FX_PROTECTION_READ_EXECUTE;
    mapping.path = fx_required_text(builder);
    return mapping;
}

static struct fx_sink body_with_range(struct fx_builder *builder, const struct fx_identity *identity,
                                      const struct fx_mapping *mapping)
{
    struct fx_sink body = body_with_thread(builder, identity->pid, identity->tid);
    fx_put64(&body, mapping->start);
    fx_put64(&body, mapping->size);
    fx_put64(&body, mapping->file_offset);
    return body;
}

static void write_mmap(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    struct fx_mapping mapping = read_mapping(builder);
    struct fx_sink body = body_with_range(builder, &identity, &mapping);
    fx_put_string(&body, mapping.path, 8);
    finish(builder, FX_RECORD_MMAP, mapping.misc, &body, &identity);
}

void fx_write_mmap2(struct fx_builder *builder, const struct fx_identity *identity,
                    const struct fx_mapping *mapping)
{
    struct fx_sink body = body_with_range(builder, identity, mapping);
    /* With no build-id these 24 bytes are the device and inode, left at zero. */
    fx_put8(&body, mapping->build_id->size);
    fx_put_fill(&body, 0, 3);
    fx_put_build_id(builder, &body, mapping->build_id);
    fx_put32(&body, mapping->protection);
    fx_put32(&body, MAPPING_PRIVATE);
    fx_put_string(&body, mapping->path, 8);
    finish(builder, FX_RECORD_MMAP2, mapping->misc | (mapping->build_id->size ? FX_MISC_MMAP_BUILD_ID : 0),
           &body, identity);
}

static void write_mmap2(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    struct fx_mapping mapping = read_mapping(builder);
    struct fx_sink build_id = {0};
    fx_put_hex(builder, &build_id, fx_text(builder, "build_id", ""));
    mapping.build_id = &build_id;
    mapping.protection = fx_number(builder, "prot", mapping.protection);
    fx_write_mmap2(builder, &identity, &mapping);
    fx_sink_free(&build_id);
}

static void write_fork_or_exit(struct fx_builder *builder)
{
    const uint32_t *type = fx_detail(builder);
    struct fx_identity identity = fx_read_identity(builder);
    uint64_t parent = fx_number(builder, "ppid", identity.pid);
    struct fx_sink body = fx_new_sink(builder);
    fx_put32(&body, identity.pid);
    fx_put32(&body, parent);
    fx_put32(&body, identity.tid);
    fx_put32(&body, fx_number(builder, "ptid", parent));
    fx_put64(&body, identity.time);
    finish(builder, *type, fx_number(builder, "misc", 0), &body, &identity);
}

static uint64_t read_switch_direction(struct fx_builder *builder)
{
    return (fx_flag(builder, "out", false) ? FX_MISC_SWITCH_OUT : 0U) |
           (fx_flag(builder, "preempt", false) ? FX_MISC_SWITCH_PREEMPT : 0U);
}

static void write_switch(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    struct fx_sink body = fx_new_sink(builder);
    finish(builder, FX_RECORD_SWITCH, read_switch_direction(builder), &body, &identity);
}

static void write_switch_cpu_wide(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    uint64_t other = fx_number(builder, "other_pid", 0);
    struct fx_sink body = body_with_thread(builder, other, fx_number(builder, "other_tid", other));
    finish(builder, FX_RECORD_SWITCH_CPU_WIDE, read_switch_direction(builder), &body, &identity);
}

void fx_write_context_switch(struct fx_builder *builder, const struct fx_identity *from,
                             const struct fx_identity *to)
{
    struct fx_sink body = body_with_thread(builder, to->pid, to->tid);
    finish(builder, FX_RECORD_SWITCH_CPU_WIDE, FX_MISC_SWITCH_OUT, &body, from);
    body = body_with_thread(builder, from->pid, from->tid);
    finish(builder, FX_RECORD_SWITCH_CPU_WIDE, 0, &body, to);
}

void fx_write_itrace_start(struct fx_builder *builder, const struct fx_identity *identity)
{
    struct fx_sink body = body_with_thread(builder, identity->pid, identity->tid);
    finish(builder, FX_RECORD_ITRACE_START, 0, &body, identity);
}

static void write_itrace_start(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    fx_write_itrace_start(builder, &identity);
}

void fx_write_aux(struct fx_builder *builder, const struct fx_identity *identity, uint64_t offset,
                  uint64_t size, uint64_t flags)
{
    struct fx_sink body = fx_new_sink(builder);
    fx_put64(&body, offset);
    fx_put64(&body, size);
    fx_put64(&body, flags);
    finish(builder, FX_RECORD_AUX, 0, &body, identity);
}

static void write_aux(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    uint64_t offset = fx_number(builder, "offset", 0);
    uint64_t size = fx_number(builder, "size", 0);
    fx_write_aux(builder, &identity, offset, size, fx_number(builder, "flags", 0));
}

static void write_hw_id(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    uint64_t word = fx_required_number(builder);
    word |= fx_number(builder, "sink", 0) << 8;
    word |= fx_number(builder, "minor", 0) << 56;
    word |= fx_number(builder, "major", 0) << 60;
    struct fx_sink body = fx_new_sink(builder);
    fx_put64(&body, word);
    finish(builder, FX_RECORD_HW_ID, 0, &body, &identity);
}

static void write_lost(struct fx_builder *builder)
{
    struct fx_identity identity = fx_read_identity(builder);
    struct fx_sink body = fx_new_sink(builder);
    fx_put64(&body, fx_event_of(builder, &identity)->id);
    fx_put64(&body, fx_operand(builder, "count", 1));
    finish(builder, FX_RECORD_LOST, 0, &body, &identity);
}

static void write_time_conv(struct fx_builder *builder)
{
    struct fx_sink body = fx_new_sink(builder);
    fx_put64(&body, fx_number(builder, "shift", 0));
    fx_put64(&body, fx_number(builder, "mult", 1));
    fx_put64(&body, fx_number(builder, "zero", 0));
    if (!fx_flag(builder, "old", false)) {
        fx_put64(&body, fx_number(builder, "cycles", 0));
        fx_put64(&body, fx_number(builder, "mask", 0));
        fx_put8(&body, fx_flag(builder, "cap_zero", true));
        fx_put8(&body, fx_flag(builder, "cap_short", fx_has(builder, "mask")));
        fx_put_fill(&body, 0, 6);
    }
    fx_put_record(builder, fx_out_or_waiting(builder, &builder->container->clock_records),
                  FX_RECORD_TIME_CONV, 0, &body);
}

void fx_write_finished_round(struct fx_builder *builder)
{
    struct fx_sink body = fx_new_sink(builder);
    fx_put_record(builder, fx_out(builder), FX_RECORD_FINISHED_ROUND, 0, &body);
}

static void write_any_record(struct fx_builder *builder)
{
    struct fx_sink *out = fx_out(builder);
    uint32_t type = (uint32_t)fx_required_number(builder);
    uint64_t misc = fx_number(builder, "misc", 0);
    struct fx_sink body = fx_new_sink(builder);
    fx_run_block_into(builder, &body);
    if (!fx_has(builder, "size")) {
        fx_put_record(builder, out, type, misc, &body);
        return;
    }
    fx_put32(out, type);
    fx_put16(out, misc);
    fx_put16(out, fx_number(builder, "size", 0));
    fx_put(out, body.data, body.size);
    fx_sink_free(&body);
}

const struct fx_command fx_record_commands[] = {
    {"comm", write_comm, NULL},
    {"mmap", write_mmap, NULL},
    {"mmap2", write_mmap2, NULL},
    {"fork", write_fork_or_exit, &(const uint32_t){FX_RECORD_FORK}},
    {"exit", write_fork_or_exit, &(const uint32_t){FX_RECORD_EXIT}},
    {"switch", write_switch, NULL},
    {"switch_cpu_wide", write_switch_cpu_wide, NULL},
    {"itrace_start", write_itrace_start, NULL},
    {"aux", write_aux, NULL},
    {"hw_id", write_hw_id, NULL},
    {"lost", write_lost, NULL},
    {"time_conv", write_time_conv, NULL},
    {"finished_round", fx_write_finished_round, NULL},
    {"record", write_any_record, NULL},
    {NULL, NULL, NULL},
};
