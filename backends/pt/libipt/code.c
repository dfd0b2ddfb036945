#include "backends/pt/libipt/code.h"

enum { BLOCK_BYTES = 1024, MAX_BLOCK_INSNS = UINT8_MAX, PROBE_ADDRESS = 0x1000 };

/* libipt decodes instructions only on its way through a trace. This one starts at PROBE_ADDRESS, and the
 * library is shown one instruction where it stands and nothing else. It never sees a direct branch, so it
 * cannot loop. */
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
    if (ip != code->probed_address)
        return -pte_nomap;
    size = min_u64(size, code->probed_size);
    memcpy(buffer, code->probed, size);
    return (int)size;
}

bool code_init(struct code *code, struct execution *execution)
{
    static const uint8_t modes[] = {0, 2, 1}; /* in the order of enum isa */
    for (size_t index = 0; index < COUNT_OF(modes); index++) {
        memcpy(code->probe_trace[index], probe_trace, sizeof probe_trace);
        code->probe_trace[index][PROBE_MODE_BYTE] = modes[index];
    }
    struct pt_config config;
    pt_config_init(&config);
    config = config_with_trace(&config, (const uint8_t *)code->probe_trace, sizeof code->probe_trace);
    code->execution = execution;
    code->reads_extended = library_reads_extended_insns();
    code->decoder = pt_insn_alloc_decoder(&config);
    return code->decoder && pt_image_set_callback(pt_insn_get_image(code->decoder), read_probed, code) >= 0;
}

void code_free(struct code *code)
{
    pt_insn_free_decoder(code->decoder);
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

static bool start_probe(struct code *code, enum isa isa)
{
    code->probed_address = PROBE_ADDRESS;
    int status = pt_insn_sync_set(code->decoder, (isa - ISA_X86_16) * sizeof probe_trace);
    struct pt_event event;
    while (status >= 0 && status & pts_event_pending)
        status = pt_insn_event(code->decoder, &event, sizeof event);
    code->running_isa = isa;
    return status >= 0;
}

static bool probe(struct code *code, enum isa isa, const uint8_t *bytes, size_t size, struct x86_insn *insn)
{
    struct pt_insn decoded = {0};
    code->probed = bytes;
    code->probed_size = size;
    if ((code->is_running && code->running_isa == isa) || start_probe(code, isa)) {
        /* A branch uses up the trace, and from 2.1 on the library fails on looking ahead. The instruction is
         * good all the same, but the next needs a new start. */
        code->is_running =
            pt_insn_next(code->decoder, &decoded, sizeof decoded) == 0 && decoded.iclass == ptic_other;
        code->probed_address += decoded.size;
    }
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

/* Reads the instruction that starts in a region's last bytes, and may end in the next region. */
static size_t read_on(struct code *code, uint64_t address, uint8_t *bytes)
{
    const struct code_region *next = execution_region(code->execution, address);
    return next ? places_read_code_in(code->execution->job->places, &next->region, address, bytes,
                                      X86_MAX_SIZE)
                : 0;
}

enum code_fault code_decode_block(struct code *code, uint64_t address, enum isa isa, struct block **block)
{
    enum { USUAL_BYTES = 128 };
    const struct code_region *region = execution_region(code->execution, address);
    if (!region)
        return CODE_NO_MEMORY;
    struct places *places = code->execution->job->places;
    uint8_t bytes[BLOCK_BYTES + 2 * X86_MAX_SIZE], sizes[MAX_BLOCK_INSNS];
    size_t asked = USUAL_BYTES, size = places_read_code_in(places, &region->region, address, bytes, asked);
    struct block_shape shape = {.address = address, .variant = isa, .isa = (uint8_t)isa};
    struct x86_insn insn = {0};
    while (insn.exit == X86_NEXT && shape.size < BLOCK_BYTES && shape.count < MAX_BLOCK_INSNS &&
           shape.size <= region->region.last - address) {
        if (size == asked && asked == USUAL_BYTES && size - shape.size < X86_MAX_SIZE)
            size = places_read_code_in(places, &region->region, address, bytes,
                                       asked = BLOCK_BYTES + X86_MAX_SIZE);
        const uint8_t *next = bytes + shape.size;
        size_t left = size - shape.size;
        /* Filler repeats one instruction, which need be decoded only once. */
        bool repeats = insn.size && insn.size <= left && *next == next[-insn.size] &&
                       !memcmp(next, next - insn.size, insn.size);
        enum code_fault fault = repeats ? CODE_SOUND : decode_insn(code, isa, next, left, &insn);
        /* An instruction that lies in two regions is a block by itself. */
        if (fault == CODE_MISSING && !shape.count && size && size - 1 == region->region.last - address)
            fault = decode_insn(code, isa, next, size + read_on(code, address + size, bytes + size), &insn);
        if (fault != CODE_SOUND && !shape.count)
            return fault;
        if (fault != CODE_SOUND)
            break;
        shape.exit = (uint8_t)insn.exit;
        shape.size += sizes[shape.count++] = shape.last_size = insn.size;
        shape.target = address + shape.size + (uint64_t)(int64_t)insn.displacement;
    }
    if (isa != ISA_X86_64)
        shape.target = (uint32_t)shape.target;
    *block = execution_make_block(code->execution, &shape, sizes);
    return *block ? CODE_SOUND : CODE_NO_MEMORY;
}

struct block *code_block_before(struct code *code, const struct block *block, uint64_t address)
{
    if (address - block->is.address - 1 >= block->is.size - 1)
        return NULL;
    struct block_shape shape = {.address = block->is.address, .isa = block->is.isa, .exit = X86_NEXT};
    while (shape.size < address - shape.address)
        shape.size += shape.last_size = block->sizes[shape.count++];
    if (shape.size != address - shape.address)
        return NULL;
    shape.variant = shape.isa | shape.count << 8;
    struct block *part = execution_find_block(code->execution, shape.address, shape.variant);
    return part ? part : execution_make_block(code->execution, &shape, block->sizes);
}
