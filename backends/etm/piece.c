#include "backends/etm/piece.h"

#include "backends/etm/context.h"
#include "backends/etm/opencsd/demux.h"
#include "backends/etm/sync_index.h"
#include "core/model/error.h"

/* Further than a packet reaches. */
enum { HEADING_CLEARANCE = 256 };

enum { FRAME_SOURCES, FRAME_IDS, FRAME_DATA_BYTES };

const struct td_kind frame_kind = {
    .type = "raw",
    .name = "FRAME",
    .level = TD_LEVEL_RAW,
    .flags = TD_KIND_BYTES | TD_KIND_PACKET_LINE,
    .text = "{sources}",
    FIELDS(FIELD("sources", TEXT, "each trace ID in the frame, with its bytes"),
           FIELD("ids", BYTES, "the trace ID of each byte of data; 0x80 until one is known"),
           FIELD("data", BYTES, "the bytes that the frame carries")),
};

/* What a thread keeps from piece to piece. */
struct etm_decoder {
    struct stream_reader piece_bytes, earlier_bytes;
    const struct run *run; /* of its last piece, */
    uint64_t end;          /* which ended here */
    struct sink_state state;
    struct demux *demux;
};

void etm_free_decoder(void *opaque)
{
    struct etm_decoder *decoder = opaque;
    if (!decoder)
        return;
#if TD_WITH_OPENCSD
    demux_free(decoder->demux);
#endif
    stream_reader_free(&decoder->earlier_bytes);
    stream_reader_free(&decoder->piece_bytes);
    free(decoder);
}

void etm_finish(struct job *job)
{
#if TD_WITH_OPENCSD
    demux_finish(((struct etm_decoder *)job->backend_decoder)->demux);
#else
    (void)job;
#endif
}

static char *append_hex_byte(char *out, uint8_t byte)
{
    static const char digits[] = "0123456789abcdef";
    *out++ = digits[byte >> 4];
    *out++ = digits[byte & 15];
    return out;
}

/* A frame's fields, in one allocation. */
struct frame_texts {
    struct td_text sources, ids, data;
    char text[COUNT_OF((struct frame){0}.bursts) * sizeof " ID:00;" + FRAME_SIZE * sizeof " 00"];
    char id_bytes[FRAME_SIZE], data_bytes[FRAME_SIZE];
};

static void describe_sources(struct job *job, struct td_item *item, const struct frame *frame)
{
    struct frame_texts *texts = job_allocate(job, sizeof *texts);
    if (!texts)
        return;
    char *out = texts->text;
    uint32_t count = 0;
    for (const struct burst *burst = frame->bursts; burst < frame->bursts + frame->burst_count; burst++) {
        out = mempcpy(out, " ID:", 4);
        out = burst->id == NO_ID ? mempcpy(out, "??", 2) : append_hex_byte(out, burst->id);
        *out++ = ';';
        for (unsigned i = 0; i < burst->count; i++) {
            *out++ = ' ';
            out = append_hex_byte(out, frame->data[count]);
            texts->id_bytes[count++] = (char)burst->id;
        }
    }
    memcpy(texts->data_bytes, frame->data, FRAME_SIZE);
    texts->sources = (struct td_text){texts->text + 1, (uint32_t)(out - texts->text) - 1,
                                      TD_TEXT_PLAIN | TD_TEXT_NO_COMMA};
    texts->ids = (struct td_text){texts->id_bytes, count, 0};
    texts->data = (struct td_text){texts->data_bytes, count, 0};
    item_set_text(item, FRAME_SOURCES, &texts->sources);
    item_set_text(item, FRAME_IDS, &texts->ids);
    item_set_text(item, FRAME_DATA_BYTES, &texts->data);
}

/* Puts the first selected source of a frame in the context. False if the slice leaves out all of them. */
static bool choose_source(struct job *job, const struct frame_reader *reader, const struct frame *frame)
{
    const struct td_selection *asked = &job->selection->asked;
    for (unsigned i = 0; i < frame->burst_count; i++) {
        uint8_t id = frame->bursts[i].id;
        bool needs_unit = asked->cpus.count && reader->framing != FRAMING_NONE;
        bool needs_id = needs_unit || asked->ids.count || reader->framing == FRAMING_NONE;
        const struct unit *unit = needs_unit ? unit_of_id(job->recording, reader->stream, id) : NULL;
        struct td_context source = source_context(reader->stream, unit, needs_id ? id : NO_ID);
        if (selection_takes_source(job->selection, &source)) {
            show_context(job, &source);
            return true;
        }
    }
    show_context(job, &reader->stream->info.context);
    return frame->burst_count == 0;
}

static void show_raw(struct job *job, const struct frame_reader *reader, const struct frame *frame)
{
    if (!frame->size || !choose_source(job, reader, frame))
        return;
    bool is_frame = frame->type == FRAME_DATA && reader->framing != FRAMING_NONE;
    struct td_item *item = emit(job, is_frame ? &frame_kind : &raw_kind, frame->offset);
    const uint8_t *bytes = job_copy_bytes(job, frame->bytes, frame->size);
    item_set_bytes(item, bytes, bytes ? frame->size : 0);
    if (is_frame)
        describe_sources(job, item, frame);
}

static void report_oddity(struct job *job, const struct frame_reader *reader, const struct frame *frame)
{
    show_context(job, &reader->stream->info.context);
    if (frame->type == FRAME_BARRIER) {
        emit_gap(job, frame->offset, TD_GAP_BARRIER, 0);
    } else if (!(job->levels & DECODED_LEVELS)) {
        return;
    } else if (frame->type == FRAME_BROKEN) {
        emit_error(job, frame->offset, TD_CAUSE_DAMAGED, "a CoreSight frame holds a misplaced sync word",
                   NULL);
    } else if (frame->type == FRAME_PARTIAL && reader->framing != FRAMING_MEMORY) {
        /* A probe stops capturing at any byte. */
        emit_gap(job, frame->offset, TD_GAP_PARTIAL, frame->size);
    } else if (frame->type == FRAME_PARTIAL) {
        struct td_item *item = emit_error(job, frame->offset, TD_CAUSE_DAMAGED,
                                          "the CoreSight trace ends in part of a frame", NULL);
        item_set_text(item, TD_ERROR_DETAIL,
                      job_format_text(job, "%u of its %d bytes are there", frame->size, FRAME_SIZE));
    }
}

/* A cut can lie anywhere, but the next piece has least to decode again if it lies a little after a sync
 * point. The sources are not told apart here, since a wrong guess costs only time. */
static uint64_t cheap_cut(const struct cut_search *search)
{
    enum { REACH = 6 * 1024, RESTATING_BYTES = 192 };
    struct frame_reader reader =
        frame_reader_of_run(search->recording, search->reader, search->stream, search->run);
    reader.place.offset = search->lowest + (search->run->begin - search->lowest) % FRAME_SIZE;
    reader.expected_end = min_u64(search->lowest + REACH, search->highest);
    struct sync_finder finder = {.sync_zeros = protocol_facts[PROTOCOL_ETM4].sync_zeros};
    struct frame frame = {0};
    while (reader.place.offset + RESTATING_BYTES < reader.expected_end && frame_next(&reader, &frame))
        for (const struct burst *burst = frame.bursts; burst < frame.bursts + frame.burst_count; burst++)
            if (sync_finder_scan(&finder, frame.data + burst->first, burst->count))
                return frame.offset + RESTATING_BYTES;
    return search->lowest;
}

/* No cut lies just after the start of a buffer: the piece before it would show the buffer's heading ahead of
 * a packet that began in the buffer before. */
bool etm_find_cut(const struct cut_search *search, struct cut *cut)
{
    /* Pieces so small that the last cut is still near have been asked for, so they are not drawn out. */
    bool may_wait = search->levels & PLACED_LEVELS && !search->earlier;
    for (uint64_t offset = may_wait ? cheap_cut(search) : search->lowest;
         offset <= search->highest && offset < search->run->end;) {
        const struct buffer *buffer = stream_buffer_at(search->stream, offset);
        bool is_clear = buffer->offset <= search->run->begin || offset - buffer->offset >= HEADING_CLEARANCE;
        if (is_clear || (offset == buffer->offset && search->lowest == search->highest)) {
            *cut = (struct cut){offset, offset};
            return true;
        }
        offset = buffer->offset + HEADING_CLEARANCE;
    }
    return false;
}

/* Takes the frames that end at or before `end`. */
static void take_frames(struct job *job, struct etm_decoder *decoder, struct frame_reader *reader,
                        uint64_t end)
{
    struct frame frame = {0};
    reader->place = decoder->state.place;
    reader->expected_end = end + FRAME_SIZE;
    while (!job->stopped && reader->place.offset < end && frame_next(reader, &frame) &&
           reader->place.offset <= end) {
        if (job->levels & TD_LEVEL_RAW)
            show_raw(job, reader, &frame);
#if TD_WITH_OPENCSD
        if (job->levels & DECODED_LEVELS)
            demux_take(decoder->demux, &frame);
#endif
        sink_state_take(&decoder->state, reader, &frame);
        if (UNLIKELY(frame.type != FRAME_DATA))
            report_oddity(job, reader, &frame);
    }
}

/* Whether an item that starts inside an --offset slice is still to come. */
static bool awaits_item(const struct job *job, struct etm_decoder *decoder, uint64_t slice_end)
{
    if (decoder->state.place.offset < slice_end)
        return true;
#if TD_WITH_OPENCSD
    return job->levels & DECODED_LEVELS && demux_awaits_item(decoder->demux);
#else
    (void)job;
    return false;
#endif
}

/* Reads on past the end of an --offset slice. The core drops the items that start there. */
static void finish_slice(struct job *job, struct etm_decoder *decoder, struct frame_reader *reader,
                         const struct piece *piece)
{
    for (uint64_t end = piece->end; end < piece->run->end && !job->stopped && !decoder->piece_bytes.failed &&
                                    awaits_item(job, decoder, piece->end);) {
        end = min_u64(end + FRAME_SIZE + (end - piece->end), piece->run->end);
        take_frames(job, decoder, reader, end);
    }
    decoder->run = NULL;
}

void etm_decode(struct job *job, const struct piece *piece)
{
    if (!job->backend_decoder)
        job->backend_decoder = calloc(1, sizeof(struct etm_decoder));
    struct etm_decoder *decoder = job->backend_decoder;
    if (!decoder) {
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
        return;
    }
    decoder->piece_bytes.inputs = decoder->earlier_bytes.inputs = job->recording->inputs.items;
    struct sync_lookup lookup = {job, piece->stream, piece->run, &decoder->earlier_bytes};
    struct frame_reader reader =
        frame_reader_of_run(job->recording, &decoder->piece_bytes, piece->stream, piece->run);
    bool goes_on = decoder->run == piece->run && decoder->end == piece->begin;
    if (!goes_on)
        decoder->state = piece->begin == piece->run->begin ? sink_state_afresh(reader.place)
                                                           : sync_index_state_at(&lookup, piece->begin);
    decoder->run = piece->run;
    decoder->end = piece->end;

    job_choose_items(job, ITEMS_ALL);
#if TD_WITH_OPENCSD
    if (job->levels & DECODED_LEVELS &&
        !demux_begin(&decoder->demux, &lookup, piece, &decoder->state, goes_on))
        return;
#endif
    take_frames(job, decoder, &reader, piece->end);
    if (piece->end == selection_stream_end(job->selection, piece->stream))
        finish_slice(job, decoder, &reader, piece);
#if TD_WITH_OPENCSD
    if (job->levels & DECODED_LEVELS)
        demux_end(decoder->demux);
#endif
    if (decoder->piece_bytes.failed || decoder->earlier_bytes.failed)
        job_fail(job, TD_IO_FAILED, READ_FAILED);
}
