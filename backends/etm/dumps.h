/* The code that goes into an extracted snapshot, as files of plain bytes. */
#ifndef ETM_DUMPS_H
#define ETM_DUMPS_H

#include "core/job/extract.h"

#define DUMP_NAME "code%zu.bin"

struct dump {
    int32_t space; /* as in struct fixed_code */
    uint64_t address, size;
    size_t file; /* the number in its name */
};

typedef ARRAY(struct dump) dump_list;

/* Writes the files, and lists at most `limit` of them. */
void dumps_write(struct extraction *extraction, size_t limit, dump_list *dumps);

#endif
