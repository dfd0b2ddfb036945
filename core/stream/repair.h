/* Finds the AUX and AUXTRACE records whose offset or size is damaged, reports them, and puts them back in
 * their place, so that each costs no more than its own bytes.
 *
 * Offsets that count bytes are told twice. Each AUX record starts where the last one ended, and so does each
 * buffer; a buffer also starts and ends where some record does. Room between two is no sign of damage, since
 * drivers pad and recorders drop. An overlap is, and the neighbours then show which of the two is wrong.
 * Where records and buffers agree on going back, the event was opened anew. */
#ifndef CORE_STREAM_REPAIR_H
#define CORE_STREAM_REPAIR_H

#include "core/stream/joiner.h"

/* For absolute offsets, before the padding is removed. A stream that is still growing also loses the records
 * whose bytes have not arrived. */
void repair_offsets(struct joiner *joiner);

/* Repairs the AUX records from index `first` to `end`, for which live input expects no buffer any more. At
 * least one record must follow them. */
void repair_waiting_records(struct recording *recording, struct stream *stream, size_t first, size_t end);

/* Reports a record as damaged, and gives it the bytes from `begin` to `end`. */
void repair_aux_record(struct joiner *joiner, struct aux_record *record, uint64_t begin, uint64_t end);

#endif
