/* A recording as one selection sees it: what every thread shares. */
#ifndef CORE_JOB_VIEW_H
#define CORE_JOB_VIEW_H

#include "core/job/selection.h"

struct view {
    const struct recording *recording;
    const struct selection *selection;
    const struct header *header;
    struct machine *machine;           /* NULL unless the selection needs places */
    void *backend_shared;              /* only in the copy that a plan has */
    struct scopes *scopes;             /* likewise, if it has stacks */
    struct resumption *resumption;     /* for a portion of live input, or NULL */
    struct guest_search *guest_search; /* set if `machine` is, for levels beyond packets */
    unsigned most_threads;             /* that the caller allows; 0 stands for 1 */
};

#endif
