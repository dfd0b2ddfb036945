#include "backends/pt/libipt/decisions.h"

void decisions_init(struct decisions *decisions, struct library *library)
{
    decisions->scanner.reader.library = decisions->query.copy.reader.library = library;
}

void decisions_free(struct decisions *decisions)
{
    packet_reader_close(&decisions->scanner.reader);
    query_free(&decisions->query);
}

static void turn_to_library(struct decisions *decisions)
{
    decisions->is_from_library = true;
    if (!query_begin(&decisions->query, decisions->segment))
        decisions->scanner.reader.library->is_exhausted = true;
}

void decisions_begin(struct decisions *decisions, const struct segment *segment)
{
    decisions->segment = segment;
    decisions->count = 0;
    decisions->is_from_library = false;
    if (segment->header->is_usual && !decisions->scanner.reader.library->reads_all_packets) {
        scanner_begin(&decisions->scanner, segment);
    } else {
        decisions->scanner.position = 0;
        turn_to_library(decisions);
    }
}

static void read_decision(struct decisions *decisions, struct decision *decision)
{
    if (!decisions->is_from_library) {
        if (LIKELY(scanner_next(&decisions->scanner, decision)))
            return;
        turn_to_library(decisions);
    }
    if (decisions->scanner.reader.library->is_exhausted) {
        *decision = (struct decision){.type = DECISION_END, .tsc = NO_TSC};
        return;
    }
    do
        query_next(&decisions->query, decision);
    while (decision->position < decisions->scanner.position && !decision_is_last(decision));
}

const struct decision *decisions_peek(struct decisions *decisions, size_t distance)
{
    for (; decisions->count <= distance; decisions->count++)
        read_decision(decisions, &decisions->ahead[(decisions->first + decisions->count) % MAX_LOOK_AHEAD]);
    return &decisions->ahead[(decisions->first + distance) % MAX_LOOK_AHEAD];
}

void decisions_take(struct decisions *decisions, struct decision *decision)
{
    if (LIKELY(!decisions->count)) {
        read_decision(decisions, decision);
        return;
    }
    *decision = decisions->ahead[decisions->first++ % MAX_LOOK_AHEAD];
    decisions->count--;
}
