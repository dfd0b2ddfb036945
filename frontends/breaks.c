#include "breaks.h"

static bool continues(const struct stream_part *part, const struct td_batch *batch,
                      const struct td_item *item)
{
    return part && part->sequence == batch->sequence && part->stream == item->context->stream;
}

static uint64_t distance(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}

bool breaks_add(struct breaks *breaks, const struct td_batch *batch)
{
    const struct td_item *end = batch->items + batch->count;
    struct stream_part *part = ARRAY_LAST(breaks->parts);
    if (!batch->problem_count && batch->count && continues(part, batch, batch->items) &&
        continues(part, batch, end - 1) && !part->is_broken)
        return true;
    for (const struct td_item *item = batch->items; item < end; item++) {
        if (!(item->kind->level & (TD_LEVEL_ERROR | TD_LEVEL_RECORD | TD_LEVEL_SAMPLE | TD_LEVEL_RANGE)) ||
            (item->context->known & (TD_KNOWN_STREAM | TD_KNOWN_TIMES)) != TD_KNOWN_STREAM)
            continue;
        if (!continues(part, batch, item)) {
            if (!ARRAY_PUSH(breaks->parts, (struct stream_part){.sequence = batch->sequence,
                                                                .stream = item->context->stream,
                                                                .first = item->offset}))
                return false;
            part = ARRAY_LAST(breaks->parts);
        }
        bool is_error = item->kind->level == TD_LEVEL_ERROR;
        if (is_error && !part->is_broken)
            part->broken = item->offset;
        else if (!is_error && part->is_broken)
            part->undecoded += distance(part->broken, item->offset);
        part->is_broken = is_error;
    }
    return true;
}

bool breaks_merge(struct breaks *into, const struct breaks *from)
{
    ARRAY_EACH (part, from->parts)
        if (!ARRAY_PUSH(into->parts, *part))
            return false;
    return true;
}

static int compare_parts(const void *left, const void *right)
{
    const struct stream_part *a = left, *b = right;
    int order = compare_u64(a->stream, b->stream);
    order = order ? order : compare_u64(a->sequence, b->sequence);
    return order ? order : compare_u64(a->first, b->first);
}

struct decoded_bytes breaks_finish(struct breaks *breaks, const struct td_reader *reader,
                                   const struct td_selection *selection)
{
    struct decoded_bytes bytes = {0};
    if (selection->pids.count || selection->tids.count || selection->times.count ||
        selection->offsets.count || selection->ids.count || selection->tail || selection->where)
        return bytes;
    ARRAY_SORT(breaks->parts, compare_parts);
    ARRAY_EACH (part, breaks->parts) {
        bool is_last = part == ARRAY_LAST(breaks->parts) || part[1].stream != part->stream;
        uint64_t end = is_last ? td_reader_stream(reader, part->stream)->bytes : part[1].first;
        bytes.tried += distance(part->first, end);
        bytes.undecoded += part->undecoded + (part->is_broken ? distance(part->broken, end) : 0);
    }
    bytes.undecoded = min_u64(bytes.undecoded, bytes.tried);
    return bytes;
}

void breaks_free(struct breaks *breaks)
{
    free(breaks->parts.items);
}
