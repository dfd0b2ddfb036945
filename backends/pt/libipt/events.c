/* What each of libipt's events means for the walk, and its item. */
#include "backends/pt/event_kinds.h"
#include "backends/pt/libipt/follower.h"
#include "backends/pt/libipt/plan.h"

/* The caller sets the event's own fields. NULL if events are not wanted. */
static struct td_item *show(struct follower *follower, enum pt_event_kind kind, uint64_t ip)
{
    struct job *job = follower->job;
    if (!(job->levels & TD_LEVEL_EVENT))
        return NULL;
    struct td_item *item = emit(job, &pt_event_kinds[kind], follower->walk.offset);
    if (ip != NO_ADDRESS)
        item_set_place(item, PT_EVENT_PLACE, places_resolve(job->places, plan_moment(&follower->walk), ip));
    if (follower->timeline.tsc != NO_TSC && !job->recording->timed)
        item_set(item, PT_EVENT_TSC, follower->timeline.tsc);
    return item;
}

/* Shows an event whose own fields are the first of `values`. */
static void show_with(struct follower *follower, enum pt_event_kind kind, uint64_t ip, const uint64_t *values,
                      size_t count, uint64_t present)
{
    struct td_item *item = show(follower, kind, ip);
    for (unsigned own = 0; item && own < count && PT_EVENT_OWN + own < item->kind->field_count; own++)
        if (present & BIT(own))
            item_set(item, PT_EVENT_OWN + own, values[own]);
}

#define VALUES(...) (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__}))
#define SHOW(follower, kind, ip, ...) show_with(follower, kind, ip, VALUES(__VA_ARGS__), UINT64_MAX)

static void show_transfer(struct follower *follower, enum pt_event_kind kind, uint64_t from, uint64_t to)
{
    show_with(follower, kind, from, VALUES(to), to != NO_ADDRESS);
}

static uint64_t ip_of(const struct pt_event *event, uint64_t ip)
{
    return event->ip_suppressed ? NO_ADDRESS : ip;
}

static void reach(struct follower *follower, unsigned mark)
{
    follower_reach(follower, follower_find(follower, mark));
}

/* Brings the walk to the address that an event happened at. */
static void arrive(struct follower *follower, uint64_t ip)
{
    struct walk *walk = &follower->walk;
    if (ip != NO_ADDRESS && walk_plan(walk, TO_ADDRESS, ip))
        walk_emit_plan(walk);
}

/* The same for an event after which execution goes on from there. */
static void pass(struct follower *follower, uint64_t ip)
{
    arrive(follower, ip);
    walk_resume(&follower->walk, ip);
}

static void start_at(struct follower *follower, size_t position, enum pt_event_kind kind, uint64_t ip)
{
    follower->enabled = false;
    follower->starting = ip != NO_ADDRESS;
    follower_reach_ip_packet(follower, position);
    follower->enabled = follower->starting;
    follower->starting = false;
    follower->in_kernel = is_kernel_address(ip);
    walk_jump(&follower->walk, ip);
    show(follower, kind, ip);
    walk_transfer(&follower->walk, NO_ADDRESS, ip, TD_BRANCH_UNKNOWN);
}

static void on_enabled(struct follower *follower, uint64_t ip)
{
    /* By erratum BDM70, a header just ahead of this may have said that tracing was on already. */
    if (follower->walk.state == WALK_ON && follower->last_ip_packet > follower->segment->header.size)
        walk_mismatch(&follower->walk, "a TIP.PGE while tracing is on");
    start_at(follower, follower_find(follower, PACKET_TIP_PGE), PT_ENABLED, ip);
}

static void stop_tracing(struct follower *follower)
{
    follower->enabled = false;
    walk_jump(&follower->walk, NO_ADDRESS);
}

static void on_overflow(struct follower *follower, uint64_t ip)
{
    follower_reach_ip_packet(follower, follower_find(follower, PACKET_OVF));
    /* The address is in a FUP, or by erratum SKD010 in a TIP. */
    const struct segment *segment = follower->segment;
    size_t position = follower->position;
    while (ip != NO_ADDRESS && position < segment->size && segment->marks.items[position] != PACKET_FUP &&
           segment->marks.items[position] != PACKET_TIP)
        position++;
    follower->aborting = false;
    walk_forget_calls(&follower->walk);
    /* The event says where tracing resumed, which a trace that ends here does not tell. */
    if (ip == NO_ADDRESS && follower_is_at_break(follower, TIMING_MARKS))
        stop_tracing(follower);
    else
        start_at(follower, position, PT_OVERFLOW, ip);
}

static void on_disabled(struct follower *follower, uint64_t target)
{
    follower_reach_ip_packet(follower, follower_find(follower, PACKET_TIP_PGD));
    if (walk_plan(&follower->walk, TO_DISABLE, target))
        walk_take_disable(&follower->walk, target);
    show_transfer(follower, PT_DISABLED, NO_ADDRESS, target);
    stop_tracing(follower);
}

/* Erratum SKD022: a VM entry that turns tracing off may look like an interrupt just before it. */
static bool takes_vm_entry(struct follower *follower, uint64_t target)
{
    struct walk *walk = &follower->walk;
    enum code_fault fault;
    if (!follower->config->errata.skd022 || walk->state != WALK_ON ||
        plan_make(walk, TO_DECISION, NO_ADDRESS, &fault) != PLAN_REACHED)
        return false;
    const struct step *step = walk->plan.items;
    if (step->count != 1 || step->block->last.exit != X86_VM_ENTRY)
        return false;
    walk_take_disable(walk, target);
    return true;
}

static enum td_branch_kind take_async_kind(struct follower *follower)
{
    bool aborting = follower->aborting;
    follower->aborting = false;
    return aborting ? TD_BRANCH_ABORT : TD_BRANCH_EXCEPTION;
}

static void on_async_disabled(struct follower *follower, uint64_t from, uint64_t to)
{
    follower_reach_ip_packet(follower, follower_find(follower, PACKET_TIP_PGD));
    arrive(follower, from);
    if (!takes_vm_entry(follower, to))
        walk_transfer(&follower->walk, from, to, take_async_kind(follower));
    show_transfer(follower, PT_ASYNC_DISABLED, from, to);
    stop_tracing(follower);
}

static void on_async_branch(struct follower *follower, uint64_t from, uint64_t to)
{
    follower_reach_ip_packet(follower, follower_find(follower, PACKET_TIP));
    arrive(follower, from);
    show_transfer(follower, PT_ASYNC_BRANCH, from, to);
    follower->in_kernel = is_kernel_address(to);
    if (!follower->in_kernel && timeline_switch_is_due(&follower->timeline))
        timeline_switch(&follower->timeline, follower->walk.offset, true);
    walk_transfer(&follower->walk, from, to, take_async_kind(follower));
}

static void on_transaction(struct follower *follower, const struct pt_event *event)
{
    struct walk *walk = &follower->walk;
    uint64_t ip = ip_of(event, event->variant.tsx.ip);
    bool aborted = event->variant.tsx.aborted;
    reach(follower, PACKET_MODE_TSX);
    /* Erratum BDM64: the target of the branch just before an abort may be wrong. */
    if (aborted && follower->config->errata.bdm64 && ip != NO_ADDRESS && walk->state == WALK_ON &&
        !walk_can_reach(walk, ip))
        walk_jump(walk, ip);
    pass(follower, ip);
    follower->aborting = aborted && ip != NO_ADDRESS;
    SHOW(follower, PT_TSX, ip,
         aborted                          ? PT_TSX_ABORT
         : event->variant.tsx.speculative ? PT_TSX_BEGIN
                                          : PT_TSX_COMMIT);
}

static void on_ptwrite(struct follower *follower, const struct pt_event *event)
{
    struct walk *walk = &follower->walk;
    uint64_t ip = ip_of(event, event->variant.ptwrite.ip);
    reach(follower, PACKET_PTWRITE);
    walk_resume(walk, ip);
    const struct step *step = walk_plan(walk, TO_PTWRITE, ip);
    if (step) {
        ip = step->last;
        walk_emit_plan(walk);
    }
    SHOW(follower, PT_PTWRITE, ip, event->variant.ptwrite.payload, event->variant.ptwrite.size);
}

static void on_paging(struct follower *follower, uint64_t cr3, bool in_guest, bool after_jump)
{
    struct walk *walk = &follower->walk;
    walk->next_in_guest = in_guest;
    if (after_jump && walk->state == WALK_ON)
        walk_jump(walk, walk->ip);
    SHOW(follower, PT_PAGING, NO_ADDRESS, cr3, in_guest);
}

/* The payload of an EVD of some type among those just ahead of a CFE. */
static bool find_event_data(struct segment *segment, size_t position, unsigned type, uint64_t *payload)
{
    while (position--) {
        unsigned mark = segment->marks.items[position];
        const uint8_t *bytes = segment->bytes + position;
        if (mark == PACKET_EVD) {
            size_t size = segment_packet_at(segment, position).size;
            *payload = packet_field(PACKET_EVD, EVD_PAYLOAD, bytes, size);
            if (packet_field(PACKET_EVD, EVD_TYPE, bytes, size) == type)
                return true;
        } else if (!(TIMING_MARKS & BIT(mark))) {
            break;
        }
    }
    return false;
}

static void show_control_flow_event(struct follower *follower, size_t position, uint64_t type,
                                    uint64_t vector, uint64_t ip)
{
    enum { VMEXIT_WITHOUT_VECTOR = 8, DATA_CR2 = 0, DATA_QUALIFICATION, DATA_REASON };
    static const uint8_t kinds[] = {PT_CFE,   PT_INTERRUPT, PT_IRET,   PT_SMI,    PT_RSM,      PT_SIPI,
                                    PT_INIT,  PT_VMENTRY,   PT_VMEXIT, PT_VMEXIT, PT_SHUTDOWN, PT_CFE,
                                    PT_UINTR, PT_UIRET,     PT_SWINTR, PT_SYSCALL};
    enum pt_event_kind kind = type < COUNT_OF(kinds) ? kinds[type] : PT_CFE;
    uint64_t values[3] = {vector, type}, present = type != VMEXIT_WITHOUT_VECTOR;
    struct segment *segment = follower->segment;
    if (kind == PT_CFE ||
        find_event_data(segment, position, kind == PT_VMEXIT ? DATA_QUALIFICATION : DATA_CR2, &values[1]))
        present |= BIT(1);
    if (kind == PT_VMEXIT && find_event_data(segment, position, DATA_REASON, &values[2]))
        present |= BIT(2);
    show_with(follower, kind, ip, values, COUNT_OF(values), present);
}

static void on_stand_in(struct follower *follower, uint64_t ip)
{
    struct segment *segment = follower->segment;
    size_t position = follower_find(follower, ip == NO_ADDRESS ? MARK_STAND_IN : MARK_BOUND_STAND_IN);
    if (position == segment->size)
        return;
    follower_reach(follower, position);
    pass(follower, ip);
    struct packet packet = segment_packet_at(segment, position);
    const uint8_t *bytes = segment->bytes + position;
    uint64_t fields[MAX_PACKET_FIELDS] = {0};
    for (unsigned field = 0; field < MAX_PACKET_FIELDS; field++)
        fields[field] = packet_field(packet.type, field, bytes, packet.size);

    switch (packet.type) {
    case PACKET_MODE_EXEC:
        follower->walk.next_isa = isa_of_mode(exec_mode_bits(bytes));
        if (ip == NO_ADDRESS)
            SHOW(follower, PT_EXEC_MODE, ip, exec_mode_bits(bytes));
        else
            SHOW(follower, PT_IFLAGS, ip, fields[MODE_IF]);
        break;
    case PACKET_MWAIT:
        SHOW(follower, PT_MWAIT, ip, fields[MWAIT_HINTS], fields[MWAIT_EXTENSIONS]);
        break;
    case PACKET_PWRE:
        SHOW(follower, PT_PWRE, ip, fields[PWRE_STATE], fields[PWRE_SUB_STATE], fields[PWRE_HW]);
        break;
    case PACKET_CFE:
        show_control_flow_event(follower, position, fields[CFE_TYPE], fields[CFE_VECTOR], ip);
        break;
    case PACKET_TRIG:
        show_with(follower, PT_TRIG, ip,
                  VALUES(fields[TRIG_TRIGGERS], fields[TRIG_MULTIPLE], fields[TRIG_COUNT]),
                  low_bits(packet.size > packet_layouts[PACKET_TRIG][TRIG_COUNT].first_byte ? 3 : 2));
        break;
    default:
        show(follower, packet.type == PACKET_BEP ? PT_PEBS : PT_EXSTOP, ip);
        break;
    }
}

static void on_stop(struct follower *follower)
{
    size_t position = follower_find(follower, PACKET_STOP);
    if (position == follower->segment->size) /* the sentinel */
        return;
    follower_reach(follower, position);
    show(follower, PT_STOP, NO_ADDRESS);
}

static void on_plain_event(struct follower *follower, const struct pt_event *event)
{
    switch (event->type) {
    case ptev_cbr:
        if (event->status_update)
            follower_reach(follower, follower->segment->header.size);
        else
            reach(follower, PACKET_CBR);
        SHOW(follower, PT_CBR, NO_ADDRESS, event->variant.cbr.ratio);
        break;
    case ptev_vmcs:
        reach(follower, PACKET_VMCS);
        SHOW(follower, PT_VMCS, NO_ADDRESS, event->variant.vmcs.base);
        break;
    case ptev_async_vmcs:
        SHOW(follower, PT_VMCS, NO_ADDRESS, event->variant.async_vmcs.base);
        break;

    case ptev_pwrx:
        reach(follower, PACKET_PWRX);
        SHOW(follower, PT_PWRX, NO_ADDRESS, event->variant.pwrx.last, event->variant.pwrx.deepest,
             BIT(0) * event->variant.pwrx.interrupt | BIT(1) * event->variant.pwrx.store |
                 BIT(2) * event->variant.pwrx.autonomous);
        break;
    case ptev_mnt:
        reach(follower, PACKET_MNT);
        SHOW(follower, PT_MNT, NO_ADDRESS, event->variant.mnt.payload);
        break;
    case ptev_stop:
        on_stop(follower);
        break;
    default:
        break;
    }
}

void follow_event(struct follower *follower, const struct pt_event *event)
{
    /* A header restates what is known, but for the clock ratio, which may appear nowhere else. */
    if (event->status_update && event->type != ptev_cbr && event->type != ptev_mnt)
        return;
    switch (event->type) {
    case ptev_enabled:
        on_enabled(follower, ip_of(event, event->variant.enabled.ip));
        break;
    case ptev_disabled:
        on_disabled(follower, ip_of(event, event->variant.disabled.ip));
        break;
    case ptev_async_disabled:
        on_async_disabled(follower, event->variant.async_disabled.at,
                          ip_of(event, event->variant.async_disabled.ip));
        break;
    case ptev_async_branch:
        on_async_branch(follower, event->variant.async_branch.from,
                        ip_of(event, event->variant.async_branch.to));
        break;
    case ptev_overflow:
        on_overflow(follower, ip_of(event, event->variant.overflow.ip));
        break;
    case ptev_tsx:
        on_transaction(follower, event);
        break;
    case ptev_ptwrite:
        on_ptwrite(follower, event);
        break;
    case ptev_paging:
        reach(follower, PACKET_PIP);
        on_paging(follower, event->variant.paging.cr3, event->variant.paging.non_root, false);
        break;
    case ptev_async_paging:
        on_paging(follower, event->variant.async_paging.cr3, event->variant.async_paging.non_root, true);
        break;
    case ptev_exstop:
        on_stand_in(follower, ip_of(event, event->variant.exstop.ip));
        break;
    default:
        on_plain_event(follower, event);
        break;
    }
}
