/* What the code next to a return or an indirect jump says of it. The trace has no stack pointer, so this is
 * the only sign of a longjmp or a coroutine's switch in code that has no names. */
#ifndef EXECUTION_BRANCH_CLUES_H
#define EXECUTION_BRANCH_CLUES_H

#include "core/execution/isa.h"
#include "core/places/places.h"
#include "core/places/scopes.h"

/* Whether the bytes before an address can be a call. In doubt they can. */
bool may_follow_call(struct places *places, const struct region *region, uint64_t address, enum isa isa);

/* Whether 64-bit code has just made Linux's clone system call, so that a new thread would start there. */
bool follows_clone(struct places *places, const struct region *region, uint64_t address);

enum stack_pointer_change {
    SP_KEPT,    /* or only restored, from the function's frame or from a register that calls preserve */
    SP_LOADED,  /* from an argument or a saved context */
    SP_SWAPPED, /* the same, after the old one was saved */
};

/* What the code just before a branch does. Only 64-bit code is looked at. With `needs_load`, a value
 * is new only if it is seen to be loaded from outside the frame, so that no `alloca` passes for a change. */
enum stack_pointer_change stack_pointer_change_before(struct places *places, const struct region *region,
                                                      const struct location *branch, enum isa isa,
                                                      bool needs_load);

#endif
