/* Finished counts, in the text that each tool reads. Each returns whether the profile has anything in it. */
#ifndef PROFILE_WRITERS_H
#define PROFILE_WRITERS_H

#include "profile/counts.h"
#include "report.h"

bool write_autofdo(struct console *console, const struct counts *counts, enum profile_event event);
bool write_bolt(struct console *console, const struct counts *counts, enum profile_event event);

#endif
