#include "backends/spe/record_items.h"

#include "core/execution/missing_code.h"

#include "backends/spe/record_extras.h"

enum {
    PLACE,
    EL = TD_PLACE_FIELDS,
    NS,
    OP,
    SUBCLASS,
    OP_FLAGS,
    EVENTS,
    CPU_EVENTS,
    ISSUE_LAT,
    TOTAL_LAT,
    XLAT_LAT,
    VADDR,
    VADDR_TAG,
    PADDR,
    DATA_SOURCE,
    DATA_SOURCE_NAME,
    TARGET,
    TARGET_EL,
    PBT,
    PBT_EL,
    CONTEXT,
    TS,
    ATOMIC,
    EXCL,
    AR,
    CONDITION,
    INDIRECT,
    SVE_EVL,
    SVE_PRED,
    SVE_SG,
    SVE_FP,
    COUNTER6,
    COUNTER7,
    EXTRA,
    SOURCE_FILE,
    VARIABLE = SOURCE_FILE + TD_SOURCE_FIELDS,
};

enum { SUBCLASS_OTHER = OP_MEMSET - OP_SIMD_FP + 1, SUBCLASS_SVE, SUBCLASS_SME, SUBCLASS_GCS };

static const char *const subclass_names[] = {"SIMD-FP", "GP-REG", "UNSPEC-REG", "NV-SYSREG",
                                             "MTE-TAG", "MEMCPY", "MEMSET",     "OTHER",
                                             "SVE",     "SME",    "GCS"};

const struct td_kind spe_record_kind = {
    .type = "spe.record",
    .level = TD_LEVEL_RECORD,
    .text =
        "{who}{pc:place} el{el}{?op} {op}{/}{op_flags}{?sve_evl} EVLEN {sve_evl}{/}{?vaddr} "
        "va={vaddr}{/}{?paddr} pa={paddr}{/}"
        "{?target} target={target}{/}{?pbt} pbt={pbt}{/}{?total_lat} total={total_lat}{/}{?issue_lat} "
        "issue={issue_lat}{/}"
        "{?xlat_lat} xlat={xlat_lat}{/}{?counter6} counter6={counter6}{/}{?counter7} counter7={counter7}{/}"
        "{?data_source} "
        "source={data_source}{?data_source_name}:{data_source_name}{/}{/}"
        "{?context} context={context}{/}{?ts} ts={ts}{/}{events}{cpu_events}{?extra} {extra}{/}"
        "{?data_symbol} data={data_symbol}+0x{data_symbol_offset:x}{/}",
    FIELDS(PLACE_FIELDS("pc", "", "the instruction's address"), FIELD("el", NUMBER, "its exception level"),
           FIELD("ns", NUMBER, "1 if it is non-secure"),
           NAMED_FIELD("op", NAME, "the sort of operation", op_names),
           NAMED_FIELD("subclass", NAME, "what it works on", subclass_names),
           NAMED_FIELD("op_flags", FLAGS, "every property in the operation packet", spe_op_flag_names),
           NAMED_FIELD("events", FLAGS, "what happened; a bit with no name is bitN", event_names),
           NAMED_FIELD("cpu_events", FLAGS, "events that only this CPU defines", spe_own_event_names),
           FIELD("issue_lat", NUMBER, "cycles from dispatch to issue"),
           FIELD("total_lat", NUMBER, "cycles from dispatch to finish"),
           FIELD("xlat_lat", NUMBER, "cycles spent translating the address"),
           FIELD("vaddr", ADDRESS, "the data's virtual address, without its tag"),
           FIELD("vaddr_tag", NUMBER, "the address's top byte, if it is a tag"),
           FIELD("paddr", ADDRESS, "the data's physical address"),
           FIELD("data_source", NUMBER, "where the data came from, as the CPU codes it"),
           NAMED_FIELD("data_source_name", NAME, "the same by name, for a load on a known CPU",
                       data_source_names),
           FIELD("target", ADDRESS, "a branch's target"), FIELD("br_tgt_lvl", NUMBER, "its exception level"),
           FIELD("pbt", ADDRESS, "the target of the taken branch before"),
           FIELD("pbt_lvl", NUMBER, "its exception level"),
           FIELD("context", NUMBER, "CONTEXTIDR; on Linux, the thread"),
           FIELD("ts", WIDE, "the generic timer's count"), FIELD("atomic", BOOL, "an atomic access"),
           FIELD("excl", BOOL, "an exclusive access"), FIELD("ar", BOOL, "an acquire or release"),
           FIELD("condition", BOOL, "a conditional branch or select"),
           FIELD("indirect", BOOL, "an indirect branch"),
           FIELD("sve_evl", NUMBER, "the vector's effective length, or the tile's size, in bits"),
           FIELD("sve_pred", BOOL, "it is predicated"), FIELD("sve_sg", BOOL, "it gathers or scatters"),
           FIELD("sve_fp", BOOL, "it is floating-point"),
           FIELD("counter6", NUMBER, "a counter that the CPU defines for itself"),
           FIELD("counter7", NUMBER, "another"),
           FIELD("extra", TEXT, "KEY=VALUE for each value in the packets that no other field has"),
           SOURCE_FIELDS(""), VARIABLE_FIELDS),
};

static ALWAYS_INLINE bool has(const struct spe_record *record, enum slot slot)
{
    return record->slots & BIT(slot);
}

/* Packets hold 56 bits. Above EL0, an address in the upper half has its top byte set. */
static ALWAYS_INLINE uint64_t code_address(const struct spe_record *record, enum slot slot)
{
    uint64_t payload = record->payloads[slot];
    uint64_t is_high = spe_exception_level(payload) ? bit_field(payload, 55, 1) : 0;
    return spe_address(payload) | -is_high << 56;
}

static ALWAYS_INLINE uint64_t data_address(uint64_t payload)
{
    return spe_address(payload) | -((bit_field(payload, 52, 4) + 1) >> 4) << 56;
}

/* Under a hypervisor both may be there, and EL2's is the recording kernel's. */
static enum slot context_slot(const struct spe_record *record)
{
    return has(record, SLOT_CONTEXT + 1) ? SLOT_CONTEXT + 1 : SLOT_CONTEXT;
}

/* A kernel at EL2 leaves EL1 to its guests, and CONTEXTIDR_EL1 is traced at EL0 only while one runs. */
static ALWAYS_INLINE bool is_of_guest(const struct spe_window *window, const struct spe_record *record)
{
    uint64_t level = spe_exception_level(record->payloads[SLOT_PC]);
    bool host_is_at_el2 = has(record, SLOT_CONTEXT + 1) | window->setup->host_is_at_el2;
    return host_is_at_el2 & ((level == 1) | ((level == 0) & has(record, SLOT_CONTEXT)));
}

static ALWAYS_INLINE void attribute(struct spe_window *window, const struct spe_record *record)
{
    struct tracker *tracker = &window->tracker;
    tracker_reach(tracker, record->begin);
    if (has(record, SLOT_TIMESTAMP))
        tracker_set_item_ticks(tracker, record->payloads[SLOT_TIMESTAMP]);
    else if (UNLIKELY(tracker->shown.context.known & TD_KNOWN_TICKS))
        tracker_forget_ticks(tracker);
    bool in_guest = is_of_guest(window, record);
    tracker_set_context_id(tracker, has(record, SLOT_CONTEXT + 1) ? record->payloads[SLOT_CONTEXT + 1]
                                    : has(record, SLOT_CONTEXT) && !in_guest ? record->payloads[SLOT_CONTEXT]
                                                                             : NO_CONTEXT_ID);
    tracker_set_guest(tracker, in_guest);
    tracker_publish(tracker);
}

void spe_attribute(struct spe_window *window, const struct spe_record *record)
{
    if (LIKELY(record && !record->fault))
        attribute(window, record);
    else
        job_set_context(window->job,
                        &(struct td_full_context){.context = window->piece->stream->info.context});
}

static ALWAYS_INLINE void set_payload(struct td_item *item, unsigned field, const struct spe_record *record,
                                      enum slot slot)
{
    item_set_if(item, field, has(record, slot), record->payloads[slot]);
}

static const enum td_op op_of_form[] = {
    [FORM_LOAD] = TD_OP_LOAD,       [FORM_SVE_LOAD] = TD_OP_LOAD, [FORM_STORE] = TD_OP_STORE,
    [FORM_SVE_STORE] = TD_OP_STORE, [FORM_BRANCH] = TD_OP_BRANCH, [FORM_UNKNOWN] = TD_OP_OTHER,
};

/* A record with what its items need, worked out once. */
struct sampled {
    const struct spe_record *record;
    const struct operation *operation;
    enum td_op op;
    bool has_op;
    const struct tracker *tracker;
    const struct place *place; /* of the PC, until another is looked up */
    uint64_t pc;
};

static ALWAYS_INLINE struct sampled sampled_of(const struct spe_window *window,
                                               const struct spe_record *record, const struct place *place)
{
    const struct operation *operation = &window->setup->operations[record->operation];
    return (struct sampled){
        record,           operation, op_of_form[operation->form],  has(record, SLOT_OPERATION),
        &window->tracker, place,     code_address(record, SLOT_PC)};
}

static ALWAYS_INLINE void set_data_source(struct td_item *item, unsigned field,
                                          const struct spe_window *window, const struct sampled *sampled,
                                          bool only_of_loads)
{
    uint64_t code = sampled->record->payloads[SLOT_SOURCE];
    bool present = has(sampled->record, SLOT_SOURCE), is_load = sampled->op == TD_OP_LOAD;
    unsigned source = window->model->sources[min_u64(code, SOURCE_CODES)] * (unsigned)(present & is_load);
    item_set_if(item, field, present & (is_load | !only_of_loads), code);
    item_set_if(item, field + 1, source, source - 1);
}

static ALWAYS_INLINE void set_operation(struct td_item *item, const struct sampled *sampled)
{
    const struct operation *operation = sampled->operation;
    uint32_t flags = operation->flags, registers = (uint32_t)bit_field(flags, OP_SIMD_FP, SUBCLASS_OTHER);
    bool is_memory = sampled->op == TD_OP_LOAD || sampled->op == TD_OP_STORE, is_vector = operation->bits;
    unsigned subclass = registers                           ? (unsigned)__builtin_ctz(registers)
                        : operation->form == FORM_SME_OTHER ? SUBCLASS_SME
                        : is_vector                         ? SUBCLASS_SVE
                        : is_memory                         ? SUBCLASS_GCS
                                                            : SUBCLASS_OTHER;
    item_set(item, OP, sampled->op);
    if (operation->form == FORM_UNKNOWN)
        return;
    item_set(item, OP_FLAGS, flags);
    item_set_if(item, SUBCLASS,
                is_memory ? registers || is_vector || flags & BIT(OP_GCS) : sampled->op == TD_OP_OTHER,
                subclass);
    item_set_if(item, ATOMIC, is_memory, bit_field(flags, OP_AT, 1));
    item_set_if(item, EXCL, is_memory, bit_field(flags, OP_EXCL, 1));
    item_set_if(item, AR, is_memory, bit_field(flags, OP_AR, 1));
    item_set_if(item, INDIRECT, sampled->op == TD_OP_BRANCH, bit_field(flags, OP_IND, 1));
    if (!is_vector) {
        item_set_if(item, CONDITION, !is_memory, (flags & (BIT(OP_COND) | BIT(OP_COND_SELECT))) != 0);
        return;
    }
    item_set(item, SVE_EVL, operation->bits);
    item_set_if(item, SVE_PRED, operation->form != FORM_SME_OTHER, bit_field(flags, OP_PRED, 1));
    item_set_if(item, SVE_SG, is_memory, bit_field(flags, OP_SG, 1));
    item_set_if(item, SVE_FP, !is_memory, bit_field(flags, OP_FP, 1));
}

static ALWAYS_INLINE void set_code_address(struct td_item *item, unsigned field,
                                           const struct spe_record *record, enum slot slot)
{
    item_set_if(item, field, has(record, slot), code_address(record, slot));
    item_set_if(item, field + 1, has(record, slot), spe_exception_level(record->payloads[slot]));
}

static ALWAYS_INLINE struct td_item *emit_at(struct job *job, const struct td_kind *kind, unsigned file_field,
                                             const struct sampled *sampled, const struct place *place)
{
    struct td_item *item = emit(job, kind, sampled->record->begin);
    item_set_place(item, PLACE, file_field, place);
    return item;
}

static ALWAYS_INLINE void set_variable(struct td_item *item, unsigned first_field,
                                       const struct sampled *sampled)
{
    if (has(sampled->record, SLOT_VA))
        places_set_variable(sampled->tracker->job->places, &sampled->tracker->moment,
                            data_address(sampled->record->payloads[SLOT_VA]), item, first_field);
}

static ALWAYS_INLINE bool has_wide_source(const struct spe_record *record)
{
    return has(record, SLOT_SOURCE) && record->payloads[SLOT_SOURCE] >= BIT(53);
}

static ALWAYS_INLINE bool may_have_extras(const struct spe_window *window, const struct spe_record *record)
{
    return has_wide_source(record) || spe_may_have_extras(record) ||
           window->setup->operations[record->operation].form == FORM_UNKNOWN;
}

/* All but its place and its extras. */
static ALWAYS_INLINE void fill_usual_fields(struct td_item *emitted, struct spe_window *window,
                                            const struct sampled *sampled)
{
    const struct spe_record *record = sampled->record;
    struct td_item copy = {.values = emitted->values, .present = emitted->present},
                   *item = &copy; /* stays in registers */
    uint64_t events = record->payloads[SLOT_EVENTS], own = events & window->model->own_events,
             va = record->payloads[SLOT_VA];
    item_set(item, EL, spe_exception_level(record->payloads[SLOT_PC]));
    item_set(item, NS, spe_non_secure(record->payloads[SLOT_PC]));
    if (sampled->has_op)
        set_operation(item, sampled);
    item_set_if(item, EVENTS, has(record, SLOT_EVENTS), events & ~own);
    item_set_if(item, CPU_EVENTS, has(record, SLOT_EVENTS) && own, own);
    set_payload(item, ISSUE_LAT, record, SLOT_ISSUE);
    set_payload(item, TOTAL_LAT, record, SLOT_TOTAL);
    set_payload(item, XLAT_LAT, record, SLOT_XLAT);
    item_set_if(item, VADDR, has(record, SLOT_VA), data_address(va));
    item_set_if(item, VADDR_TAG, has(record, SLOT_VA) && va >> 56 && va != data_address(va), va >> 56);
    item_set_if(item, PADDR, has(record, SLOT_PA), spe_address(record->payloads[SLOT_PA]));
    set_data_source(item, DATA_SOURCE, window, sampled, false);
    if (record->slots & (BIT(SLOT_TARGET) | BIT(SLOT_PBT))) {
        set_code_address(item, TARGET, record, SLOT_TARGET);
        set_code_address(item, PBT, record, SLOT_PBT);
    }
    set_payload(item, CONTEXT, record, context_slot(record));
    set_payload(item, TS, record, SLOT_TIMESTAMP);
    set_payload(item, COUNTER6, record, SLOT_COUNTER6);
    set_payload(item, COUNTER7, record, SLOT_COUNTER7);
    emitted->present = copy.present;
    set_variable(emitted, VARIABLE, sampled);
}

static void fill_record(struct td_item *item, struct spe_window *window, const struct sampled *sampled)
{
    const struct spe_record *record = sampled->record;
    item_set_place(item, PLACE, SOURCE_FILE, sampled->place);
    fill_usual_fields(item, window, sampled);
    if (UNLIKELY(may_have_extras(window, record))) {
        item->present &= ~((uint64_t)has_wide_source(record) << DATA_SOURCE);
        const struct td_text *extras = spe_record_extras(window, record, context_slot(record));
        if (extras)
            item_set_text(item, EXTRA, extras);
    }
}

static bool meets_conditions(struct spe_window *window, const struct sampled *sampled)
{
    union td_value values[VARIABLE + TD_VARIABLE_FIELDS];
    struct td_item item = {&spe_record_kind, &window->job->published->context, values,
                           .offset = sampled->record->begin};
    fill_record(&item, window, sampled);
    return job_takes_record(window->job, &item);
}

/* It has its place already. */
static ALWAYS_INLINE void fill_sample(struct td_item *emitted, struct spe_window *window,
                                      const struct sampled *sampled)
{
    const struct spe_record *record = sampled->record;
    struct td_item copy = {.values = emitted->values, .present = emitted->present},
                   *item = &copy; /* stays in registers */
    item_set(item, TD_SAMPLE_WEIGHT, 1);
    item_set_if(item, TD_SAMPLE_OP, sampled->has_op, sampled->op);
    set_payload(item, TD_SAMPLE_EVENTS, record, SLOT_EVENTS);
    set_payload(item, TD_SAMPLE_ISSUE_LAT, record, SLOT_ISSUE);
    set_payload(item, TD_SAMPLE_XLAT_LAT, record, SLOT_XLAT);
    set_payload(item, TD_SAMPLE_TOTAL_LAT, record, SLOT_TOTAL);
    item_set_if(item, TD_SAMPLE_VADDR, has(record, SLOT_VA), data_address(record->payloads[SLOT_VA]));
    set_data_source(item, TD_SAMPLE_DATA_SOURCE, window, sampled, true);
    emitted->present = copy.present;
    if (UNLIKELY(window->job->selection->asked.flags & TD_SELECT_SAMPLE_VARIABLES))
        set_variable(emitted, TD_SAMPLE_VARIABLE, sampled);
}

static uint64_t events_of(const struct spe_record *record)
{
    return has(record, SLOT_EVENTS) ? record->payloads[SLOT_EVENTS] : 0;
}

/* No branch was taken between the previous target and the sample, so all that lies between them ran. */
static void emit_range(struct job *job, const struct sampled *sampled)
{
    const struct spe_record *record = sampled->record;
    uint64_t start = has(record, SLOT_PBT) ? code_address(record, SLOT_PBT) : sampled->pc;
    if (start != sampled->pc) {
        struct region region = places_region(job->places, sampled->tracker->moment, sampled->pc);
        start = region.image && start >= region.first && start < sampled->pc ? start : sampled->pc;
    }
    struct td_item *item =
        emit_at(job, &range_kind, TD_RANGE_FILE, sampled, tracker_place(sampled->tracker, start));
    item_set(item, TD_RANGE_LAST, sampled->pc);
    item_set(item, TD_RANGE_EVENTS, events_of(record));
}

/* Only newer CPUs say whether a branch is a call, a return or neither. Only a return from an exception
 * leads to a lower exception level. */
static enum td_branch_kind branch_kind_of(const struct spe_record *record, uint32_t flags)
{
    if (UNLIKELY(spe_exception_level(record->payloads[SLOT_TARGET]) <
                 spe_exception_level(record->payloads[SLOT_PC])))
        return TD_BRANCH_EXCEPTION_RETURN;
    return flags & BIT(OP_CALL)      ? TD_BRANCH_CALL
           : flags & BIT(OP_RETURN)  ? TD_BRANCH_RETURN
           : flags & BIT(OP_COND)    ? TD_BRANCH_CONDITIONAL
           : flags & BIT(OP_IND)     ? TD_BRANCH_INDIRECT
           : flags & BIT(OP_NEITHER) ? TD_BRANCH_JUMP
                                     : TD_BRANCH_DIRECT;
}

static void emit_fault(struct spe_window *window, const struct spe_record *record)
{
    static const char *const messages[] = {
        [RECORD_UNFINISHED] = "the trace ends inside an SPE record",
        [RECORD_WITHOUT_PC] = "damaged SPE record: it has no PC",
        [RECORD_WITHOUT_TERMINATOR] = "damaged SPE record: its terminator is lost",
        [RECORD_REPEATS_PACKET] = "damaged SPE record: a packet comes twice",
        [RECORD_LACKS_PACKET] = "damaged SPE record: it lacks a packet that its neighbours have",
        [RECORD_TOO_LONG] = "damaged SPE record: it has no terminator within 2048 bytes",
    };
    if (record->fault != RECORD_UNFINISHED || !window->piece->run->ends_in_loss)
        emit_error(window->job, record->begin, TD_CAUSE_DAMAGED, messages[record->fault],
                   "damaged records are left out; the levels `raw` and `packet` show what is there");
}

void spe_emit_record(struct spe_window *window, const struct spe_record *record)
{
    struct job *job = window->job;
    if (UNLIKELY(record->fault)) {
        emit_fault(window, record);
        return;
    }
    uint64_t pc = code_address(record, SLOT_PC);
    struct sampled sampled = sampled_of(window, record, tracker_place(&window->tracker, pc));
    bool has_binary = sampled.place->present & BIT(TD_PLACE_DSO);
    uint32_t levels =
        UNLIKELY(job->selection->tests_records) && !meets_conditions(window, &sampled) ? 0 : job->levels;
    if (levels & TD_LEVEL_RECORD)
        fill_record(emit(job, &spe_record_kind, record->begin), window, &sampled);
    if (levels & TD_LEVEL_SAMPLE)
        fill_sample(emit_at(job, &sample_kind, TD_SAMPLE_FILE, &sampled, sampled.place), window, &sampled);
    if (levels & TD_LEVEL_RANGE)
        emit_range(job, &sampled);
    if (levels & TD_LEVEL_BRANCH && sampled.op == TD_OP_BRANCH && has(record, SLOT_TARGET) &&
        !(events_of(record) & TD_EVENT_NOT_TAKEN))
        item_set(tracker_emit_branch(&window->tracker, record->begin, sampled.pc,
                                     code_address(record, SLOT_TARGET),
                                     branch_kind_of(record, sampled.operation->flags)),
                 TD_BRANCH_EVENTS, events_of(record));
    if (UNLIKELY(!has_binary))
        report_ambiguous_code(&window->tracker, record->begin, pc);
}

/* In a large program, each record's place would be a wait for memory. Nearly every record starts with its PC.
 */
static void prefetch_place(const struct spe_window *window, const struct spe_shape *likely, uint64_t at)
{
    struct spe_record record;
    spe_read_by_shape(&record, spe_bytes_at(window, at), likely, at);
    places_prefetch(window->job->places, window->tracker.moment.pid, code_address(&record, SLOT_PC));
}

static ALWAYS_INLINE uint64_t emit_usual(struct spe_window *window, struct spe_shapes *shapes, uint64_t at,
                                         uint64_t limit, bool as_records)
{
    bool looks_ahead = places_are_many(window->job->places);
    while (at < limit) {
        const uint8_t *bytes = spe_bytes_at(window, at);
        const struct spe_shape *shape = spe_likely_shape(shapes, bytes);
        if (UNLIKELY(!spe_has_shape(bytes, shape) || !spe_is_beyond_doubt(window, shape, at)))
            break;
        if (UNLIKELY(looks_ahead) && at + shape->size < limit)
            prefetch_place(window, shape, at + shape->size);
        /* The record is read anew after each call, which costs less than keeping it. */
        struct spe_record record;
        spe_read_by_shape(&record, bytes, shape, at);
        if (as_records && UNLIKELY(may_have_extras(window, &record)))
            break;
        attribute(window, &record);
        spe_read_by_shape(&record, bytes, shape, at);
        const struct place *place = tracker_place(&window->tracker, code_address(&record, SLOT_PC));
        struct td_item *item = emit(window->job, as_records ? &spe_record_kind : &sample_kind, at);
        item_set_place(item, PLACE, as_records ? SOURCE_FILE : TD_SAMPLE_FILE, place);
        spe_read_by_shape(&record, bytes, shape, at);
        struct sampled sampled = sampled_of(window, &record, place);
        if (as_records)
            fill_usual_fields(item, window, &sampled);
        else
            fill_sample(item, window, &sampled);
        if (UNLIKELY(!td_item_has(item, TD_PLACE_DSO)))
            report_ambiguous_code(&window->tracker, at, item->values[TD_PLACE_ADDRESS].number);
        at += shape->size;
    }
    return at;
}

uint64_t spe_emit_usual(struct spe_window *window, struct spe_shapes *shapes, uint64_t at, uint64_t limit)
{
    return window->job->levels & TD_LEVEL_RECORD ? emit_usual(window, shapes, at, limit, true)
                                                 : emit_usual(window, shapes, at, limit, false);
}
