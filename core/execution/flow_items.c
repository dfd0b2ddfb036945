#include "core/execution/flow_items.h"

#include "core/execution/t32.h"

/* Items point straight at these values. */
struct insn {
    struct lasting_fields fields;
    union td_value values[TD_INSN_FILE + TD_SOURCE_FIELDS];
    uint32_t in_symbol; /* how many from this one on are in its symbol */
};

struct branch_fields {
    struct lasting_fields fields;
    union td_value values[TD_BRANCH_TO_FILE + TD_SOURCE_FIELDS];
};

static struct place place_in(const struct flow_items *items, const struct code_region *region,
                             uint64_t address)
{
    return places_resolve_in(items->job->places, &region->region, address);
}

static bool share_symbol(const union td_value *a, const union td_value *b)
{
    return a[TD_PLACE_SYMBOL].text == b[TD_PLACE_SYMBOL].text;
}

struct spelling {
    struct graph *graph;
    struct insn *next, *end;
    bool is_exhausted;
};

static bool take_text(void *context, size_t size, const char *mnemonic, const char *operands)
{
    struct spelling *spelling = context;
    if (spelling->next == spelling->end || size != spelling->next->fields.size)
        return false;
    char spelled[INSN_TEXT_ROOM];
    size_t length = insn_text(spelled, mnemonic, operands);
    struct td_text *text = graph_allocate(spelling->graph, sizeof *text + length + 1);
    spelling->is_exhausted = !text;
    if (!text)
        return false;
    *text = td_text_make(memcpy(text + 1, spelled, length), length);
    spelling->next->values[TD_INSN_TEXT].text = text;
    spelling->next++->fields.present |= BIT(TD_INSN_TEXT);
    return true;
}

/* Gives the instructions their bytes and their text. False if the job has failed. */
static bool spell_insns(struct flow_items *items, const struct block *block, struct insn *insns)
{
    enum { MOST_AT_ONCE = 1024 }; /* or each unknown instruction would cost the rest of a long block */
    uint8_t *bytes = graph_allocate(items->graph, block->is.size + TD_BYTES_SLACK);
    size_t done = 0;
    for (size_t i = 0; bytes && i < 2 && done < block->is.size; i++)
        done += places_read_code_in(items->job->places, &block->step.regions[i]->region,
                                    block->is.address + done, bytes + done, block->is.size - done);
    if (bytes && done < block->is.size) {
        job_fail(items->job, TD_IO_FAILED, "a binary could not be read: it shrank, or its device failed");
        return false;
    }
    struct spelling spelling = {items->graph, insns, insns + block->is.count, !bytes};
    for (struct insn *insn = insns; bytes && insn < spelling.end; bytes += insn++->fields.size)
        insn->fields.bytes = bytes;
    uint8_t it_state = block->is.it_state;
    while (spelling.next < spelling.end && !spelling.is_exhausted) {
        const struct insn *first = spelling.next;
        uint64_t address = first->values[TD_PLACE_ADDRESS].number;
        disassemble(&items->disassembler, block->is.isa, it_state, address, first->fields.bytes,
                    min_u64(block_end(block) - address, MOST_AT_ONCE), take_text, &spelling);
        spelling.next += spelling.next == first;
        for (; block->is.isa == ISA_T32 && first < spelling.next; first++)
            it_state = it_state_after(it_state, first->fields.bytes);
    }
    return !spelling.is_exhausted;
}

static bool describe_insns(struct flow_items *items, struct block *block)
{
    struct insn *insns = graph_allocate(items->graph, block->is.count * sizeof *insns);
    uint64_t address = block_end(block);
    for (uint32_t i = block->is.count; insns && i--;) {
        struct insn *insn = &insns[i];
        insn->fields.size = block_insn_size(block, i);
        address -= insn->fields.size;
        struct place place = place_in(items, block->step.regions[0], address);
        struct td_item item = {.values = insn->values};
        item_set_place(&item, TD_INSN_PLACE, TD_INSN_FILE, &place);
        insn->fields.kind = &insn_kind;
        insn->fields.present = item.present;
        insn->fields.identity.number = items->last_identity + 1 + i;
        bool goes_on = i + 1 < block->is.count && share_symbol(insn->values, insn[1].values);
        insn->in_symbol = 1 + (goes_on ? insn[1].in_symbol : 0);
    }
    items->last_identity += block->is.count;
    if (insns && (!(items->job->levels & TD_LEVEL_INSN) || spell_insns(items, block, insns)))
        block->insns = insns;
    else
        job_fail(items->job, TD_NO_MEMORY, "out of memory for instructions");
    return block->insns;
}

static void set_branch_fields(const struct flow_items *items, struct td_item *item,
                              const struct branch *branch)
{
    const uint64_t ends[] = {branch->is.from, branch->is.to};
    for (unsigned end = 0; end < 2; end++) {
        if (!branch->step.regions[end])
            continue;
        struct place place = place_in(items, branch->step.regions[end], ends[end]);
        item_set_place(item, end ? TD_BRANCH_TO : TD_BRANCH_FROM,
                       end ? TD_BRANCH_TO_FILE : TD_BRANCH_FROM_FILE, &place);
    }
    item_set(item, TD_BRANCH_KIND, branch->is.kind);
    item_set_if(item, TD_BRANCH_EXCEPTION_TYPE, branch->is.exception, branch->is.exception - 1U);
}

static bool describe_branch(struct flow_items *items, struct branch *branch)
{
    struct branch_fields *fields = branch->fields = graph_allocate(items->graph, sizeof *fields);
    if (!fields) {
        job_fail(items->job, TD_NO_MEMORY, "out of memory for branches");
        return false;
    }
    struct td_item item = {.values = fields->values};
    set_branch_fields(items, &item, branch);
    fields->fields =
        (struct lasting_fields){&branch_kind, item.present, .identity.number = ++items->last_identity};
    return true;
}

static void set_place(struct td_item *item, unsigned file_field, const struct insn *insn)
{
    memcpy(item->values, insn->values, TD_PLACE_FIELDS * sizeof *item->values);
    memcpy(item->values + file_field, insn->values + TD_INSN_FILE, TD_SOURCE_FIELDS * sizeof *item->values);
    item->present = (insn->fields.present & low_bits(TD_PLACE_FIELDS)) |
                    insn->fields.present >> TD_INSN_FILE << file_field;
}

static void set_extent(struct td_item *range, const struct block *block)
{
    item_set(range, TD_RANGE_LAST, block_last(block));
    item_set(range, TD_RANGE_COUNT, block->is.count);
}

static bool samples_each_insn(const struct job *job)
{
    return job->selection->asked.flags & TD_SELECT_SAMPLE_EACH_INSN;
}

/* Where an item goes, and which items of a step take the tracker's cycles. */
struct listing_position {
    struct tracker *tracker;
    uint64_t offset;
    enum { CYCLES_ON_NONE, CYCLES_ON_FIRST, CYCLES_ON_LAST } cycles;
};

static ALWAYS_INLINE void offer_cycles(const struct listing_position *at, struct td_item *item, bool is_last)
{
    if (UNLIKELY(at->cycles) && (is_last || at->cycles == CYCLES_ON_FIRST))
        tracker_give_cycles(at->tracker, item);
}

static ALWAYS_INLINE void list_block(struct flow_items *items, const struct listing_position *at,
                                     struct block *block)
{
    struct job *job = items->job;
    if (UNLIKELY(!block->insns) && !describe_insns(items, block))
        return;
    struct insn *first = block->insns, *end = first + block->is.count;
    if (items->levels & TD_LEVEL_RANGE) {
        struct td_item *item = emit(job, &range_kind, at->offset);
        set_place(item, TD_RANGE_FILE, first);
        set_extent(item, block);
        offer_cycles(at, item, true);
    }
    for (struct insn *insn = items->levels & TD_LEVEL_INSN ? first : end; insn < end; insn++) {
        if (UNLIKELY(items->crossings) && insn != first)
            crossing_writer_add_at(items->crossings, at->tracker, at->offset, &block->step,
                                   insn->values[TD_PLACE_ADDRESS].number);
        struct td_item *item = emit(job, &insn_kind, at->offset);
        item->values = insn->values;
        item->present = insn->fields.present;
        item_set_bytes(item, insn->fields.bytes, insn->fields.size);
        offer_cycles(at, item, insn + 1 == end);
    }
    for (const struct insn *insn = items->levels & TD_LEVEL_SAMPLE ? first : end; insn < end;) {
        uint32_t weight = samples_each_insn(job) ? 1 : insn->in_symbol;
        struct td_item *item = emit(job, &sample_kind, at->offset);
        set_place(item, TD_SAMPLE_FILE, insn);
        item_set(item, TD_SAMPLE_WEIGHT, weight);
        insn += weight;
        offer_cycles(at, item, insn == end);
    }
}

static ALWAYS_INLINE void list_branch(struct flow_items *items, const struct listing_position *at,
                                      struct branch *branch)
{
    if (UNLIKELY(!branch->fields) && !describe_branch(items, branch))
        return;
    struct td_item *item = emit(items->job, &branch_kind, at->offset);
    item->values = branch->fields->values;
    item->present = branch->fields->fields.present;
    offer_cycles(at, item, true);
}

/* A call comes after its branch, and before the instructions that run in it. */
static __attribute__((noinline)) void
list_with_crossings(struct flow_items *items, const struct listing_position *at, struct flow_step *step)
{
    struct block *block = step->is_branch ? NULL : (struct block *)step;
    if (!block && items->levels & TD_LEVEL_BRANCH)
        list_branch(items, at, (struct branch *)step);
    if (!block || !(items->levels & TD_LEVEL_INSN))
        crossing_writer_add_steps(items->crossings, at->tracker, at->offset, &step, 1);
    else
        crossing_writer_add_at(items->crossings, at->tracker, at->offset, step, block->is.address);
    if (block && items->levels & BLOCK_LEVELS && !items->job->stopped)
        list_block(items, at, block);
}

static bool is_last_of_its_sort(struct flow_step *const *steps, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (steps[i]->is_branch == steps[0]->is_branch)
            return false;
    return true;
}

void flow_items_list(struct flow_items *items, struct tracker *tracker, uint64_t offset,
                     struct flow_step *const *steps, size_t count, bool covers_steps)
{
    struct listing_position at = {tracker, offset, CYCLES_ON_NONE};
    tracker_order_flow(tracker);
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(tracker->levels_with_cycles))
            at.cycles = !covers_steps                               ? CYCLES_ON_FIRST
                        : is_last_of_its_sort(steps + i, count - i) ? CYCLES_ON_LAST
                                                                    : CYCLES_ON_NONE;
        tracker_set_assumed(tracker, flow_step_is_assumed(steps[i]));
        tracker_publish(tracker);
        if (UNLIKELY(items->crossings))
            list_with_crossings(items, &at, steps[i]);
        else if (steps[i]->is_branch)
            list_branch(items, &at, (struct branch *)steps[i]);
        else
            list_block(items, &at, (struct block *)steps[i]);
    }
    tracker_set_assumed(tracker, false);
}

uint32_t flow_items_levels(struct flow_step *const *steps, size_t count)
{
    uint32_t levels = 0;
    for (size_t i = 0; i < count; i++)
        levels |= steps[i]->is_branch ? TD_LEVEL_BRANCH : BLOCK_LEVELS;
    return levels;
}

static struct td_item *emit_sum(struct job *job, const struct td_kind *kind,
                                const struct td_full_context *context, const struct place *place)
{
    struct td_item *item = emit_aside(job, kind, 0, context);
    if (place)
        item_set_place(item, 0, kind == &range_kind ? TD_RANGE_FILE : TD_SAMPLE_FILE, place);
    return item;
}

static void sum_samples(struct flow_items *items, const struct td_full_context *context,
                        const struct block *block)
{
    struct td_item *sample = NULL;
    uint64_t address = block->is.address;
    for (uint32_t i = 0; i < block->is.count; address += block_insn_size(block, i++)) {
        struct place place = place_in(items, block->step.regions[0], address);
        if (!sample || samples_each_insn(items->job) || !share_symbol(sample->values, place.values)) {
            sample = emit_sum(items->job, &sample_kind, context, &place);
            item_set(sample, TD_SAMPLE_WEIGHT, 0);
        }
        sample->values[TD_SAMPLE_WEIGHT].number += context->times;
    }
}

void flow_items_sum(struct flow_items *items, const struct td_full_context *shared,
                    const struct flow_step *step)
{
    struct job *job = items->job;
    struct td_full_context context = *shared;
    context.context.known |= TD_KNOWN_TIMES | (flow_step_is_assumed(step) ? TD_KNOWN_ASSUMED : 0);
    context.times = step->times;
    if (step->is_branch) {
        set_branch_fields(items, without_identity(job, emit_aside(job, &branch_kind, 0, &context)),
                          (const struct branch *)step);
        return;
    }
    const struct block *block = (const struct block *)step;
    if (job->levels & TD_LEVEL_RANGE) {
        struct place place = place_in(items, step->regions[0], block->is.address);
        set_extent(emit_sum(job, &range_kind, &context, &place), block);
    }
    if (job->levels & TD_LEVEL_SAMPLE)
        sum_samples(items, &context, block);
}
