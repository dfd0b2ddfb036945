/* The library's ranges as blocks of the core's graph.
 *
 * Any range can be found again by its start and its count. One that the library walked for an atom says more:
 * every atom at that address ends at the same instruction, the waypoint. Such an A64 block is found by its
 * address alone, and its `exit` holds the library's classes of the waypoint. */
#ifndef ETM_BLOCKS_H
#define ETM_BLOCKS_H

#include "backends/etm/opencsd/library.h"
#include "core/execution/execution.h"

struct range {
    uint64_t address;
    uint32_t size, count;
    enum isa isa;
    uint8_t it_state; /* at its start */
};

static inline struct range range_of_element(const ocsd_generic_trace_elem *element, uint8_t it_state)
{
    return (struct range){element->st_addr, (uint32_t)(element->en_addr - element->st_addr),
                          element->num_instr_range,
                          element->isa == ocsd_isa_aarch64 ? ISA_A64
                          : element->isa == ocsd_isa_arm   ? ISA_A32
                                                           : ISA_T32,
                          it_state};
}

/* Some units give WFI and WFE an atom, which makes for other blocks. */
static inline uint32_t waypoint_variant(const struct unit *unit)
{
    enum { TO_WAYPOINT = 1 << 3, ENDS_AT_WAITS = 1 << 4 };
    return ISA_A64 | TO_WAYPOINT | (unit->registers[TRCIDR2] >> IDR2_WAITS_ARE_P0_BIT ? ENDS_AT_WAITS : 0);
}

static inline struct block *blocks_find_waypoint(struct execution *execution, const struct unit *unit,
                                                 uint64_t address)
{
    return execution_find_block(execution, address, waypoint_variant(unit));
}

/* For a range that an atom ended. `target` is that of a direct branch. NULL unless it lies in one region. */
struct block *blocks_make_waypoint(struct execution *execution, const struct unit *unit,
                                   const ocsd_generic_trace_elem *range, uint64_t target);

/* Sets what an element says of a waypoint's block. */
void blocks_describe_waypoint(const struct block *block, bool is_taken, ocsd_generic_trace_elem *range);

/* Adds a range to the steps that ran, as one block for each region that it passes through. */
void blocks_add_range(struct execution *execution, const struct unit *unit, struct range range);

#endif
