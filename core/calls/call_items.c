#include "core/calls/call_items.h"
#include "core/places/images.h"
#include "core/places/places.h"

#include <inttypes.h>

enum { PREFETCHED_ENTRIES = 16 };

static void set_source(struct td_item *item, unsigned first_field, unsigned file_field,
                       struct source_texts texts)
{
    item_set_text(item, first_field + TD_PLACE_SOURCE, texts.source);
    item_set_text(item, file_field + TD_SOURCE_FILE, texts.file);
    item_set_text(item, file_field + TD_SOURCE_INLINED, texts.inlined);
}

static ALWAYS_INLINE void set_names(struct td_item *item, unsigned first_field, const struct location *at)
{
    const struct scope *scope = at->scope;
    union td_value *values = item->values + first_field;
    values[TD_PLACE_ADDRESS].number = at->address;
    values[TD_PLACE_DSO].image = scope->image;
    values[TD_PLACE_DSO_OFFSET].number = at->dso_offset;
    values[TD_PLACE_SYMBOL].text = scope->name;
    values[TD_PLACE_SYMBOL_OFFSET].number = at->dso_offset - scope->start;
    item->present |=
        (BIT(TD_PLACE_ADDRESS) | (scope->image ? BIT(TD_PLACE_DSO) | BIT(TD_PLACE_DSO_OFFSET) : 0) |
         (scope->name ? BIT(TD_PLACE_SYMBOL) : 0) |
         (scope->name && !scope->outer ? BIT(TD_PLACE_SYMBOL_OFFSET) : 0))
        << first_field;
}

static bool shows_source(const struct job *job, const struct location *at)
{
    return job->selection->asked.flags & TD_SELECT_SOURCE_LINES && at->scope->image;
}

void item_set_location(const struct job *job, struct td_item *item, unsigned first_field, unsigned file_field,
                       const struct location *at)
{
    set_names(item, first_field, at);
    if (shows_source(job, at))
        set_source(item, first_field, file_field,
                   image_source(image_of(at->scope->image), at->dso_offset, at->scope->function->name,
                                job->selection->asked.flags));
}

/* False if the selection leaves the event out. */
static ALWAYS_INLINE bool find_depth(const struct td_selection *asked, const struct event_context *shown,
                                     const struct log_entry *entry, int64_t *depth)
{
    *depth = (int64_t)entry->depth + shown->episode->caller_count;
    if (UNLIKELY(asked->under) && (*depth = (int64_t)entry->depth - entry->chosen_depth) < 0)
        return false;
    return LIKELY(!asked->depth) || *depth < (int64_t)min_u64(asked->depth, INT32_MAX);
}

const struct log_entry *emit_calls(struct job *job, const struct page *page, const struct log_entry *entry,
                                   const struct log_entry *end)
{
    const struct td_selection *asked = &job->selection->asked;
    for (; entry < end && (entry->type == LOG_ENTER || entry->type == LOG_LEAVE); entry++) {
        const struct event_context *shown = &page->contexts.items[entry->context];
        /* The page was written long ago, and perhaps by another core. */
        __builtin_prefetch(entry + PREFETCHED_ENTRIES);
        __builtin_prefetch(shown + PREFETCHED_ENTRIES / 2);
        int64_t depth;
        if (!find_depth(asked, shown, entry, &depth))
            continue;
        if (job->count == BATCH_ITEMS)
            job_flush(job);
        bool leaves = entry->type == LOG_LEAVE;
        struct td_item *item = job_append(job, &call_kind, entry->offset);
        union td_value *values = item->values;
        item->context = &shown->context.context;
        values[TD_CALL_EVENT].number = leaves ? TD_CALL_LEAVE : TD_CALL_ENTER;
        values[TD_CALL_DEPTH].signed_number = depth;
        values[TD_CALL_KIND].number = entry->kind;
        values[TD_CALL_POSITION].number = entry->position;
        values[TD_CALL_STACK].number = shown->stack;
        item->present = BIT(TD_CALL_EVENT) | BIT(TD_CALL_DEPTH) | BIT(TD_CALL_KIND) | BIT(TD_CALL_POSITION) |
                        BIT(TD_CALL_STACK);
        if (leaves) {
            item_set(item, TD_CALL_INSTRUCTIONS, entry->instructions);
            /* Only a damaged timestamp gives over 104 days, which a number field cannot hold. */
            item_set_if(item, TD_CALL_DURATION, entry->duration < BIT(53), entry->duration);
            item_set(item, TD_CALL_PARTIAL, entry->is_partial);
        }
        const struct location *at = &entry->at;
        if (UNLIKELY(!at->scope))
            continue;
        set_names(item, TD_CALL_PLACE, at);
        if (UNLIKELY(shows_source(job, at)))
            set_source(item, TD_CALL_PLACE, TD_CALL_FILE,
                       at->scope->outer || location_is_function_start(at)
                           ? at->scope->source
                           : image_source(image_of(at->scope->image), at->dso_offset, NULL,
                                          TD_SELECT_NO_INLINE_FRAMES));
    }
    return entry;
}

static const struct td_text *summarise(struct job *job, const struct log_entry *entry)
{
    const struct td_field *sorts = &backtrace_kinds[0].fields[TD_BACKTRACE_EXCEPTION];
    const char *sort = entry->exception ? sorts->names[entry->exception - 1] : NULL;
    switch (entry->kind) {
    case TD_BACKTRACE_END:
        return job_format_text(job, "the trace ends");
    case TD_BACKTRACE_GAP:
        return job_format_text(job, "trace is lost after this, and the thread is not seen again");
    case TD_BACKTRACE_FAULT:
        return sort ? job_format_text(job, "fault (%s) that the thread has not resumed from", sort)
                    : job_format_text(job, "fault or interrupt that the thread has not resumed from");
    case TD_BACKTRACE_SERVED_FAULT:
        return job_format_text(job, "fault (%s) that was served", sort);
    default:
        return sort ? job_format_text(job, "signal after an exception (%s)", sort)
                    : job_format_text(job, "signal");
    }
}

static void emit_heading(struct job *job, struct td_item *item, const struct log_entry *entry)
{
    struct location at = {entry->at.scope->function, entry->at.address, entry->at.dso_offset};
    item_set(item, TD_BACKTRACE_REASON, entry->kind);
    item_set_location(job, item, TD_BACKTRACE_PLACE, TD_BACKTRACE_FILE, &at);
    item_set_if(item, TD_BACKTRACE_EXCEPTION, entry->exception, entry->exception - 1U);
    item_set_text(item, TD_BACKTRACE_HANDLER, entry->handler ? entry->handler->name : NULL);
    item_set(item, TD_BACKTRACE_FRAMES, entry->frame_count);
    item_set_if(item, TD_BACKTRACE_OMITTED, entry->frame_count > entry->most_frames,
                entry->frame_count - entry->most_frames);
    item_set_text(item, TD_BACKTRACE_SUMMARY, summarise(job, entry));
}

static void emit_frame(const struct job *job, struct td_item *item, const struct log_entry *entry)
{
    const struct scope *scope = entry->at.scope;
    item_set(item, TD_FRAME_NUMBER, (uint64_t)entry->depth);
    item_set(item, TD_FRAME_KIND, entry->kind);
    if (!scope)
        return;
    if (entry->is_partial) { /* which of its instructions is not known */
        item->values[TD_FRAME_PLACE + TD_PLACE_DSO].image = scope->image;
        item->present |= scope->image ? BIT(TD_FRAME_PLACE + TD_PLACE_DSO) : 0;
        item_set_text(item, TD_FRAME_PLACE + TD_PLACE_SYMBOL, scope->name);
    } else if (entry->inlined_callee) {
        set_names(item, TD_FRAME_PLACE, &entry->at);
        set_source(item, TD_FRAME_PLACE, TD_FRAME_FILE, entry->inlined_callee->source);
    } else {
        item_set_location(job, item, TD_FRAME_PLACE, TD_FRAME_FILE, &entry->at);
    }
}

static void emit_remark(struct job *job, const struct log_entry *entry)
{
    struct td_item *item =
        emit_aside(job, &backtrace_kinds[BACKTRACE_REMARK], 0, &(struct td_full_context){0});
    item_set_text(
        item, 0,
        entry->kind == REMARK_SERVED_FAULTS
            ? job_format_text(job, "%" PRIu64 " more fault%s served, and not shown in this brief form",
                              entry->position, entry->position == 1 ? " was" : "s were")
            : job_format_text(job,
                              "only the last %" PRIu64 " bytes of each stream were read, so earlier faults "
                              "and signals, and the callers of main, may be missing",
                              entry->position));
}

void emit_backtrace_part(struct job *job, const struct page *page, const struct log_entry *entry)
{
    if (entry->type == LOG_REMARK) {
        emit_remark(job, entry);
        return;
    }
    bool is_heading = entry->type == LOG_BACKTRACE;
    struct td_item *item = emit_aside(job, &backtrace_kinds[is_heading ? BACKTRACE_HEADING : BACKTRACE_FRAME],
                                      entry->offset, &page->contexts.items[entry->context].context);
    if (is_heading)
        emit_heading(job, item, entry);
    else
        emit_frame(job, item, entry);
}
