/* The inside of a machine. */
#ifndef PLACES_MACHINE_H
#define PLACES_MACHINE_H

#include "core/model/error.h"
#include "core/places/images.h"
#include "core/places/spaces.h"
#include "core/places/threads.h"

/* A process has a new address space from each fork and exec. */
struct life {
    uint64_t born;
    struct space *space;
};

struct process {
    struct table_key key;
    ARRAY(struct life) lives;
    struct space *fixed; /* or NULL */
};

struct machine {
    struct catalog catalog;
    struct threads threads;
    struct table processes;
    struct space fixed, ksymbols, kernel;
    struct space patches; /* lie over all the others, and change only the bytes */
};

/* NULL when memory runs out. */
struct process *machine_process(struct machine *machine, int32_t pid);

/* Each is false on failure, and sets `error` unless memory ran out. */
bool machine_read_sideband(struct machine *machine, struct td_error *error);
bool machine_add_fixed_code(struct machine *machine, struct td_error *error);

struct region machine_region(const struct machine *machine, struct moment moment, uint64_t address);

#endif
