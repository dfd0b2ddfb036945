/* An INI file, as its entries in order. Sections and keys are matched without regard to case. */
#ifndef ETM_INI_FILE_H
#define ETM_INI_FILE_H

#include "core/model/recording.h"

struct ini_entry {
    const char *section, *key, *value;
};

struct ini {
    const char *name;
    const struct ini_entry *entries;
    size_t count;
};

/* Reads a file of the recording's directory into its arena. False, with `problem` set, if it cannot. */
bool ini_read(struct recording *recording, const char *name, struct ini *ini, const char **problem);

/* NULL if there is no such entry, or its value is empty. */
const char *ini_value(const struct ini *ini, const char *section, const char *key);

#endif
