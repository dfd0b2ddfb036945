/* A hash table of fixed-size entries, each of which starts with its key. Entries lie in the order of their
 * insertion, and move when the table grows. A zeroed table is empty. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/common.h"

struct table_key {
    uint64_t a, b;
};

struct table {
    void *entries;
    size_t count, capacity;
    uint32_t *slots; /* an entry's index plus one */
    size_t slot_mask;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments form a declaration
#define TABLE_EACH(type, entry, table)                                                                       \
    for (type *entry = (table).entries; entry && entry < (type *)(table).entries + (table).count; entry++)
// NOLINTEND(bugprone-macro-parentheses)

static inline size_t table_hash(struct table_key key)
{
    uint64_t mixed = (key.a ^ (key.a >> 29)) * GOLDEN_RATIO + key.b;
    return (size_t)(((mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93) >> 32);
}

static inline void *table_find(const struct table *table, size_t entry_size, struct table_key key)
{
    if (!table->slots)
        return NULL;
    for (size_t slot = table_hash(key);; slot++) {
        uint32_t index = table->slots[slot & table->slot_mask];
        if (!index)
            return NULL;
        struct table_key *entry = (void *)((char *)table->entries + (index - 1) * entry_size);
        if (entry->a == key.a && entry->b == key.b)
            return entry;
    }
}

/* Adds a zeroed entry for a key that is not there. NULL when memory runs out. */
void *table_add(struct table *table, size_t entry_size, struct table_key key);

static inline void *table_find_or_add(struct table *table, size_t entry_size, struct table_key key)
{
    void *entry = table_find(table, entry_size, key);
    return entry ? entry : table_add(table, entry_size, key);
}

/* A 128-bit digest, so that text can serve as a key. */
struct table_key table_key_of(const void *data, size_t size);

void table_free(struct table *table);

#endif
