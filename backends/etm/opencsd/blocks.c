#include "backends/etm/opencsd/blocks.h"

#include "backends/etm/opencsd/instructions.h"
#include "core/execution/missing_code.h"
#include "core/execution/t32.h"

enum { SUBTYPE_SHIFT = 3, IS_CONDITIONAL = 1 << 6, COUNT_SHIFT = 8 };

struct block *blocks_make_waypoint(struct execution *execution, const struct unit *unit,
                                   const ocsd_generic_trace_elem *range, uint64_t target)
{
    const struct code_region *region = execution_region(execution, range->st_addr);
    struct code_file file;
    if (!region || !places_code_file(execution->job->places, &region->region, range->st_addr, &file) ||
        range->en_addr - file.address > file.size)
        return NULL;
    struct block_shape shape = {
        .address = range->st_addr,
        .target = target,
        .size = (uint32_t)(range->en_addr - range->st_addr),
        .count = (uint32_t)(range->en_addr - range->st_addr) / 4,
        .variant = waypoint_variant(unit),
        .isa = ISA_A64,
        .last_size = 4,
        .exit = (uint8_t)(range->last_i_type | range->last_i_subtype << SUBTYPE_SHIFT |
                          (range->last_instr_cond ? IS_CONDITIONAL : 0)),
    };
    return execution_make_block(execution, &shape, NULL);
}

void blocks_describe_waypoint(const struct block *block, bool is_taken, ocsd_generic_trace_elem *range)
{
    range->st_addr = block->is.address;
    range->en_addr = block_end(block);
    range->num_instr_range = block->is.count;
    range->last_i_type = (ocsd_instr_type)bit_field(block->is.exit, 0, SUBTYPE_SHIFT);
    range->last_i_subtype = (ocsd_instr_subtype)bit_field(block->is.exit, SUBTYPE_SHIFT, SUBTYPE_SHIFT);
    range->last_instr_cond = (block->is.exit & IS_CONDITIONAL) != 0;
    range->last_instr_exec = is_taken;
}

/* How many bytes from an address on are in the region's file. */
static uint64_t code_size_at(struct execution *execution, const struct code_region *region, uint64_t address)
{
    struct code_file file;
    return region && places_code_file(execution->job->places, &region->region, address, &file)
               ? file.size - (address - file.address)
               : 0;
}

static uint32_t variant_of(struct range range, uint32_t count)
{
    enum { STARTS_IN_IT_BLOCK = 1 << 5 };
    return range.isa | (range.it_state ? STARTS_IN_IT_BLOCK : 0) | count << COUNT_SHIFT;
}

/* Takes the instructions that start in the first `room` bytes, and moves the range's IT state past them.
 * `sizes` has room for half of the range's bytes. */
static struct block_shape measure(struct execution *execution, const struct code_region *region,
                                  struct range *rest, uint64_t room, uint8_t *sizes)
{
    const struct range range = *rest;
    struct block_shape shape = {
        .address = range.address, .isa = (uint8_t)range.isa, .last_size = 4, .it_state = range.it_state};
    for (; shape.size < min_u64(room, range.size); shape.size += shape.last_size, shape.count++) {
        if (range.isa != ISA_T32)
            continue;
        uint8_t code[2] = {0};
        size_t size = places_read_code_in(execution->job->places, &region->region, range.address + shape.size,
                                          code, sizeof code);
        sizes[shape.count] = shape.last_size = is_narrow_t32(code, size) ? 2 : 4;
        rest->it_state = it_state_after(rest->it_state, code);
    }
    shape.variant = variant_of(range, shape.count);
    return shape;
}

/* The part of a range that starts in its first region. NULL after an error. */
static struct block *first_part(struct execution *execution, struct range *range, uint8_t *sizes)
{
    const struct code_region *region = execution_region(execution, range->address);
    uint64_t room = code_size_at(execution, region, range->address), end = range->address + room;
    struct block_shape shape = measure(execution, region, range, room, sizes);
    /* The last instruction may end in the next region. */
    if (room &&
        shape.size <=
            room + (shape.size > room ? code_size_at(execution, execution_region(execution, end), end) : 0)) {
        struct block *block = execution_find_block(execution, range->address, shape.variant);
        return block ? block : execution_make_block(execution, &shape, sizes);
    }
    execution_commit(execution);
    report_missing_code(execution->tracker, execution->offset, end);
    return NULL;
}

void blocks_add_range(struct execution *execution, const struct unit *unit, struct range range)
{
    struct block *block = range.isa == ISA_A64 ? blocks_find_waypoint(execution, unit, range.address) : NULL;
    if (!block || block->is.size != range.size)
        block = execution_find_block(execution, range.address, variant_of(range, range.count));
    if (LIKELY(block && block->is.size == range.size)) {
        execution_add_block(execution, block);
        return;
    }
    uint8_t *sizes = malloc(range.size / 2 + 1);
    if (!sizes)
        job_fail(execution->job, TD_NO_MEMORY, OUT_OF_MEMORY);
    while (sizes && range.size && (block = first_part(execution, &range, sizes))) {
        execution_add_block(execution, block);
        range.address += block->is.size;
        range.size -= (uint32_t)min_u64(block->is.size, range.size);
    }
    free(sizes);
}
