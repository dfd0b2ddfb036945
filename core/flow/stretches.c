#include "core/flow/stretches.h"

enum {
    MAX_STRETCH = 256,
    MAX_INSN_SIZE = 15,
    MAX_CACHED_INSNS = 1 << 18, /* about 40 MiB with their text */
};

static size_t measure(const struct stretches *stretches, enum isa isa, const uint8_t *code, size_t size)
{
    if (isa == ISA_A64 || isa == ISA_A32)
        return 4;
    if (isa == ISA_T32)
        return size >= 2 && code[1] < 0xe8 ? 2 : 4;
    return stretches->measure(stretches->measure_context, isa, code, min_u64(size, MAX_INSN_SIZE));
}

/* Reads on through regions, and narrows the stretch's times to theirs. */
static size_t read_code(struct places *places, struct moment moment, uint64_t address, uint8_t *code,
                        size_t size, struct stretch *stretch)
{
    size_t done = 0;
    for (size_t count = 1; count && done < size; done += count) {
        struct region region = places_region(places, moment, address + done);
        stretch->from = max_u64(stretch->from, region.from);
        stretch->until = min_u64(stretch->until, region.until);
        count = places_read_code(places, moment, address + done, code + done, size - done);
    }
    return done;
}

struct spelling {
    struct arena *arena;
    struct insn *next, *end;
    bool exhausted;
};

static bool take_text(void *context, size_t size, const char *mnemonic, const char *operands)
{
    struct spelling *spelling = context;
    if (spelling->next == spelling->end || size != spelling->next->size)
        return false;
    size_t head = strlen(mnemonic), tail = strlen(operands);
    struct td_text *text = arena_alloc(spelling->arena, sizeof *text + head + 1 + tail + 1);
    if (!text) {
        spelling->exhausted = true;
        return false;
    }
    char *data = (char *)(text + 1);
    *stpcpy(data, mnemonic) = ' ';
    memcpy(data + head + 1, operands, tail + 1);
    *text = td_text_make(data, tail ? head + 1 + tail : head);
    spelling->next++->text = text;
    return true;
}

static bool spell(struct stretches *stretches, enum isa isa, const struct stretch *stretch)
{
    struct spelling spelling = {&stretches->arena, stretch->insns, stretch->insns + stretch->count, false};
    while (spelling.next < spelling.end && !spelling.exhausted) {
        const struct insn *first = spelling.next;
        uint64_t address = first->place.values[TD_PLACE_ADDRESS].number;
        disassemble(&stretches->disassembler, isa, address, first->bytes, stretch->end - address, take_text,
                    &spelling);
        if (spelling.next == first)
            spelling.next++;
    }
    return !spelling.exhausted;
}

/* Fills in `sizes` and the stretch's end. */
static enum walk_fault measure_all(const struct stretches *stretches, const struct block *block,
                                   const uint8_t *code, size_t code_size, uint8_t *sizes,
                                   struct stretch *stretch)
{
    size_t at = 0;
    for (uint32_t i = 0; i < stretch->count; i++) {
        stretch->end = block->first + at;
        bool is_last = i + 1 == block->count;
        if (is_last ? stretch->end != block->last : stretch->end >= block->last)
            return WALK_MISFIT;
        size_t size = at < code_size ? measure(stretches, block->isa, code + at, code_size - at) : 1;
        if (size > code_size - at)
            return WALK_NO_CODE;
        if (!size)
            return WALK_MISFIT;
        sizes[i] = (uint8_t)size;
        at += size;
    }
    stretch->end = block->first + at;
    return WALK_SOUND;
}

static bool same_symbol(const union td_value *a, const union td_value *b)
{
    return a[TD_PLACE_SYMBOL].text == b[TD_PLACE_SYMBOL].text &&
           a[TD_PLACE_DSO].image == b[TD_PLACE_DSO].image;
}

static void make_room(struct stretches *stretches, uint32_t count)
{
    if (stretches->insn_count + count > MAX_CACHED_INSNS) {
        job_flush(stretches->job);
        table_free(&stretches->table);
        arena_reset(&stretches->arena);
        stretches->insn_count = 0;
    }
    stretches->insn_count += count;
}

enum walk_fault stretch_walk(struct stretches *stretches, struct moment moment, const struct block *block,
                             struct stretch *stretch)
{
    struct places *places = stretches->job->places;
    *stretch = (struct stretch){.key = stretch_key(moment, block),
                                .until = NO_TIME,
                                .block_last = block->last,
                                .count = (uint32_t)min_u64(block->count, MAX_STRETCH)};
    uint8_t code[MAX_STRETCH * MAX_INSN_SIZE], sizes[MAX_STRETCH];
    size_t wanted = min_u64(add_saturating(block->last - block->first, MAX_INSN_SIZE), sizeof code);
    size_t code_size = read_code(places, moment, block->first, code, wanted, stretch);
    enum walk_fault fault = measure_all(stretches, block, code, code_size, sizes, stretch);
    if (fault)
        return fault;

    make_room(stretches, stretch->count);
    code_size = stretch->end - block->first;
    struct insn *insns = stretch->insns = arena_alloc(&stretches->arena, stretch->count * sizeof *insns);
    uint8_t *bytes = arena_alloc(&stretches->arena, code_size + TD_BYTES_SLACK);
    if (!insns || !bytes)
        return WALK_NO_MEMORY;
    memcpy(bytes, code, code_size);
    for (size_t i = stretch->count, at = code_size; i--;) {
        at -= sizes[i];
        insns[i] =
            (struct insn){*places_resolve(places, moment, block->first + at), NULL, bytes + at, sizes[i], 1};
        if (i + 1 < stretch->count && same_symbol(insns[i].place.values, insns[i + 1].place.values))
            insns[i].stay += insns[i + 1].stay;
    }
    if (stretches->job->levels & TD_LEVEL_INSN && !spell(stretches, block->isa, stretch))
        return WALK_NO_MEMORY;
    struct stretch *cached = table_find_or_add(&stretches->table, sizeof *cached, stretch->key);
    if (!cached)
        return WALK_NO_MEMORY;
    *cached = *stretch;
    return WALK_SOUND;
}

void stretches_free(struct stretches *stretches)
{
    disassembler_free(&stretches->disassembler);
    table_free(&stretches->table);
    arena_free(&stretches->arena);
}
