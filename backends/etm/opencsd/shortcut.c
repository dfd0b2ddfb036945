#include "backends/etm/opencsd/shortcut.h"

#include "backends/etm/opencsd/follower.h"
#include "backends/etm/opencsd/instructions.h"

enum { LONG_ADDRESS_SIZE = 9, MAX_CONTEXT_SIZE = 9 };

struct shortcut shortcut_for(const struct follower *follower)
{
    const struct unit *unit = follower->source->unit;
    return (struct shortcut){
        .is_allowed = selection_allows(follower->tracker.job->selection, TD_FAST_PATHS) &&
                      unit_is_etm4(unit) && !unit->is_m_profile && !unit->registers[TRCIDR8] &&
                      !(unit->registers[TRCCONFIGR] & (CONFIGR_RETURN_STACK | CONFIGR_Q_ELEMENTS)),
        .recalls_paths = !follower->shows_elements && !trail_holds_blocks(&follower->trail),
        .range = {.elem_type = OCSD_GEN_TRC_ELEM_INSTR_RANGE, .isa = ocsd_isa_aarch64, .last_instr_sz = 4},
    };
}

static void move_past(struct shortcut *shortcut, const struct block *block,
                      const ocsd_generic_trace_elem *range)
{
    bool is_taken = range->last_instr_exec;
    shortcut->knows_address = !is_taken || range->last_i_type != OCSD_INSTR_BR_INDIRECT;
    shortcut->address = is_taken && range->last_i_type == OCSD_INSTR_BR ? block->is.target : block_end(block);
}

/* NULL if the range is not one to answer atoms with. */
static const struct block *keep_block(struct follower *follower, const ocsd_generic_trace_elem *range)
{
    const struct source *source = follower->source;
    struct execution *execution = source->decoding->execution;
    /* A range that ends in no waypoint ran into missing code. After an ERET the library gives one more
     * element. */
    if (range->last_i_type == OCSD_INSTR_OTHER || range->last_i_subtype == OCSD_S_INSTR_V8_ERET)
        return NULL;
    const struct block *known = blocks_find_waypoint(execution, source->unit, range->st_addr);
    if (known)
        return known;
    uint64_t target = range->last_i_type == OCSD_INSTR_BR
                          ? a64_branch_target(source->decoding, follower->tracker.moment, range->en_addr - 4)
                          : 0;
    return target == NO_ADDRESS ? NULL : blocks_make_waypoint(execution, source->unit, range, target);
}

void shortcut_learn(struct follower *follower, const ocsd_generic_trace_elem *element)
{
    struct shortcut *shortcut = &follower->shortcut;
    if (element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT)
        shortcut->in_a64 = element->context.bits64;
    else if (element->elem_type == OCSD_GEN_TRC_ELEM_NO_SYNC)
        shortcut->in_a64 = false;
    if (element->elem_type != OCSD_GEN_TRC_ELEM_INSTR_RANGE || element->isa != ocsd_isa_aarch64 ||
        !shortcut->in_atoms)
        return;
    const struct block *block = keep_block(follower, element);
    if (block)
        move_past(shortcut, block, element);
}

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
    if (context_size)
        memcpy(bytes + LONG_ADDRESS_SIZE, context, context_size);
    follower_feed(follower, bytes, LONG_ADDRESS_SIZE + context_size);
}

static void feed_atoms(struct follower *follower, uint8_t header)
{
    struct shortcut *shortcut = &follower->shortcut;
    shortcut->knows_address = shortcut->library_holds_elements = false;
    shortcut->in_atoms = true;
    follower_feed(follower, &header, 1);
    shortcut->in_atoms = false;
}

static void catch_up(struct follower *follower)
{
    struct shortcut *shortcut = &follower->shortcut;
    if (!shortcut->library_is_behind)
        return;
    shortcut->library_is_behind = false;
    bool knows_address = shortcut->knows_address;
    feed_address(follower, ETM4_PKT_I_ADDR_L_64IS0, knows_address ? shortcut->address : shortcut->waypoint,
                 false, NULL, 0);
    if (knows_address)
        return;
    /* Only taking the last indirect branch again leaves it waiting for a target. */
    shortcut->is_muted = true;
    feed_atoms(follower, ETM4_PKT_I_ATOM_F1 | 1);
    shortcut->is_muted = false;
}

/* False if the library must take the atom. */
static bool answer_atom(struct follower *follower, bool is_taken)
{
    struct shortcut *shortcut = &follower->shortcut;
    const struct block *block =
        shortcut->knows_address
            ? blocks_find_waypoint(trail_attend(&follower->trail), follower->source->unit, shortcut->address)
            : NULL;
    if (!block)
        return false;
    blocks_describe_waypoint(block, is_taken, &shortcut->range);
    shortcut->waypoint = block_last(block);
    shortcut->library_is_behind = true;
    move_past(shortcut, block, &shortcut->range);
    follower_show(follower, &shortcut->range);
    return true;
}

/* A path's end holds all that its atoms leave behind, so that following it touches no block. */
enum { END_KNOWS_ADDRESS = 1, END_IS_DIRECT = 2, END_STATE_SHIFT = 2, END_KIND_SHIFT = 4 };

static struct path_end save_end(const struct follower *follower)
{
    const struct shortcut *shortcut = &follower->shortcut;
    const struct trail *trail = &follower->trail;
    return (struct path_end){shortcut->address,
                             {shortcut->waypoint},
                             (shortcut->knows_address ? END_KNOWS_ADDRESS : 0U) |
                                 (trail->is_direct_a64 ? END_IS_DIRECT : 0U) |
                                 trail->state << END_STATE_SHIFT | trail->kind << END_KIND_SHIFT};
}

static ALWAYS_INLINE void restore_end(struct follower *follower, const struct path_end *end)
{
    struct shortcut *shortcut = &follower->shortcut;
    struct trail *trail = &follower->trail;
    shortcut->address = end->address;
    shortcut->knows_address = end->state & END_KNOWS_ADDRESS;
    shortcut->library_is_behind = true;
    trail->last = shortcut->waypoint = end->extra.number;
    trail->next = trail->last + 4;
    trail->target = NO_ADDRESS;
    trail->is_direct_a64 = end->state & END_IS_DIRECT;
    trail->state = bit_field(end->state, END_STATE_SHIFT, END_KIND_SHIFT - END_STATE_SHIFT);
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
            catch_up(follower);
            feed_atoms(follower, (uint8_t)(ETM4_PKT_I_ATOM_F1 | is_taken));
        }
    }
}

/* A path starts with any branch that waits in the trail, so that is part of its key. Whether there is one is
 * hard to predict, hence the masks. */
static ALWAYS_INLINE struct path_key key_of_atoms(const struct follower *follower, uint8_t header)
{
    const struct trail *trail = &follower->trail;
    uint64_t address = follower->shortcut.address;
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
    return follower->shortcut.recalls_paths && follower->shortcut.knows_address &&
           trail_is_at_present(trail) &&
           !(trail->state == TRAIL_BRANCHING && trail->kind == TD_BRANCH_EXCEPTION) &&
           !(follower->tracker.levels_with_cycles & follower->tracker.job->levels);
}

static void take_atoms(struct follower *follower, ocsd_pkt_atom atoms, uint8_t header)
{
    struct shortcut *shortcut = &follower->shortcut;
    struct execution *execution = trail_attend(&follower->trail);
    if (LIKELY(may_recall(follower))) {
        struct path *path = execution_recall(execution, key_of_atoms(follower, header));
        if (UNLIKELY(!path)) {
            walk_atoms(follower, atoms, true);
            return;
        }
        execution_replay(execution, path);
        restore_end(follower, &path->end);
    } else if (shortcut->knows_address || (shortcut->in_a64 && shortcut->library_holds_elements)) {
        execution_make_room(execution);
        walk_atoms(follower, atoms, false);
    } else {
        catch_up(follower);
        feed_atoms(follower, header);
    }
}

static void take_other(struct follower *follower, const ocsd_etmv4_i_pkt *fields, const struct packet *packet)
{
    ocsd_etmv4_i_pkt_type type = fields->type;
    uint64_t address = fields->v_addr.val;
    bool is_t32 = fields->v_addr_ISA;
    catch_up(follower);
    follower->shortcut.knows_address = false;
    follower->shortcut.library_holds_elements = true;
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

void shortcut_feed(struct follower *follower, const ocsd_etmv4_i_pkt *fields, const struct packet *packet)
{
    struct shortcut *shortcut = &follower->shortcut;
    if (!shortcut->is_allowed) {
        follower_feed(follower, packet->bytes, packet->size);
    } else if (etm4_is_atom(fields->type)) {
        take_atoms(follower, fields->atom, packet->bytes[0]);
    } else if (etm4_is_plain_address(fields->type) && shortcut->in_a64 && !shortcut->library_holds_elements &&
               !fields->v_addr_ISA && fields->v_addr.val % 4 == 0) {
        shortcut->knows_address = shortcut->library_is_behind = true;
        shortcut->address = fields->v_addr.val;
    } else {
        take_other(follower, fields, packet);
    }
}
