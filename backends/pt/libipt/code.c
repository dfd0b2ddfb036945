#include "backends/pt/libipt/code.h"

enum { BLOCK_BYTES = 1024, MAX_BLOCK_INSNS = UINT8_MAX, MAX_CACHED_BLOCKS = 1 << 19, PROBE_ADDRESS = 0x1000 };

struct cached_block {
    struct table_key key;
    const struct code_block *block;
};

/* libipt decodes instructions only on its way through a trace. This one starts at PROBE_ADDRESS, where the
 * library is shown one instruction and nothing else. It never sees a direct branch, so it cannot loop. */
static const uint8_t probe_trace[32] = {
    0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82, 0x02, 0x82, /* PSB */
    0x99, 0x00,                               /* MODE.Exec */
    0x7d, 0x00, 0x10, 0x00, 0x00, 0x00, 0x00, /* FUP */
    0x02, 0x23,                               /* PSBEND */
    0x2d, 0x00, 0x20,                         /* TIP */
};
enum { PROBE_MODE_BYTE = 17 };

static int read_probed(uint8_t *buffer, size_t size, const struct pt_asid *space, uint64_t ip, void *context)
{
    (void)space;
    const struct code *code = context;
    if (ip != PROBE_ADDRESS)
        return -pte_nomap;
    size = min_u64(size, code->probed_size);
    memcpy(buffer, code->probed, size);
    return (int)size;
}

bool code_init(struct code *code)
{
    static const uint8_t modes[] = {0, 2, 1}; /* in the order of enum isa */
    for (size_t index = 0; index < COUNT_OF(modes); index++) {
        memcpy(code->probe_trace[index], probe_trace, sizeof probe_trace);
        code->probe_trace[index][PROBE_MODE_BYTE] = modes[index];
    }
    struct pt_config config;
    pt_config_init(&config);
    config = config_with_trace(&config, (const uint8_t *)code->probe_trace, sizeof code->probe_trace);
    code->reads_extended = library_reads_extended_insns();
    code->decoder = pt_insn_alloc_decoder(&config);
    return code->decoder && pt_image_set_callback(pt_insn_get_image(code->decoder), read_probed, code) >= 0;
}

void code_free(struct code *code)
{
    pt_insn_free_decoder(code->decoder);
    table_free(&code->blocks);
    arena_free(&code->arena);
}

void code_trim(struct code *code)
{
    if (code->blocks.count < MAX_CACHED_BLOCKS)
        return;
    table_free(&code->blocks);
    code->blocks = (struct table){0};
    arena_reset(&code->arena);
}

static enum x86_exit exit_of(enum pt_insn_class class)
{
    switch (class) {
    case ptic_other:
        return X86_NEXT;
    case ptic_ptwrite:
        return X86_PTWRITE;
    case ptic_call:
        return X86_INDIRECT_CALL;
    case ptic_return:
        return X86_RETURN;
    case ptic_far_call:
    case ptic_far_return:
    case ptic_far_jump:
        return X86_FAR;
    default:
        return X86_INDIRECT_JUMP;
    }
}

static bool probe(struct code *code, enum isa isa, const uint8_t *bytes, size_t size, struct x86_insn *insn)
{
    code->probed = bytes;
    code->probed_size = size;
    int status = pt_insn_sync_set(code->decoder, (isa - ISA_X86_16) * sizeof probe_trace);
    struct pt_event event;
    while (status >= 0 && status & pts_event_pending)
        status = pt_insn_event(code->decoder, &event, sizeof event);
    /* The status tells of the instruction after, which is missing on purpose. */
    struct pt_insn decoded = {0};
    if (status >= 0)
        pt_insn_next(code->decoder, &decoded, sizeof decoded);
    *insn = (struct x86_insn){.size = decoded.size, .exit = exit_of(decoded.iclass)};
    return decoded.iclass != ptic_error && decoded.size && decoded.size <= size;
}

static enum code_fault decode_insn(struct code *code, enum isa isa, const uint8_t *bytes, size_t size,
                                   struct x86_insn *insn)
{
    enum x86_reading reading = size ? x86_read(isa, bytes, size, insn) : X86_CUT_OFF;
    if (reading == X86_EXTENDED && !code->reads_extended)
        return CODE_TOO_NEW;
    if (reading == X86_READ || (reading != X86_CUT_OFF && probe(code, isa, bytes, size, insn)))
        return CODE_SOUND;
    return size < X86_MAX_SIZE ? CODE_MISSING : CODE_BAD_INSN;
}

size_t code_measure(void *context, enum isa isa, const uint8_t *bytes, size_t size)
{
    struct x86_insn insn;
    return decode_insn(context, isa, bytes, size, &insn) == CODE_SOUND ? insn.size : 0;
}

/* Instructions start in the first `room` bytes, and may end in the next mapping. */
static const struct code_block *decode_block(struct code *code, struct places *places, struct moment moment,
                                             uint64_t address, size_t room, enum isa isa)
{
    uint8_t bytes[BLOCK_BYTES + X86_MAX_SIZE], sizes[MAX_BLOCK_INSNS];
    size_t size = places_read_code(places, moment, address, bytes, room);
    if (size == room)
        size += places_read_code(places, moment, address + room, bytes + room, X86_MAX_SIZE);

    struct code_block block = {0};
    while (block.last.exit == X86_NEXT && block.size < room && block.count < MAX_BLOCK_INSNS) {
        const uint8_t *next = bytes + block.size;
        size_t left = size - block.size;
        /* Filler repeats one instruction, which need be decoded only once. */
        struct x86_insn insn = block.last;
        bool repeats = insn.size && insn.size <= left && !memcmp(next, next - insn.size, insn.size);
        enum code_fault fault = repeats ? CODE_SOUND : decode_insn(code, isa, next, left, &insn);
        if (fault != CODE_SOUND) {
            block.fault = block.count ? CODE_SOUND : fault;
            break;
        }
        block.last = insn;
        block.size += insn.size;
        sizes[block.count++] = insn.size;
    }
    struct code_block *kept = arena_alloc(&code->arena, sizeof block + block.count);
    if (kept) {
        *kept = block;
        memcpy(kept->sizes, sizes, block.count);
    }
    return kept;
}

const struct code_block *code_block_at(struct code *code, struct places *places, struct moment moment,
                                       const struct region *region, uint64_t address, enum isa isa)
{
    size_t room = min_u64(region->last - address, BLOCK_BYTES - 1) + 1;
    /* The image's address has its low three bits, and its top sixteen, to spare. */
    struct table_key key = {
        (region->is_patched ? region->patch_offset : region->dso_offset) + (address - region->first),
        (uintptr_t)region->image ^ isa ^ (uint64_t)room << 48 ^ (uint64_t)region->is_patched << 63};
    struct cached_block *cached = table_find_or_add(&code->blocks, sizeof *cached, key);
    if (cached && !cached->block)
        cached->block = decode_block(code, places, moment, address, room, isa);
    return cached ? cached->block : NULL;
}
