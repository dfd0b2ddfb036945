/* What the core adds along a piece, between the backend's items: headings, the container's gaps, raw lines.
 */
#include "core/job/job_private.h"

enum { RAW_READ = 32 * 1024 };

enum { HEADING_SIZE, HEADING_STREAM_NAME, HEADING_REPEATED }; /* as in buffer_fields */

static uint64_t buffer_start(const struct buffer *buffer)
{
    return buffer->offset - buffer->skipped;
}

void heading_make(struct heading *heading, const struct recording *recording, const struct stream *stream,
                  const struct buffer *buffer)
{
    heading->context = stream->info.context;
    heading->context.buffer_start = buffer_start(buffer);
    heading->name = td_text_make(stream->info.name, strlen(stream->info.name));
    struct td_item *item = &heading->item;
    *item = (struct td_item){&recording->backend->buffer_kind, &heading->context, heading->values,
                             .offset = buffer->offset};
    uint64_t awaited = buffer == ARRAY_LAST(stream->buffers) ? stream->awaited : 0;
    item_set(item, HEADING_SIZE, buffer->skipped + buffer->size + buffer->padding + awaited);
    item_set_text(item, HEADING_STREAM_NAME, &heading->name);
    if (buffer->skipped)
        item_set(item, HEADING_REPEATED, buffer->skipped);
}

struct td_item *emit_aside(struct job *job, const struct td_kind *kind, uint64_t offset,
                           const struct td_full_context *context)
{
    if (job->count == BATCH_ITEMS)
        job_flush(job);
    job->contexts[job->count] = *context;
    job->published = &job->contexts[job->count];
    return job_append(job, kind, offset);
}

static void append_heading(struct job *job, const struct buffer *buffer)
{
    struct heading heading;
    heading_make(&heading, job->recording, job->core->piece->stream, buffer);
    struct td_item *item = emit_aside(job, heading.item.kind, buffer->offset,
                                      &(struct td_full_context){.context = heading.context});
    memcpy(item->values, heading.values, sizeof heading.values);
    item->present = heading.item.present;
    item->values[HEADING_STREAM_NAME].text = job_copy_text(job, heading.name.data, heading.name.size);
}

void emit_mark(struct job *job, const struct stream *stream, const struct mark *mark)
{
    struct td_context context = stream->info.context;
    context.time = mark->time;
    context.known |= mark->time == NO_TIME ? 0 : TD_KNOWN_TIME;
    struct td_item *item =
        emit_aside(job, &gap_kind, mark->offset, &(struct td_full_context){.context = context});
    job->problem_count++;
    item_set(item, TD_GAP_CAUSE, mark->cause);
    if (mark->size)
        item_set(item, TD_GAP_SIZE, mark->size);
}

/* Lines start every 16 bytes from the start of their buffer, and also where the trace shown starts. */
static uint64_t raw_line_end(const struct buffer *buffer, uint64_t offset)
{
    return min_u64(offset + RAW_LINE - (offset - buffer_start(buffer)) % RAW_LINE, stream_end(buffer));
}

/* Appends the lines of one buffer that start below `limit`. */
static void append_raw_lines(struct job *job, uint64_t limit)
{
    struct job_private *core = job->core;
    const struct stream *stream = core->piece->stream;
    const struct buffer *buffer = stream_buffer_at(stream, core->next_raw);
    uint64_t shown_end = selection_stream_end(job->selection, stream);
    struct td_full_context context = {.context = stream->info.context};
    context.context.buffer_start = buffer_start(buffer);
    limit = min_u64(limit, stream_end(buffer));
    for (bool first = true; core->next_raw < limit; first = false) {
        uint64_t at = core->next_raw;
        size_t size = min_u64(raw_line_end(buffer, at), shown_end) - at;
        core->next_raw += size;
        if (!stream_reader_holds(&core->raw, stream, at, size)) {
            job_flush(job);
            if (!stream_read(&core->raw, stream, at,
                             min_u64(min_u64(at + RAW_READ, core->piece->end + RAW_LINE), shown_end) - at)) {
                job_fail(job, TD_IO_FAILED, READ_FAILED);
                core->next_raw = UINT64_MAX;
                return;
            }
        }
        struct td_item *item = first || job->count == BATCH_ITEMS ? emit_aside(job, &raw_kind, at, &context)
                                                                  : job_append(job, &raw_kind, at);
        item_set_bytes(item, core->raw.data.items + (at - core->raw.offset), size);
    }
}

static uint64_t next_heading_offset(const struct job_private *core)
{
    const struct stream *stream = core->piece->stream;
    const struct buffer *buffer = core->next_heading;
    return buffer && buffer <= ARRAY_LAST(stream->buffers) && buffer->offset < core->piece->end
               ? buffer->offset
               : UINT64_MAX;
}

/* A gap belongs to the piece that ends at it. */
static uint64_t next_mark_offset(const struct job_private *core)
{
    const struct stream *stream = core->piece->stream;
    const struct mark *mark = core->next_mark;
    uint64_t last = min_u64(core->piece->end, core->view->selection->bytes.last);
    return mark && mark <= ARRAY_LAST(stream->marks) && mark->offset <= last ? mark->offset : UINT64_MAX;
}

/* Appends all that is due at or before `offset`, and returns where the next thing is due. */
static uint64_t catch_up(struct job *job, uint64_t offset)
{
    struct job_private *core = job->core;
    for (;;) {
        uint64_t mark = next_mark_offset(core), heading = next_heading_offset(core);
        uint64_t raw = core->next_raw < core->piece->end ? core->next_raw : UINT64_MAX;
        uint64_t due = min_u64(mark, min_u64(heading, raw));
        if (due > offset || due == UINT64_MAX)
            return due;
        if (due == mark)
            emit_mark(job, core->piece->stream, core->next_mark++);
        else if (due == heading)
            append_heading(job, core->next_heading++);
        else
            append_raw_lines(job, min_u64(min_u64(mark, offset + 1), core->piece->end));
    }
}

static struct td_item *drop(struct job *job, const struct td_kind *kind, uint64_t offset)
{
    struct job_private *core = job->core;
    if (job->scratch.left < KIB(4) && job->scratch.blocks)
        job_flush(job);
    core->dropped = (struct td_item){kind, &job->context, core->dropped_values, .offset = offset};
    return &core->dropped;
}

static struct td_span kept_offsets(const struct job *job)
{
    return job->item_choice == ITEMS_BY_OFFSET ? job->core->piece_offsets : job->selection->bytes;
}

uint64_t job_keeps_until(const struct job *job, uint64_t offset)
{
    struct td_span kept = kept_offsets(job);
    bool is_kept = offset >= kept.first && offset <= kept.last && job->item_choice != ITEMS_NONE;
    return is_kept ? add_saturating(kept.last, 1) : 0;
}

struct td_item *emit_with_attention(struct job *job, const struct td_kind *kind, uint64_t offset)
{
    struct job_private *core = job->core;
    const struct piece *piece = core->piece;
    if (!piece) {
        if (job->count == BATCH_ITEMS)
            job_flush(job);
        return job_append(job, kind, offset);
    }
    if (!job_keeps_until(job, offset))
        return drop(job, kind, offset);
    uint64_t inside = min_u64(offset, piece->end - 1);
    uint64_t due = catch_up(job, inside);
    const struct buffer *buffer = stream_buffer_at(piece->stream, inside);
    job->open_begin = max_u64(kept_offsets(job).first, buffer->offset);
    job->open_size = min_u64(min_u64(due, piece->end), stream_end(buffer)) - job->open_begin;
    job->context.buffer_start = buffer_start(buffer);
    return emit_aside(job, kind, offset, &job->full_context);
}

void job_reach(struct job *job, uint64_t offset)
{
    if (job->item_choice != ITEMS_NONE)
        catch_up(job, min_u64(offset, job->core->piece->end - 1));
    job->open_size = 0;
}

static bool is_decoded(const struct job *job, const struct piece *piece)
{
    return job->selection->decodes && !piece->run->is_filler;
}

static void begin_piece(struct job *job, const struct piece *piece)
{
    struct job_private *core = job->core;
    const struct stream *stream = piece->stream;
    const struct buffer *buffer = stream_buffer_at(stream, piece->begin);
    bool shown_first = piece->begin == buffer->offset || piece->is_first;
    core->piece = piece;
    job->backend_shared = core->view->backend_shared;
    /* What a decoder has to say when the trace stops lies at the run's very end. */
    uint64_t last = piece->end - (piece->end < piece->run->end);
    core->piece_offsets = (struct td_span){piece->begin, min_u64(last, job->selection->bytes.last)};
    core->next_heading = job->levels & (TD_LEVEL_RAW | TD_LEVEL_PACKET) ? buffer + !shown_first : NULL;
    size_t marks_shown = piece->begin ? ARRAY_RANK(stream->marks, offset, piece->begin - piece->is_first) : 0;
    core->next_mark = stream->marks.count ? stream->marks.items + marks_shown : NULL;
    core->next_raw = UINT64_MAX;
    if (job->levels & TD_LEVEL_RAW && !(is_decoded(job, piece) && job->recording->backend->emits_raw))
        core->next_raw = shown_first ? piece->begin : raw_line_end(buffer, piece->begin - 1);
    job->open_size = 0;
    job->context = stream->info.context;
    job->context.buffer_start = buffer_start(buffer);
    job_update_context(job);
}

void job_decode_piece(struct job *job, const struct piece *piece)
{
    begin_piece(job, piece);
    if (is_decoded(job, piece))
        job->recording->backend->decode(job, piece);
    catch_up(job, piece->end);
    job->core->piece = NULL;
    job->item_choice = ITEMS_BY_OFFSET;
    job->open_begin = 0;
    job->open_size = UINT64_MAX;
}
