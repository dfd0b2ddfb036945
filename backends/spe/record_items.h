/* A record as items: its own, and those of the levels that all formats share. */
#ifndef SPE_RECORD_ITEMS_H
#define SPE_RECORD_ITEMS_H

#include "backends/spe/record.h"

extern const struct td_kind spe_record_kind;

/* Gives the job's context the record's time and thread. With no record, it takes them away. */
void spe_attribute(struct spe_window *window, const struct spe_record *record);

/* The context must be the record's. */
void spe_emit_record(struct spe_window *window, const struct spe_record *record);

/* Does the work of the calls above for the `record` or the `sample` level alone, without storing each record.
 * It stops at `limit`, or at padding or a record that is unusual, and returns where. */
uint64_t spe_emit_usual(struct spe_window *window, struct spe_shapes *shapes, uint64_t at, uint64_t limit);

#endif
