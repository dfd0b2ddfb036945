/* The sort of an interrupt or exception. Only Event Trace tells it, in a CFE packet just ahead of the branch.
 */
#ifndef PT_EXCEPTIONS_H
#define PT_EXCEPTIONS_H

#include "backends/pt/decision.h"

/* What is known of the next asynchronous branch after a decision: a td_exception plus one, or 0. `before` is
 * what was known ahead of it. */
uint8_t announced_exception(const struct decision *decision, uint8_t before);

#endif
