#include "backends/pt/libipt/follower.h"

size_t follower_find(struct follower *follower, unsigned mark)
{
    const struct segment *segment = follower->segment;
    size_t from = follower->searched[mark];
    /* The library drops some packets at an overflow, but never these. */
    if (mark != PACKET_TNT && mark != PACKET_TSC)
        from = max_u64(from, follower->last_ip_packet);
    const uint8_t *marks = segment->marks.items;
    const uint8_t *found = from >= segment->size ? NULL
                           : marks[from] == mark ? marks + from
                                                 : memchr(marks + from, (int)mark, segment->size - from);
    size_t position = found ? (size_t)(found - marks) : segment->size;
    follower->searched[mark] = position + 1;
    return position;
}

static void list_up_to(struct follower *follower, size_t position)
{
    if (follower->lists)
        listing_advance(follower->listing, follower->segment->offset + position);
}

/* Goes past the packets ahead of a position. Each TSC among them takes effect at itself. */
static void pass_packets(struct follower *follower, size_t position)
{
    struct segment *segment = follower->segment;
    while (UNLIKELY(follower->next_tsc < min_u64(position, segment->size))) {
        list_up_to(follower, follower->next_tsc);
        timeline_set_tsc(&follower->timeline, segment_packet_at(segment, follower->next_tsc).value);
        follower->next_tsc = follower_find(follower, PACKET_TSC);
    }
    list_up_to(follower, position);
}

void follower_reach(struct follower *follower, size_t position)
{
    struct timeline *timeline = &follower->timeline;
    if (position < follower->segment->size && position > follower->position) {
        follower->position = position;
        follower->walk.offset = follower->segment->offset + position;
        pass_packets(follower, position);
    }
    uint64_t tsc;
    if (follower->segment->has_time && pt_qry_time(follower->decoder, &tsc, NULL, NULL) >= 0)
        timeline_set_tsc(timeline, tsc);
    /* User code never changes hands while it runs, and in the kernel the walk can find the very place. */
    if (UNLIKELY(timeline_switch_is_due(timeline)) &&
        (!follower->enabled || (follower->in_kernel && follower->walk.state != WALK_ON)))
        timeline_switch(timeline, follower->walk.offset, follower->enabled || follower->starting);
    list_up_to(follower, follower->position + 1);
}

void follower_reach_ip_packet(struct follower *follower, size_t position)
{
    follower_reach(follower, position);
    follower->last_ip_packet = follower->position + 1;
}

static int draw_outcome(struct follower *follower, int *taken)
{
    int status = pt_qry_cond_branch(follower->decoder, taken);
    if (status < 0)
        return status;
    if (!follower->outcomes_left) {
        size_t position = follower_find(follower, PACKET_TNT);
        follower->outcomes_left = 1;
        if (position < follower->segment->size)
            follower->outcomes_left = segment_outcomes_at(follower->segment, position);
        follower_reach(follower, position);
    }
    follower->outcomes_left--;
    return status;
}

static int draw_target(struct follower *follower, uint64_t *target)
{
    int status = pt_qry_indirect_branch(follower->decoder, target);
    if (status < 0)
        return status;
    if (status & pts_ip_suppressed)
        *target = NO_ADDRESS;
    follower->defers_ips |= follower->outcomes_left > 0;
    follower_reach_ip_packet(follower, follower_find(follower, PACKET_TIP));
    follower->in_kernel = is_kernel_address(*target);
    return status;
}

/* With no code to say which is due, takes whichever the trace has next. */
static int skip_decision(struct follower *follower)
{
    int taken;
    int status = draw_outcome(follower, &taken);
    if (status != -pte_bad_query)
        return status;
    uint64_t target;
    status = draw_target(follower, &target);
    /* After a deferred TIP, some of the outcomes just dropped would be due. */
    if (status >= 0 && !follower->defers_ips)
        walk_resume(&follower->walk, target);
    return status;
}

bool follower_is_at_break(const struct follower *follower, uint64_t idle_marks)
{
    const struct segment *segment = follower->segment;
    size_t position = follower->position + 1;
    while (position < segment->size && idle_marks & BIT(segment->marks.items[position]))
        position++;
    return follower->breaks_off && position >= segment->size;
}

static int follow_decision(struct follower *follower, int last_status)
{
    struct walk *walk = &follower->walk;
    const struct step *step = walk_plan(walk, TO_DECISION, NO_ADDRESS);
    if (!step)
        return skip_decision(follower);
    enum x86_exit exit = step->block->last.exit;
    int status = -pte_bad_query;
    if (exit == X86_CONDITIONAL || exit == X86_RETURN) {
        int taken;
        status = draw_outcome(follower, &taken);
        if (status >= 0)
            walk_take_outcome(walk, taken);
    }
    if (status == -pte_bad_query && exit != X86_CONDITIONAL) {
        uint64_t target;
        status = draw_target(follower, &target);
        if (status >= 0)
            walk_take_target(walk, target);
    }
    if (status != -pte_bad_query)
        return status;
    /* The trace may end between some outcomes and a TIP that was deferred. */
    if (exit != X86_CONDITIONAL && follower_is_at_break(follower, BIT(PACKET_PAD) | BIT(PACKET_TNT)))
        walk->state = WALK_LOST;
    else
        walk_mismatch(walk, exit == X86_CONDITIONAL ? "a TIP, where the code has a conditional branch"
                                                    : "a TNT, where the code has an indirect branch");
    return last_status;
}

/* Returns the status that ended it: -pte_eos if all went well. */
static int run_decoder(struct follower *follower)
{
    struct walk *walk = &follower->walk;
    uint64_t ip;
    int status = pt_qry_sync_set(follower->decoder, &ip, 0);
    follower->enabled = status >= 0 && !(status & pts_ip_suppressed) && follower->segment->header.ip == ip;
    follower->in_kernel = follower->enabled && is_kernel_address(ip);
    if (timeline_switch_is_due(&follower->timeline))
        timeline_switch(&follower->timeline, walk->offset, follower->enabled);
    walk_jump(walk, follower->enabled ? ip : NO_ADDRESS);
    while (status >= 0 && !follower->job->stopped) {
        if (status & pts_event_pending) {
            struct pt_event event;
            status = pt_qry_event(follower->decoder, &event, sizeof event);
            if (status >= 0)
                follow_event(follower, &event);
        } else {
            status = status & pts_eos ? -pte_eos : follow_decision(follower, status);
        }
    }
    return status < 0 ? status : -pte_eos;
}

static void report_disorder(struct follower *follower, int status)
{
    struct job *job = follower->job;
    list_up_to(follower, follower->position + 1);
    struct td_item *item =
        emit_error(job, follower->walk.offset, TD_CAUSE_DAMAGED, "the packets that follow are out of order",
                   follower->walk.setup->has_cpu ? NULL : "name the CPU for its errata: --set cpu=6/85/4");
    item_set_text(
        item, TD_ERROR_DETAIL,
        job_format_text(job, "libipt: %s; decoding resumes at the next PSB", pt_errstr(pt_errcode(status))));
}

static void begin_segment(struct follower *follower, const struct segment_header *next)
{
    const struct segment *segment = follower->segment;
    bool is_damaged = segment->offset + segment->size < follower->listing->end;
    follower->lists = follower->job->levels & TD_LEVEL_PACKET || segment->has_overflow || is_damaged;
    follower->breaks_off = is_damaged || !next;
    follower->position = 0;
    follower->last_ip_packet = segment->header.size;
    follower->outcomes_left = 0;
    follower->aborting = follower->defers_ips = false;
    memset(follower->searched, 0, sizeof follower->searched);
    follower->next_tsc = follower_find(follower, PACKET_TSC);
    timeline_begin_segment(&follower->timeline, segment->offset, segment->header.tsc,
                           next ? next->tsc : NO_TSC);
    walk_begin_segment(&follower->walk);
    follower->walk.offset = segment->offset;
    follower->walk.next_isa = isa_of_mode(segment->header.mode_bits);
    follower->walk.next_in_guest = segment->header.in_guest;
}

void follow_segment(struct follower *follower, const struct segment_header *next)
{
    const struct segment *segment = follower->segment;
    struct pt_config config =
        config_with_trace(follower->config, segment->copy.items, segment->size + SENTINEL_SIZE);
    follower->decoder = pt_qry_alloc_decoder(&config);
    if (!follower->decoder) {
        job_fail(follower->job, TD_NO_MEMORY, OUT_OF_MEMORY);
        return;
    }
    begin_segment(follower, next);
    /* A header that is cut short has nothing to follow. */
    int status =
        follower->breaks_off && segment->header.size == segment->size ? -pte_eos : run_decoder(follower);
    pt_qry_free_decoder(follower->decoder);
    if (status != -pte_eos)
        report_disorder(follower, status);
    pass_packets(follower, follower->listing->end - segment->offset);
    if (status != -pte_eos || segment->offset + segment->size < follower->listing->end)
        return;

    /* The instructions up to the next segment's address ran in this one. */
    struct walk *walk = &follower->walk;
    walk->offset = follower->listing->end - 1;
    if (!next)
        walk_end(walk);
    else if (next->ip != NO_ADDRESS && walk_plan(walk, TO_ADDRESS, next->ip))
        walk_emit_plan(walk);
}
