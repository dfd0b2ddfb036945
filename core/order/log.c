#include "core/order/log.h"

/* A page keeps its items on their tapes, so a small one lets their memory be used again while it is cached.
 */
enum { PAGE_ITEMS = 4096 };

void episode_release(struct episode *episode)
{
    if (episode && !--episode->users)
        free(episode);
}

/* NULL when memory runs out. */
static struct page *page_with_room(struct log *log)
{
    struct page *last = log->newest;
    if (last && last->count < PAGE_ENTRIES && log->count - log->count_before_page < PAGE_ITEMS)
        return last;
    struct page *page = log->spare ? log->spare : malloc(sizeof *page);
    log->is_exhausted |= !page;
    if (!page)
        return NULL;
    if (page == log->spare)
        log->spare = page->next;
    else
        memset(page, 0, offsetof(struct page, entries));
    page->next = NULL;
    page->number = ++log->page_count;
    if (last)
        last->end = log->count;
    *(last ? &last->next : &log->oldest) = page;
    log->count_before_page = log->count;
    log->has_context = false;
    return log->newest = page;
}

static bool add_context(struct log *log, struct page *page)
{
    if (!ARRAY_PUSH(page->contexts, log->context)) {
        log->is_exhausted = true;
        return false;
    }
    if (log->context.episode)
        log->context.episode->users++;
    return true;
}

struct log_entry *log_add_slowly(struct log *log)
{
    struct page *page = page_with_room(log);
    log->has_context = page && (log->has_context || add_context(log, page));
    if (!log->has_context)
        return &log->dropped;
    log->count += !log->is_closing;
    page->entries[page->count].context = (uint32_t)page->contexts.count - 1;
    return &page->entries[page->count++];
}

static bool hold_tape(struct log *log, struct page *page, struct tape *tape)
{
    if (tape->last_page == page->number)
        return true;
    if (!ARRAY_PUSH(page->tapes, tape)) {
        log->is_exhausted = true;
        return false;
    }
    tape->last_page = page->number;
    tape->users++;
    return true;
}

void log_add_items(struct log *log, const struct tape_range *range)
{
    /* Member by member, since a wide load of what was only just stored stalls the processor. */
    struct tape_range items = {range->tape, range->span, range->begin, range->end};
    while (items.begin < items.end) {
        struct page *page = page_with_room(log);
        if (!page || !hold_tape(log, page, items.tape))
            return;
        uint32_t end = (uint32_t)min_u64(items.end, (uint64_t)items.begin + PAGE_ITEMS);
        struct log_entry *last = page->count ? &page->entries[page->count - 1] : NULL;
        /* A bookmark may lie between two ranges. */
        if (last && !log->held_items && last->type == LOG_ITEMS && last->items.tape == items.tape &&
            last->items.end == items.begin) {
            last->items.end = end;
        } else {
            last = &page->entries[page->count++];
            last->type = LOG_ITEMS;
            last->items = (struct tape_range){items.tape, items.span, items.begin, end};
        }
        log->count += end - items.begin;
        items.begin = end;
        while (end < items.end && items.span->end < end)
            items.span++;
    }
}

void log_add_remark(struct log *log, enum remark remark, uint64_t number)
{
    struct log_entry *entry = log_add(log);
    entry->type = LOG_REMARK;
    entry->kind = (uint8_t)remark;
    entry->position = number;
}

struct bookmark_in_log log_bookmark(struct log *log)
{
    struct page *page = log->newest ? log->newest : page_with_room(log);
    return (struct bookmark_in_log){page, page ? page->count : 0, log->count, log->serial++};
}

size_t log_begin_insertion(struct log *log, const struct bookmark_in_log *bookmark, bool is_reversed)
{
    struct page *page = bookmark->page;
    log->is_exhausted |= !ARRAY_PUSH(
        page->insertions,
        (struct insertion){.index = bookmark->index, .serial = bookmark->serial, .is_reversed = is_reversed});
    return page->insertions.count - 1;
}

struct log_entry *log_insert(struct log *log, struct page *page, size_t insertion)
{
    if (log->is_exhausted)
        return &log->dropped;
    log->has_context = false;
    const struct event_context *last = ARRAY_LAST(page->contexts);
    if ((!last || memcmp(last, &log->context, sizeof *last) != 0) && !add_context(log, page))
        return &log->dropped;
    struct insertion *into = &page->insertions.items[insertion];
    log->is_exhausted =
        !ARRAY_PUSH(into->entries, (struct log_entry){.context = (uint32_t)page->contexts.count - 1});
    log->count += !log->is_closing;
    return log->is_exhausted ? &log->dropped : ARRAY_LAST(into->entries);
}

static int compare_insertions(const void *a, const void *b)
{
    return compare_u64(((const struct insertion *)a)->serial, ((const struct insertion *)b)->serial);
}

struct page *log_take_page(struct log *log)
{
    struct page *page = log->oldest;
    if (!page)
        return NULL;
    log->oldest = page->next;
    if (!log->oldest) {
        log->newest = NULL;
        log->has_context = false;
    }
    ARRAY_SORT(page->insertions, compare_insertions);
    return page;
}

void log_recycle(struct log *log, struct page *page)
{
    ARRAY_EACH (tape, page->tapes)
        tape_release(*tape);
    ARRAY_EACH (context, page->contexts)
        episode_release(context->episode);
    ARRAY_EACH (insertion, page->insertions)
        free(insertion->entries.items);
    page->count = page->tapes.count = page->contexts.count = page->insertions.count = 0;
    page->next = log->spare;
    log->spare = page;
}

void log_free(struct log *log)
{
    for (struct page *page; (page = log_take_page(log));)
        log_recycle(log, page);
    for (struct page *page; (page = log->spare); free(page)) {
        log->spare = page->next;
        free(page->tapes.items);
        free(page->contexts.items);
        free(page->insertions.items);
    }
}
