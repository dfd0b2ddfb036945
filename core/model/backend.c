#include "core/model/backend.h"

const struct backend unknown_backend = {
    .name = "unknown",
    .title = "AUX",
    .levels = TD_LEVEL_RAW,
    .buffer_kind = BUFFER_KIND("AUX data: size {size} bytes"),
};

const struct backend *backend_of_type(uint32_t aux_type)
{
    for (const struct backend *const *backend = backends; *backend; backend++)
        if ((*backend)->aux_type == aux_type)
            return *backend;
    return &unknown_backend;
}

const struct backend *backend_named(const char *name)
{
    for (const struct backend *const *backend = backends; *backend; backend++)
        if (strcmp((*backend)->name, name) == 0)
            return *backend;
    return NULL;
}

const struct aux_driver *backend_aux_driver(const struct backend *backend, uint32_t aux_flags)
{
    static const struct aux_driver unknown_driver = {
        .losses = {{AUX_TRUNCATED, TD_GAP_TRUNCATION, LOST_AFTER},
                   {AUX_PARTIAL, TD_GAP_PARTIAL, LOST_AMONG},
                   {AUX_COLLISION, TD_GAP_COLLISION, LOST_AMONG}},
        .snapshot_offsets = OFFSETS_IN_RING,
    };
    return backend->aux_driver ? backend->aux_driver(aux_flags) : &unknown_driver;
}

void backend_close(struct recording *recording)
{
    if (recording->backend && recording->backend->close && recording->backend_state)
        recording->backend->close(recording->backend_state);
}
