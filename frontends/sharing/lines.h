/* From accesses to contended cache lines.
 *
 * A line is known by its physical address where that was recorded, and otherwise by its virtual address in
 * one process, or in the kernel. A first pass notes for each line whether it was written and had several
 * threads. Only the few that did have their accesses collected and judged. */
#ifndef SHARING_LINES_H
#define SHARING_LINES_H

#include "sharing/verdict.h"

/* What some uses add up to. */
struct cost {
    uint64_t loads, stores, atomics, cycles, transfers, transfer_cycles;
    uint32_t traits; /* those that any of them has */
};

void cost_add(struct cost *cost, const struct use *use);

struct shared_line {
    struct table_key identity; /* an address, and whose it is */
    struct use *uses;          /* by offset, thread, instruction and CPU */
    size_t use_count;
    struct verdict verdict;
    struct cost cost;
    uint64_t rank; /* the caller's, for sorting */
};

struct shared_lines {
    ARRAY(struct shared_line) contended;
    ARRAY(struct use) uses;
    uint64_t sampled;
    /* Lines that might be taken for contended ones, by why they are not. */
    uint64_t of_one_thread, unwritten; /* both had transfers */
    uint64_t of_one_cpu, used_in_turn;
};

/* Also sets the actors' sizes. False when memory runs out. */
bool shared_lines_find(struct shared_lines *lines, struct access_gathering *gathering);
void shared_lines_free(struct shared_lines *lines);

/* The virtual address of the use's first byte in its line. */
static inline uint64_t use_address(const struct use *use)
{
    return use->access->virtual_address + use->overhang;
}

bool shared_line_is_physical(const struct shared_line *line);

/* Whether two uses have the same offset, thread and instruction. */
bool uses_share_row(const struct use *a, const struct use *b);

#endif
