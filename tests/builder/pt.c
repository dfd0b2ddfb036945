#include "pt.h"

#include "arguments.h"
#include "container.h"
#include "expression.h"
#include "fixed_packet.h"
#include "replay.h"

#include <string.h>

enum {
    OPCODE_EXTENDED = 0x02,
    OPCODE_TSC = 0x19,
    OPCODE_MODE = 0x99,
    OPCODE_TRIG = 0xd9,
    EXTENDED_PTW = 0x12,
    EXTENDED_PSBEND = 0x23,
    EXTENDED_PSB = 0x82,
    EXTENDED_LONG_TNT = 0xa3,
    EXTENDED_OVF = 0xf3,
};

enum { LONG_TNT_BITS = 47, MODE_64_BIT = 1, MODE_32_BIT = 2, MODE_INTERRUPTS = 4 };

static void put_extended(struct fx_sink *out, uint64_t opcode)
{
    fx_put8(out, OPCODE_EXTENDED);
    fx_put8(out, opcode);
}

static void put_psb(struct fx_sink *out)
{
    for (int i = 0; i < 8; i++)
        put_extended(out, EXTENDED_PSB);
}

static void put_mode(struct fx_sink *out, uint64_t payload)
{
    fx_put8(out, OPCODE_MODE);
    fx_put8(out, payload);
}

void fx_pt_put_tsc(struct fx_sink *out, uint64_t time)
{
    fx_put8(out, OPCODE_TSC);
    fx_put_integer(out, time, 7);
}

void fx_pt_put_overflow(struct fx_sink *out)
{
    put_extended(out, EXTENDED_OVF);
}

void fx_pt_put_ip(struct fx_sink *out, enum fx_pt_ip_packet packet, enum fx_pt_ip_form form, uint64_t ip)
{
    static const size_t sizes[] = {0, 2, 4, 6, 6, 0, 8, 0};
    fx_put8(out, (uint64_t)form << 5 | packet);
    fx_put_integer(out, ip, sizes[form]);
}

enum fx_pt_ip_form fx_pt_whole_form(uint64_t ip)
{
    return ip >> 47 == 0 || ~ip >> 47 == 0 ? FX_PT_SIGN_EXTEND48 : FX_PT_FULL;
}

void fx_pt_put_sync(struct fx_sink *out, const uint64_t *time, const uint64_t *ip)
{
    put_psb(out);
    if (time)
        fx_pt_put_tsc(out, *time);
    put_mode(out, MODE_64_BIT);
    if (ip)
        fx_pt_put_ip(out, FX_PT_FUP, fx_pt_whole_form(*ip), *ip);
    put_extended(out, EXTENDED_PSBEND);
}

static uint64_t bits_under_stop_bit(const char *branches, size_t count)
{
    uint64_t bits = 1;
    for (size_t i = 0; i < count; i++)
        bits = bits << 1 | (branches[i] == 'T');
    return bits;
}

void fx_pt_put_short_tnt(struct fx_sink *out, const char *branches, size_t count)
{
    fx_put8(out, bits_under_stop_bit(branches, count) << 1);
}

static void write_tnt(struct fx_builder *builder)
{
    struct fx_sink *out = fx_out(builder);
    bool always_long = fx_flag(builder, "long", false);
    for (const struct fx_argument *word; (word = fx_next_word(builder));) {
        if (strspn(word->text, "TN") != word->length || word->length > LONG_TNT_BITS) {
            fx_fail(builder, "a packet is up to %d of T and N", LONG_TNT_BITS);
        } else if (always_long || word->length > FX_PT_SHORT_TNT_BITS) {
            put_extended(out, EXTENDED_LONG_TNT);
            fx_put_integer(out, bits_under_stop_bit(word->text, word->length), 6);
        } else {
            fx_pt_put_short_tnt(out, word->text, word->length);
        }
    }
}

static void write_ip(struct fx_builder *builder)
{
    const enum fx_pt_ip_packet *packet = fx_detail(builder);
    struct fx_argument *word = fx_next_word(builder);
    uint64_t ip = word ? fx_evaluate(builder, word) : 0;
    uint64_t form = fx_number(builder, "form", word ? fx_pt_whole_form(ip) : FX_PT_NO_IP);
    fx_pt_put_ip(fx_out(builder), *packet, (enum fx_pt_ip_form)(form & 7), ip);
}

static void write_psb(struct fx_builder *builder)
{
    put_psb(fx_out(builder));
}

static void write_sync(struct fx_builder *builder)
{
    uint64_t time = fx_number(builder, "tsc", 0);
    uint64_t ip = fx_number(builder, "ip", 0);
    fx_pt_put_sync(fx_out(builder), fx_has(builder, "tsc") ? &time : NULL,
                   fx_has(builder, "ip") ? &ip : NULL);
}

static void write_execution_mode(struct fx_builder *builder)
{
    uint64_t payload = fx_flag(builder, "if", false) ? MODE_INTERRUPTS : 0;
    uint64_t bits = fx_operand(builder, "bits", 64);
    if (bits != 16)
        payload |= bits == 32 ? MODE_32_BIT : MODE_64_BIT;
    put_mode(fx_out(builder), payload);
}

void fx_pt_put_cyc(struct fx_sink *out, uint64_t cycles)
{
    fx_put8(out, cycles << 3 | (uint64_t)(cycles >> 5 != 0) << 2 | 3);
    for (cycles >>= 5; cycles != 0; cycles >>= 7)
        fx_put8(out, cycles << 1 | (cycles >> 7 != 0));
}

static void write_cyc(struct fx_builder *builder)
{
    fx_pt_put_cyc(fx_out(builder), fx_required_number(builder));
}

static bool read_is_wide(struct fx_builder *builder)
{
    return fx_number(builder, "size", 8) == 8;
}

static void write_ptwrite(struct fx_builder *builder)
{
    uint64_t has_ip = fx_flag(builder, "ip", false);
    uint64_t is_wide = read_is_wide(builder);
    put_extended(fx_out(builder), EXTENDED_PTW | has_ip << 7 | is_wide << 5);
    fx_put_integer(fx_out(builder), fx_required_number(builder), is_wide ? 8 : 4);
}

static void write_block_item(struct fx_builder *builder)
{
    fx_put8(fx_out(builder), fx_number(builder, "id", 0) << 3 | 4);
    size_t size = read_is_wide(builder) ? 8 : 4;
    fx_put_integer(fx_out(builder), fx_required_number(builder), size);
}

static void write_trigger(struct fx_builder *builder)
{
    struct fx_sink *out = fx_out(builder);
    uint64_t has_ip = fx_flag(builder, "ip", false);
    uint64_t is_multiple = fx_flag(builder, "mult", false);
    uint64_t has_count = fx_has(builder, "icnt");
    fx_put8(out, OPCODE_TRIG);
    fx_put8(out, has_ip << 7 | has_count << 6 | is_multiple << 5);
    fx_put8(out, fx_operand(builder, "trbv", 1));
    if (has_count)
        fx_put16(out, fx_number(builder, "icnt", 0));
}

/* BTS has one packet, and no file of its own here. */
static void write_bts_branch(struct fx_builder *builder)
{
    uint64_t flags = fx_flag(builder, "predicted", false) ? 0x10 : 0;
    fx_put64(fx_out(builder), fx_required_number(builder));
    fx_put64(fx_out(builder), fx_required_number(builder));
    fx_put64(fx_out(builder), flags);
}

const struct fx_command fx_pt_commands[] = {
    {"pt.run", fx_replay_as_pt, NULL},
    {"pt.sync", write_sync, NULL},
    {"pt.psb", write_psb, NULL},
    {"pt.tnt", write_tnt, NULL},
    {"pt.tip", write_ip, &(const enum fx_pt_ip_packet){FX_PT_TIP}},
    {"pt.pge", write_ip, &(const enum fx_pt_ip_packet){FX_PT_TIP_PGE}},
    {"pt.pgd", write_ip, &(const enum fx_pt_ip_packet){FX_PT_TIP_PGD}},
    {"pt.fup", write_ip, &(const enum fx_pt_ip_packet){FX_PT_FUP}},
    {"pt.mode", write_execution_mode, NULL},
    {"pt.cyc", write_cyc, NULL},
    {"pt.ptw", write_ptwrite, NULL},
    {"pt.bip", write_block_item, NULL},
    {"pt.trig", write_trigger, NULL},
    {"bts.branch", write_bts_branch, NULL},
    FX_FIXED_PACKET("pt.psbend", 2, {OPCODE_EXTENDED, EXTENDED_PSBEND}),
    FX_FIXED_PACKET("pt.ovf", 2, {OPCODE_EXTENDED, EXTENDED_OVF}),
    FX_FIXED_PACKET("pt.stop", 2, {OPCODE_EXTENDED, 0x83}),
    FX_FIXED_PACKET("pt.tsc", 8, {OPCODE_TSC}, {{"value", 8, 56}}),
    FX_FIXED_PACKET("pt.mtc", 2, {0x59}, {{"value", 8, 8}}),
    FX_FIXED_PACKET("pt.tsx", 2, {OPCODE_MODE, 0x20}, {{"intx", 8, 1}, {"abort", 9, 1}}),
    FX_FIXED_PACKET("pt.tma", 7, {OPCODE_EXTENDED, 0x73}, {{"ctc", 16, 16}, {"fc", 40, 9}}),
    FX_FIXED_PACKET("pt.cbr", 4, {OPCODE_EXTENDED, 0x03}, {{"ratio", 16, 8}}),
    FX_FIXED_PACKET("pt.pip", 8, {OPCODE_EXTENDED, 0x43}, {{"value", 17, 47}, {"nr", 16, 1}}),
    FX_FIXED_PACKET("pt.vmcs", 7, {OPCODE_EXTENDED, 0xc8}, {{"value", 16, 40}}),
    FX_FIXED_PACKET("pt.mnt", 11, {OPCODE_EXTENDED, 0xc3, 0x88}, {{"value", 24, 64}}),
    FX_FIXED_PACKET("pt.exstop", 2, {OPCODE_EXTENDED, 0x62}, {{"ip", 15, 1}}),
    FX_FIXED_PACKET("pt.mwait", 10, {OPCODE_EXTENDED, 0xc2}, {{"hints", 16, 32}, {"ext", 48, 32}}),
    FX_FIXED_PACKET("pt.pwre", 4, {OPCODE_EXTENDED, 0x22},
                    {{"state", 28, 4}, {"sub_state", 24, 4}, {"hw", 23, 1}}),
    FX_FIXED_PACKET("pt.pwrx", 7, {OPCODE_EXTENDED, 0xa2},
                    {{"last", 20, 4}, {"deepest", 16, 4}, {"wake", 24, 4}}),
    FX_FIXED_PACKET("pt.bbp", 3, {OPCODE_EXTENDED, 0x63}, {{"type", 16, 5}, {"narrow", 23, 1}}),
    FX_FIXED_PACKET("pt.bep", 2, {OPCODE_EXTENDED, 0x33}, {{"ip", 15, 1}}),
    FX_FIXED_PACKET("pt.cfe", 4, {OPCODE_EXTENDED, 0x13},
                    {{"type", 16, 5}, {"vector", 24, 8}, {"ip", 23, 1}}),
    FX_FIXED_PACKET("pt.evd", 11, {OPCODE_EXTENDED, 0x53}, {{"value", 24, 64}, {"type", 16, 6}}),
    {NULL, NULL, NULL},
};
