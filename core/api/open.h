/* Opening: finds out what a path, descriptor or piece of memory holds, and fills in a recording. */
#ifndef CORE_API_OPEN_H
#define CORE_API_OPEN_H

#include "core/model/recording.h"

/* `path` if it is set, else `file` if it is not -1, else the memory. */
struct recording_origin {
    const char *path;
    int file;
    const void *memory;
    size_t size;
};

/* False with recording->failure set. Either way the recording must be freed. */
bool recording_open(struct recording *recording, const struct recording_origin *source,
                    const struct td_open_options *options);

#endif
