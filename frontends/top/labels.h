/* Texts that outlast their readers. Equal texts are one label, so a label's address can serve as a key. */
#ifndef TOP_LABELS_H
#define TOP_LABELS_H

#include "base/arena.h"
#include "base/table.h"

#include <tracedump/item.h>

/* Its address is also that of a td_image and of a td_text. */
struct label {
    struct td_image image;
    struct table_key digest;
    const struct td_image *original; /* of a binary, in the last recording that had it; lasts as that does */
};

/* Zero it to start. */
struct labels {
    struct table by_digest;
    struct arena arena;
};

/* Binaries of one name and different build-ids get different labels. NULL when memory runs out. */
struct label *labels_add(struct labels *labels, struct td_text text, const char *build_id);
void labels_free(struct labels *labels);

/* By their texts. NULL comes last. */
int labels_compare(const struct label *a, const struct label *b);

#endif
