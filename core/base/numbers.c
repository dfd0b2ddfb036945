#include "base/numbers.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

bool read_number(const char **text, uint64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(*text, &end, tolower((unsigned char)(*text)[1]) == 'x' ? 16 : 10);
    *text = end;
    return errno == 0;
}

bool read_time(const char **text, uint64_t *time)
{
    if (!read_number(text, time))
        return false;
    if (**text != '.' && **text != 's') {
        *text += strncmp(*text, "ns", 2) == 0 ? 2 : 0;
        return true;
    }
    *text += **text == '.';
    bool fits = true;
    for (int digits = 0; digits < 9; digits++) {
        unsigned digit = isdigit((unsigned char)**text) ? (unsigned)(*(*text)++ - '0') : 0;
        fits &= !__builtin_mul_overflow(*time, 10, time) && !__builtin_add_overflow(*time, digit, time);
    }
    *text += **text == 's';
    return fits;
}
