#include "core/perf/sample.h"

enum read_format { READ_ENABLED = 1, READ_RUNNING = 2, READ_ID = 4, READ_GROUP = 8, READ_LOST = 16 };
enum { BRANCH_HW_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19, BRANCH_ENTRY_SIZE = 24 };

/* A bit of sample_type on HarmonyOS's own kernel, for a list that comes before the stack. */
enum { HARMONY_SERVER_PIDS = 31 };

static const uint8_t wire_order[SAMPLE_PART_COUNT] = {
    SAMPLE_IDENTIFIER,
    SAMPLE_IP,
    SAMPLE_TID,
    SAMPLE_TIME,
    SAMPLE_ADDR,
    SAMPLE_ID,
    SAMPLE_STREAM_ID,
    SAMPLE_CPU,
    SAMPLE_PERIOD,
    SAMPLE_READ,
    SAMPLE_CALLCHAIN,
    SAMPLE_RAW,
    SAMPLE_BRANCH_STACK,
    SAMPLE_REGS_USER,
    SAMPLE_STACK_USER,
    SAMPLE_WEIGHT,
    SAMPLE_WEIGHT_STRUCT,
    SAMPLE_DATA_SRC,
    SAMPLE_TRANSACTION,
    SAMPLE_REGS_INTR,
    SAMPLE_PHYS_ADDR,
    SAMPLE_CGROUP,
    SAMPLE_DATA_PAGE_SIZE,
    SAMPLE_CODE_PAGE_SIZE,
    SAMPLE_AUX,
};

static uint64_t bits_set(uint64_t mask)
{
    return (uint64_t)__builtin_popcountll(mask);
}

static struct cursor take_counts(struct cursor *body, uint64_t format)
{
    uint64_t counters = format & READ_GROUP ? min_u64(cursor_u64(body), UINT32_MAX) : 1;
    return cursor_slice(body,
                        bits_set(format & (READ_ENABLED | READ_RUNNING)) +
                            counters * (1 + bits_set(format & (READ_ID | READ_LOST))),
                        8);
}

static struct cursor take_branches(struct cursor *body, uint64_t branch_sample_type)
{
    uint64_t count = cursor_u64(body);
    cursor_take(body, branch_sample_type & BRANCH_HW_INDEX ? 8 : 0);
    struct cursor entries = cursor_slice(body, count, BRANCH_ENTRY_SIZE);
    cursor_slice(body, branch_sample_type & BRANCH_COUNTERS ? count : 0, 8);
    return entries;
}

static struct cursor take_stack(struct cursor *body)
{
    struct cursor stack = cursor_slice(body, cursor_u64(body), 1);
    if (stack.left)
        stack.left = min_u64(stack.left, cursor_u64(body)); /* the part that was filled */
    return stack;
}

static struct cursor take_part(struct cursor *body, const struct event *event, enum sample_part part)
{
    switch (part) {
    case SAMPLE_READ:
        return take_counts(body, event->read_format);
    case SAMPLE_CALLCHAIN:
        return cursor_slice(body, cursor_u64(body), 8);
    case SAMPLE_RAW:
        return cursor_slice(body, cursor_u32(body), 1);
    case SAMPLE_BRANCH_STACK:
        return take_branches(body, event->branch_sample_type);
    case SAMPLE_REGS_USER:
    case SAMPLE_REGS_INTR: /* an ABI of 0 means that there were none */
        return cursor_slice(
            body,
            cursor_u64(body) ? bits_set(part == SAMPLE_REGS_USER ? event->regs_user : event->regs_intr) : 0,
            8);
    case SAMPLE_STACK_USER:
        if (event->sample_type & BIT(HARMONY_SERVER_PIDS))
            cursor_slice(body, cursor_u64(body), 8);
        return take_stack(body);
    case SAMPLE_AUX:
        return cursor_slice(body, cursor_u64(body), 1);
    default:
        return cursor_slice(body, 1, 8);
    }
}

bool sample_split(const struct record *record, struct sample *sample)
{
    if (!record->event)
        return false;
    struct cursor body = record->body;
    uint64_t wanted = record->event->sample_type & low_bits(SAMPLE_PART_COUNT);
    for (const uint8_t *part = wire_order; wanted; part++)
        if (wanted & BIT(*part)) {
            sample->parts[*part] = take_part(&body, record->event, *part);
            wanted &= ~BIT(*part);
        }
    return !body.overrun;
}
