#include "backends/etm/piece.h"

#include "backends/etm/opencsd/demux.h"
#include "backends/etm/survey.h"
#include "core/model/error.h"

/* Enough to finish a packet that the end of a piece splits. */
enum { READ_ON = 4 * FRAME_SIZE };

enum { TAIL_SURVEY_SIZE = 16 << 20 };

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

struct worker {
    struct stream_reader side_reader; /* for the survey and for replays */
    struct stream_reader reader;
    struct survey survey;
    struct demux *demux;
};

void etm_free_worker(void *opaque)
{
    struct worker *worker = opaque;
    if (!worker)
        return;
#if TD_WITH_OPENCSD
    demux_free(worker->demux);
#endif
    stream_reader_free(&worker->side_reader);
    stream_reader_free(&worker->reader);
    free(worker);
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

/* A worker takes the pieces of a run in order, so its survey reads each byte once. */
static void survey_up_to(struct worker *worker, const struct job *job, const struct piece *piece)
{
    struct survey *survey = &worker->survey;
    /* A tail must not cost a pass over the whole run. */
    uint64_t reach = job->selection->asked.tail ? TAIL_SURVEY_SIZE : UINT64_MAX;
    if (!survey->run || survey->run != piece->run || survey->reader.place.offset > piece->start)
        survey_start(survey, job->recording, &worker->side_reader, piece->stream, piece->run,
                     piece->start - min_u64(piece->start - piece->run->begin, reach));
    if (piece->start > piece->run->begin)
        survey_advance(survey, piece->start);
}

static void read_frames(struct job *job, struct worker *worker, struct frame_reader *reader)
{
    struct frame frame = {0};
    while (!job->stopped && reader->place.offset < reader->expected_end && frame_next(reader, &frame)) {
        if (job->levels & TD_LEVEL_RAW)
            show_raw(job, reader, &frame);
#if TD_WITH_OPENCSD
        if (job->levels & DECODED_LEVELS)
            demux_take(worker->demux, &frame);
#else
        (void)worker;
#endif
        if (UNLIKELY(frame.type != FRAME_DATA))
            report_oddity(job, reader, &frame);
    }
}

void etm_decode(struct job *job, const struct piece *piece)
{
    if (!job->backend_worker)
        job->backend_worker = calloc(1, sizeof(struct worker));
    struct worker *worker = job->backend_worker;
    if (!worker) {
        job_fail(job, TD_NO_MEMORY, OUT_OF_MEMORY);
        return;
    }
    worker->reader.inputs = worker->side_reader.inputs = job->recording->inputs.items;
    survey_up_to(worker, job, piece);

    struct frame_reader reader = worker->survey.reader;
    reader.bytes = &worker->reader;
    reader.window_end = 0;
    reader.expected_end = min_u64(piece->end + READ_ON, piece->run->end);
#if TD_WITH_OPENCSD
    if ((job->levels & DECODED_LEVELS) && !demux_begin(&worker->demux, job, piece, &worker->survey))
        return;
#endif
    read_frames(job, worker, &reader);
#if TD_WITH_OPENCSD
    if (job->levels & DECODED_LEVELS) {
        while (!job->stopped && !worker->reader.failed && reader.place.offset < piece->run->end &&
               demux_awaits_packet(worker->demux)) {
            reader.expected_end = min_u64(reader.place.offset + KIB(4), piece->run->end);
            read_frames(job, worker, &reader);
        }
        demux_end(worker->demux);
    }
#endif
    if (worker->reader.failed || worker->side_reader.failed)
        job_fail(job, TD_IO_FAILED, READ_FAILED);
}
