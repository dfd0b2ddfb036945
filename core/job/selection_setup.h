/* From the caller's td_selection to the one that jobs work with. */
#ifndef CORE_JOB_SELECTION_SETUP_H
#define CORE_JOB_SELECTION_SETUP_H

#include "core/job/selection.h"

/* Call selection_free even if it fails. */
enum td_status selection_init(struct selection *selection, const struct recording *recording,
                              const struct td_selection *asked, struct td_error *error);
void selection_free(struct selection *selection);

#endif
