/* A recording's items as lines of JSON, made in this process through the API. */
#ifndef TESTS_LISTING_H
#define TESTS_LISTING_H

#include <tracedump/tracedump.h>

/* The items of `levels`, without gaps, errors and headings, for the caller to free. `errors` counts the
 * error items; it may be NULL. */
char *list_items(struct td_reader *reader, uint32_t levels, size_t *errors);

#endif
