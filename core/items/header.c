#include "core/items/header.h"

/* The first line starts with these, and has no CPU. */
static const struct td_field leading_fields[] = {
    FIELD("format", TEXT, "the trace format"),
    FIELD("title", TEXT, "its full name"),
    FIELD("aux_type", NUMBER, "its number in AUXTRACE_INFO"),
};

enum { LINE_SETTINGS = TD_MAX_FIELDS - COUNT_OF(leading_fields) };

static bool same_fields(const struct header_line *a, const struct header_line *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (a->settings[i].type != b->settings[i].type ||
            strcmp(a->settings[i].shown.key, b->settings[i].shown.key) != 0)
            return false;
    return a->count == b->count;
}

static const struct td_kind *make_kind(struct header *header, const struct header_line *line, bool is_first)
{
    size_t leading = is_first ? COUNT_OF(leading_fields) : 0;
    struct td_kind *kind = arena_alloc(&header->arena, sizeof *kind);
    struct td_field *fields = arena_alloc(&header->arena, (leading + line->count) * sizeof *fields);
    if (!kind || !fields)
        return NULL;
    memcpy(fields, leading_fields, leading * sizeof *fields);
    for (size_t i = 0; i < line->count; i++)
        fields[leading + i] = (struct td_field){
            .name = line->settings[i].shown.key, .type = line->settings[i].type, .help = ""};
    *kind = (struct td_kind){
        .type = is_first ? "auxtrace.info" : "auxtrace.unit",
        .level = TD_LEVEL_HEADER,
        .text = is_first ? "{?aux_type}AUXTRACE_INFO type {aux_type}: {/}{title}{?format}{/}{**}"
                         : " {?cpu} cpu {cpu}:{/}{*}",
        .fields = fields,
        .field_count = (uint32_t)(leading + line->count),
    };
    return kind;
}

bool header_init(struct header *header, const struct recording *recording)
{
    const struct setting *settings = recording->settings.list.items;
    size_t count = recording->settings.list.count;
    if (!recording->has_aux_info && recording->container == CONTAINER_PERF)
        return true;
    for (size_t at = 0; at < count || !header->lines.count;) {
        bool is_first = !header->lines.count;
        struct header_line line = {.settings = count ? settings + at : NULL};
        uint32_t block = is_first ? 0 : settings[at].block;
        for (; at < count && settings[at].block == block && line.count < LINE_SETTINGS; at++)
            line.count++;
        const struct header_line *before = header->lines.count > 1 ? ARRAY_LAST(header->lines) : NULL;
        line.kind = before && same_fields(before, &line) ? before->kind : make_kind(header, &line, is_first);
        if (!line.kind || !ARRAY_PUSH(header->lines, line))
            return false;
    }
    return true;
}

void header_free(struct header *header)
{
    free(header->lines.items);
    arena_free(&header->arena);
}

void emit_header_line(struct job *job, const struct header *header, size_t index)
{
    const struct recording *recording = job->recording;
    const struct header_line *line = &header->lines.items[index];
    int32_t cpu = line->count ? line->settings->shown.cpu : ALL_CPUS;
    job->context = (struct td_context){.known = cpu == ALL_CPUS ? 0 : TD_KNOWN_CPU, .cpu = cpu};
    job_update_context(job);
    struct td_item *item = emit(job, line->kind, 0);
    unsigned field = line->kind->field_count - (unsigned)line->count;
    if (field) {
        item_set_text(item, 0, job_format_text(job, "%s", recording->backend->name));
        item_set_text(item, 1,
                      job_format_text(job, "%s%s", recording->backend == &unknown_backend ? "unknown " : "",
                                      recording->backend->title));
        if (recording->has_aux_info)
            item_set(item, 2, recording->aux_type);
    }
    for (size_t i = 0; i < line->count; i++, field++) {
        const struct td_setting *setting = &line->settings[i].shown;
        if (setting->text)
            item_set_text(item, field, job_format_text(job, "%s", setting->text));
        else
            item_set(item, field, setting->number);
    }
}

void emit_header(struct job *job, const struct header *header)
{
    for (size_t i = 0; i < header->lines.count; i++)
        emit_header_line(job, header, i);
}
