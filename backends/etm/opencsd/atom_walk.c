#include "backends/etm/opencsd/atom_walk.h"

#include "backends/etm/opencsd/blocks.h"
#include "backends/etm/opencsd/instructions.h"

struct atom_walk atom_walk_for(const struct source *source, bool recalls_paths)
{
    const struct unit *unit = source->unit;
    return (struct atom_walk){
        .is_allowed = selection_allows(source->decoding->job->selection, TD_FAST_PATHS) &&
                      unit_is_etm4(unit) && !unit->is_m_profile && !unit->registers[TRCIDR8] &&
                      !(unit->registers[TRCCONFIGR] & (CONFIGR_RETURN_STACK | CONFIGR_Q_ELEMENTS)),
        .recalls_paths = recalls_paths,
        .range = {.elem_type = OCSD_GEN_TRC_ELEM_INSTR_RANGE, .isa = ocsd_isa_aarch64, .last_instr_sz = 4},
    };
}

void atom_walk_pass(struct atom_walk *walk, const struct block *block, const ocsd_generic_trace_elem *range)
{
    bool is_taken = range->last_instr_exec;
    walk->knows_address = !is_taken || range->last_i_type != OCSD_INSTR_BR_INDIRECT;
    walk->address = is_taken && range->last_i_type == OCSD_INSTR_BR ? block->is.target : block_end(block);
}

/* NULL if the range is not one to answer atoms with. */
static const struct block *keep_block(const struct source *source, struct moment moment,
                                      const ocsd_generic_trace_elem *range)
{
    struct execution *execution = source->decoding->execution;
    /* A range that ends in no waypoint ran into missing code. After an ERET the library gives one more
     * element. */
    if (range->last_i_type == OCSD_INSTR_OTHER || range->last_i_subtype == OCSD_S_INSTR_V8_ERET)
        return NULL;
    const struct block *known = blocks_find_waypoint(execution, source->unit, range->st_addr);
    if (known)
        return known;
    uint64_t target = range->last_i_type == OCSD_INSTR_BR
                          ? a64_branch_target(source->decoding, moment, range->en_addr - 4)
                          : 0;
    return target == NO_ADDRESS ? NULL : blocks_make_waypoint(execution, source->unit, range, target);
}

void atom_walk_take_element(struct atom_walk *walk, const struct source *source, struct moment moment,
                            const ocsd_generic_trace_elem *element)
{
    if (element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT)
        walk->in_a64 = element->context.bits64;
    else if (element->elem_type == OCSD_GEN_TRC_ELEM_NO_SYNC)
        walk->in_a64 = false;
    if (element->elem_type != OCSD_GEN_TRC_ELEM_INSTR_RANGE || element->isa != ocsd_isa_aarch64 ||
        !walk->in_atoms)
        return;
    const struct block *block = keep_block(source, moment, element);
    if (block)
        atom_walk_pass(walk, block, element);
}
