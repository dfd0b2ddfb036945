/* Which processes and mappings a recording's trace went through. The records name only the process that
 * tracing started in, and context IDs name the rest, so in general it takes decoding to know. */
#ifndef ETM_TRACED_CODE_H
#define ETM_TRACED_CODE_H

#include "core/job/extract.h"
#include "core/places/places.h"

/* A mapping that flow reached, and a moment at which it stood. */
struct traced_mapping {
    struct moment moment;
    uint64_t first, last;
};

struct traced_code {
    ARRAY(struct traced_mapping) mappings; /* empty if the recording is so plain that it was not decoded */
    struct table processes;                /* a bare key for each pid */
};

/* Both are within the extraction's selection. Failure is left in its status. */
void traced_code_find(struct extraction *extraction, struct traced_code *traced);
void traced_code_free(struct traced_code *traced);

#endif
