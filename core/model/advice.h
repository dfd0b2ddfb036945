/* What to do about each kind of loss or lack, in words that fit one recording.
 *
 * Advice names the options of the program that made the recording, and never asks for what the recording
 * already has. The core words what holds for any format, and the backend's `advise` adds what depends on its
 * driver and its event's options. Bare trace and snapshot directories have no recorder to give options to. */
#ifndef CORE_MODEL_ADVICE_H
#define CORE_MODEL_ADVICE_H

#include "core/model/recording.h"

/* Fills in recording->advice, once the streams are joined. */
void advice_prepare(struct recording *recording);

/* The rest is for backends. The text lasts as long as the recording. */
const char *advice_format(struct recording *recording, const char *format, ...) PRINTF_LIKE(2);

/* What to record with: "a larger AUX buffer (...)", "an address filter (...)". */
const char *advice_larger_buffer(const struct recording *recording);
const char *advice_address_filter(const struct recording *recording);

bool recording_has_switch_records(const struct recording *recording);

#endif
