/*
 * A run as SPE samples. Addresses, operations and branch outcomes come from the run. A two-bit
 * predictor decides the mispredictions. Where the steps give data addresses, a model of the caches
 * decides the misses; elsewhere both are made up. Latencies always are.
 */
#include "arguments.h"
#include "caches.h"
#include "constants.h"
#include "expression.h"
#include "program.h"
#include "replay.h"
#include "spe.h"

#include <string.h>

enum { SOURCE_L1 = 0, SOURCE_L2 = 8, SOURCE_PEER = 9, SOURCE_DRAM = 14 };
enum { PREDICTOR_SIZE = 4096, STRONGLY_TAKEN = 3 };

#define HOT_DATA UINT64_C(0xfffff7ff0000)
#define COLD_DATA UINT64_C(0xffff80000000)
#define PHYSICAL_BASE UINT64_C(0x80000000000)

struct sampler {
    struct fx_builder *builder;
    uint64_t period, countdown;
    bool writes_pbt, keeps_only_branches, keeps_only_accesses, writes_physical;
    struct fx_caches caches;
    enum fx_supplier supplier; /* Of the step in hand. */
    struct fx_symbol missing;  /* The function whose loads miss. */
    uint8_t predictor[PREDICTOR_SIZE];
};

static uint64_t random_below(struct sampler *sampler, uint64_t limit)
{
    return fx_random(sampler->builder) % limit;
}

static bool mispredicts(struct sampler *sampler, const struct fx_step *step)
{
    if (step->instruction.kind != FX_CONDITIONAL)
        return false;
    uint8_t *confidence = &sampler->predictor[step->address / FX_A64_INSTRUCTION_SIZE % PREDICTOR_SIZE];
    bool is_taken = fx_is_taken(step);
    bool expects_taken = *confidence > STRONGLY_TAKEN / 2;
    if (is_taken && *confidence < STRONGLY_TAKEN)
        ++*confidence;
    if (!is_taken && *confidence > 0)
        --*confidence;
    return expects_taken != is_taken;
}

/* LDADD and its kin, which load, change and store as one. */
static bool is_atomic(const struct sampler *sampler, const struct fx_step *step)
{
    uint8_t code[FX_A64_INSTRUCTION_SIZE];
    fx_read_code(sampler->builder, step->address, code, sizeof code);
    return (code[3] & 0x3f) == 0x38 && code[2] & 0x20 && !(code[1] & 0x0c);
}

/* These two return the cycles spent executing. A store finishes before its line has come. */
static uint64_t describe_real_access(struct sampler *sampler, const struct fx_step *step,
                                     struct fx_spe_record *record)
{
    static const struct {
        uint64_t source, events, cycles, spread;
    } supplies[] = {
        [FX_FROM_OWN_CACHE] = {SOURCE_L1, 0, 4, 1},
        [FX_FROM_PEER] = {SOURCE_PEER, FX_L1D_REFILL, 80, 40},
        [FX_FROM_MEMORY] = {SOURCE_DRAM, FX_L1D_REFILL | FX_LLC_ACCESS | FX_LLC_REFILL, 250, 150},
    };
    bool is_load = step->instruction.kind == FX_LOAD || is_atomic(sampler, step);
    enum fx_supplier supplier = is_load ? sampler->supplier : FX_FROM_OWN_CACHE;
    record->op_class = FX_SPE_CLASS_MEMORY;
    record->operation = is_atomic(sampler, step) ? FX_SPE_ATOMIC : is_load ? 0 : FX_SPE_STORE;
    record->events |= FX_L1D_ACCESS | FX_TLB_ACCESS | supplies[supplier].events;
    record->addresses[FX_SPE_VIRTUAL] = fx_present(step->data_address);
    record->addresses[FX_SPE_PHYSICAL] = (struct fx_optional){
        sampler->writes_physical, (PHYSICAL_BASE + step->data_address) | FX_SPE_NON_SECURE};
    record->counters[FX_SPE_TRANSLATION] = fx_present(1);
    record->source = (struct fx_optional){is_load, supplies[supplier].source};
    return 1 + supplies[supplier].cycles + random_below(sampler, supplies[supplier].spread);
}

static uint64_t describe_made_up_access(struct sampler *sampler, const struct fx_step *step,
                                        struct fx_spe_record *record)
{
    bool is_load = step->instruction.kind == FX_LOAD;
    bool misses = is_load && step->address - sampler->missing.address < sampler->missing.size;
    uint64_t source = SOURCE_L1;
    uint64_t translation = 1;
    uint64_t cycles = 4;
    record->op_class = FX_SPE_CLASS_MEMORY;
    record->operation = is_load ? 0 : FX_SPE_STORE;
    record->events |= FX_L1D_ACCESS | FX_TLB_ACCESS | (misses ? FX_L1D_REFILL : 0);
    if (misses && random_below(sampler, 4) == 0) {
        source = SOURCE_L2;
        cycles = 11;
    } else if (misses) {
        record->events |= FX_LLC_ACCESS | FX_LLC_REFILL;
        source = SOURCE_DRAM;
        cycles = 250 + random_below(sampler, 150);
        if (random_below(sampler, 3) == 0) {
            record->events |= FX_TLB_REFILL;
            translation = 30 + random_below(sampler, 30);
        }
    }
    record->addresses[FX_SPE_VIRTUAL] =
        fx_present(misses ? COLD_DATA + FX_CACHE_LINE * random_below(sampler, 1 << 20)
                          : HOT_DATA + 8 * random_below(sampler, 32));
    record->counters[FX_SPE_TRANSLATION] = fx_present(translation);
    record->source = (struct fx_optional){is_load, source};
    return translation + cycles;
}

static void describe_branch(const struct fx_step *step, struct fx_spe_record *record)
{
    static const uint64_t operations[] = {
        [FX_CONDITIONAL] = FX_SPE_CONDITIONAL,         [FX_CALL] = FX_SPE_CALL,
        [FX_INDIRECT_JUMP] = FX_SPE_INDIRECT,          [FX_INDIRECT_CALL] = FX_SPE_INDIRECT | FX_SPE_CALL,
        [FX_RETURN] = FX_SPE_INDIRECT | FX_SPE_RETURN,
    };
    record->op_class = FX_SPE_CLASS_BRANCH;
    record->operation = operations[step->instruction.kind];
    record->events |= fx_is_taken(step) ? 0 : FX_NOT_TAKEN;
    record->addresses[FX_SPE_TARGET] = fx_present(step[1].address | FX_SPE_NON_SECURE);
}

static void describe(struct sampler *sampler, const struct fx_step *step, struct fx_spe_record *record)
{
    enum fx_instruction_kind kind = step->instruction.kind;
    uint64_t issue = 2 + random_below(sampler, 8);
    uint64_t execution = 1;
    record->addresses[FX_SPE_PC] = fx_present(step->address | FX_SPE_NON_SECURE);
    if (step->data_address)
        execution = describe_real_access(sampler, step, record);
    else if (kind == FX_LOAD || kind == FX_STORE)
        execution = describe_made_up_access(sampler, step, record);
    else if (kind >= FX_CONDITIONAL)
        describe_branch(step, record);
    record->counters[FX_SPE_ISSUE] = fx_present(issue);
    record->counters[FX_SPE_TOTAL] = fx_present(issue + execution);
}

static void encode(void *context, struct fx_unit *unit, const struct fx_stretch *stretch)
{
    struct sampler *sampler = context;
    struct fx_optional previous_target = {0};
    for (size_t i = 0; i < stretch->count; i++) {
        const struct fx_step *step = &stretch->steps[i];
        bool is_mispredicted = mispredicts(sampler, step);
        bool is_branch = step->instruction.kind >= FX_CONDITIONAL;
        bool is_sampled = --sampler->countdown == 0;
        if (step->data_address)
            sampler->supplier =
                fx_caches_access(&sampler->caches, unit, step->data_address,
                                 step->instruction.kind == FX_STORE || is_atomic(sampler, step));
        /* Jitter, so that the samples do not fall in step with a loop. */
        if (is_sampled)
            sampler->countdown = 1 + random_below(sampler, 2 * sampler->period - 1);
        bool is_access = step->instruction.kind == FX_LOAD || step->instruction.kind == FX_STORE;
        if (is_sampled && (is_branch || !sampler->keeps_only_branches) &&
            (is_access || !sampler->keeps_only_accesses)) {
            struct fx_spe_record record = {
                .events = FX_RETIRED | (is_mispredicted ? FX_MISPRED : 0),
                .context = fx_present(stretch->tid),
                .timestamp = fx_present(fx_time_of_step(stretch, i)),
            };
            if (is_branch && sampler->writes_pbt)
                record.addresses[FX_SPE_PREVIOUS_TARGET] = previous_target;
            describe(sampler, step, &record);
            fx_mark_sync(unit);
            fx_spe_put_record(unit->out, &record);
            unit->shown = i;
            fx_mark_shown(unit, stretch, i + 1);
        }
        if (is_branch && fx_is_taken(step))
            previous_target = fx_present(step[1].address | FX_SPE_NON_SECURE);
    }
}

void fx_replay_as_spe(struct fx_builder *builder)
{
    struct sampler sampler = {.builder = builder,
                              .period = fx_positive(builder, "period", 16),
                              .countdown = 1,
                              .writes_pbt = fx_flag(builder, "pbt", true),
                              .writes_physical = fx_flag(builder, "pa", false),
                              .keeps_only_accesses = fx_flag(builder, "access_filter", false),
                              .keeps_only_branches = fx_flag(builder, "branch_filter", false)};
    const char *missing = fx_text(builder, "misses_in", NULL);
    if (missing)
        sampler.missing = fx_find_symbol(builder, missing, strlen(missing));
    fx_replay(builder, &(struct fx_encoder){fx_classify_a64, encode, &sampler, FX_DRIVER_SPE});
    fx_caches_free(&sampler.caches);
}
