#include "core/flow/flow.h"

#include "core/flow/stretches.h"
#include "core/places/images.h"

#include <inttypes.h>

struct flow {
    struct job *job;
    struct stretches stretches;
};

struct flow *flow_create(struct job *job, insn_measurer *measure, void *context)
{
    struct flow *flow = malloc(sizeof *flow);
    if (flow)
        *flow = (struct flow){job, {.job = job, .measure = measure, .measure_context = context}};
    return flow;
}

void flow_free(struct flow *flow)
{
    if (flow)
        stretches_free(&flow->stretches);
    free(flow);
}

static struct td_item *emit_range(struct job *job, uint64_t offset, const struct place *first, uint64_t last,
                                  uint64_t count)
{
    struct td_item *item = emit(job, &range_kind, offset);
    item_set_place(item, TD_RANGE_PLACE, first);
    item_set(item, TD_RANGE_LAST, last);
    item_set(item, TD_RANGE_COUNT, count);
    return item;
}

/* Whether two places are as far apart in one image as they are in memory. */
static bool lie_together(const struct place *a, const struct place *b)
{
    const union td_value *x = a->values, *y = b->values;
    return x[TD_PLACE_DSO].image == y[TD_PLACE_DSO].image &&
           (!x[TD_PLACE_DSO].image || y[TD_PLACE_DSO_OFFSET].number - x[TD_PLACE_DSO_OFFSET].number ==
                                          y[TD_PLACE_ADDRESS].number - x[TD_PLACE_ADDRESS].number);
}

/* NULL if the block runs from one mapping into another, and must be split. */
static struct td_item *emit_whole_range(struct job *job, uint64_t offset, struct moment moment,
                                        const struct block *block)
{
    struct place first = *places_resolve(job->places, moment, block->first);
    if (!lie_together(&first, places_resolve(job->places, moment, block->last)))
        return NULL;
    return emit_range(job, offset, &first, block->last, block->count);
}

static struct td_item *emit_split_ranges(struct job *job, uint64_t offset, const struct stretch *stretch)
{
    const struct insn *first = stretch->insns, *end = first + stretch->count;
    struct td_item *item = NULL;
    for (const struct insn *last = first; last < end; last++) {
        if (last + 1 < end && lie_together(&first->place, &last[1].place))
            continue;
        item = emit_range(job, offset, &first->place, last->place.values[TD_PLACE_ADDRESS].number,
                          (uint64_t)(last - first) + 1);
        first = last + 1;
    }
    return item;
}

static struct td_item *emit_insns(struct job *job, uint64_t offset, const struct stretch *stretch)
{
    struct td_item *item = NULL;
    for (const struct insn *insn = stretch->insns, *end = insn + stretch->count; insn < end; insn++) {
        item = emit(job, &insn_kind, offset);
        item_set_place(item, TD_INSN_PLACE, &insn->place);
        item_set_text(item, TD_INSN_TEXT, insn->text);
        item_set_bytes(item, insn->bytes, insn->size);
    }
    return item;
}

static struct td_item *emit_samples(struct job *job, uint64_t offset, const struct stretch *stretch)
{
    struct td_item *item = NULL;
    bool each = job->selection->asked.flags & TD_SELECT_SAMPLE_EACH_INSN;
    for (uint32_t i = 0, weight; i < stretch->count; i += weight) {
        const struct insn *insn = &stretch->insns[i];
        weight = each ? 1 : insn->stay;
        item = emit(job, &sample_kind, offset);
        item_set_place(item, TD_SAMPLE_PLACE, &insn->place);
        item_set(item, TD_SAMPLE_WEIGHT, weight);
    }
    return item;
}

static void report_fault(struct flow *flow, uint64_t offset, struct moment moment, enum walk_fault fault,
                         uint64_t address)
{
    if (fault == WALK_NO_MEMORY) {
        job_fail(flow->job, TD_NO_MEMORY, "out of memory for instructions");
    } else if (fault == WALK_NO_CODE) {
        flow_missing_code(flow, offset, moment, address);
    } else {
        struct td_item *item =
            emit_error(flow->job, offset, TD_CAUSE_DAMAGED, "the traced instructions do not fit the code",
                       "check that the binary is the one that ran");
        item_set(item, TD_ERROR_ADDRESS, address);
    }
}

/* `tracker` is NULL unless the item last emitted ends its block. */
static void give_cycles(struct tracker *tracker, struct td_item *item)
{
    if (tracker && item)
        tracker_give_cycles(tracker, item);
}

static void emit_block(struct flow *flow, struct tracker *tracker, uint64_t offset, struct moment moment,
                       const struct block *block)
{
    struct job *job = flow->job;
    uint32_t due = job->levels & (TD_LEVEL_INSN | TD_LEVEL_RANGE | TD_LEVEL_SAMPLE);
    struct td_item *whole =
        due & TD_LEVEL_RANGE && block->count ? emit_whole_range(job, offset, moment, block) : NULL;
    if (whole) {
        give_cycles(tracker, whole);
        due &= ~(uint32_t)TD_LEVEL_RANGE;
    }
    if (!due)
        return;
    for (struct block rest = *block; rest.count && !job->stopped;) {
        struct stretch walked;
        const struct stretch *stretch = stretch_find(&flow->stretches, moment, &rest);
        if (UNLIKELY(!stretch)) {
            enum walk_fault fault = stretch_walk(&flow->stretches, moment, &rest, &walked);
            if (fault) {
                report_fault(flow, offset, moment, fault, walked.end);
                return;
            }
            stretch = &walked;
        }
        struct tracker *ending = rest.count == stretch->count ? tracker : NULL;
        if (due & TD_LEVEL_RANGE)
            give_cycles(ending, emit_split_ranges(job, offset, stretch));
        if (due & TD_LEVEL_INSN)
            give_cycles(ending, emit_insns(job, offset, stretch));
        if (due & TD_LEVEL_SAMPLE)
            give_cycles(ending, emit_samples(job, offset, stretch));
        rest.first = stretch->end;
        rest.count -= stretch->count;
    }
}

void flow_block(struct flow *flow, uint64_t offset, struct moment moment, const struct block *block)
{
    emit_block(flow, NULL, offset, moment, block);
}

void flow_tracked_block(struct flow *flow, struct tracker *tracker, uint64_t offset,
                        const struct block *block)
{
    tracker_publish(tracker);
    emit_block(flow, tracker, offset, tracker->moment, block);
}

struct td_item *emit_branch(struct job *job, uint64_t offset, struct moment moment, uint64_t from,
                            uint64_t to, enum td_branch_kind kind)
{
    struct td_item *item = emit(job, &branch_kind, offset);
    if (from != NO_ADDRESS)
        item_set_place(item, TD_BRANCH_FROM, places_resolve(job->places, moment, from));
    if (to != NO_ADDRESS)
        item_set_place(item, TD_BRANCH_TO, places_resolve(job->places, moment, to));
    item_set(item, TD_BRANCH_KIND, kind);
    return item;
}

void flow_branch(struct flow *flow, uint64_t offset, struct moment moment, uint64_t from, uint64_t to,
                 enum td_branch_kind kind)
{
    if (flow->job->levels & TD_LEVEL_BRANCH)
        emit_branch(flow->job, offset, moment, from, to, kind);
}

static const char *advice_for(const struct recording *recording, const struct region *region)
{
    if (!region->image)
        return recording->container == CONTAINER_PERF
                   ? "record with MMAP and context-switch records, or give the code with --image FILE@ADDRESS"
                   : "give the code with --image FILE[@ADDRESS]";
    switch (image_of(region->image)->is.kind) {
    case IMAGE_ANONYMOUS:
        return "run perf inject --jit, or give a copy of that memory with --image FILE@ADDRESS";
    case IMAGE_KERNEL:
        return "record with --kcore, or give the kernel with --vmlinux FILE";
    case IMAGE_MODULE:
    case IMAGE_KSYMBOL:
        return "record with --kcore";
    default:
        return "give its directory with --symdir DIR, or use --symfs or --buildid-dir";
    }
}

/* Where nothing is mapped, the cause is often that the wrong process, or none, was looked in. */
static const struct td_text *describe_process(struct job *job, int32_t pid)
{
    if (pid != NO_THREAD)
        return job_format_text(job, "in process %" PRId32, pid);
    if (job->context.known & TD_KNOWN_TID)
        return job_format_text(job, "no record gives the process of thread %" PRId32, job->context.tid);
    return job_format_text(job, "no record says which thread ran");
}

void flow_missing_code(struct flow *flow, uint64_t offset, struct moment moment, uint64_t address)
{
    struct job *job = flow->job;
    struct region region = places_region(job->places, moment, address);
    const char *message = region.image ? image_want_of_code(image_of(region.image))
                                       : "the trace reaches an address where nothing is mapped";
    struct td_item *item =
        emit_error(job, offset, TD_CAUSE_NO_IMAGE, message, advice_for(job->recording, &region));
    item_set(item, TD_ERROR_ADDRESS, address);
    if (!region.image) {
        if (job->recording->container == CONTAINER_PERF)
            item_set_text(item, TD_ERROR_DETAIL, describe_process(job, moment.pid));
        return;
    }
    item->values[TD_ERROR_DSO].image = region.image;
    item->present |= BIT(TD_ERROR_DSO);
    item_set_text(item, TD_ERROR_DETAIL,
                  job_format_text(job, "mapped at 0x%" PRIx64 "-0x%" PRIx64 ", dso offset 0x%" PRIx64,
                                  region.mapping_start, region.mapping_end,
                                  region.dso_offset + (address - region.first)));
}

void flow_sideband(struct flow *flow, uint64_t offset, uint32_t record_type, uint64_t file_offset)
{
    emit_sideband(flow->job, offset, record_type, file_offset);
}
