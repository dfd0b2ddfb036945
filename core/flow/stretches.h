/* The block cache. A stretch is a block, or as much of a long one as fits, with all that is shown of each of
 * its instructions. */
#ifndef FLOW_STRETCHES_H
#define FLOW_STRETCHES_H

#include "core/execution/disassembler.h"
#include "core/flow/flow.h"

struct insn {
    struct place place;
    const struct td_text *text; /* or NULL */
    const uint8_t *bytes;
    uint32_t size;
    uint32_t stay; /* how many from this one on are in its symbol */
};

struct stretch {
    struct table_key key;
    uint64_t from, until;
    uint64_t block_last;
    uint64_t end; /* the address after it */
    struct insn *insns;
    uint32_t count;
};

struct stretches {
    struct job *job;
    insn_measurer *measure;
    void *measure_context;
    struct disassembler disassembler;
    struct table table;
    struct arena arena;
    size_t insn_count;
};

enum walk_fault { WALK_SOUND, WALK_NO_CODE, WALK_MISFIT, WALK_NO_MEMORY };

/* The start of the block. On a fault, only its `end` counts: the address at fault. Emptying the cache flushes
 * the job, since items point into it. */
enum walk_fault stretch_walk(struct stretches *stretches, struct moment moment, const struct block *block,
                             struct stretch *stretch);

static inline struct table_key stretch_key(struct moment moment, const struct block *block)
{
    return (struct table_key){block->first, (uint64_t)(uint32_t)moment.pid << 32 |
                                                (block->count & low_bits(28)) << 4 | block->isa};
}

static inline const struct stretch *stretch_find(const struct stretches *stretches, struct moment moment,
                                                 const struct block *block)
{
    const struct stretch *found = table_find(&stretches->table, sizeof *found, stretch_key(moment, block));
    return found && found->block_last == block->last && moment_within(&moment, found->from, found->until)
               ? found
               : NULL;
}

void stretches_free(struct stretches *stretches);

#endif
