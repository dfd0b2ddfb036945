/* Holds the call level's events against the true stacks that the fixture builder writes for a replay.
 * docs/fixtures.md has the format. */
#ifndef TESTS_STACK_TRUTH_H
#define TESTS_STACK_TRUTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LONGEST_SYMBOL = 63 };

struct call_event {
    int64_t tid, cpu, depth;
    uint64_t position;
    uint64_t instructions; /* UINT64_MAX if the event has none */
    bool is_leave;
    char symbol[LONGEST_SYMBOL + 1]; /* empty for a frame that is unknown */
};

/* What was judged. Frames are summed over the instructions. */
struct stack_tally {
    uint64_t instructions, undecoded_instructions, true_frames, named_frames;
};

struct stack_truth *stack_truth_read(const char *path);
void stack_truth_free(struct stack_truth *truth);

/* Takes the decoded instructions in time order, and passes over the true ones that they lack. From these the
 * truth learns how the decoder spells each mangled name. Other names must be the truth's own. */
void stack_truth_take_instruction(struct stack_truth *truth, int64_t tid, int64_t cpu, uint64_t address,
                                  const char *symbol);

/* NULL if all is well, or what is wrong in words that last until the next call. If `is_whole`, the stack that
 * the events give must be the true one at every instruction from a thread's first in user code. If not, it
 * may lack frames, but those that it names must be true and in order, and the innermost must be there. */
const char *stack_truth_judge(struct stack_truth *truth, const struct call_event *events, size_t count,
                              bool is_whole, struct stack_tally *tally);

#endif
