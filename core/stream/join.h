/* Lays each stream's buffers end to end, and works out its runs and the gaps between them. */
#ifndef CORE_STREAM_JOIN_H
#define CORE_STREAM_JOIN_H

#include "core/model/recording.h"

void streams_join(struct recording *recording);

#endif
