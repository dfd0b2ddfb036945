/* What this build knows: its version, formats and kinds. */
#ifndef CORE_API_CATALOG_H
#define CORE_API_CATALOG_H

#include "core/model/backend.h"

void describe_backend(const struct backend *backend, struct td_format *format);

#endif
