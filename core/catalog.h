/* What this build knows: its version, formats and kinds. */
#ifndef CORE_CATALOG_H
#define CORE_CATALOG_H

#include "core/backend.h"

void describe_backend(const struct backend *backend, struct td_format *format);

#endif
