#include "backends/etm/opencsd/catch_up.h"

enum {
    SUMMARY_STEP = 32,         /* bytes between two looks at a summary in the making */
    MAX_UNTIMED_SEGMENTS = 64, /* how far to look for a timestamp beside a piece */
};

/* What a summary is wanted for. It may be left unfinished once it shows this much. */
struct question {
    uint8_t settled;
    bool anchors, first_timestamp;
};

void kept_source_free(struct kept_source *kept)
{
    source_free(kept->source);
    source_free(kept->summariser);
    scout_free(&kept->scout);
}

void kept_source_start(struct kept_source *kept, uint64_t offset)
{
    source_start(kept->source);
    kept->restart_offset = offset;
    kept->next_check = 0;
}

/* The facts that can show in the selected items. To learn that a source never states a fact takes a look at
 * all its packets, so that is spared where the unit is not set up to trace it and only counts are wanted. */
static uint8_t facts_that_show(const struct source *source)
{
    const struct job *job = source->decoding->job;
    uint32_t configuration = source->unit->registers[TRCCONFIGR];
    uint8_t cycles = (uint8_t)(job->levels & TD_LEVEL_BRANCH ? FACT_BRANCH_CYCLES : 0);
    if (job->levels & FLOW_LEVELS & ~(uint32_t)TD_LEVEL_BRANCH)
        cycles |= FACT_BLOCK_CYCLES;
    uint8_t all = FACT_CPU_STATE | FACT_CONTEXT_ID | FACT_VMID | FACT_TIME | cycles;
    if (!unit_is_etm4(source->unit))
        return all;
    uint8_t guests = evidence_shows_guests(job->recording, source->unit) ? FACT_GUEST : 0;
    if (job->levels & TD_LEVEL_ELEMENT)
        return all | FACT_OVERFLOW | guests;
    if (!source->attributes_packets)
        return FACT_CPU_STATE;
    uint8_t facts = FACT_CPU_STATE;
    if (job->levels & TD_LEVEL_PACKET || !selection_sums_flow(job->selection))
        facts |= FACT_TIME | cycles;
    facts |= configuration & CONFIGR_CONTEXT_ID ? FACT_CONTEXT_ID : 0;
    facts |= configuration & (CONFIGR_VMID | CONFIGR_VMID_IS_CONTEXTIDR) ? FACT_VMID | guests : 0;
    facts |= configuration & CONFIGR_TIMESTAMPS ? FACT_TIME : 0;
    return facts | (configuration & CONFIGR_CYCLES ? cycles : 0);
}

static bool is_answered(const struct question *question, const struct segment_summary *summary)
{
    if (!question)
        return false;
    if (question->first_timestamp)
        return summary->first_timestamp;
    uint8_t settled = question->anchors ? summary->settled : summary->stated;
    return (question->anchors ? summary->anchors : summary->opens) && !(question->settled & ~settled);
}

/* Summarises the part of a segment that lies before `limit`. With no question, it reads all of that. */
static struct segment_summary summarise(struct kept_source *kept, const struct sync_lookup *lookup,
                                        size_t number, uint64_t limit, const struct question *question)
{
    const struct source *source = kept->source;
    struct sync_point point, next;
    if (!sync_index_get(lookup, source->id, number, limit, &point))
        return (struct segment_summary){0};
    bool is_whole = sync_index_get(lookup, source->id, number + 1, limit, &next);
    if (is_whole && point.has_summary)
        return point.summary;
    if (!kept->summariser && !(kept->summariser = source_create_summariser(source)))
        return (struct segment_summary){0};

    struct source *summariser = kept->summariser;
    source_start_after_sync(summariser, point.offset);
    summariser->segment.wanted_cycles = facts_that_show(source) & FACT_CYCLES;
    struct burst_reader reader;
    burst_reader_start(&reader, lookup, source->id, point.frame, point.offset + 1,
                       is_whole ? next.offset + 1 : limit);
    for (struct burst burst; burst_reader_next(&reader, &burst);) {
        source_take(summariser, &reader.frame, burst);
        if (summariser->waiting < SUMMARY_STEP + summariser->fed / 2)
            continue;
        source_flush(summariser);
        if (is_answered(question, &summariser->segment.summary))
            return summariser->segment.summary;
    }
    source_flush(summariser);
    if (is_whole)
        sync_index_keep_summary(lookup, source->id, number, summariser->segment.summary);
    return summariser->segment.summary;
}

/* Finds the latest sync point in floor..limit that is as good a start as the floor. `changed_earlier` has the
 * facts that packets below the floor have changed. */
static bool find_restart(struct kept_source *kept, const struct sync_lookup *lookup, uint64_t floor,
                         uint8_t changed_earlier, uint64_t limit, struct sync_point *restart)
{
    const struct source *source = kept->source;
    /* Walking back: `missing` has the facts that no later segment makes certain, and `owed` those of them
     * that a later segment changes. A fact that nothing has ever changed needs no restating. */
    uint8_t missing = facts_that_show(source), owed = 0;
    bool is_timed = unit_is_timed(lookup->job->recording, source->unit);
    uint8_t choosing_code = missing & (FACT_CONTEXT_ID | FACT_VMID | (is_timed ? FACT_TIME : 0));
    bool lacks_anchor = source->follower, is_found = false;
    struct sync_point point;
    for (size_t number = sync_index_rank(lookup, source->id, limit); number-- > 0;) {
        if (!sync_index_get(lookup, source->id, number, limit, &point))
            return false;
        if (point.offset < floor && (!is_found || changed_earlier & missing))
            return false;
        struct segment_summary summary =
            summarise(kept, lookup, number, limit,
                      point.offset < floor ? NULL : &(struct question){missing, source->follower, false});
        if (point.offset < floor) {
            changed_earlier |= summary.changed; /* its end lies above the floor */
            break;
        }
        is_found &= !(summary.changed & missing);
        owed |= summary.changed;
        missing &= (uint8_t) ~(source->follower ? summary.settled : summary.stated);
        owed &= missing;
        /* A decoder that cannot find the code at its anchor loses the flow until the next address. */
        if (lacks_anchor && summary.anchors)
            missing |= summary.late & choosing_code;
        lacks_anchor &= !summary.anchors;
        if (!is_found && summary.opens && !lacks_anchor && !owed) {
            *restart = point;
            is_found = true;
        }
        if (is_found && !missing)
            break;
    }
    return is_found && !(changed_earlier & missing);
}

static void replay(struct source *source, const struct sync_lookup *lookup, struct frame_position from,
                   uint64_t begin, uint64_t end)
{
    struct burst_reader reader;
    burst_reader_start(&reader, lookup, source->id, from, begin, end);
    for (struct burst burst; burst_reader_next(&reader, &burst);)
        source_take(source, &reader.frame, burst);
    source_flush(source);
}

void catch_up(struct kept_source *kept, const struct sync_lookup *lookup, const struct frame_position *from,
              const struct sink_state *state)
{
    struct source *source = kept->source;
    uint64_t end = state->place.offset, floor = from ? from->offset : state->since.offset;
    if (!from)
        kept_source_start(kept, floor);
    /* Who sets the piece size wants to see that cuts do no harm, so sources then start afresh at sync points
     * that this thread has already passed, too. The checks thin out while they find none. */
    if (lookup->job->selection->asked.piece_size && end >= kept->next_check) {
        floor = min_u64(floor, kept->restart_offset + 1);
        kept->next_check = end + (end - kept->restart_offset) / 4;
    }
    struct sync_point point = {0};
    uint8_t changed_earlier = source->changed_facts;
    if (floor < end && find_restart(kept, lookup, floor, changed_earlier, end, &point)) {
        source_start_after_sync(source, point.offset);
        source->changed_facts = changed_earlier;
        kept->restart_offset = point.offset;
        replay(source, lookup, point.frame, point.offset + 1, end);
    } else {
        struct frame_position start = from ? *from : state->since;
        replay(source, lookup, start, start.offset, end);
    }
}

/* The time of a segment's first timestamp, or NO_TIME. */
static uint64_t first_time(struct kept_source *kept, const struct sync_lookup *lookup, size_t number)
{
    uint64_t timestamp =
        summarise(kept, lookup, number, lookup->run->end, &(struct question){.first_timestamp = true})
            .first_timestamp;
    return timestamp ? clock_nanoseconds(&lookup->job->recording->clock, timestamp) : NO_TIME;
}

/* The times of the items lie between a timestamp before them and one after. Only if time rises from each
 * segment to the next is it taken to rise within them: damaged or spliced trace is decoded. */
bool lies_outside_times(struct kept_source *kept, const struct sync_lookup *lookup, uint64_t begin,
                        uint64_t end)
{
    const struct source *source = kept->source;
    const struct recording *recording = lookup->job->recording;
    struct td_span wanted = *lookup->job->selection->asked.times.spans;
    size_t first = sync_index_rank(lookup, source->id, begin),
           after = sync_index_rank(lookup, source->id, end);
    if (!after || !unit_is_timed(recording, source->unit))
        return false;
    first -= min_u64(first, 2);
    for (size_t tries = MAX_UNTIMED_SEGMENTS; first && first_time(kept, lookup, first) == NO_TIME; first--)
        if (!tries--)
            return false;

    uint64_t earliest = NO_TIME, latest = 0;
    struct sync_point point;
    size_t number = first;
    for (; sync_index_get(lookup, source->id, number, lookup->run->end, &point); number++) {
        uint64_t time = first_time(kept, lookup, number);
        if (time < latest || number > after + MAX_UNTIMED_SEGMENTS)
            return false;
        if (time == NO_TIME)
            continue;
        earliest = min_u64(earliest, time);
        latest = time;
        if (number >= after)
            return latest < wanted.first || earliest > wanted.last;
    }
    /* The run ends with no later sync point that has a timestamp. */
    struct segment_summary last = summarise(kept, lookup, number - 1, lookup->run->end, NULL);
    uint64_t time = clock_nanoseconds(&recording->clock, last.last_timestamp);
    return last.last_timestamp && time >= latest && (time < wanted.first || earliest > wanted.last);
}
