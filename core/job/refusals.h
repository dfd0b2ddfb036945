/* What a recording, or this build, cannot give of what a selection asks for. */
#ifndef CORE_JOB_REFUSALS_H
#define CORE_JOB_REFUSALS_H

#include "core/job/selection.h"

/* Takes such levels out of the selection, and notes why. A selection that makes no sense fails with
 * TD_BAD_CALL. */
enum td_status apply_refusals(struct selection *selection, const struct recording *recording,
                              struct td_error *error);

#endif
