/* What the exception numbers of each protocol and profile mean. */
#ifndef ETM_EXCEPTIONS_H
#define ETM_EXCEPTIONS_H

#include "backends/etm/units.h"

bool is_system_call(const struct unit *unit, uint32_t number);
enum td_exception exception_of(const struct unit *unit, uint32_t number);

#endif
