/* How a recording holds its settings. settings.h has the calls. */
#ifndef CORE_MODEL_SETTING_LIST_H
#define CORE_MODEL_SETTING_LIST_H

#include "base/array.h"
#include <tracedump/tracedump.h>

enum { ALL_CPUS = -1 };

struct setting {
    struct td_setting shown;
    enum td_field_type type;
    uint32_t block; /* the settings of one block are one item, and one line of text */
};

struct override {
    const char *key, *value;
    bool used; /* one that no backend asked about is a wrong call */
};

struct settings {
    ARRAY(struct setting) list;
    ARRAY(struct override) overrides;
    uint32_t block;
    int32_t cpu;
};

#endif
