#include "core/model/recording.h"

#include "base/os.h"
#include "core/model/error.h"

#include <errno.h>

enum { MAX_NOTES = 100000 };

bool recording_fail(struct recording *recording, enum td_status status, const char *format, ...)
{
    if (recording->failure.status != TD_OK)
        return false;
    va_list arguments;
    va_start(arguments, format);
    error_vset(&recording->failure, status, format, arguments);
    va_end(arguments);
    return false;
}

void recording_note(struct recording *recording, enum td_cause cause, uint64_t file_offset,
                    const char *advice, const char *format, ...)
{
    if (recording->notes.count > MAX_NOTES)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *message = recording->notes.count < MAX_NOTES
                              ? arena_vformat(&recording->arena, format, arguments)
                              : "the file has more faults from here on than are listed";
    va_end(arguments);
    struct note note = {cause, message, advice, file_offset,
                        recording->backend ? 0 : recording->perf.sections.count};
    recording_allocated(recording, message && ARRAY_PUSH(recording->notes, note));
}

struct input *recording_add_input(struct recording *recording, int file, const char *name)
{
    /* Room for all is made at once, because readers keep pointers to inputs. */
    if (recording->inputs.count == MAX_INPUTS || !ARRAY_RESERVE(recording->inputs, MAX_INPUTS)) {
        if (file >= 0)
            os_close(file);
        errno = EMFILE;
        return NULL;
    }
    struct input *input = &recording->inputs.items[recording->inputs.count++];
    *input = (struct input){.file = -1, .name = name};
    if (file >= 0)
        input_adopt(input, file);
    return input;
}

const struct event *recording_event_of_type(const struct recording *recording, uint64_t pmu_type)
{
    ARRAY_EACH (event, recording->perf.events)
        if (event->type == pmu_type)
            return event;
    return NULL;
}

void recording_free(struct recording *recording)
{
    ARRAY_EACH (input, recording->inputs)
        input_close(input);
    ARRAY_EACH (stream, recording->streams) {
        free(stream->buffers.items);
        free(stream->runs.items);
        free(stream->marks.items);
        free(stream->time_bounds.items);
        free(stream->aux_records.items);
    }
    void *const arrays[] = {
        recording->inputs.items,        recording->notes.items,
        recording->perf.events.items,   recording->perf.sections.items,
        recording->streams.items,       recording->arrivals.items,
        recording->fixed_code.items,    recording->perf.hardware_ids.items,
        recording->settings.list.items, recording->settings.overrides.items,
        recording->filters.items,
    };
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
    table_free(&recording->perf.event_of_id);
    arena_free(&recording->arena);
}
