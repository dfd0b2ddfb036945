/* Where a message tells the caller what to give, it names a member of the API's structs, or a level, between
 * backticks. A program that has other names for those passes its own words in td_open_options.wording. */
#ifndef CORE_MODEL_WORDING_H
#define CORE_MODEL_WORDING_H

#include "base/line.h"
#include "core/model/recording.h"

/* Returns `text`, which may be NULL, or else its new form in `room`. */
const char *reword(const struct recording *recording, const char *text, struct line *room);

/* `error` may be NULL. */
void reword_error(const struct recording *recording, struct td_error *error);

#endif
