/* What ptdump and ptxed need beside a stream: its options, and the sideband records that they name. */
#ifndef PT_EXTRACT_H
#define PT_EXTRACT_H

#include "core/job/extract.h"

void pt_extract(struct extraction *extraction);

#endif
