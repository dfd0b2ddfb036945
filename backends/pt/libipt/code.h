/* The traced code as blocks that end at their first branch. Each is decoded once for each thread. */
#ifndef PT_CODE_H
#define PT_CODE_H

#include "backends/pt/libipt/library.h"
#include "backends/pt/x86.h"

enum code_fault { CODE_SOUND, CODE_MISSING, CODE_BAD_INSN, CODE_TOO_NEW };

/* It holds no address, so it serves wherever its file is mapped. */
struct code_block {
    enum code_fault fault; /* then it is empty */
    struct x86_insn last;
    uint16_t size;
    uint8_t count;
    uint8_t sizes[]; /* of each instruction */
};

struct code {
    struct table blocks;
    struct arena arena;
    struct pt_insn_decoder *decoder;
    uint8_t probe_trace[3][32];
    const uint8_t *probed;
    size_t probed_size;
    bool reads_extended;
};

/* Starts from a zeroed struct, which must then not move. False when memory runs out. */
bool code_init(struct code *code);
void code_free(struct code *code);

/* Forgets all blocks if they take much memory. */
void code_trim(struct code *code);

/* `region` holds `address`, and has an image. NULL when memory runs out. */
const struct code_block *code_block_at(struct code *code, struct places *places, struct moment moment,
                                       const struct region *region, uint64_t address, enum isa isa);

/* An insn_measurer whose context is the struct code. */
size_t code_measure(void *context, enum isa isa, const uint8_t *bytes, size_t size);

#endif
