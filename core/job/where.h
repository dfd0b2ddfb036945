/* A selection's conditions on fields, and the items that meet them.
 *
 * Each condition becomes a test for each selected kind when the selection is made, so an item costs a few
 * comparisons. Most tests run when a batch is flushed. Three sorts cannot wait until then:
 *
 * - A sum has no thread or time, so flow is tested on its context before it is counted.
 * - A sample, range or branch that is made from a sampled record has few of that record's fields. The backend
 *   tests the record for the others, and emits nothing of one that fails.
 * - Calls are tested on their thread before stacks are made of them, as for a slice. A thread that changes
 * its name would otherwise have calls without returns. */
#ifndef CORE_JOB_WHERE_H
#define CORE_JOB_WHERE_H

#include "base/array.h"
#include "base/table.h"
#include "core/job/condition.h"

struct tests {
    struct test *items;
    size_t count;
};

struct kind_tests {
    struct table_key key; /* the kind's address */
    struct tests all;
    size_t sum_count; /* the first so many apply to a sum; the rest are those of its context */
};

struct where {
    struct condition *conditions;
    size_t condition_count;
    uint32_t levels;    /* whose items are tested */
    struct table kinds; /* of kind_tests. A kind that lacks one of the fields is not there */
    struct tests of_context, of_record, of_thread;
};

/* What one thread keeps between tests. Zero it to start. */
struct where_state {
    ARRAY(char) spelled;
    struct verdict *verdicts;     /* of regular expressions, on the texts last met */
    const struct test *last_test; /* of text, in this batch; its value and outcome follow */
    uint64_t last_value;
    bool last_holds;
    bool is_exhausted; /* memory ran out */
};

void where_state_free(struct where_state *state);

bool tests_pass(struct tests tests, struct where_state *state, const struct td_item *item);

/* Moves the items that are kept to the front, and returns their number. */
size_t where_apply(const struct where *where, struct where_state *state, struct td_item *items, size_t count);

#endif
