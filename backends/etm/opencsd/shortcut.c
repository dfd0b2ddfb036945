#include "backends/etm/opencsd/shortcut.h"

#include "backends/etm/opencsd/follower.h"

enum { LONG_ADDRESS_SIZE = 9, MAX_CONTEXT_SIZE = 9 };

struct shortcut shortcut_for(const struct unit *unit)
{
    return (struct shortcut){
        .is_allowed = unit_is_etm4(unit) && !unit->is_m_profile && !unit->registers[TRCIDR8] &&
                      !(unit->registers[TRCCONFIGR] & (CONFIGR_RETURN_STACK | CONFIGR_Q_ELEMENTS)),
        .range = {.elem_type = OCSD_GEN_TRC_ELEM_INSTR_RANGE, .isa = ocsd_isa_aarch64, .last_instr_sz = 4},
    };
}

static void move_past(struct shortcut *shortcut, const struct known_block *block, bool taken)
{
    shortcut->knows_address = !taken || block->type != OCSD_INSTR_BR_INDIRECT;
    shortcut->address = taken && block->type == OCSD_INSTR_BR ? block->target : block->start + block->size;
}

/* NULL if the range is not one to answer atoms with. */
static const struct known_block *keep_block(struct follower *follower, const ocsd_generic_trace_elem *range)
{
    const struct source *source = follower->source;
    struct decoding *decoding = source->decoding;
    struct moment moment = follower->tracker.moment;
    /* Missing code ends the first kind, and the library adds an element to the second. */
    if (range->last_i_type == OCSD_INSTR_OTHER || range->last_i_subtype == OCSD_S_INSTR_V8_ERET)
        return NULL;
    const struct known_block *known = blocks_find(&decoding->blocks, source->unit, moment, range->st_addr);
    if (known)
        return known;
    struct region region = places_region(decoding->job->places, moment, range->st_addr);
    bool is_direct = range->last_i_type == OCSD_INSTR_BR;
    uint64_t target = is_direct ? a64_branch_target(decoding, moment, range->en_addr - 4) : 0;
    if (range->en_addr - 1 > region.last || target == NO_ADDRESS)
        return NULL;
    struct known_block *block = blocks_slot(&decoding->blocks, range->st_addr);
    *block = (struct known_block){
        .start = range->st_addr,
        .target = target,
        .from = region.from,
        .until = region.until,
        .pid = moment.pid,
        .size = (uint32_t)(range->en_addr - range->st_addr),
        .type = (uint8_t)range->last_i_type,
        .subtype = (uint8_t)range->last_i_subtype,
        .is_conditional = range->last_instr_cond,
        .ends_at_waits = unit_ends_blocks_at_waits(source->unit),
    };
    return block;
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
    const struct known_block *block = keep_block(follower, element);
    if (block)
        move_past(shortcut, block, element->last_instr_exec);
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
    feed_address(follower, ETM4_PKT_I_ADDR_L_64IS0,
                 knows_address ? shortcut->address : shortcut->range.st_addr, false, NULL, 0);
    if (knows_address)
        return;
    /* Only taking the last indirect branch again leaves it waiting for a target. */
    shortcut->is_muted = true;
    feed_atoms(follower, ETM4_PKT_I_ATOM_F1 | 1);
    shortcut->is_muted = false;
}

static bool answer_atom(struct follower *follower, bool taken)
{
    struct shortcut *shortcut = &follower->shortcut;
    const struct source *source = follower->source;
    const struct known_block *block = shortcut->knows_address
                                          ? blocks_find(&source->decoding->blocks, source->unit,
                                                        follower->tracker.moment, shortcut->address)
                                          : NULL;
    if (!block)
        return false;
    ocsd_generic_trace_elem *range = &shortcut->range;
    range->st_addr = block->start;
    range->en_addr = block->start + block->size;
    range->num_instr_range = block->size / 4;
    range->last_i_type = block->type;
    range->last_i_subtype = block->subtype;
    range->last_instr_cond = block->is_conditional;
    range->last_instr_exec = taken;
    shortcut->library_is_behind = true;
    move_past(shortcut, block, taken);
    follower_show(follower, range);
    return true;
}

static void take_atoms(struct follower *follower, ocsd_pkt_atom atoms, uint8_t header)
{
    struct shortcut *shortcut = &follower->shortcut;
    if (!shortcut->knows_address && !(shortcut->in_a64 && shortcut->library_holds_elements)) {
        catch_up(follower);
        feed_atoms(follower, header);
        return;
    }
    for (unsigned i = 0; i < atoms.num && follower->running; i++) {
        bool taken = atoms.En_bits >> i & 1;
        if (LIKELY(answer_atom(follower, taken)))
            continue;
        catch_up(follower);
        feed_atoms(follower, (uint8_t)(ETM4_PKT_I_ATOM_F1 | taken));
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
