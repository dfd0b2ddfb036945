/* Writes, beside the streams' bytes, the files that make the folder a snapshot that trc_pkt_lister reads. */
#ifndef ETM_EXTRACT_H
#define ETM_EXTRACT_H

#include "core/job/extract.h"

void etm_extract(struct extraction *extraction);

#endif
