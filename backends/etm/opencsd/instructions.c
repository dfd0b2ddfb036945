#include "backends/etm/opencsd/instructions.h"

#include "core/execution/t32.h"

/* 0 if the instruction is not all there. */
static size_t length_of(enum isa isa, const uint8_t *code, size_t size)
{
    size_t length = isa == ISA_T32 && size >= 2 ? t32_size(code) : 4;
    return length <= size ? length : 0;
}

bool is_narrow_t32(const uint8_t *code, size_t size)
{
    return length_of(ISA_T32, code, size) == 2;
}

bool is_conditional_t32_branch(const uint8_t *code)
{
    uint64_t first = load_le(code, 2), word = first << 16 | load_le(code + 2, 2);
    if (t32_size(code) == 2) /* B<c>; CBZ and CBNZ */
        return (first >> 12 == 0xd && bit_field(first, 8, 4) < ARM_ALWAYS) || (first & 0xf500) == 0xb100;
    if ((word & 0xf800d000) == 0xf0008000) /* B<c>.W */
        return bit_field(word, 22, 4) < ARM_ALWAYS;
    /* The loop instructions of Armv8.1-M, but for the LE that counts nothing. */
    return ((word & 0xffc0f001) == 0xf000c001 && first != 0xf02f) || (word & 0xfff0f001) == 0xf040c001;
}

bool end_at_interrupted_instruction(const struct decoding *decoding, struct moment moment,
                                    ocsd_generic_trace_elem *range, uint64_t return_address)
{
    if (range->isa != ocsd_isa_thumb2 || return_address <= range->st_addr || return_address >= range->en_addr)
        return false;
    uint64_t address = range->st_addr;
    uint32_t count = 0;
    for (; address < return_address; count++) {
        uint8_t code[2];
        address +=
            is_narrow_t32(code, places_read_code(decoding->job->places, moment, address, code, 2)) ? 2 : 4;
    }
    if (address == return_address)
        return false;
    range->en_addr = address;
    range->num_instr_range = count;
    range->last_instr_sz = 4;
    range->last_i_type = OCSD_INSTR_OTHER;
    range->last_i_subtype = OCSD_S_INSTR_NONE;
    range->last_instr_cond = false;
    return true;
}

struct encoding {
    enum isa isa;
    uint32_t mask, value;             /* a wide T32 instruction has its first halfword at the top */
    uint8_t offset_bit, offset_width; /* of a direct A64 branch's distance, in words */
    uint32_t known_from;
    const char *message;
};

#define COMPARE_AND_BRANCH                                                                                   \
    5, 9, LIBRARY_KNOWS_COMPARE_AND_BRANCH, "a compare-and-branch instruction needs OpenCSD 1.6.0 or later"
#define SIGNED_RETURN 0, 0, OPENCSD(1, 5, 1), "a PAuth_LR return needs OpenCSD 1.5.1 or later"
#define LOOP_BRANCH 0, 0, OPENCSD(1, 8, 0), "an Armv8.1-M loop instruction needs OpenCSD 1.8.0 or later"

/* The first that matches counts. */
static const struct encoding branches[] = {
    {ISA_A64, 0x7c000000, 0x14000000, 0, 26, 0, NULL}, /* B, BL */
    {ISA_A64, 0xff000010, 0x54000000, 5, 19, 0, NULL}, /* B.cond */
    {ISA_A64, 0xff000010, 0x54000010, 5, 19, OPENCSD(1, 3, 0),
     "a BC.cond instruction needs OpenCSD 1.3.0 or later"},
    {ISA_A64, 0x7e000000, 0x34000000, 5, 19, 0, NULL}, /* CBZ, CBNZ */
    {ISA_A64, 0x7e000000, 0x36000000, 5, 14, 0, NULL}, /* TBZ, TBNZ */
    {ISA_A64, 0x7f00c000, 0x74000000, COMPARE_AND_BRANCH},
    {ISA_A64, 0xff008000, 0x74008000, COMPARE_AND_BRANCH},
    {ISA_A64, 0x7f004000, 0x75000000, COMPARE_AND_BRANCH},
    {ISA_A64, 0xffc0001f, 0x5500001f, SIGNED_RETURN},
    {ISA_A64, 0xfffffbff, 0xd65f0bff, 0, 0, 0, NULL}, /* RETAA, RETAB */
    {ISA_A64, 0xfffffbe0, 0xd65f0be0, SIGNED_RETURN},
    {ISA_A64, 0xfffffbff, 0xd6ff03e0, 0, 0, OPENCSD(1, 8, 0),
     "a TEXIT instruction needs OpenCSD 1.8.0 or later"},
    {ISA_A64, 0xfe000000, 0xd6000000, 0, 0, 0, NULL}, /* to a register */
    {ISA_T32, 0xffc0f001, 0xf000c001, LOOP_BRANCH},   /* LE, LETP, WLSTP */
    {ISA_T32, 0xfff0f001, 0xf040c001, LOOP_BRANCH},   /* WLS */
};

static const struct encoding *branch_encoding(enum isa isa, uint32_t opcode)
{
    enum { A64_GROUP = 0x1c000000, A64_BRANCHES_AND_SYSTEM = 0x14000000 };
    if (isa == ISA_A64 && (opcode & A64_GROUP) != A64_BRANCHES_AND_SYSTEM)
        return NULL;
    for (const struct encoding *encoding = branches; encoding < branches + COUNT_OF(branches); encoding++)
        if (encoding->isa == isa && (opcode & encoding->mask) == encoding->value)
            return encoding;
    return NULL;
}

/* The first branch in a range that the library learned after `version`; with 0, the first of any age. */
static const struct encoding *find_branch(const struct decoding *decoding, struct moment moment,
                                          const ocsd_generic_trace_elem *range, uint32_t version,
                                          uint64_t *address)
{
    enum isa isa = range->isa == ocsd_isa_aarch64 ? ISA_A64 : ISA_T32;
    for (*address = range->st_addr; *address < range->en_addr;) {
        uint8_t code[256];
        size_t size = places_read_code(decoding->job->places, moment, *address, code,
                                       min_u64(sizeof code, range->en_addr - *address));
        size_t used = 0;
        for (size_t length; (length = length_of(isa, code + used, size - used)); used += length) {
            uint32_t opcode = length == 4 ? (uint32_t)load_le(code + used, 4) : 0;
            const struct encoding *encoding =
                branch_encoding(isa, isa == ISA_T32 ? opcode << 16 | opcode >> 16 : opcode);
            if (encoding && (!version || encoding->known_from > version)) {
                *address += used;
                return encoding;
            }
        }
        if (!used)
            break;
        *address += used;
    }
    return NULL;
}

struct finding find_misread_branch(const struct decoding *decoding, struct moment moment,
                                   const ocsd_generic_trace_elem *range)
{
    struct finding finding = {0};
    const struct encoding *encoding =
        find_branch(decoding, moment, range, decoding->library, &finding.address);
    finding.message = encoding ? encoding->message : NULL;
    return finding;
}

bool holds_branch(const struct decoding *decoding, struct moment moment, const ocsd_generic_trace_elem *range)
{
    uint64_t address;
    return range->isa == ocsd_isa_aarch64 && find_branch(decoding, moment, range, 0, &address);
}

bool is_compare_and_branch(const struct decoding *decoding, struct moment moment, uint64_t address)
{
    uint32_t opcode = 0;
    places_read_code(decoding->job->places, moment, address, &opcode, sizeof opcode);
    return (opcode & 0x7e000000) == 0x74000000;
}

uint64_t a64_branch_target(const struct decoding *decoding, struct moment moment, uint64_t address)
{
    uint32_t opcode = 0;
    if (places_read_code(decoding->job->places, moment, address, &opcode, sizeof opcode) != sizeof opcode)
        return NO_ADDRESS;
    const struct encoding *encoding = branch_encoding(ISA_A64, opcode);
    if (!encoding || !encoding->offset_width)
        return NO_ADDRESS;
    uint64_t sign = BIT(encoding->offset_width - 1);
    return address + ((bit_field(opcode, encoding->offset_bit, encoding->offset_width) ^ sign) - sign) * 4;
}
