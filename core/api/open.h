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

/* False with recording->failure set. Either way the recording must be freed. For live input, `*live_pipe` is
 * set to the pipe, of which only the file header has been read, and the recording is not prepared. */
bool recording_open(struct recording *recording, const struct recording_origin *source,
                    const struct td_open_options *options, int *live_pipe);

/* The steps after the container's: reads the trace header, and joins the streams. */
bool recording_prepare(struct recording *recording);

#endif
