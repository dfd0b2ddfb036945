/* AUX types that have a name, a header and raw bytes, but no decoder. */
#include "core/model/backend.h"
#include "core/model/settings.h"

static void open_words(struct recording *recording)
{
    settings_show_words(recording, recording->aux_info);
}

static void open_pmu_type(struct recording *recording)
{
    struct cursor words = recording->aux_info;
    if (words.left >= 8)
        recording->trace.trace_event = recording_event_of_type(
            recording, setting_number(recording, "pmu_type", TD_FIELD_NUMBER, cursor_u64(&words)));
    settings_show_words(recording, words);
}

#define RAW_ONLY(type, short_name, full_name, open_header)                                                   \
    {                                                                                                        \
        .aux_type = (type), .name = (short_name), .title = (full_name), .levels = TD_LEVEL_RAW,              \
        .buffer_kind = BUFFER_KIND(full_name " data: size {size} bytes"), .open = (open_header)              \
    }

const struct backend cpumsf_backend = RAW_ONLY(5, "cpumsf", "s390 cpumsf", open_words);
const struct backend ptt_backend = RAW_ONLY(6, "ptt", "HiSilicon PTT", open_pmu_type);
const struct backend dtl_backend = RAW_ONLY(7, "dtl", "VPA DTL", open_pmu_type);
