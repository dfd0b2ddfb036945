/* Decodes x86 code into the blocks of the core's graph. A block ends at its first branch, and its `exit` is
 * an x86_exit. */
#ifndef PT_CODE_H
#define PT_CODE_H

#include "backends/pt/libipt/library.h"
#include "backends/pt/x86.h"
#include "core/execution/execution.h"

enum code_fault { CODE_SOUND, CODE_MISSING, CODE_BAD_INSN, CODE_TOO_NEW, CODE_NO_MEMORY };

struct code {
    struct execution *execution;
    struct pt_insn_decoder *decoder;
    uint8_t probe_trace[3][32];
    bool is_running; /* the decoder will take another instruction of `running_isa` as it is */
    enum isa running_isa;
    const uint8_t *probed;
    size_t probed_size;
    uint64_t probed_address;
    bool reads_extended;
};

/* Starts from a zeroed struct, which must then not move. False when memory runs out. */
bool code_init(struct code *code, struct execution *execution);
void code_free(struct code *code);

enum code_fault code_decode_block(struct code *code, uint64_t address, enum isa isa, struct block **block);

static inline enum code_fault code_block_at(struct code *code, uint64_t address, enum isa isa,
                                            struct block **block)
{
    *block = execution_find_block(code->execution, address, isa);
    return LIKELY(*block) ? CODE_SOUND : code_decode_block(code, address, isa, block);
}

/* The part of a block ahead of an address. NULL unless an instruction other than its first starts there. */
struct block *code_block_before(struct code *code, const struct block *block, uint64_t address);

/* Where execution goes from a block that needs no trace. */
static inline uint64_t code_next_address(const struct block *block)
{
    return block->is.exit == X86_JUMP || block->is.exit == X86_CALL ? block->is.target : block_end(block);
}

#endif
