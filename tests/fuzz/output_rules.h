/* What printed output must be, whatever the input. It shares no code with the printers. */
#ifndef FUZZ_OUTPUT_RULES_H
#define FUZZ_OUTPUT_RULES_H

#include "base/style.h"

/* Whole lines of UTF-8 with no control character. JSON lines are objects. CSV rows are of one width, and no
 * cell is a formula. A NUL must follow the text. */
void output_rules_check(const char *text, size_t size, enum output_format format);

#endif
