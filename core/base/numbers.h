/* Numbers as users type them. Each call steps over one, and is false if there is none or it is too large. */
#ifndef BASE_NUMBERS_H
#define BASE_NUMBERS_H

#include "base/common.h"

/* Decimal, or hexadecimal after 0x. */
bool read_number(const char **text, uint64_t *number);

/* Gives nanoseconds. A number with a point or an `s` is in seconds. */
bool read_time(const char **text, uint64_t *time);

#endif
