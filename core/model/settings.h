/* The named values of the trace header. A backend states what the file says, the user's KEY=VALUE wins
 * over it, and the result is both what is printed and what decoding uses. Keys ignore case. */
#ifndef CORE_MODEL_SETTINGS_H
#define CORE_MODEL_SETTINGS_H

#include "core/model/recording.h"

/* Later settings describe one trace unit, until the next call. At first they describe the recording. */
void settings_begin_block(struct recording *recording, int32_t cpu);

/* Each states a value from the file, and returns the one in force. `type` is NUMBER, WIDE or ADDRESS. */
uint64_t setting_number(struct recording *recording, const char *key, enum td_field_type type,
                        uint64_t value);
const char *setting_text(struct recording *recording, const char *key, const char *value);

/* For what the file does not say: false or NULL unless the user supplied it. */
bool setting_supplied_number(struct recording *recording, const char *key, enum td_field_type type,
                             uint64_t *value);
const char *setting_supplied_text(struct recording *recording, const char *key);

/* Shows header words that have no known meaning, as word0, word1 and so on. */
void settings_show_words(struct recording *recording, struct cursor words);

/* Reads the user's KEY=VALUE list; afterwards, refuses any that went unused. */
void settings_read_overrides(struct recording *recording);
void settings_check_overrides(struct recording *recording, const char *format_title);

#endif
