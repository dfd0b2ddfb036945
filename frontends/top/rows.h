/* A hash table of rows, each of which is a key of a few words and what was counted for it.
 *
 * A key such as a cache line gives millions of rows, most with one sample, so a row starts small: it holds
 * its first sample packed into one word, and chains a few more. Only then does it get a tally. Rows lie in
 * the order of their insertion, and move when the table grows. */
#ifndef TOP_ROWS_H
#define TOP_ROWS_H

#include "base/array.h"
#include "top/tally.h"

enum row_form { ROW_EMPTY, ROW_COUNT, ROW_PACKED, ROW_TALLY };

struct row {
    union {
        uint64_t count; /* of traced flow, which has no measures */
        uint64_t packed;
        struct tally *tally;
    };
    uint32_t chain;   /* the index of its next packed sample, plus 1 */
    uint16_t present; /* bit N is set if word N was recorded */
    uint8_t form, packed_count;
    uint64_t words[];
};

struct chained_sample {
    uint64_t packed;
    uint32_t chain;
} __attribute__((packed));

/* Zero it, and set the first two. */
struct rows {
    unsigned word_count;
    unsigned compared; /* how many tell rows apart; a row keeps the lowest value of a further one */
    ARRAY(uint64_t) words;
    size_t count;
    uint32_t *slots; /* within `slot_mask`, a row's index plus 1; above it, more bits of its hash */
    uint32_t slot_mask;
    ARRAY(struct chained_sample) samples;
    uint32_t free_chain;
};

enum { ROW_HEAD_WORDS = sizeof(struct row) / sizeof(uint64_t) };

static ALWAYS_INLINE struct row *rows_at(const struct rows *rows, size_t index)
{
    return (struct row *)(rows->words.items + index * (ROW_HEAD_WORDS + rows->word_count));
}

/* A key's hash is the sum of each compared word times its factor, mixed. */
static ALWAYS_INLINE uint64_t row_key_factor(unsigned index)
{
    uint64_t factor = (index + 1) * 0x9e3779b97f4a7c15;
    return (factor ^ factor >> 29) | 1;
}

static ALWAYS_INLINE uint64_t row_key_mix(uint64_t sum)
{
    return (sum ^ sum >> 32) * 0xd6e8feb86659fd93;
}

static ALWAYS_INLINE uint64_t row_key_hash(const uint64_t *words, unsigned compared)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < compared; i++)
        sum += words[i] * row_key_factor(i);
    return row_key_mix(sum);
}

static ALWAYS_INLINE void rows_prefetch(const struct rows *rows, uint64_t hash)
{
    if (LIKELY(rows->slots))
        __builtin_prefetch(&rows->slots[hash >> 32 & rows->slot_mask]);
}

struct row *rows_insert(struct rows *rows, const uint64_t *words, uint32_t present, uint64_t hash);

/* The last two are those of the rows, and constants make this quicker. NULL when memory runs out. */
static ALWAYS_INLINE struct row *rows_find_or_add(struct rows *rows, const uint64_t *words, uint32_t present,
                                                  uint64_t hash, unsigned compared, unsigned word_count)
{
    uint32_t mask = rows->slot_mask;
    for (uint32_t slot = (uint32_t)(hash >> 32); LIKELY(rows->slots && rows->slots[slot & mask]); slot++) {
        uint32_t found = rows->slots[slot & mask];
        if (UNLIKELY((found ^ (uint32_t)hash) & ~mask))
            continue;
        struct row *row =
            (struct row *)(rows->words.items + (size_t)((found & mask) - 1) * (ROW_HEAD_WORDS + word_count));
        uint64_t difference = row->present ^ present;
        for (unsigned i = 0; i < compared; i++)
            difference |= row->words[i] ^ words[i];
        if (UNLIKELY(difference))
            continue;
        if (UNLIKELY(compared < word_count))
            row->words[compared] = min_u64(row->words[compared], words[compared]);
        return row;
    }
    return rows_insert(rows, words, present, hash);
}

/* Each is false when memory runs out. */
bool rows_add_sample_slowly(struct rows *rows, struct row *row, struct measures measures, uint64_t weight);
bool rows_scale(struct rows *rows, uint64_t factor);

/* Adds all of `from`, whose keys may have been changed since they were added, and empties it. */
bool rows_take(struct rows *rows, struct rows *from);

static ALWAYS_INLINE bool rows_add_sample(struct rows *rows, struct row *row, struct measures measures,
                                          uint64_t weight)
{
    return LIKELY(row->form == ROW_TALLY && row->tally->dense &&
                  dense_counts_add(row->tally->dense, measures, weight)) ||
           rows_add_sample_slowly(rows, row, measures, weight);
}

static inline void row_add_count(struct row *row, uint64_t count)
{
    row->form = ROW_COUNT;
    row->count += count;
}

/* After this, rows can be read but not found. */
void rows_drop_index(struct rows *rows);
void rows_free(struct rows *rows);

/* These are for a table that has only taken others. */
uint64_t row_count(const struct rows *rows, const struct row *row);
uint64_t row_cycles(const struct rows *rows, const struct row *row); /* of total latency */

/* The row's own tally, or one made in `room`, which starts zeroed and is freed with tally_free. NULL when
 * memory runs out. */
const struct tally *row_tally(const struct rows *rows, const struct row *row, struct tally *room);

#endif
