/* Variants: a kind's program, cut down for the items that have one set of fields and come from one source.
 *
 * A kind can have dozens of fields, of which an item lacks most, but a trace uses few of the possible sets.
 * So all that depends only on the set is settled once: absent values and their sections are left out, the
 * stream, CPU and trace ID become text, and the literals that then meet are joined. What remains is a row of
 * steps, each of which copies a literal and appends a value, with nothing to test. */
#ifndef CORE_FORMAT_VARIANT_H
#define CORE_FORMAT_VARIANT_H

#include "base/table.h"
#include "core/format/program.h"

struct step {
    char literal[2 * LITERAL_CHUNK];
    uint8_t literal_size;
    uint8_t operation;
    uint8_t field;
    struct spelling spelling;
};

struct variant_key {
    const struct td_kind *kind;
    uint64_t present;
    uint64_t source[2]; /* the start of a td_context: `known`, `stream`, `cpu` and `id` */
};

struct variant {
    struct variant_key key;
    const struct step *steps;
    const struct step *head, *middle, *tail; /* if the program has these parts */
    struct program program;
};

enum { VARIANT_SLOT_BITS = 13, VARIANT_SLOTS = 1 << VARIANT_SLOT_BITS };

/* Zero it, then set `style`. When half of the slots are taken, all variants are dropped. */
struct variants {
    const struct print_style *style;
    struct table programs;
    struct arena program_memory, memory;
    size_t count;
    const struct variant *slots[VARIANT_SLOTS];
};

void variants_free(struct variants *variants);

const struct variant *variants_find_or_add(struct variants *variants, const struct td_item *item);

static ALWAYS_INLINE struct variant_key variant_key_of(const struct td_item *item)
{
    const char *context = (const char *)item->context;
    return (struct variant_key){item->kind, item->present, {load_le(context, 8), load_le(context + 8, 8)}};
}

static ALWAYS_INLINE size_t variant_slot(struct variant_key key)
{
    uint64_t sum = (uintptr_t)key.kind + key.source[0] + 8 * key.source[1];
    return ((key.present << 20 | key.present >> 44) + sum) * GOLDEN_RATIO >> (64 - VARIANT_SLOT_BITS);
}

static ALWAYS_INLINE bool variant_has_key(const struct variant *variant, struct variant_key key)
{
    return variant->key.kind == key.kind && variant->key.present == key.present &&
           variant->key.source[0] == key.source[0] && variant->key.source[1] == key.source[1];
}

/* It lasts until the next call. NULL if memory runs out. */
static ALWAYS_INLINE const struct variant *variant_for(struct variants *variants, const struct td_item *item)
{
    struct variant_key key = variant_key_of(item);
    const struct variant *variant = variants->slots[variant_slot(key)];
    return LIKELY(variant && variant_has_key(variant, key)) ? variant : variants_find_or_add(variants, item);
}

#endif
