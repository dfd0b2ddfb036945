/* The counts of each instruction in the functions that a name matches. Other functions get only a total. */
#ifndef ANNOTATE_GATHER_H
#define ANNOTATE_GATHER_H

#include "annotate/names.h"
#include "base/table.h"
#include "figures.h"

enum { UNWANTED_BITS = 8 };

/* All are weighted. */
struct instruction_counts {
    uint64_t count, misses[MISS_COUNT];
    uint64_t cycles, with_latency;
    uint64_t taken, sampled_branches; /* of samples, only those that retired */
};

struct counted_instruction {
    struct table_key key; /* its image and dso_offset */
    uint64_t function;    /* the dso_offset of that */
    uint64_t pc;          /* the lowest at which it ran */
    struct instruction_counts counts;
};

/* Without a name, it stands for all of an image that has no symbol. */
struct counted_function {
    struct table_key key; /* its image, and where its symbol starts */
    const struct td_image *image;
    struct td_function is;
    enum name_match match;
    uint64_t count, cycles;
};

struct code_gathering {
    const char *wanted;
    const uint64_t *weights; /* by stream; NULL if all count for 1 */
    struct table functions, instructions;
    uint64_t count, cycles; /* of the whole selection */
    bool has_events, exhausted;
    struct table_key unwanted[1 << UNWANTED_BITS]; /* of the functions last seen not to match */
};

/* Fills in the sink. */
void code_gathering_begin(struct code_gathering *gathering, struct td_sink *sink);
void code_gathering_free(struct code_gathering *gathering);

#endif
