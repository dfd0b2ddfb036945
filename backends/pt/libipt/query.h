/* A segment's decisions as libipt's query decoder gives them, which is the decoder of record. The library
 * does not say which packet an answer came from, so each is matched to the next mark of its sort. */
#ifndef PT_QUERY_H
#define PT_QUERY_H

#include "backends/pt/decision.h"
#include "backends/pt/libipt/marked_copy.h"

/* Zero it, then set the library of the copy's reader. */
struct query {
    struct marked_copy copy;
    struct pt_query_decoder *decoder;
    int status; /* of the library's last answer */
    size_t header_size;
    size_t searched[MARK_COUNT]; /* where the search for each mark goes on */
    size_t last_ip_packet;       /* no event that is still to come has its packet before this one */
    size_t passed;               /* the timing packets below this have been given */
    bool holds_answer;           /* which waits behind a TSC */
    struct decision answer;
};

/* False when memory runs out. */
bool query_begin(struct query *query, const struct segment *segment);

/* After the last decision, it gives that one again. */
void query_next(struct query *query, struct decision *decision);

void query_free(struct query *query);

#endif
