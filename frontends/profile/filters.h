/* Which profiles a recording can give, going by the filters that SPE recorded it with. */
#ifndef PROFILE_FILTERS_H
#define PROFILE_FILTERS_H

#include "profile/counts.h"

/* NULL if the filters allow a profile of the event; else what they kept out of the recording. */
const char *filters_obstacle(const struct td_reader *reader, enum profile_event event);

/* Whether operations of every type were sampled, so that each instruction can count for itself. */
bool filters_keep_all_types(const struct td_reader *reader);

#endif
