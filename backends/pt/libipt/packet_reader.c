#include "backends/pt/libipt/packet_reader.h"

static const uint8_t packet_types[] = {
    [ppt_invalid] = PACKET_TMA,     [ppt_pad] = PACKET_PAD,         [ppt_psb] = PACKET_PSB,
    [ppt_psbend] = PACKET_PSBEND,   [ppt_fup] = PACKET_FUP,         [ppt_tip] = PACKET_TIP,
    [ppt_tip_pge] = PACKET_TIP_PGE, [ppt_tip_pgd] = PACKET_TIP_PGD, [ppt_tnt_8] = PACKET_TNT,
    [ppt_tnt_64] = PACKET_TNT,      [ppt_mode] = PACKET_MODE_EXEC,  [ppt_pip] = PACKET_PIP,
    [ppt_vmcs] = PACKET_VMCS,       [ppt_cbr] = PACKET_CBR,         [ppt_tsc] = PACKET_TSC,
    [ppt_tma] = PACKET_TMA,         [ppt_mtc] = PACKET_MTC,         [ppt_cyc] = PACKET_CYC,
    [ppt_stop] = PACKET_STOP,       [ppt_ovf] = PACKET_OVF,         [ppt_mnt] = PACKET_MNT,
    [ppt_exstop] = PACKET_EXSTOP,   [ppt_mwait] = PACKET_MWAIT,     [ppt_pwre] = PACKET_PWRE,
    [ppt_pwrx] = PACKET_PWRX,       [ppt_ptw] = PACKET_PTWRITE,
};

void packet_reader_open(struct packet_reader *reader, const uint8_t *bytes, size_t size)
{
    if (reader->decoder)
        pt_pkt_free_decoder(reader->decoder);
    reader->decoder = NULL;
    reader->bytes = bytes;
    reader->size = size;
}

void packet_reader_close(struct packet_reader *reader)
{
    packet_reader_open(reader, NULL, 0);
    reader->item_size = 0;
}

static bool start_library(struct packet_reader *reader)
{
    struct pt_config config = config_with_trace(&reader->library->config, reader->bytes, reader->size);
    config.errata.skd007 = 0; /* releases differ in which of their decoders applies it */
    reader->decoder = pt_pkt_alloc_decoder(&config);
    reader->decoder_position = SIZE_MAX;
    reader->library->is_exhausted |= !reader->decoder;
    return reader->decoder;
}

/* Erratum SKD007: an OVF may take the place of the second byte of a CYC. */
static bool is_cut_by_overflow(const struct packet_reader *reader, size_t position, size_t size)
{
    return reader->library->config.errata.skd007 && size == 2 && position + 2 < reader->size &&
           load_le(reader->bytes + position + 1, 2) == OVF_WORD;
}

static enum packet_result read_with_library(struct packet_reader *reader, size_t position,
                                            struct packet *packet)
{
    if (!reader->decoder && !start_library(reader))
        return PACKET_BAD;
    if (position != reader->decoder_position && pt_pkt_sync_set(reader->decoder, position) < 0)
        return PACKET_BAD;
    struct pt_packet read;
    int size = pt_pkt_next(reader->decoder, &read, sizeof read);
    reader->decoder_position = size > 0 ? position + (size_t)size : SIZE_MAX;
    if (size <= 0 || read.type == ppt_unknown || read.type >= COUNT_OF(packet_types))
        return size == -pte_eos ? PACKET_CUT_OFF : PACKET_BAD;

    *packet = (struct packet){.type = packet_types[read.type], .size = (uint8_t)size};
    switch (read.type) {
    case ppt_tnt_8:
    case ppt_tnt_64:
        packet->value = read.payload.tnt.payload | BIT(read.payload.tnt.bit_size);
        break;
    case ppt_tip:
    case ppt_tip_pge:
    case ppt_tip_pgd:
    case ppt_fup:
        packet->value = read.payload.ip.ip;
        break;
    case ppt_tsc:
        packet->value = read.payload.tsc.tsc;
        break;
    case ppt_cyc:
        packet->value = read.payload.cyc.value;
        if (is_cut_by_overflow(reader, position, packet->size))
            *packet = (struct packet){.type = PACKET_CYC, .size = 1, .spoilt = true};
        break;
    case ppt_mode:
        if (read.payload.mode.leaf == pt_mol_exec)
            return exec_mode_bits(reader->bytes + position) ? PACKET_WHOLE : PACKET_BAD;
        packet->type = PACKET_MODE_TSX;
        return read.payload.mode.bits.tsx.intx && read.payload.mode.bits.tsx.abrt ? PACKET_BAD : PACKET_WHOLE;
    case ppt_invalid: /* the library's answer to erratum SKZ84 */
        packet->spoilt = true;
        break;
    default:
        break;
    }
    return PACKET_WHOLE;
}

enum packet_result packet_read_rare(struct packet_reader *reader, size_t position, struct packet *packet)
{
    const uint8_t *bytes = reader->bytes + position;
    size_t left = reader->size - position;
    if (!supplement_may_apply(bytes[0], reader->item_size) ||
        !supplement_decode(bytes, left, reader->item_size, packet)) {
        enum packet_result result = read_with_library(reader, position, packet);
        if (result != PACKET_WHOLE)
            return result;
    }
    if (packet->size > left)
        return PACKET_CUT_OFF;
    if (reader->item_size || packet->type == PACKET_BBP)
        reader->item_size = supplement_item_size(reader->item_size, packet, bytes);
    return PACKET_WHOLE;
}
