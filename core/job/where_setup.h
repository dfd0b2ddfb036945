#ifndef CORE_JOB_WHERE_SETUP_H
#define CORE_JOB_WHERE_SETUP_H

#include "core/job/selection.h"

/* Gives the selection its `where`, if it has conditions, and asks for the fields that those name. Fails with
 * TD_BAD_CALL or TD_NO_MEMORY. Call where_free either way. */
enum td_status where_init(struct selection *selection, const struct recording *recording,
                          struct td_error *error);
void where_free(struct where *where);

#endif
