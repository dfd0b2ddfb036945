/* The log of what has been put in time order: ranges of items on tapes, and the events of call stacks. One
 * thread at a time writes it. It is cut into pages, each of which any thread can turn into items.
 *
 * Some of what a stack learns belongs earlier in the log. A caller that a return reveals was there from the
 * start, and a call whose end is lost ended where its thread was last seen. So pages are held back for a
 * fixed number of items, and until then events can be inserted at a bookmark. */
#ifndef ORDER_LOG_H
#define ORDER_LOG_H

#include "core/order/tape.h"
#include "core/places/scopes.h"

enum { HELD_ITEMS = 1 << 16, PAGE_ENTRIES = 4096, NO_DEPTH = INT32_MAX };

/* A stack's flow from a point at which its callers were unknown. Depths count from the frame that it began
 * in, and are shown with the number of callers that were then inserted ahead of it. */
struct episode {
    size_t users;
    uint32_t caller_count;
};

/* What neighbouring events share. */
struct event_context {
    struct td_full_context context;
    struct episode *episode;
    uint64_t stack;
};

enum log_entry_type {
    LOG_ITEMS,
    LOG_NOTE,
    LOG_ENTER,
    LOG_LEAVE,
    LOG_BACKTRACE,
    LOG_FRAME,
    LOG_LAST_INSNS,
    LOG_REMARK
};

enum remark { REMARK_SERVED_FAULTS, REMARK_WINDOW };

struct log_entry {
    union {
        struct tape_range items;
        struct note note;
        struct {
            struct location at;
            union {
                struct {
                    uint64_t position, instructions, duration;
                };
                struct { /* LOG_BACKTRACE */
                    uint64_t frame_count, most_frames;
                    const struct scope *handler;
                };
                const struct scope *inlined_callee; /* LOG_FRAME */
            };
        };
    };
    uint64_t offset;
    int32_t depth;
    int32_t chosen_depth; /* of the outermost frame with SCOPE_IS_CHOSEN, or NO_DEPTH */
    uint32_t context;     /* an index into the page's */
    uint8_t type;
    uint8_t kind; /* a td_call_kind, or for a backtrace a td_backtrace_reason */
    bool is_partial;
    uint8_t exception; /* a td_exception plus one, or 0 */
};

/* Entries that come before the page's entry `index`. */
struct insertion {
    size_t index;
    uint64_t serial;
    bool is_reversed;
    ARRAY(struct log_entry) entries;
};

struct page {
    struct page *next;
    uint64_t number; /* from 1 */
    uint64_t end;    /* the log's count of items after it */
    uint64_t weight; /* bytes of trace, for showing progress */
    ARRAY(struct event_context) contexts;
    ARRAY(struct tape *) tapes;         /* that its ranges of items lie on */
    ARRAY(struct insertion) insertions; /* in order, once the page is ready */
    size_t count;
    struct log_entry entries[PAGE_ENTRIES];
};

struct bookmark_in_log {
    struct page *page;
    size_t index;
    uint64_t count, serial;
};

/* Zero it to start. */
struct log {
    struct page *oldest, *newest, *spare;
    uint64_t count, count_before_page, page_count, serial;
    uint64_t held_items;          /* 0 or HELD_ITEMS */
    struct event_context context; /* of the events that come next */
    bool has_context;             /* it is the newest page's last */
    bool is_closing;              /* nothing more is counted, so that no bookmark expires */
    bool is_exhausted;            /* memory ran out */
    struct log_entry dropped;
};

struct log_entry *log_add_slowly(struct log *log);

/* Room for an event, with the log's context. Never NULL. */
static ALWAYS_INLINE struct log_entry *log_add(struct log *log)
{
    struct page *page = log->newest;
    if (UNLIKELY(!log->has_context || page->count == PAGE_ENTRIES))
        return log_add_slowly(log);
    log->count += !log->is_closing;
    page->entries[page->count].context = (uint32_t)page->contexts.count - 1;
    return &page->entries[page->count++];
}

void log_add_items(struct log *log, const struct tape_range *range);

void log_add_remark(struct log *log, enum remark remark, uint64_t number);

struct bookmark_in_log log_bookmark(struct log *log);

static inline bool log_holds(const struct log *log, const struct bookmark_in_log *bookmark)
{
    return bookmark->page && log->count - bookmark->count <= log->held_items;
}

/* Starts an insertion at a bookmark that the log holds, and returns its number in that page. */
size_t log_begin_insertion(struct log *log, const struct bookmark_in_log *bookmark, bool is_reversed);

/* As log_add, in an insertion. */
struct log_entry *log_insert(struct log *log, struct page *page, size_t insertion);

/* Whether the oldest page is full, and no longer held back. */
static inline bool log_has_page(const struct log *log)
{
    return log->oldest != log->newest && log->count - log->oldest->end >= log->held_items + !!log->held_items;
}

/* The oldest page, or NULL. */
struct page *log_take_page(struct log *log);

/* For a page whose items have all been flushed. */
void log_recycle(struct log *log, struct page *page);

void episode_release(struct episode *episode);
void log_free(struct log *log);

#endif
