#include "problems.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *keep_field(struct problems *problems, const struct td_item *item, unsigned field)
{
    const struct td_text *text = td_item_has(item, field) ? item->values[field].text : NULL;
    return text ? arena_copy(&problems->arena, text->data, text->size) : NULL;
}

static bool describe(struct problems *problems, struct problem *problem, const struct td_item *item,
                     uint64_t sequence)
{
    _Static_assert((int)TD_GAP_CAUSE == (int)TD_ERROR_CAUSE, "both kinds start with their cause");
    problem->is_gap = item->kind->level == TD_LEVEL_GAP;
    problem->cause = (unsigned)item->values[TD_ERROR_CAUSE].number;
    problem->cause_name = item->kind->fields[TD_ERROR_CAUSE].names[problem->cause];
    problem->sequence = sequence;
    problem->ordinal = problems->seen++;
    problem->context = *item->context;
    problem->context.known &= ~(uint32_t)TD_KNOWN_FULL; /* those members are not copied */
    problem->offset = item->offset;
    problem->file_offset = TD_NO_OFFSET;
    if (problem->is_gap)
        return true;
    problem->message = keep_field(problems, item, TD_ERROR_MESSAGE);
    problem->advice = keep_field(problems, item, TD_ERROR_ADVICE);
    problem->detail = keep_field(problems, item, TD_ERROR_DETAIL);
    if (td_item_has(item, TD_ERROR_FILE_OFFSET))
        problem->file_offset = item->values[TD_ERROR_FILE_OFFSET].number;
    problem->has_address = td_item_has(item, TD_ERROR_ADDRESS);
    if (problem->has_address)
        problem->address = item->values[TD_ERROR_ADDRESS].number;
    return !problems->arena.exhausted;
}

/* NULL when memory runs out. A new entry has no count. */
static struct problem *find_entry(struct problems *problems, struct table_key sort,
                                  const struct td_context *context)
{
    struct table_key owner = {
        problems->scope != BY_FILE && context->known & TD_KNOWN_STREAM ? context->stream + UINT64_C(1) : 0,
        problems->scope == BY_SOURCE ? source_key(context) : 0};
    struct problem *problem =
        table_find_or_add(&problems->table, sizeof *problem,
                          (struct table_key){sort.a + owner.b * TD_GAP_COUNT, sort.b + owner.a});
    if (problem) {
        problem->sort = sort;
        problem->owner = owner;
    }
    return problem;
}

static struct table_key sort_of(const struct td_item *item)
{
    if (item->kind->level == TD_LEVEL_ERROR)
        return table_key_of(item->values[TD_ERROR_MESSAGE].text->data,
                            item->values[TD_ERROR_MESSAGE].text->size);
    /* Each source that is not decoded has an entry of its own, so that it can be named. */
    uint64_t cause = item->values[TD_GAP_CAUSE].number;
    return (struct table_key){
        cause + (cause == TD_GAP_OTHER_SOURCE ? source_key(item->context) * TD_GAP_COUNT : 0), 0};
}

bool problems_add(struct problems *problems, const struct td_batch *batch)
{
    for (const struct td_item *item = batch->items;
         batch->problem_count && item < batch->items + batch->count; item++) {
        if (!(item->kind->level & (TD_LEVEL_ERROR | TD_LEVEL_GAP)))
            continue;
        struct problem *problem = find_entry(problems, sort_of(item), item->context);
        if (!problem || (problem->count++ == 0 && !describe(problems, problem, item, batch->sequence)))
            return false;
        if (problem->is_gap && td_item_has(item, TD_GAP_SIZE)) {
            problem->sized_count++;
            problem->bytes = add_saturating(problem->bytes, item->values[TD_GAP_SIZE].number);
        }
    }
    return true;
}

static int compare_places(const void *left, const void *right)
{
    const struct problem *a = left, *b = right;
    return a->sequence != b->sequence ? compare_u64(a->sequence, b->sequence)
                                      : compare_u64(a->ordinal, b->ordinal);
}

static int compare_problems(const void *left, const void *right)
{
    int order = compare_owners(((const struct problem *)left)->owner, ((const struct problem *)right)->owner);
    return order ? order : compare_places(left, right);
}

bool problems_merge(struct problems *into, const struct problems *from)
{
    TABLE_EACH (const struct problem, theirs, from->table) {
        struct problem *ours = find_entry(into, theirs->sort, &theirs->context);
        if (!ours)
            return false;
        const struct problem before = *ours;
        if (!ours->count || compare_places(theirs, ours) < 0) {
            *ours = *theirs;
            ours->key = before.key;
            ours->owner = before.owner;
            ours->message = arena_string(&into->arena, theirs->message);
            ours->advice = arena_string(&into->arena, theirs->advice);
            ours->detail = arena_string(&into->arena, theirs->detail);
        }
        ours->count = before.count + theirs->count;
        ours->sized_count = before.sized_count + theirs->sized_count;
        ours->bytes = add_saturating(before.bytes, theirs->bytes);
    }
    return !into->arena.exhausted;
}

void problems_sort(struct problems *problems)
{
    if (problems->table.count)
        qsort(problems->table.entries, problems->table.count, sizeof(struct problem), compare_problems);
}

void problems_free(struct problems *problems)
{
    table_free(&problems->table);
    arena_free(&problems->arena);
}

struct problem_position problem_position(const struct problem *problem, const char *stream_name)
{
    struct problem_position place = {""};
    char times[48] = "", address[32] = "";
    bool in_stream = problem->context.known & TD_KNOWN_STREAM,
         placed = in_stream || problem->file_offset != TD_NO_OFFSET;
    if (problem->count > 1)
        snprintf(times, sizeof times, "%" PRIu64 " times%s", problem->count, placed ? ", first " : "");
    if (problem->has_address)
        snprintf(address, sizeof address, ", address 0x%" PRIx64, problem->address);
    if (in_stream)
        snprintf(place.text, sizeof place.text, "%sat offset 0x%" PRIx64 "%s%.80s%s", times, problem->offset,
                 stream_name ? " of " : "", stream_name ? stream_name : "", address);
    else if (placed)
        snprintf(place.text, sizeof place.text, "%sat file offset %" PRIu64 ", 0x%" PRIx64, times,
                 problem->file_offset, problem->file_offset);
    else
        snprintf(place.text, sizeof place.text, "%s", times);
    return place;
}
