/* Finished counts, in the text that each tool reads. */
#ifndef PROFILE_WRITERS_H
#define PROFILE_WRITERS_H

#include "console.h"
#include "profile/binaries.h"

void write_autofdo(struct console *console, const struct binary *binary, enum profile_event event);
void write_bolt(struct console *console, const struct binary *binary, enum profile_event event);
void write_profgen(struct console *console, const struct binary *binary, enum profile_event event);

#endif
