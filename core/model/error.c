#include "core/model/error.h"

#include <stdio.h>

enum td_status error_vset(struct td_error *error, enum td_status status, const char *format,
                          va_list arguments)
{
    if (error) {
        error->status = status;
        error->offset = TD_NO_OFFSET;
        vsnprintf(error->message, sizeof error->message, format, arguments);
    }
    return status;
}

enum td_status error_set(struct td_error *error, enum td_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error_vset(error, status, format, arguments);
    va_end(arguments);
    return status;
}

enum td_status error_copy(struct td_error *error, const struct td_error *from)
{
    if (error) {
        *error = *from;
        error->offset = from->status == TD_OK ? TD_NO_OFFSET : from->offset;
    }
    return from->status;
}

bool copy_sized(void *ours, size_t our_size, const void *theirs)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return true;
    size_t their_size = *(const size_t *)theirs;
    for (size_t at = our_size; at < their_size; at++)
        if (((const char *)theirs)[at])
            return false;
    memcpy(ours, theirs, min_u64(our_size, their_size));
    return their_size >= sizeof(size_t);
}

void fill_sized(void *theirs, size_t their_size, const void *ours, size_t our_size)
{
    memcpy(memset(theirs, 0, their_size), ours, min_u64(our_size, their_size));
}
