#include "sharing/gather.h"

#include "figures.h"

enum { OP, SUBCLASS, ATOMIC, EVENTS, LATENCY, VIRTUAL, PHYSICAL, SOURCE, TICKS, VARIABLE };

static const char *const field_names[RECORD_FIELD_COUNT] = {
    "op",    "subclass", "atomic",           "events", "total_lat",
    "vaddr", "paddr",    "data_source_name", "ts",     "data_symbol",
};

/* The data sources that are another CPU's cache, as perf counts them. */
static const char *const peer_names[] = {"PEER-CPU", "LOCAL-CLUSTER", "PEER-CLUSTER", "LOCAL-CHIP", "REMOTE"};

struct access_worker {
    const struct access_gathering *whole;
    struct gathered part;
    uint64_t records, not_retired;
};

static void *open_worker(void *context)
{
    struct access_worker *worker = calloc(1, sizeof *worker);
    if (worker)
        worker->whole = context;
    return worker;
}

static uint32_t traits_of(const struct access_gathering *whole, const struct td_item *record)
{
    const unsigned *fields = whole->fields;
    bool is_load = record->values[fields[OP]].number == TD_OP_LOAD,
         has_source = td_item_has(record, fields[SOURCE]);
    /* Newer CPUs also have an event for it, which needs no knowledge of the model. */
    bool is_from_peer = has_source
                            ? whole->peer_sources >> record->values[fields[SOURCE]].number & 1
                            : is_load && value_or_zero(record, fields[EVENTS]).number & whole->snooped_event;
    bool is_wide = td_item_has(record, fields[SUBCLASS]) &&
                   BIT(record->values[fields[SUBCLASS]].number) != whole->general_subclass;
    return (is_load ? 0U : TRAIT_STORE) | (value_or_zero(record, fields[ATOMIC]).number ? TRAIT_ATOMIC : 0U) |
           (is_wide ? TRAIT_WIDE : 0U) | (td_item_has(record, fields[LATENCY]) ? TRAIT_HAS_LATENCY : 0U) |
           (has_source || is_from_peer ? TRAIT_HAS_SOURCE : 0U) | (is_from_peer ? TRAIT_FROM_PEER : 0U) |
           (td_item_has(record, fields[VIRTUAL]) ? TRAIT_HAS_VIRTUAL : 0U) |
           (td_item_has(record, fields[PHYSICAL]) ? TRAIT_HAS_PHYSICAL : 0U) |
           (td_item_has(record, fields[TICKS]) ? TRAIT_HAS_TIME : 0U) |
           (record->context->known & TD_KNOWN_GUEST ? TRAIT_GUEST : 0U);
}

static ALWAYS_INLINE uint64_t variable_address(const unsigned *fields, const struct td_item *record)
{
    unsigned offset = fields[VARIABLE] + TD_VARIABLE_OFFSET;
    return (record->values[fields[VIRTUAL]].number - record->values[offset].number) &
           -(record->present >> offset & 1);
}

static struct actor describe_actor(const struct access_gathering *whole, const struct td_item *record)
{
    const struct td_context *context = record->context;
    const unsigned variable = whole->fields[VARIABLE];
    return (struct actor){
        .image = value_or_zero(record, TD_PLACE_DSO).image,
        .mapping = value_or_zero(record, variable + TD_VARIABLE_MAPPING).image,
        .comm = comm_of(context),
        .variable = value_or_zero(record, variable + TD_VARIABLE_SYMBOL).text,
        .pc = record->values[TD_PLACE_ADDRESS].number,
        .dso_offset = value_or_zero(record, TD_PLACE_DSO_OFFSET).number,
        .variable_address = variable_address(whole->fields, record),
        .pid = context->known & TD_KNOWN_PID ? context->pid : NOT_KNOWN,
        .tid = context->known & TD_KNOWN_TID ? context->tid : NOT_KNOWN,
        .cpu = context->known & TD_KNOWN_CPU ? context->cpu : NOT_KNOWN,
        .traits = traits_of(whole, record),
    };
}

static ALWAYS_INLINE uint64_t fold(uint64_t a, uint64_t b)
{
    unsigned __int128 product = (unsigned __int128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Covers all that describe_actor reads, so that only an address's first record needs that. table_key_of would
 * take longer than all else that is done with a record, as each of its steps waits for the one before. */
static ALWAYS_INLINE uint64_t digest_actor(const struct access_gathering *whole, const struct td_item *record)
{
    const unsigned *fields = whole->fields;
    const struct td_context *context = record->context;
    uint64_t code =
        fold(value_or_zero(record, TD_PLACE_DSO).number, record->values[TD_PLACE_ADDRESS].number) +
        value_or_zero(record, TD_PLACE_DSO_OFFSET).number;
    uint64_t data = fold(value_or_zero(record, fields[VARIABLE]).number, variable_address(fields, record)) +
                    value_or_zero(record, fields[VARIABLE] + TD_VARIABLE_MAPPING).number;
    uint64_t who = fold((uint64_t)context->pid << 32 | (uint32_t)context->tid,
                        (uint64_t)context->cpu << 32 | context->known) +
                   (uintptr_t)comm_of(context);
    uint64_t outcome = record->values[fields[OP]].number | value_or_zero(record, fields[ATOMIC]).number << 2 |
                       value_or_zero(record, fields[SUBCLASS]).number << 3 |
                       (whole->peer_sources >> value_or_zero(record, fields[SOURCE]).number & 1) << 10 |
                       (value_or_zero(record, fields[EVENTS]).number & whole->snooped_event);
    return fold(fold(code, data), who + fold(record->present, outcome));
}

static struct access *start_access(struct access_worker *worker, struct table_key key,
                                   const struct td_item *record)
{
    struct table *actors = &worker->part.actors;
    struct actor_entry *actor = table_find(actors, sizeof *actor, (struct table_key){key.b, 0});
    if (!actor && (actor = table_add(actors, sizeof *actor, (struct table_key){key.b, 0})))
        actor->is = describe_actor(worker->whole, record);
    struct access *access = actor ? table_add(&worker->part.accesses, sizeof *access, key) : NULL;
    if (access) {
        access->virtual_address = access->first_time = UINT64_MAX;
        access->last_time = actor->is.traits & TRAIT_HAS_TIME ? 0 : UINT64_MAX;
    }
    return access;
}

static ALWAYS_INLINE bool add_access(struct access_worker *worker, const struct td_item *record,
                                     uint64_t weight)
{
    const unsigned *fields = worker->whole->fields;
    struct table_key key = {
        record->values[fields[td_item_has(record, fields[PHYSICAL]) ? PHYSICAL : VIRTUAL]].number,
        digest_actor(worker->whole, record)};
    struct access *access = table_find(&worker->part.accesses, sizeof *access, key);
    if (UNLIKELY(!access) && !(access = start_access(worker, key, record)))
        return false;
    uint64_t time = value_or_zero(record, fields[TICKS]).number;
    access->virtual_address = min_u64(access->virtual_address, value_or_zero(record, fields[VIRTUAL]).number);
    access->first_time = min_u64(access->first_time, time);
    access->last_time = max_u64(access->last_time, time);
    access->count += weight;
    access->cycles += value_or_zero(record, fields[LATENCY]).number * weight;
    return true;
}

static bool consume(void *state, const struct td_batch *batch, struct td_output *output)
{
    (void)output;
    struct access_worker *worker = state;
    const unsigned *fields = worker->whole->fields;
    for (const struct td_item *record = batch->items; record < batch->items + batch->count; record++) {
        if (record->kind->level != TD_LEVEL_RECORD)
            continue;
        uint64_t weight = worker->whole->weights[record->context->stream];
        uint64_t op = value_or_zero(record, fields[OP]).number;
        worker->records += weight;
        if ((op != TD_OP_LOAD && op != TD_OP_STORE) ||
            !(record->present & (BIT(fields[VIRTUAL]) | BIT(fields[PHYSICAL]))))
            continue;
        /* On a mispredicted path, a store writes nothing and a load can have any address. */
        if (td_item_has(record, fields[EVENTS]) &&
            !(record->values[fields[EVENTS]].number & TD_EVENT_RETIRED))
            worker->not_retired += weight;
        else if (!add_access(worker, record, weight))
            return false;
    }
    return true;
}

static void free_part(struct gathered *part)
{
    table_free(&part->actors);
    table_free(&part->accesses);
}

static void add_to_totals(struct access_totals *totals, const struct actor *actor,
                          const struct access *access)
{
    totals->accesses += access->count;
    totals->cycles += access->cycles;
    totals->loads += actor->traits & TRAIT_STORE ? 0 : access->count;
    totals->writes += actor->traits & TRAIT_WRITES ? access->count : 0;
    totals->with_source += actor->traits & TRAIT_HAS_SOURCE ? access->count : 0;
    totals->with_physical += actor->traits & TRAIT_HAS_PHYSICAL ? access->count : 0;
    totals->without_binary += actor->image && !td_image_path(actor->image) ? access->count : 0;
    totals->with_thread += actor->tid != NOT_KNOWN ? access->count : 0;
}

static void close_worker(void *context, void *state)
{
    struct access_gathering *whole = context;
    struct access_worker *worker = state;
    whole->totals.records += worker->records;
    whole->totals.not_retired += worker->not_retired;
    TABLE_EACH (const struct access, access, worker->part.accesses)
        add_to_totals(&whole->totals, &actor_of(&worker->part, access)->is, access);
    if (!ARRAY_PUSH(whole->parts, worker->part)) {
        whole->exhausted = true;
        free_part(&worker->part);
    }
    free(worker);
}

/* The bit whose number a field has this name for. */
static uint64_t bit_named(const struct td_field *field, const char *name)
{
    for (uint32_t i = 0; i < field->name_count; i++)
        if (field->names[i] && strcmp(field->names[i], name) == 0)
            return BIT(i);
    return 0;
}

bool access_gathering_begin(struct access_gathering *gathering, const struct td_format *format,
                            struct td_sink *sink)
{
    sink->context = gathering;
    sink->worker_open = open_worker;
    sink->consume = consume;
    sink->worker_close = close_worker;
    const struct td_kind *kind = format ? kind_of_level(format->name, TD_LEVEL_RECORD) : NULL;
    for (size_t i = 0; i < RECORD_FIELD_COUNT; i++) {
        int field = kind ? td_kind_find_field(kind, field_names[i]) : -1;
        if (field < 0)
            return !format;
        gathering->fields[i] = (unsigned)field;
    }
    for (size_t i = 0; i < COUNT_OF(peer_names); i++)
        gathering->peer_sources |= bit_named(&kind->fields[gathering->fields[SOURCE]], peer_names[i]);
    gathering->general_subclass = bit_named(&kind->fields[gathering->fields[SUBCLASS]], "GP-REG");
    gathering->snooped_event = bit_named(&kind->fields[gathering->fields[EVENTS]], "SNOOPED");
    return true;
}

void access_gathering_free(struct access_gathering *gathering)
{
    ARRAY_EACH (part, gathering->parts)
        free_part(part);
    free(gathering->parts.items);
}
