/* perf records as items. */
#ifndef CORE_ITEMS_RECORD_ITEMS_H
#define CORE_ITEMS_RECORD_ITEMS_H

#include "core/items/field_layout.h"
#include "core/perf/records.h"

struct record_form {
    struct td_kind kind; /* its first RECORD_FIELDS fields are the same for all */
    const char *layout;
    void (*fill_rest)(struct filler *filler, struct cursor *body, const struct record *record);
};

enum { FIELD_FILE_OFFSET, FIELD_RECORD_SIZE, FIELD_MISC, FIELD_EVENT, RECORD_FIELDS };

/* clang-format off */
#define RECORD_KIND(record_name, ...) \
    {.type = "perf.record", .name = (record_name), .level = TD_LEVEL_PERF_RECORD, \
     .text = "0x{file_offset:x} [0x{record_size:x}]: {who}PERF_RECORD_{name}{*}", \
     FIELDS(FIELD("file_offset", NUMBER, "where the record starts; for an unpacked one, the record it came out of"), \
            FIELD("record_size", NUMBER, "its size in bytes"), \
            FIELD("misc", ADDRESS, "the header's flags"), \
            FIELD("event", NUMBER, "the index of its event, where there are several"), __VA_ARGS__)}
/* clang-format on */

extern const struct record_form sample_form;

/* The form for a type; every type has one. */
const struct record_form *record_form_of(uint32_t type);

/* Past the last it is NULL, and `index` is less by their number. */
const struct td_kind *record_kind_at(size_t *index);

void emit_records(struct job *job, const struct section *section, uint64_t begin, uint64_t end);

#endif
