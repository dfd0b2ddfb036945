#include "top/rows.h"

/* So many chained samples take about the room of a tally. */
enum { MOST_PACKED = 48, FIRST_SLOTS = 1024, LOOK_AHEAD = 64 };

/* A packed sample, from its lowest bits up. One that does not fit gives its row a tally. */
enum { ISSUE_BITS = 13, XLAT_BITS = 13, TOTAL_BITS = 17, SOURCE_BITS = 9, MISS_BITS = MISS_COUNT + 1 };
enum {
    XLAT_AT = ISSUE_BITS,
    TOTAL_AT = XLAT_AT + XLAT_BITS,
    SOURCE_AT = TOTAL_AT + TOTAL_BITS,
    MISS_AT = SOURCE_AT + SOURCE_BITS,
    WEIGHT_AT = MISS_AT + MISS_BITS,
};

/* 0 if it does not fit. */
static uint64_t pack(struct measures measures, uint64_t weight)
{
    if (measures.issue >> ISSUE_BITS | measures.xlat >> XLAT_BITS | measures.total >> TOTAL_BITS |
        measures.source >> SOURCE_BITS | weight >> (64 - WEIGHT_AT))
        return 0;
    return measures.issue | (uint64_t)measures.xlat << XLAT_AT | (uint64_t)measures.total << TOTAL_AT |
           (uint64_t)measures.source << SOURCE_AT | (uint64_t)measures.misses << MISS_AT |
           weight << WEIGHT_AT;
}

static struct measures unpack(uint64_t packed)
{
    return (struct measures){
        (uint32_t)bit_field(packed, 0, ISSUE_BITS), (uint32_t)bit_field(packed, XLAT_AT, XLAT_BITS),
        (uint32_t)bit_field(packed, TOTAL_AT, TOTAL_BITS),
        (uint32_t)bit_field(packed, SOURCE_AT, SOURCE_BITS), (uint32_t)bit_field(packed, MISS_AT, MISS_BITS)};
}

static uint64_t weight_of(uint64_t packed)
{
    return packed >> WEIGHT_AT;
}

/* Returns their number, which is 0 for a row of another form. */
static unsigned list_packed(const struct rows *rows, const struct row *row, uint64_t packed[MOST_PACKED])
{
    unsigned count = 0;
    if (row->form == ROW_PACKED)
        packed[count++] = row->packed;
    for (uint32_t chain = row->chain; chain; chain = rows->samples.items[chain - 1].chain)
        packed[count++] = rows->samples.items[chain - 1].packed;
    return count;
}

/* Lists a row's packed samples, and leaves it empty. */
static unsigned take_packed(struct rows *rows, struct row *row, uint64_t packed[MOST_PACKED])
{
    unsigned count = list_packed(rows, row, packed);
    while (row->chain) {
        uint32_t freed = row->chain;
        row->chain = rows->samples.items[freed - 1].chain;
        rows->samples.items[freed - 1].chain = rows->free_chain;
        rows->free_chain = freed;
    }
    row->form = ROW_EMPTY;
    row->packed_count = 0;
    return count;
}

static bool tally_packed(struct tally *tally, const uint64_t *packed, unsigned count)
{
    bool fits = true;
    for (unsigned i = 0; i < count; i++)
        fits &= tally_add(tally, unpack(packed[i]), weight_of(packed[i]));
    return fits;
}

static bool give_tally(struct rows *rows, struct row *row)
{
    if (row->form == ROW_TALLY)
        return true;
    struct tally *tally = calloc(1, sizeof *tally);
    if (!tally)
        return false;
    uint64_t packed[MOST_PACKED];
    unsigned count = take_packed(rows, row, packed);
    row->form = ROW_TALLY;
    row->tally = tally;
    return tally_packed(tally, packed, count);
}

static bool chain_sample(struct rows *rows, struct row *row, uint64_t packed)
{
    if (!rows->free_chain) {
        if (rows->samples.count == UINT32_MAX || !ARRAY_PUSH(rows->samples, (struct chained_sample){0}))
            return false;
        rows->free_chain = (uint32_t)rows->samples.count;
    }
    uint32_t taken = rows->free_chain;
    rows->free_chain = rows->samples.items[taken - 1].chain;
    rows->samples.items[taken - 1] = (struct chained_sample){packed, row->chain};
    row->chain = taken;
    return true;
}

static bool add_sample(struct rows *rows, struct row *row, struct measures measures, uint64_t weight)
{
    uint64_t packed = row->form != ROW_TALLY && row->packed_count < MOST_PACKED ? pack(measures, weight) : 0;
    if (!packed)
        return give_tally(rows, row) && tally_add(row->tally, measures, weight);
    if (row->packed_count++)
        return chain_sample(rows, row, packed);
    row->form = ROW_PACKED;
    row->packed = packed;
    return true;
}

bool rows_add_sample_slowly(struct rows *rows, struct row *row, struct measures measures, uint64_t weight)
{
    return add_sample(rows, row, measures, weight) &&
           (row->form != ROW_TALLY || tally_warm(row->tally, weight));
}

static void link_row(struct rows *rows, size_t index, uint64_t hash)
{
    uint32_t slot = (uint32_t)(hash >> 32), mask = rows->slot_mask;
    while (rows->slots[slot & mask])
        slot++;
    rows->slots[slot & mask] = ((uint32_t)hash & ~mask) | (uint32_t)(index + 1);
}

/* Hashes the next few rows of `from`, from `first` on, and starts to load their slots in `rows`. */
static void hash_ahead(const struct rows *rows, const struct rows *from, size_t first,
                       uint64_t hashes[LOOK_AHEAD])
{
    for (size_t i = 0; i < LOOK_AHEAD && first + i < from->count; i++) {
        hashes[i] = row_key_hash(rows_at(from, first + i)->words, rows->compared);
        rows_prefetch(rows, hashes[i]);
    }
}

static bool grow_slots(struct rows *rows)
{
    uint64_t slot_count = rows->slots ? 2 * ((uint64_t)rows->slot_mask + 1) : FIRST_SLOTS;
    uint32_t *slots = slot_count <= BIT(31) ? calloc(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    free(rows->slots);
    rows->slots = slots;
    rows->slot_mask = (uint32_t)slot_count - 1;
    uint64_t hashes[LOOK_AHEAD] = {0};
    for (size_t i = 0; i < rows->count; i++) {
        if (i % LOOK_AHEAD == 0)
            hash_ahead(rows, rows, i, hashes);
        link_row(rows, i, hashes[i % LOOK_AHEAD]);
    }
    return true;
}

struct row *rows_insert(struct rows *rows, const uint64_t *words, uint32_t present, uint64_t hash)
{
    if ((rows->count >= rows->slot_mask / 8 * 5 && !grow_slots(rows)) ||
        !ARRAY_RESERVE(rows->words, (rows->count + 1) * (ROW_HEAD_WORDS + rows->word_count)))
        return NULL;
    struct row *row = rows_at(rows, rows->count);
    *row = (struct row){.present = (uint16_t)present};
    for (unsigned i = 0; i < rows->word_count; i++)
        row->words[i] = words[i];
    link_row(rows, rows->count++, hash);
    return row;
}

static bool take_row(struct rows *rows, struct row *row, const struct rows *from, struct row *other)
{
    if (other->form == ROW_COUNT) {
        row_add_count(row, other->count);
        return true;
    }
    if (other->form == ROW_TALLY)
        return tally_settle(other->tally) && give_tally(rows, row) && tally_merge(row->tally, other->tally);
    uint64_t packed[MOST_PACKED];
    bool fits = true;
    for (unsigned i = list_packed(from, other, packed); i--;)
        fits = fits && add_sample(rows, row, unpack(packed[i]), weight_of(packed[i]));
    return fits;
}

static void free_tally(struct row *row)
{
    if (row->form != ROW_TALLY)
        return;
    tally_free(row->tally);
    free(row->tally);
}

bool rows_take(struct rows *rows, struct rows *from)
{
    bool fits = true;
    uint64_t hashes[LOOK_AHEAD] = {0};
    for (size_t i = 0; i < from->count; i++) {
        if (i % LOOK_AHEAD == 0)
            hash_ahead(rows, from, i, hashes);
        struct row *other = rows_at(from, i);
        struct row *row = fits ? rows_find_or_add(rows, other->words, other->present, hashes[i % LOOK_AHEAD],
                                                  rows->compared, rows->word_count)
                               : NULL;
        fits = row && take_row(rows, row, from, other);
        free_tally(other);
    }
    from->count = from->samples.count = from->free_chain = 0;
    if (from->slots)
        memset(from->slots, 0, ((size_t)from->slot_mask + 1) * sizeof *from->slots);
    return fits;
}

bool rows_scale(struct rows *rows, uint64_t factor)
{
    bool fits = true;
    for (size_t index = 0; fits && index < rows->count; index++) {
        struct row *row = rows_at(rows, index);
        uint64_t packed[MOST_PACKED];
        if (row->form == ROW_TALLY)
            tally_scale(row->tally, factor);
        for (unsigned i = row->form == ROW_PACKED ? take_packed(rows, row, packed) : 0; fits && i--;)
            fits = add_sample(rows, row, unpack(packed[i]), weight_of(packed[i]) * factor);
    }
    return fits;
}

void rows_drop_index(struct rows *rows)
{
    free(rows->slots);
    rows->slots = NULL;
}

void rows_free(struct rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        free_tally(rows_at(rows, i));
    free(rows->words.items);
    free(rows->slots);
    free(rows->samples.items);
}

uint64_t row_count(const struct rows *rows, const struct row *row)
{
    uint64_t packed[MOST_PACKED], count = row->form == ROW_TALLY   ? row->tally->count
                                          : row->form == ROW_COUNT ? row->count
                                                                   : 0;
    for (unsigned i = list_packed(rows, row, packed); i--;)
        count += weight_of(packed[i]);
    return count;
}

uint64_t row_cycles(const struct rows *rows, const struct row *row)
{
    uint64_t packed[MOST_PACKED],
        cycles = row->form == ROW_TALLY ? row->tally->latency_sums[LATENCY_TOTAL] : 0;
    for (unsigned i = list_packed(rows, row, packed); i--;)
        cycles += (max_u64(unpack(packed[i]).total, 1) - 1) * weight_of(packed[i]);
    return cycles;
}

const struct tally *row_tally(const struct rows *rows, const struct row *row, struct tally *room)
{
    if (row->form == ROW_TALLY)
        return row->tally;
    tally_free(room);
    *room = (struct tally){.count = row->form == ROW_COUNT ? row->count : 0};
    uint64_t packed[MOST_PACKED];
    return tally_packed(room, packed, list_packed(rows, row, packed)) ? room : NULL;
}
