/* Feature sections as items: one for a simple section, one for each entry of a list. */
#ifndef CORE_ITEMS_FEATURE_ITEMS_H
#define CORE_ITEMS_FEATURE_ITEMS_H

#include "core/job/job.h"

void emit_features(struct job *job);

/* NULL past the last. */
const struct td_kind *feature_kind_at(size_t index);

#endif
