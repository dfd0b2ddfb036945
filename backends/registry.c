#include "core/backend.h"

extern const struct backend etm_backend, pt_backend;

const struct backend *const backends[] = {&etm_backend, &pt_backend, NULL};
