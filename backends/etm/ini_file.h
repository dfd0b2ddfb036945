/* An INI file, as its entries in order. Sections and keys are matched without regard to case. */
#ifndef ETM_INI_FILE_H
#define ETM_INI_FILE_H

#include "core/model/recording.h"

#include <strings.h>

struct ini_entry {
    const char *section, *key, *value;
    const char *qualifier; /* what stood in brackets after the key, or "" */
};

struct ini {
    const char *name;
    const struct ini_entry *entries;
    size_t count, file_size;
};

/* Reads a file of the recording's directory into its arena. False, with `problem` set, if it cannot. */
bool ini_read(struct recording *recording, const char *name, struct ini *ini, const char **problem);

/* NULL if there is no such entry, or its value is empty. */
const char *ini_value(const struct ini *ini, const char *section, const char *key);

/* Takes the next name off a list that commas separate. NULL at its end, and for a NULL list. */
const char *ini_next_name(struct recording *recording, const char **list);

/* False unless all of `text` is a number as C writes it. Each of these takes NULL as no match. */
bool ini_number(const char *text, uint64_t *value);

static inline bool ini_equals(const char *text, const char *other)
{
    return text && other && strcasecmp(text, other) == 0;
}

static inline bool ini_starts_with(const char *text, const char *prefix)
{
    return text && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

#endif
