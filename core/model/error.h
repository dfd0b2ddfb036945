/* Filling in a caller's td_error. */
#ifndef CORE_MODEL_ERROR_H
#define CORE_MODEL_ERROR_H

#include "base/common.h"

#include <stdarg.h>
#include <tracedump/tracedump.h>

#define OUT_OF_MEMORY "out of memory"

/* Each returns `status`. `error` may be NULL. */
enum td_status error_set(struct td_error *error, enum td_status status, const char *format, ...)
    PRINTF_LIKE(3);
enum td_status error_vset(struct td_error *error, enum td_status status, const char *format,
                          va_list arguments) __attribute__((format(printf, 3, 0)));
enum td_status error_copy(struct td_error *error, const struct td_error *from);

/* Copies a caller's struct, which starts with its size, into ours. False if it sets members we lack. */
bool copy_sized(void *ours, size_t our_size, const void *theirs);

/* The other way, into a struct that may be older or newer than ours. Members that we lack are zeroed. */
void fill_sized(void *theirs, size_t their_size, const void *ours, size_t our_size);

#endif
