/* The inside of a machine: its address spaces, laid over each other, and look-ups in them. */
#ifndef PLACES_MACHINE_MAP_H
#define PLACES_MACHINE_MAP_H

#include "core/places/images.h"
#include "core/places/spaces.h"
#include "core/places/threads.h"

/* A process has a new address space from each fork and exec. */
struct life {
    uint64_t born;
    struct space *space;
    int32_t parent; /* that forked it, or NO_THREAD */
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

struct region machine_region(const struct machine *machine, struct moment moment, uint64_t address);

/* See places_next_change. */
uint64_t machine_next_change(const struct machine *machine, int32_t pid, uint64_t time);

/* The first that is born after `time`, or NULL. */
const struct life *machine_next_life(const struct machine *machine, int32_t pid, uint64_t time);

/* See places_entry_point. */
enum entry_point machine_entry_point(const struct machine *machine, struct moment moment, uint64_t address);

#endif
