/* From AUXTRACE_INFO, a snapshot or the user's settings to trace units. */
#ifndef ETM_HEADER_H
#define ETM_HEADER_H

#include "backends/etm/units.h"

void coresight_free(void *state);

void etm_header_read(struct recording *recording);

/* False, with the reason, if bare trace lacks a setting. */
bool etm_header_suffices(const struct recording *recording, char *reason, size_t size);

#endif
