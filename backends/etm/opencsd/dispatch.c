#include "backends/etm/opencsd/dispatch.h"

#include "backends/etm/opencsd/follower.h"

enum { LONG_ADDRESS_SIZE = 9, MAX_CONTEXT_SIZE = 9 };

/* `header` is that of the packet's 64-bit form for A64 and A32. The one for T32 is the next number. */
static void feed_address(struct follower *follower, unsigned header, uint64_t address, bool is_t32,
                         const uint8_t *context, size_t context_size)
{
    uint8_t bytes[LONG_ADDRESS_SIZE + MAX_CONTEXT_SIZE] = {(uint8_t)(header + is_t32)};
    memcpy(bytes + 1, &address, sizeof address);
    bytes[1] = (uint8_t)bit_field(address, is_t32 ? 1 : 2, 7);
    if (!is_t32)
        bytes[2] = (uint8_t)bit_field(address, 9, 7);
    context_size = min_u64(context_size, MAX_CONTEXT_SIZE);
    if (context)
        memcpy(bytes + LONG_ADDRESS_SIZE, context, context_size);
    follower_feed(follower, bytes, LONG_ADDRESS_SIZE + context_size);
}

static void feed_atoms(struct follower *follower, uint8_t header)
{
    struct atom_walk *walk = &follower->walk;
    walk->knows_address = walk->library_holds_elements = false;
    walk->in_atoms = true;
    follower_feed(follower, &header, 1);
    walk->in_atoms = false;
}

static void update_library(struct follower *follower)
{
    struct atom_walk *walk = &follower->walk;
    if (!walk->library_is_behind)
        return;
    walk->library_is_behind = false;
    bool knows_address = walk->knows_address;
    feed_address(follower, ETM4_PKT_I_ADDR_L_64IS0, knows_address ? walk->address : walk->waypoint, false,
                 NULL, 0);
    if (knows_address)
        return;
    /* Only taking the last indirect branch again leaves it waiting for a target. */
    walk->is_muted = true;
    feed_atoms(follower, ETM4_PKT_I_ATOM_F1 | 1);
    walk->is_muted = false;
}

/* False if the library must take the atom. */
static bool answer_atom(struct follower *follower, bool is_taken)
{
    struct atom_walk *walk = &follower->walk;
    const struct block *block =
        walk->knows_address
            ? blocks_find_waypoint(trail_attend(&follower->trail), follower->source->unit, walk->address)
            : NULL;
    if (!block)
        return false;
    blocks_describe_waypoint(block, is_taken, &walk->range);
    walk->waypoint = block_last(block);
    walk->library_is_behind = true;
    atom_walk_pass(walk, block, &walk->range);
    follower_show(follower, &walk->range);
    return true;
}

/* A path's end holds all that its atoms leave behind, so that following it touches no block. */
enum { END_KNOWS_ADDRESS = 1, END_IS_DIRECT = 2, END_STATE_SHIFT = 2, END_KIND_SHIFT = 4 };

static struct path_end save_end(const struct follower *follower)
{
    const struct atom_walk *walk = &follower->walk;
    const struct trail *trail = &follower->trail;
    return (struct path_end){walk->address,
                             {walk->waypoint},
                             (walk->knows_address ? END_KNOWS_ADDRESS : 0U) |
                                 (trail->is_direct_a64 ? END_IS_DIRECT : 0U) |
                                 trail->state << END_STATE_SHIFT | trail->kind << END_KIND_SHIFT};
}

static ALWAYS_INLINE void restore_end(struct follower *follower, const struct path_end *end)
{
    struct atom_walk *walk = &follower->walk;
    struct trail *trail = &follower->trail;
    walk->address = end->address;
    walk->knows_address = end->state & END_KNOWS_ADDRESS;
    walk->library_is_behind = true;
    trail->last = walk->waypoint = end->extra.number;
    trail->next = trail->last + 4;
    trail->isa = ISA_A64;
    trail->target = NO_ADDRESS;
    trail->is_direct_a64 = end->state & END_IS_DIRECT;
    trail->state = (unsigned)bit_field(end->state, END_STATE_SHIFT, END_KIND_SHIFT - END_STATE_SHIFT);
    trail->kind = end->state >> END_KIND_SHIFT;
    follower->guard.idle_packets = 0;
}

/* Takes the atoms one by one. If the path `is_wanted`, and all were answered here, it is remembered. */
static void walk_atoms(struct follower *follower, ocsd_pkt_atom atoms, bool is_wanted)
{
    struct execution *execution = follower->trail.execution;
    for (unsigned i = 0; i < atoms.num && follower->running; i++) {
        bool is_taken = atoms.En_bits >> i & 1, is_answered = answer_atom(follower, is_taken);
        is_wanted &= is_answered;
        if (!is_wanted)
            execution_commit(execution);
        else if (i + 1 == atoms.num)
            execution_remember(execution, save_end(follower));
        if (!is_answered) {
            update_library(follower);
            feed_atoms(follower, (uint8_t)(ETM4_PKT_I_ATOM_F1 | is_taken));
        }
    }
}

/* A path starts with any branch that waits in the trail, so that is part of its key. Whether there is one is
 * hard to predict, hence the masks. */
static ALWAYS_INLINE struct path_key key_of_atoms(const struct follower *follower, uint8_t header)
{
    const struct trail *trail = &follower->trail;
    uint64_t address = follower->walk.address;
    bool is_branching = trail->state == TRAIL_BRANCHING, is_lost = trail->state == TRAIL_LOST;
    bool has_branch = (is_branching | is_lost | (address != trail->next)) &
                      ((follower->tracker.job->levels & TD_LEVEL_BRANCH) != 0);
    uint32_t branch = (trail->state | (trail->kind & -(uint32_t)is_branching) << 2) + 1;
    return (struct path_key){address, trail->last & -(uint64_t)(has_branch & !is_lost),
                             header | waypoint_variant(follower->source->unit) << 8 |
                                 (branch & -(uint32_t)has_branch) << 16};
}

static ALWAYS_INLINE bool may_recall(const struct follower *follower)
{
    const struct trail *trail = &follower->trail;
    return follower->walk.recalls_paths && follower->walk.knows_address && trail_is_at_present(trail) &&
           !(trail->state == TRAIL_BRANCHING && trail->kind == TD_BRANCH_EXCEPTION) &&
           !(follower->tracker.levels_with_cycles & follower->tracker.job->levels);
}

static void take_atoms(struct follower *follower, ocsd_pkt_atom atoms, uint8_t header)
{
    struct atom_walk *walk = &follower->walk;
    struct execution *execution = trail_attend(&follower->trail);
    if (LIKELY(may_recall(follower))) {
        struct path *path = execution_recall(execution, key_of_atoms(follower, header));
        if (UNLIKELY(!path)) {
            walk_atoms(follower, atoms, true);
            return;
        }
        execution_replay(execution, path);
        restore_end(follower, &path->end);
    } else if (walk->knows_address || (walk->in_a64 && walk->library_holds_elements)) {
        execution_make_room(execution);
        walk_atoms(follower, atoms, false);
    } else if (!walk->library_drops_atoms) {
        update_library(follower);
        feed_atoms(follower, header);
        walk->library_drops_atoms = follower->guard.idle_packets > 0; /* no element came of them */
    }
}

static void take_other(struct follower *follower, const ocsd_etmv4_i_pkt *fields, const struct packet *packet)
{
    ocsd_etmv4_i_pkt_type type = fields->type;
    uint64_t address = fields->v_addr.val;
    bool is_t32 = fields->v_addr_ISA;
    update_library(follower);
    follower->walk.knows_address = follower->walk.library_drops_atoms = false;
    follower->walk.library_holds_elements = true;
    if (etm4_is_plain_address(type)) {
        feed_address(follower, ETM4_PKT_I_ADDR_L_64IS0, address, is_t32, NULL, 0);
    } else if (etm4_is_address_with_context(type)) {
        size_t address_size = type < ETM4_PKT_I_ADDR_CTXT_L_64IS0 ? 5 : LONG_ADDRESS_SIZE;
        feed_address(follower, ETM4_PKT_I_ADDR_CTXT_L_64IS0, address, is_t32, packet->bytes + address_size,
                     packet->size - address_size);
    } else if (etm4_is_source_address(type)) {
        feed_address(follower, ETE_PKT_I_SRC_ADDR_L_64IS0, address, is_t32, NULL, 0);
    } else {
        follower_feed(follower, packet->bytes, packet->size);
    }
}

void dispatch_packet(struct follower *follower, const ocsd_etmv4_i_pkt *fields, const struct packet *packet)
{
    struct atom_walk *walk = &follower->walk;
    if (!walk->is_allowed) {
        follower_feed(follower, packet->bytes, packet->size);
    } else if (etm4_is_atom(fields->type)) {
        take_atoms(follower, fields->atom, packet->bytes[0]);
    } else if (etm4_is_plain_address(fields->type) && walk->in_a64 && !walk->library_holds_elements &&
               !fields->v_addr_ISA && fields->v_addr.val % 4 == 0) {
        walk->knows_address = walk->library_is_behind = true;
        walk->library_drops_atoms = false;
        walk->address = fields->v_addr.val;
    } else {
        take_other(follower, fields, packet);
    }
}
