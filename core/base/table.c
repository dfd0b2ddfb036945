#include "base/table.h"

#include "base/array.h"

static void link_entry(struct table *table, size_t entry_size, size_t index)
{
    const struct table_key *key = (const void *)((const char *)table->entries + index * entry_size);
    size_t slot = table_hash(*key);
    while (table->slots[slot & table->slot_mask])
        slot++;
    table->slots[slot & table->slot_mask] = (uint32_t)index + 1;
}

static bool grow_slots(struct table *table, size_t entry_size)
{
    size_t slot_count = table->slots ? (table->slot_mask + 1) * 2 : 32;
    uint32_t *slots = slot_count <= UINT32_MAX ? calloc(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    free(table->slots);
    table->slots = slots;
    table->slot_mask = slot_count - 1;
    for (size_t index = 0; index < table->count; index++)
        link_entry(table, entry_size, index);
    return true;
}

void *table_add(struct table *table, size_t entry_size, struct table_key key)
{
    if (table->count >= table->slot_mask / 2 && !grow_slots(table, entry_size))
        return NULL;
    if (table->count == table->capacity &&
        !array_grow(&table->entries, &table->capacity, table->count + 1, entry_size))
        return NULL;
    void *entry = memset((char *)table->entries + table->count * entry_size, 0, entry_size);
    memcpy(entry, &key, sizeof key);
    link_entry(table, entry_size, table->count++);
    return entry;
}

/* From 1 to 7 bytes. Loads that overlap cost much less than a copy of unknown size. */
static uint64_t load_short(const char *bytes, size_t size)
{
    if (size >= 4)
        return load_le(bytes, 4) | load_le(bytes + size - 4, 4) << 8 * (size - 4);
    return load_le(bytes, 1) | load_le(bytes + size / 2, 1) << 8 * (size / 2) |
           load_le(bytes + size - 1, 1) << 8 * (size - 1);
}

struct table_key table_key_of(const void *data, size_t size)
{
    struct table_key key = {0x243f6a8885a308d3 ^ size, 0x13198a2e03707344};
    for (size_t at = 0; at < size; at += 8) {
        const char *next = (const char *)data + at;
        uint64_t word = size - at >= 8 ? load_le(next, 8) : load_short(next, size - at);
        key.a = (key.a ^ word) * GOLDEN_RATIO;
        key.a ^= key.a >> 32;
        key.b = (key.b + key.a + word) * 0xd6e8feb86659fd93;
        key.b ^= key.b >> 29;
    }
    return key;
}

void table_free(struct table *table)
{
    free(table->entries);
    free(table->slots);
    *table = (struct table){0};
}
