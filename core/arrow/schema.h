/* A layout as an ArrowSchema. */
#ifndef CORE_ARROW_SCHEMA_H
#define CORE_ARROW_SCHEMA_H

#include "core/arrow/layout.h"

#include <tracedump/arrow.h>

/* The schema owns all that it points to. False when memory runs out. */
bool schema_export(const struct layout *layout, struct ArrowSchema *schema);

#endif
