/* What Arrow's specification asks of an exported array, and its consumers rely on without checking. */
#ifndef FUZZ_COLUMN_RULES_H
#define FUZZ_COLUMN_RULES_H

#include <tracedump/arrow.h>

void column_rules_check(const struct ArrowSchema *schema, const struct ArrowArray *array);

#endif
