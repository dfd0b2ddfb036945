/* The little that we need to know about Arm instructions, beside what the library decodes. */
#ifndef ETM_INSTRUCTIONS_H
#define ETM_INSTRUCTIONS_H

#include "backends/etm/opencsd/decoding.h"

enum { LIBRARY_KNOWS_ALL_BRANCHES = OPENCSD(1, 8, 0), LIBRARY_KNOWS_COMPARE_AND_BRANCH = OPENCSD(1, 6, 0) };

struct finding {
    const char *message; /* NULL if nothing was found */
    uint64_t address;
};

/* The first branch in a range that the loaded library takes for a plain instruction. */
struct finding find_misread_branch(const struct decoding *decoding, struct moment moment,
                                   const ocsd_generic_trace_elem *range);

/* Whether an A64 range holds a branch of any kind. */
bool holds_branch(const struct decoding *decoding, struct moment moment,
                  const ocsd_generic_trace_elem *range);

/* Whether `code` starts with a whole 16-bit T32 instruction. */
bool is_narrow_t32(const uint8_t *code, size_t size);

/* Whether the T32 instruction in these four bytes is a branch with a condition of its own. */
bool is_conditional_t32_branch(const uint8_t *code);

/* An exception can interrupt a 32-bit T32 instruction, and then returns to its second halfword. If a range
 * passes such an address, this ends it after that instruction. */
bool end_at_interrupted_instruction(const struct decoding *decoding, struct moment moment,
                                    ocsd_generic_trace_elem *range, uint64_t return_address);

/* Whether the A64 branch at `address` is one of Armv9.6, which the library does not call conditional. */
bool is_compare_and_branch(const struct decoding *decoding, struct moment moment, uint64_t address);

/* Where the direct A64 branch at `address` goes, or NO_ADDRESS. */
uint64_t a64_branch_target(const struct decoding *decoding, struct moment moment, uint64_t address);

#endif
