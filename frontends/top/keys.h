/* What --top=KEY,KEY groups by.
 *
 * A key is any field of the items that are counted, or one of a few that stand for several: `pc` brings its
 * line, symbol and binary with it. Each of those is a part, and an item gives one word for each part: a
 * number, or the address of a text. */
#ifndef TOP_KEYS_H
#define TOP_KEYS_H

#include "base/arena.h"
#include "base/field_access.h"

#include <tracedump/tracedump.h>

enum { MAX_PARTS = 16 };

enum part_rule {
    PART_AS_IT_IS,
    PART_DATA_BLOCK, /* a cache line or page. An item without one is in no row */
    PART_LOWEST,     /* tells no rows apart: a row keeps the lowest. It is the last part */
    PART_UNSHOWN,    /* only tells rows apart */
    /* These depend on another field. */
    PART_FUNCTION_START,    /* tells apart a binary's functions of one name */
    PART_DATA_OWNER,        /* the process, unless the data is the kernel's or a guest's */
    PART_OFFSET_OR_ADDRESS, /* in the binary; without one, the address tells rows apart and is not shown */
    PART_OFFSET_IF_UNNAMED, /* in the binary, only where there is no symbol */
    PART_DEFERRED,          /* absent from rows: it follows from the pc, and is looked up for those shown */
};

struct part {
    struct td_field field; /* as a column */
    struct field_access access;
    enum part_rule rule;
    uint64_t mask;
    bool is_named; /* by the user; else a key brought it */
    bool is_text;
    bool is_fleeting; /* its text lasts only as long as its item */
};

struct keys {
    const struct td_kind *kind; /* of the items that are counted */
    struct part parts[MAX_PARTS];
    unsigned count;
    unsigned compared;    /* how many of them tell rows apart */
    unsigned tie_breaker; /* the part that first orders rows of equal rank */
    bool needs_data_address;
    const char *sampled_key; /* one that traced flow does not have, or NULL */
    bool sorts_by_latency;
};

/* `by_name` leaves out the parts that differ from one build or run to the next. False after a complaint. */
bool keys_parse(struct keys *keys, struct arena *arena, const char *text, bool by_name);

/* Leaves out of the rows the source lines that `pc` brings. False if the keys have none such. */
bool keys_defer_lines(struct keys *keys);

/* Has the library deliver the keys' fields, and keep apart what differs in them. */
void keys_select(const struct keys *keys, struct td_selection *selection);

/* The index of the part with that name, or -1. */
int keys_find(const struct keys *keys, const char *name);

/* A kind that has the fields of `base`, and then those of the parts that it lacks. */
struct keyed_kind {
    struct td_kind kind;
    struct td_field fields[TD_MAX_FIELDS];
    unsigned columns[MAX_PARTS]; /* of each part */
};

void keyed_kind_init(struct keyed_kind *keyed, const struct td_kind *base, const struct keys *keys);

#endif
