/* The decisions of one segment, with some room to look ahead. They come from the scanner for as long as it
 * can give them. The library then reads the segment from its start, and takes over at the same packet. */
#ifndef PT_DECISIONS_H
#define PT_DECISIONS_H

#include "backends/pt/libipt/query.h"
#include "backends/pt/libipt/scanner.h"

enum { MAX_LOOK_AHEAD = 64 };

struct decisions {
    const struct segment *segment;
    struct scanner scanner;
    struct query query;
    bool is_from_library;
    size_t first, count; /* in `ahead`, which is a ring */
    struct decision ahead[MAX_LOOK_AHEAD];
};

/* Starts from a zeroed struct. */
void decisions_init(struct decisions *decisions, struct library *library);
void decisions_free(struct decisions *decisions);

void decisions_begin(struct decisions *decisions, const struct segment *segment);

/* The decision that comes `distance` after the next, which is below MAX_LOOK_AHEAD. Past the segment's last
 * decision, it is that one again. */
const struct decision *decisions_peek(struct decisions *decisions, size_t distance);

void decisions_take(struct decisions *decisions, struct decision *decision);

/* Whether a bad packet ends the segment early. It is known once a decision near that has been seen. */
static inline bool decisions_end_in_damage(const struct decisions *decisions)
{
    return decisions->is_from_library && decisions->query.copy.size < decisions->segment->size;
}

#endif
