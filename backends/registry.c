#include "core/backend.h"

extern const struct backend pt_backend;

const struct backend *const backends[] = {&pt_backend, NULL};
