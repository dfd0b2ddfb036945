/* What this build knows: its version, formats and kinds. */
#ifndef CORE_API_BUILD_INFO_H
#define CORE_API_BUILD_INFO_H

#include "core/model/backend.h"

void describe_backend(const struct backend *backend, struct td_format *format, size_t size);

#endif
