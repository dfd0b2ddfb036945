/* The AUXTRACE_INFO header. It has no version: each release of perf added words at the end. */
#include "backends/pt/advice.h"
#include "backends/pt/setup.h"
#include "core/model/settings.h"

#if TD_WITH_LIBIPT
#include "backends/pt/libipt/timing_probe.h"
#endif

#include <inttypes.h>

enum { OLDEST_WORDS = 10, MAX_SHOWN_UNKNOWN_WORDS = 16 };

enum config_bit { CONFIG_PASS_THROUGH = 0, CONFIG_BRANCH = 13, CONFIG_NO_TNT = 55 };

struct header {
    struct recording *recording;
    struct pt_setup *setup;
    struct cursor words;
};

struct word {
    bool known;
    uint64_t value;
};

/* The value in force, given what the file says. */
static struct word settle(struct header *header, const char *key, enum td_field_type type, uint64_t highest,
                          struct word recorded)
{
    struct recording *recording = header->recording;
    struct word word = recorded;
    if (recorded.known)
        word.value = setting_number(recording, key, type, recorded.value);
    else
        word.known = setting_supplied_number(recording, key, type, &word.value);
    if (!word.known || word.value <= highest)
        return word;
    if (recorded.known && word.value == recorded.value)
        recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET, "give the right value with `settings`",
                       "the Intel PT header's %s is out of range", key);
    else
        recording_fail(recording, TD_BAD_CALL, "%s is at most %" PRIu64, key, highest);
    return (struct word){0};
}

static struct word next_word(struct header *header, const char *key, enum td_field_type type,
                             uint64_t highest)
{
    uint64_t value = cursor_u64(&header->words);
    return settle(header, key, type, highest, (struct word){!header->words.overrun, value});
}

static uint64_t next_mask(struct header *header, const char *key)
{
    return next_word(header, key, TD_FIELD_ADDRESS, UINT64_MAX).value;
}

static void read_clock(struct header *header)
{
    struct cursor recorded = header->words;
    struct word shift = next_word(header, "time_shift", TD_FIELD_WIDE, 63);
    struct word mult = next_word(header, "time_mult", TD_FIELD_WIDE, UINT32_MAX);
    struct word zero = next_word(header, "time_zero", TD_FIELD_WIDE, UINT64_MAX);
    struct word usable = next_word(header, "cap_user_time_zero", TD_FIELD_WIDE, UINT64_MAX);
    header->setup->clock = (struct clock){
        .known = shift.known && mult.value && (usable.value || !usable.known),
        .shift = shift.value,
        .mult = mult.value,
        .zero = zero.value,
    };
    header->setup->is_clock_recorded = cursor_u64(&recorded) == shift.value &&
                                       cursor_u64(&recorded) == mult.value &&
                                       cursor_u64(&recorded) == zero.value;
    if (!header->recording->has_aux_info && (shift.known || mult.known || zero.known))
        header->setup->missing_for_time = !shift.known ? "time_shift" : !mult.known ? "time_mult" : NULL;
}

/* Where the header has no ratio, the clock's rate gives it in units of 100 MHz. */
static uint8_t implied_nom_freq(const struct clock *clock)
{
    if (!clock->known || clock->shift > 32)
        return 0;
    uint64_t ratio = ((UINT64_C(20) << clock->shift) / clock->mult + 1) / 2;
    return ratio <= UINT8_MAX ? (uint8_t)ratio : 0;
}

static void read_ratios(struct header *header, const struct event *event)
{
    struct pt_setup *setup = header->setup;
    next_mask(header, "mtc_bit");
    uint64_t period_mask = next_mask(header, "mtc_freq_bits");
    struct word numerator = next_word(header, "tsc_ctc_ratio_n", TD_FIELD_WIDE, UINT32_MAX);
    struct word denominator = next_word(header, "tsc_ctc_ratio_d", TD_FIELD_WIDE, UINT32_MAX);
    uint64_t cycle_mask = next_mask(header, "cyc_bit");
    setup->cycles_off = event && cycle_mask && !(event->config[0] & cycle_mask);
    struct word nominal = next_word(header, "max_non_turbo_ratio", TD_FIELD_WIDE, UINT8_MAX);

    struct word period = {0};
    if (event && period_mask)
        period = (struct word){true, (event->config[0] & period_mask) >> __builtin_ctzll(period_mask)};
    period = settle(header, "mtc_freq", TD_FIELD_WIDE, 15, period);
    setup->has_mtc_freq = period.known;
    setup->mtc_freq = (uint8_t)period.value;
    setup->nom_freq = nominal.value ? (uint8_t)nominal.value : implied_nom_freq(&setup->clock);
    if (period.known) {
        setup->tsc_ctc_numerator = (uint32_t)numerator.value;
        setup->tsc_ctc_denominator = (uint32_t)denominator.value;
    }
    if (setup->tsc_ctc_denominator)
        setup->ticks_per_mtc = BIT(setup->mtc_freq) * setup->tsc_ctc_numerator / setup->tsc_ctc_denominator;
    if (header->recording->has_aux_info || !(numerator.known || denominator.known))
        return;
    if (!period.known)
        setup->missing_for_time = "mtc_freq";
    else if (numerator.known != denominator.known)
        setup->missing_for_time = numerator.known ? "tsc_ctc_ratio_d" : "tsc_ctc_ratio_n";
}

static void read_filter(struct header *header)
{
    struct recording *recording = header->recording;
    uint64_t length = cursor_u64(&header->words);
    const char *recorded = NULL;
    if (!header->words.overrun)
        setting_number(recording, "filter_str_len", TD_FIELD_WIDE, length);
    if (length) {
        struct cursor field = cursor_slice(&header->words, length / 8 + 1, 8);
        struct string text = cursor_padded_string(&field, length);
        if (field.overrun)
            recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET, NULL,
                           "the address filter runs past the end of the Intel PT header");
        else
            recording_allocated(recording, (recorded = arena_copy(&recording->arena, text.data, text.size)));
    }
    const char *text =
        recorded ? setting_text(recording, "filter", recorded) : setting_supplied_text(recording, "filter");
    if (!text || pt_parse_filters(header->setup, text))
        return;
    header->setup->filter_count = 0;
    if (recorded && !strcmp(text, recorded))
        recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET,
                       "give it with the `settings` entry filter=...",
                       "the address filter in the Intel PT header is malformed");
    else
        recording_fail(recording, TD_BAD_CALL, "a filter looks like 'filter 0x1000/0x200@/bin/ls'");
}

static void show_unknown_words(struct header *header)
{
    struct recording *recording = header->recording;
    for (int shown = 0; header->words.left >= 8 && shown < MAX_SHOWN_UNKNOWN_WORDS; shown++) {
        size_t index = (recording->aux_info.left - header->words.left) / 8;
        const char *key = arena_format(&recording->arena, "word%zu", index);
        if (!recording_allocated(recording, key))
            return;
        next_mask(header, key);
    }
}

/* Family, model and perhaps stepping. */
static bool parse_cpu(struct pt_setup *setup, const char *text, char separator)
{
    unsigned long parts[3] = {0};
    size_t count = 0;
    char *end;
    do {
        parts[count++] = strtoul(text, &end, text[0] == '0' && text[1] == 'x' ? 16 : 10);
        if (end == text)
            return false;
        text = end + 1;
    } while (*end == separator && count < COUNT_OF(parts));
    if (*end || count < 2 || parts[0] > UINT16_MAX || parts[1] > UINT8_MAX || parts[2] > UINT8_MAX)
        return false;
    setup->has_cpu = true;
    setup->family = (uint16_t)parts[0];
    setup->model = (uint8_t)parts[1];
    setup->stepping = (uint8_t)parts[2];
    return true;
}

static void read_cpu(struct recording *recording, struct pt_setup *setup)
{
    static const char vendor[] = "GenuineIntel,";
    const char *cpuid = recording->perf.cpuid, *text;
    if (cpuid && !strncmp(cpuid, vendor, strlen(vendor)) && parse_cpu(setup, cpuid + strlen(vendor), ',')) {
        text = arena_format(&recording->arena, "%u/%u/%u", setup->family, setup->model, setup->stepping);
        if (recording_allocated(recording, text))
            text = setting_text(recording, "cpu", text);
    } else {
        text = setting_supplied_text(recording, "cpu");
    }
    if (text && !parse_cpu(setup, text, '/'))
        recording_fail(recording, TD_BAD_CALL, "cpu is FAMILY/MODEL[/STEPPING], such as 6/85/4");
}

/* Without these settings the trace still decodes, with only the times of its TSC packets. */
static void state_unused_timing(struct recording *recording, const struct pt_setup *setup)
{
    bool lacks_mtc = !setup->tsc_ctc_numerator || !setup->tsc_ctc_denominator, lacks_cyc = !setup->nom_freq;
#if TD_WITH_LIBIPT
    struct timing_packets found =
        lacks_mtc || lacks_cyc ? pt_probe_timing(recording) : (struct timing_packets){0};
    lacks_mtc &= found.has_mtc;
    lacks_cyc &= found.has_cyc;
#else
    lacks_mtc = lacks_cyc = false;
#endif
    if (!lacks_mtc && !lacks_cyc)
        return;
    const char *text = arena_format(
        &recording->arena, "to give times, %s%s%s: add each with `settings`",
        lacks_mtc ? "MTC packets need mtc_freq, tsc_ctc_ratio_n and tsc_ctc_ratio_d" : "",
        lacks_mtc && lacks_cyc ? "; " : "", lacks_cyc ? "CYC packets need max_non_turbo_ratio" : "");
    if (recording_allocated(recording, text))
        setting_text(recording, "unused_timing", text);
}

void pt_read_header(struct recording *recording)
{
    recording->advise = pt_advise;
    struct pt_setup *setup = arena_alloc(&recording->arena, sizeof *setup);
    if (!recording_allocated(recording, setup))
        return;
    recording->backend_state = setup;
    struct header header = {recording, setup, recording->aux_info};
    if (recording->has_aux_info && header.words.left < OLDEST_WORDS * sizeof(uint64_t))
        recording_note(recording, TD_CAUSE_DAMAGED, TD_NO_OFFSET, "give what it lacks with `settings`",
                       "the Intel PT header is cut short");

    read_cpu(recording, setup);
    struct word pmu = next_word(&header, "pmu_type", TD_FIELD_WIDE, UINT64_MAX);
    const struct event *event = pmu.known ? recording_event_of_type(recording, pmu.value) : NULL;
    read_clock(&header);
    uint64_t tsc_mask = next_mask(&header, "tsc_bit");
    uint64_t uncompressed_mask = next_mask(&header, "noretcomp_bit");
    setup->compression_off = event && event->config[0] & uncompressed_mask;
    next_word(&header, "have_sched_switch", TD_FIELD_WIDE, UINT64_MAX);
    recording->trace.snapshots = next_word(&header, "snapshot_mode", TD_FIELD_WIDE, UINT64_MAX).value;
    next_word(&header, "per_cpu_mmaps", TD_FIELD_WIDE, UINT64_MAX);
    read_ratios(&header, event);
    read_filter(&header);
    next_word(&header, "cap_event_trace", TD_FIELD_WIDE, UINT64_MAX);
    show_unknown_words(&header);
    state_unused_timing(recording, setup);

    recording->trace.has_timestamps = !event || !tsc_mask || (event->config[0] & tsc_mask);
    recording->trace.timed = setup->clock.known && recording->trace.has_timestamps;
    recording->trace.hides_returns = !setup->compression_off;
    if (!event)
        return;
    recording->trace.trace_event = event;
    uint64_t config = event->config[0];
    setup->branches_off = (config & BIT(CONFIG_PASS_THROUGH)) && !(config & BIT(CONFIG_BRANCH));
    setup->tnt_off = config & BIT(CONFIG_NO_TNT);
}
