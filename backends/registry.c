#include "core/model/backend.h"

extern const struct backend spe_backend, etm_backend, pt_backend, bts_backend, cpumsf_backend, ptt_backend,
    dtl_backend;

const struct backend *const backends[] = {
    &spe_backend, &etm_backend, &pt_backend, &bts_backend, &cpumsf_backend, &ptt_backend, &dtl_backend, NULL,
};
