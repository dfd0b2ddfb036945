#include "item_rules.h"

#include "base/common.h"
#include "rule.h"

#include <inttypes.h>

enum {
    RECORDER_PADDING = 7, /* which is no part of a stream, but is listed as perf lists it */
    ENOUGH_ITEMS = 10000,
    /* More than the longest packet of branches gives when each one crosses all of the code. */
    ENDLESS_ITEMS = 1000000,
};

static void check_place(const struct item_rules *rules, const struct td_item *item)
{
    if (!(item->context->known & TD_KNOWN_STREAM))
        return;
    const struct td_stream *stream = td_reader_stream(rules->reader, item->context->stream);
    RULE(stream, "%s names stream %" PRIu32, item->kind->type, item->context->stream);
    uint64_t size = item->kind->level & (TD_LEVEL_RAW | TD_LEVEL_PACKET) ? item->size : 0;
    uint64_t end = stream->bytes + (item->kind->level & TD_LEVEL_PACKET ? RECORDER_PADDING : 0);
    RULE(item->offset <= end && size <= end - item->offset,
         "%s has %" PRIu64 " bytes at %" PRIu64 " of %" PRIu64, item->kind->type, size, item->offset,
         stream->bytes);
    RULE(!(item->kind->flags & TD_KIND_PACKET_LINE) || item->offset - item->context->buffer_start < BIT(63),
         "%s at %" PRIu64 " is ahead of its buffer", item->kind->type, item->offset);
}

static bool value_fits(enum td_field_type type, union td_value value)
{
    switch (type) {
    case TD_FIELD_NUMBER:
        return value.number < BIT(53);
    case TD_FIELD_SIGNED:
        return value.number + BIT(53) <= BIT(54);
    case TD_FIELD_BOOL:
        return value.number <= 1;
    case TD_FIELD_TEXT:
        return !(value.text->traits & ~td_text_make(value.text->data, value.text->size).traits);
    case TD_FIELD_ADDRESSES:
        return value.text->size % sizeof(uint64_t) == 0;
    default:
        return true;
    }
}

static void check_values(const struct td_item *item)
{
    const struct td_kind *kind = item->kind;
    RULE(kind->field_count <= TD_MAX_FIELDS, "%s", kind->type);
    for (unsigned i = 0; i < kind->field_count; i++)
        RULE(!td_item_has(item, i) || value_fits(kind->fields[i].type, item->values[i]),
             "%s of %s %s is 0x%" PRIx64, kind->fields[i].name, kind->type, kind->name ? kind->name : "",
             item->values[i].number);
}

bool item_rules_check(struct item_rules *rules, const struct td_batch *batch)
{
    RULE(batch->sequence >= rules->sequence, "batch %" PRIu64, batch->sequence);
    rules->sequence = batch->sequence;
    size_t problem_count = 0;
    bool has_moved = false;
    for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
        check_place(rules, item);
        check_values(item);
        problem_count += (item->kind->level & (TD_LEVEL_GAP | TD_LEVEL_ERROR)) != 0;
        if (item->offset != rules->offset) {
            rules->offset = item->offset;
            rules->count_at_offset = 0;
            has_moved = true;
        }
        rules->count_at_offset++;
        RULE(rules->count_at_offset < ENDLESS_ITEMS, "%s at %" PRIu64, item->kind->type, item->offset);
    }
    RULE(problem_count == batch->problem_count, "%zu, not %zu", problem_count, batch->problem_count);
    rules->count += batch->count;
    return rules->count < ENOUGH_ITEMS || !has_moved;
}
