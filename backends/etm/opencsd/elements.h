/* OpenCSD's generic elements as items, in its names and wording. */
#ifndef ETM_ELEMENTS_H
#define ETM_ELEMENTS_H

#include "backends/etm/opencsd/library.h"
#include "core/job/job.h"

/* In the order of the library's types, from NO_SYNC on. */
enum { ELEMENT_KIND_COUNT = OCSD_GEN_TRC_ELEM_MEMTRANS + OPENCSD_HAS_ITE };

extern const struct td_kind element_kinds[ELEMENT_KIND_COUNT];

void emit_element(struct job *job, uint64_t offset, const ocsd_generic_trace_elem *element);

#endif
