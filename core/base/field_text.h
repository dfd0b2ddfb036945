/* One field's value as plain text, spelled as JSON has it but with no quotes or escapes. The names of a set
 * of flags are joined by commas. */
#ifndef BASE_FIELD_TEXT_H
#define BASE_FIELD_TEXT_H

#include "base/common.h"

#include <tracedump/item.h>

/* How many bytes field_text may write. */
size_t field_text_room(const struct td_field *field, union td_value value);

/* A value that is a text already is given as it is. Any other is spelled in `room`. */
struct td_text field_text(const struct td_field *field, union td_value value, char *room);

#endif
