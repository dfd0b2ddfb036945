/* ETMv4 and ETE: from each packet to its item, and on to the element decoder if that is safe.
 *
 * Nearly all packets are atoms and plain addresses, and a call of the library costs many times what reading
 * them does. So with TD_FAST_PACKETS these are read here, and only the rest go to the library. It then misses
 * the addresses that later ones are relative to, so each address that it does decode is completed here. */
#include "backends/etm/opencsd/admission.h"
#include "backends/etm/opencsd/dispatch.h"
#include "backends/etm/opencsd/etm4_guard.h"
#include "backends/etm/opencsd/follower.h"
#include "backends/etm/opencsd/packets.h"
#include "core/job/emitter.h"

static void classify(struct packet *packet, ocsd_etmv4_i_pkt_type type, bool has_kind)
{
    if (type == ETM4_PKT_I_ASYNC) {
        packet->role = PACKET_SYNC;
    } else if (type == ETM4_PKT_I_NOTSYNC) {
        packet->role = PACKET_UNSYNCED;
    } else if (type == ETM4_PKT_I_INCOMPLETE_EOT) {
        packet->role = PACKET_UNFINISHED;
    } else if (!has_kind) {
        packet->role = PACKET_BAD;
        packet->fault = type == ETM4_PKT_I_RESERVED       ? "I_RESERVED"
                        : type == ETM4_PKT_I_RESERVED_CFG ? "I_RESERVED_CFG"
                                                          : "I_BAD_SEQUENCE";
    }
}

/* An old library takes the header for a reserved one, and then the payload for packets. */
static bool refuse_instrumentation(struct source *source, const struct packet *packet)
{
    enum { INSTRUMENTATION_HEADER = 0x09, FIRST_VERSION = 0x53 };
    if (!source->synced || packet->bytes[0] != INSTRUMENTATION_HEADER ||
        source->decoding->library >= OPENCSD(1, 4, 0) || unit_version(source->unit) < FIRST_VERSION)
        return false;
    source_refuse_misread(source, packet, "an instrumentation packet needs OpenCSD 1.4.0 or later");
    return true;
}

/* Returns `fields`, or a copy of them in `corrected` that has the timestamp's true high bits. */
static const ocsd_etmv4_i_pkt *correct_timestamp(struct source *source, const ocsd_etmv4_i_pkt *fields,
                                                 const uint8_t *bytes, ocsd_etmv4_i_pkt *corrected)
{
    /* After a Trace Info, the bits that a timestamp omits are zeros. */
    if (fields->type == ETM4_PKT_I_TRACE_INFO)
        source->has_timestamp = false;
    if (fields->type != ETM4_PKT_I_TIMESTAMP)
        return fields;
    source->timestamp = packet_timestamp(bytes, source->has_timestamp ? source->timestamp : 0);
    source->has_timestamp = true;
    *corrected = *fields;
    corrected->ts.timestamp = source->timestamp;
    return corrected;
}

static void attribute(struct source *source, const ocsd_etmv4_i_pkt *packet)
{
    const etmv4_context_t *context = &packet->context;
    if (packet->type == ETM4_PKT_I_TIMESTAMP && source->has_trace_info) {
        evidence_timestamp(&source->tracker, packet->ts.timestamp);
    } else if (packet->type == ETM4_PKT_I_TRACE_ON) {
        tracker_take_trace_on(&source->tracker);
    } else if (context->updated) {
        evidence_packet_context(&source->tracker, source->unit, context, context->updated_c,
                                context->updated_v);
        if (tracker_may_have_switched(&source->tracker))
            tracker_allow_for_switch(&source->tracker, source->decoding->find_next_timestamp(source, true));
    }
}

static bool has_address(const ocsd_etmv4_i_pkt *packet)
{
    ocsd_etmv4_i_pkt_type type = packet->type;
    return etm4_is_plain_address(type) || etm4_is_address_with_context(type) ||
           etm4_is_source_address(type) || (type == ETM4_PKT_I_Q && packet->Q_pkt.addr_present);
}

static ALWAYS_INLINE void push_address(struct etm4_addresses *addresses, uint64_t address, bool is_t32)
{
    addresses->recent[2] = addresses->recent[1];
    addresses->recent[1] = addresses->recent[0];
    addresses->recent[0] = address;
    addresses->are_t32 = (uint8_t)(addresses->are_t32 << 1 | is_t32);
}

/* Completes an address of which the packet gives the low `bits`, from a recent one. With no bits it is an
 * exact match. The forms come in no order that the CPU could foresee, so this has no branches. */
static ALWAYS_INLINE void take_address(struct etm4_addresses *addresses, ocsd_etmv4_i_pkt *packet,
                                       unsigned match, unsigned bits, uint64_t value, bool is_t32)
{
    uint64_t given = (BIT(bits % 64) - 1) | -(uint64_t)(bits / 64);
    uint64_t before = addresses->recent[match] & -(uint64_t)((bits != 32) | addresses->are_64_bit);
    value = (before & ~given) | (value & given);
    is_t32 = (is_t32 & (bits != 0)) | (addresses->are_t32 >> match & (bits == 0));
    packet->v_addr.val = value;
    packet->v_addr_ISA = is_t32;
    push_address(addresses, value, is_t32);
}

/* Returns `fields`, or a copy of them in `corrected` that has the whole address. */
static const ocsd_etmv4_i_pkt *correct_address(struct etm4_addresses *addresses,
                                               const ocsd_etmv4_i_pkt *fields, ocsd_etmv4_i_pkt *corrected)
{
    ocsd_etmv4_i_pkt_type type = fields->type;
    if (has_address(fields)) {
        *corrected = *fields;
        fields = corrected;
        bool is_match = type == ETM4_PKT_I_ADDR_MATCH || type == ETE_PKT_I_SRC_ADDR_MATCH ||
                        (type == ETM4_PKT_I_Q && fields->Q_pkt.addr_match);
        take_address(addresses, corrected, is_match ? fields->addr_exact_match_idx % 3U : 0,
                     is_match ? 0 : fields->v_addr.pkt_bits, fields->v_addr.val, fields->v_addr_ISA);
    } else if (type == ETM4_PKT_I_TRACE_INFO) {
        *addresses = (struct etm4_addresses){.are_64_bit = addresses->are_64_bit};
    } else if (type == ETE_PKT_I_PE_RESET || type == ETE_PKT_I_TRANS_FAIL) {
        push_address(addresses, 0, false);
    }
    addresses->are_64_bit = fields->pkt_valid.bits.context_valid && fields->context.SF;
    return fields;
}

/* Whether the element decoder takes a timestamp packet for the whole time. */
static bool states_time(const struct source *source, const ocsd_etmv4_i_pkt *packet)
{
    bool needs_marker =
        source->unit->protocol == PROTOCOL_ETE && source->unit->registers[TRCIDR0] & IDR0_TIMESTAMP_MARKERS;
    return source->has_trace_info && packet->ts.timestamp && (source->has_timestamp_marker || !needs_marker);
}

static struct packet_effect effect_of(const struct source *source, const ocsd_etmv4_i_pkt *packet)
{
    ocsd_etmv4_i_pkt_type type = packet->type;
    struct packet_effect effect = {.gives_address = has_address(packet)};
    effect.needs_cpu_state =
        etm4_is_plain_address(type) && type != ETM4_PKT_I_ADDR_MATCH && packet->v_addr.pkt_bits == 32;
    if (etm4_updates_context(packet)) {
        effect.changes = packet->context.EL == ocsd_EL1 ? FACT_GUEST : 0;
        effect.states = FACT_CPU_STATE | (packet->context.updated_c ? FACT_CONTEXT_ID : 0) |
                        (packet->context.updated_v ? FACT_VMID : 0);
    }
    if (etm4_is_atom(type)) {
        effect.is_execution = true;
        effect.atoms = packet->atom.num;
        effect.taken_atoms = (uint32_t)__builtin_popcount((uint32_t)pack_atoms(packet->atom));
    } else if (type >= ETM4_PKT_I_CANCEL_F1 && type <= ETM4_PKT_I_CANCEL_F3) {
        effect.is_execution = true;
        effect.cancels = (uint32_t)min_u64((uint64_t)packet->cancel_elements + 1, UINT32_MAX);
    } else if (type == ETM4_PKT_I_TIMESTAMP || type == ETE_PKT_I_TS_MARKER) {
        effect.changes = FACT_TIME;
        effect.states = type == ETM4_PKT_I_TIMESTAMP && states_time(source, packet) ? FACT_TIME : 0;
        effect.timestamp = packet->ts.timestamp;
    } else if (type >= ETM4_PKT_I_CCNT_F2 && type <= ETM4_PKT_I_CCNT_F3) {
        effect.changes = FACT_CYCLES;
    } else if (type == ETM4_PKT_I_TRACE_INFO) {
        effect.opens = !packet->curr_spec_depth;
    } else {
        effect.changes |= type == ETM4_PKT_I_OVERFLOW ? FACT_OVERFLOW : 0;
        effect.states |= type == ETM4_PKT_I_TRACE_ON ? FACT_OVERFLOW : 0;
        effect.is_execution = type == ETM4_PKT_I_EXCEPT || type == ETM4_PKT_I_Q ||
                              type == ETM4_PKT_I_COMMIT || etm4_is_source_address(type);
        effect.is_trouble =
            type == ETM4_PKT_I_OVERFLOW || type == ETM4_PKT_I_DISCARD || type == ETE_PKT_I_PE_RESET;
    }
    /* A decoder that started earlier may have more to commit, so a commit brings the two no closer. */
    if (packet->pkt_valid.bits.commit_elem_valid && source->unit->registers[TRCIDR8])
        effect.cancels = (uint32_t)max_u64(effect.cancels, packet->commit_elements);
    if (type == ETM4_PKT_I_TIMESTAMP && packet->pkt_valid.bits.cc_valid)
        effect.changes |= FACT_CYCLES;
    return effect;
}

static void note_effect(struct source *source, const ocsd_etmv4_i_pkt *packet)
{
    struct packet_effect effect = effect_of(source, packet);
    source_note(source, &effect);
}

/* Hands a packet on to the element decoder. */
static ALWAYS_INLINE void follow(struct source *source, const ocsd_etmv4_i_pkt *fields,
                                 const struct packet *packet)
{
    if (etm4_guard_passes(source, fields, packet))
        dispatch_packet(source->follower, fields, packet);
}

void etm4_on_packet(const void *context, ocsd_datapath_op_t operation, ocsd_trc_index_t index,
                    const void *raw, uint32_t size, const uint8_t *bytes)
{
    struct source *source = (struct source *)context;
    const ocsd_etmv4_i_pkt *fields = raw;
    if (operation != OCSD_OP_DATA)
        return;
    struct packet packet = {.index = (uint32_t)index, .size = size, .bytes = bytes};
    unsigned slot = fields->type < COUNT_OF(etm4_slots) ? etm4_slots[fields->type] : 0;
    const struct td_kind *kind = slot ? &etm4_kinds[slot - 1] : NULL;
    if (UNLIKELY(fields->type >= ETM4_PKT_I_ASYNC || !kind)) {
        classify(&packet, fields->type, kind != NULL);
        if (packet.role == PACKET_BAD && refuse_instrumentation(source, &packet))
            return;
    }
    if (!source_admit(source, &packet) || !kind)
        return;
    ocsd_etmv4_i_pkt corrected;
    if (UNLIKELY(source->decoding->library < LIBRARY_READS_LONG_TIMESTAMPS))
        fields = correct_timestamp(source, fields, bytes, &corrected);
    if (source->reads_natively)
        fields = correct_address(&source->addresses, fields, &corrected);
    note_effect(source, fields);
    source->has_timestamp_marker |= fields->type == ETE_PKT_I_TS_MARKER;

    if (etm4_is_atom(fields->type))
        source->decoding->atoms[bytes[0]] =
            (struct known_atoms){kind, pack_atoms(fields->atom), fields->type, fields->atom, {bytes[0]}};
    if (fields->type == ETM4_PKT_I_TRACE_INFO) {
        if (!source->has_trace_info)
            source->break_offset = source->packet_offset;
        source->has_trace_info = true;
        source->has_context = false;
        source->trace_info_offset = source->packet_offset;
    } else if (fields->type == ETM4_PKT_I_TRACE_ON) {
        source->break_offset = source->packet_offset;
    } else if (etm4_updates_context(fields)) {
        source->has_context = true;
    }
    if (source->attributes_packets)
        attribute(source, fields);
    if (source->shows_packets)
        etm4_describe(source_emit(source, kind, &packet), fields, source);
    if (source->follower && packet.role != PACKET_UNFINISHED)
        follow(source, fields, &packet);
    if (source->follower && fields->type == ETM4_PKT_I_TIMESTAMP && source->has_trace_info)
        follower_foresee_timestamp(source->follower, fields->ts.timestamp);
    if (source->follower && fields->type == ETM4_PKT_I_TRACE_ON)
        follower_foresee_trace_on(source->follower);
    if (UNLIKELY(source->decoding->library < LIBRARY_REPORTS_CONTEXT_FIRST) && source->follower)
        follower_foresee_context(source->follower, fields);
    if (UNLIKELY(fields->type == ETM4_PKT_I_OVERFLOW))
        source_report_overflow(source);
}

/* An atom packet is one byte, which always means the same, so the library is asked only the first time. */
static ALWAYS_INLINE void repeat_atoms(struct source *source, const struct known_atoms *known)
{
    struct decoding *decoding = source->decoding;
    source->packet_index = source->fed;
    source->next_index = ++source->fed;
    source->position = source->packet_offset = source->offsets[source->packet_index % SOURCE_HISTORY];
    if (source->shows_packets) {
        tracker_publish(&source->tracker);
        struct td_item *item = emit(decoding->job, known->kind, source->position);
        item_set_bytes(item, known->bytes, 1);
        item_set(item, 0, known->packed);
    }
    if (!source->follower && !source->is_summariser)
        return;
    ocsd_etmv4_i_pkt *fields = &decoding->atom_packet;
    fields->type = known->type;
    fields->atom = known->atoms;
    if (source->follower)
        follow(source, fields,
               &(struct packet){.index = (uint32_t)source->packet_index, .size = 1, .bytes = known->bytes});
    else
        note_effect(source, fields);
}

/* What the header of a plain address packet says. */
struct address_form {
    uint8_t size; /* 0 for any other packet; a short address may have one byte more */
    uint8_t type;
    uint8_t match; /* the recent address that it is relative to */
    uint8_t bits;  /* how many of that it replaces */
    bool is_t32;
};

static const struct address_form address_forms[UINT8_MAX + 1] = {
    [ETM4_PKT_I_ADDR_MATCH] = {1, ETM4_PKT_I_ADDR_MATCH, 0, 0, false},
    [ETM4_PKT_I_ADDR_MATCH + 1] = {1, ETM4_PKT_I_ADDR_MATCH, 1, 0, false},
    [ETM4_PKT_I_ADDR_MATCH + 2] = {1, ETM4_PKT_I_ADDR_MATCH, 2, 0, false},
    [ETM4_PKT_I_ADDR_S_IS0] = {2, ETM4_PKT_I_ADDR_S_IS0, 0, 9, false},
    [ETM4_PKT_I_ADDR_S_IS1] = {2, ETM4_PKT_I_ADDR_S_IS1, 0, 8, true},
    [ETM4_PKT_I_ADDR_L_32IS0] = {5, ETM4_PKT_I_ADDR_L_32IS0, 0, 32, false},
    [ETM4_PKT_I_ADDR_L_32IS1] = {5, ETM4_PKT_I_ADDR_L_32IS1, 0, 32, true},
    [ETM4_PKT_I_ADDR_L_64IS0] = {9, ETM4_PKT_I_ADDR_L_64IS0, 0, 64, false},
    [ETM4_PKT_I_ADDR_L_64IS1] = {9, ETM4_PKT_I_ADDR_L_64IS1, 0, 64, true},
};

/* Reads a byte past a packet that is cut short, which then cannot make it seem whole. */
static ALWAYS_INLINE unsigned address_size(const uint8_t *bytes)
{
    unsigned size = address_forms[bytes[0]].size;
    return size + ((size == 2) & bytes[1] >> 7);
}

/* The first byte of an address has 7 bits, above the 2 that A64 and A32 leave out or the 1 that T32 does. In
 * a long address the second byte ends at bit 15, and the rest are whole. */
static ALWAYS_INLINE const ocsd_etmv4_i_pkt *parse_address(struct source *source, const uint8_t *bytes,
                                                           unsigned size)
{
    ocsd_etmv4_i_pkt *fields = &source->decoding->address_packet;
    struct address_form form = address_forms[bytes[0]];
    unsigned bits = form.bits + 8 * (size - form.size);
    uint64_t payload = load_le(bytes + 1, 8), whole_bytes = -(uint64_t)(bits >= 32) << 16;
    uint64_t low = ((payload & 0x7f) | (payload >> 1 & 0x7f80)) << (2 - form.is_t32);
    fields->type = (ocsd_etmv4_i_pkt_type)form.type;
    fields->addr_exact_match_idx = form.match;
    fields->v_addr.pkt_bits = (uint8_t)bits;
    take_address(&source->addresses, fields, form.match, bits, (low & ~whole_bytes) | (payload & whole_bytes),
                 form.is_t32);
    return fields;
}

static ALWAYS_INLINE void read_address(struct source *source, const uint8_t *bytes, unsigned size)
{
    const ocsd_etmv4_i_pkt *fields = parse_address(source, bytes, size);
    const struct packet packet = {.index = (uint32_t)source->next_index, .size = size, .bytes = bytes};
    source->packet_index = source->next_index;
    source->next_index = source->fed;
    source->packet_offset = source->offsets[source->packet_index % SOURCE_HISTORY];
    source->position = max_u64(source->packet_offset, source->burst_start);
    if (source->shows_packets)
        etm4_describe(source_emit(source, &etm4_kinds[etm4_slots[fields->type] - 1], &packet), fields,
                      source);
    if (source->follower)
        follow(source, fields, &packet);
    else if (UNLIKELY(source->is_summariser))
        note_effect(source, fields);
}

/* Collects an address packet that comes in parts. Returns how many of the bytes belong to it. */
static unsigned collect_address(struct source *source, const uint8_t *bytes, unsigned count)
{
    struct etm4_addresses *addresses = &source->addresses;
    unsigned had = addresses->unfinished_size;
    memcpy(addresses->unfinished + had, bytes, ETM4_MAX_ADDRESS_SIZE);
    unsigned size = address_size(addresses->unfinished), taken = (unsigned)min_u64(size - had, count);
    source->fed += taken;
    addresses->unfinished_size = had + taken < size ? (uint8_t)(had + taken) : 0;
    if (!addresses->unfinished_size)
        read_address(source, addresses->unfinished, size);
    return taken;
}

/* How many bytes to hand to the library: those before the next that may be an atom or an address. A wrong
 * guess costs only time. */
static unsigned library_share(const uint8_t *bytes, unsigned count, bool starts_packet)
{
    enum { TIMESTAMP_HEADER = 2 };
    unsigned size = 1;
    if (starts_packet && bytes[0] >> 1 == TIMESTAMP_HEADER >> 1)
        while (size < count && bytes[size++] & 0x80)
            continue;
    while (size < count && bytes[size] < ETM4_PKT_I_ATOM_F6 && !address_forms[bytes[size]].size)
        size++;
    return size;
}

/* Passes over the atoms and whole plain addresses that some bytes start with, and returns where they end. */
static const uint8_t *skim(struct source *source, const uint8_t *bytes, const uint8_t *end)
{
    const uint8_t *next = bytes;
    while (next < end) {
        /* An atom's header has its two top bits set. The bytes have room after them to read a word. */
        const uint64_t top_bits = UINT64_MAX / UINT8_MAX * 0x80;
        uint64_t word = load_le(next, 8), others = ~(word & word << 1) & top_bits;
        next += min_u64(others ? (unsigned)__builtin_ctzll(others) / 8 : 8, (size_t)(end - next));
        if (next == end)
            break;
        unsigned size = address_size(next) | (*next >= ETM4_PKT_I_ATOM_F6);
        if (!size || size > (size_t)(end - next))
            break;
        next += size;
    }
    source->next_index = source->fed += (size_t)(next - bytes);
    return next;
}

/* Lists the atoms and whole plain addresses that some bytes of the chunk start with, and returns where it
 * stops. It is for a source that is only listed, which needs none of its state brought up to date between
 * them. */
static const uint8_t *list_usual_packets(struct source *source, const uint8_t *bytes, const uint8_t *end)
{
    struct decoding *decoding = source->decoding;
    uint64_t index = source->fed, last_index = index;
    tracker_publish(&source->tracker);
    struct emitter emitter = emitter_open(decoding->job, source->offsets[index % SOURCE_HISTORY], UINT64_MAX);
    for (unsigned size; bytes < end; last_index = index, index += size, bytes += size) {
        uint64_t offset = source->offsets[index % SOURCE_HISTORY];
        const struct known_atoms *known = &decoding->atoms[*bytes];
        if (UNLIKELY(!emitter_has_room(&emitter, offset)))
            break;
        if (known->kind) {
            size = 1;
            emitter_add(&emitter, known->kind, BIT(0), offset, known->bytes, size, 1)->number = known->packed;
            continue;
        }
        size = address_size(bytes);
        if (UNLIKELY(!size || size > (size_t)(end - bytes) || !has_room_to_keep(decoding, size)))
            break;
        const ocsd_etmv4_i_pkt *fields = parse_address(source, bytes, size);
        const uint8_t *kept = memcpy(decoding->kept_bytes + decoding->kept_size, bytes, TD_BYTES_SLACK);
        decoding->kept_size += size;
        emitter_add(&emitter, &etm4_kinds[etm4_slots[fields->type] - 1], 0, offset, kept, size,
                    ADDRESS_FIELD_COUNT + 1);
        etm4_describe(emitter.next - 1, fields, source);
    }
    emitter_close(&emitter, decoding->job);
    if (index != source->fed) {
        source->packet_index = last_index;
        source->next_index = source->fed = index;
        source->position = source->packet_offset = source->offsets[last_index % SOURCE_HISTORY];
    }
    return bytes;
}

void etm4_feed(struct source *source, const uint8_t *bytes, unsigned count)
{
    const uint8_t *end = bytes + count;
    bool may_skim = source->is_summariser || source->decoding->job->selection->wants_only_contexts;
    bool only_lists = source->shows_packets && !source->follower && !may_skim;
    if (source->synced && source->addresses.unfinished_size)
        bytes += collect_address(source, bytes, count);
    while (bytes < end && source->synced) {
        bool starts_packet = source->next_index == source->fed;
        if (UNLIKELY(may_skim) && starts_packet && source->has_trace_info &&
            !(source->is_summariser && segment_wants_flow(&source->segment)) &&
            (bytes = skim(source, bytes, end)) == end)
            break;
        if (only_lists && starts_packet && source->has_trace_info &&
            (bytes = list_usual_packets(source, bytes, end)) == end)
            break;
        const struct known_atoms *known = &source->decoding->atoms[*bytes];
        if (known->kind && starts_packet) {
            repeat_atoms(source, known);
            bytes++;
            continue;
        }
        unsigned size = address_size(bytes), left = (unsigned)(end - bytes);
        if (UNLIKELY(!size || !starts_packet || !source->has_trace_info)) {
            size = library_share(bytes, left, starts_packet);
            source_feed(source, bytes, size);
        } else if (LIKELY(size <= left)) {
            source->fed += size;
            read_address(source, bytes, size);
        } else {
            size = collect_address(source, bytes, left);
        }
        bytes += size;
    }
}
