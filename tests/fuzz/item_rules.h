/* What the public headers promise of every item, whatever the input. */
#ifndef FUZZ_ITEM_RULES_H
#define FUZZ_ITEM_RULES_H

#include <tracedump/tracedump.h>

struct item_rules {
    const struct td_reader *reader;
    uint64_t sequence;
    uint64_t count;
    uint64_t offset, count_at_offset;
};

/* False once enough items have passed: a few bytes of flow or of zstd can rightly give millions. */
bool item_rules_check(struct item_rules *rules, const struct td_batch *batch);

#endif
