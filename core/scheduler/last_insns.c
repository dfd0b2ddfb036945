#include "core/scheduler/last_insns.h"
#include "base/columns.h"
#include "core/calls/call_items.h"
#include "core/execution/crossings.h"
#include "core/execution/disassembler.h"
#include "core/execution/t32.h"
#include "core/job/job_private.h"
#include "core/places/images.h"
#include "core/scheduler/cuts.h"

enum { SHOWN_INSNS = 16, FIRST_LOOK_BACK = 256, MOST_LOOK_BACK = 1 << 20 };

struct kept_insn {
    union td_value values[TD_INSN_FILE + TD_SOURCE_FIELDS];
    uint64_t present, offset;
    uint8_t bytes[MAX_INSN_SIZE];
    size_t size;
    char text[INSN_TEXT_ROOM];
};

struct insn_ring {
    struct kept_insn insns[SHOWN_INSNS];
    uint64_t count;
    bool follows_loss; /* earlier instructions do not lead straight to these */
    bool is_broken;    /* nor do these to any later ones */
};

struct last_insns {
    struct selection selection;
    struct view view;
    struct cutter cutter;
    struct job *job;
    struct disassembler disassembler;
    const struct td_context *context; /* whose instructions are wanted */
    const struct log_entry *entry;
    struct insn_ring ring, at_interruption;
    bool has_interruption;
};

static bool agree_on(const struct td_context *a, const struct td_context *b, uint32_t known, int64_t first,
                     int64_t second)
{
    return (a->known & known) == (b->known & known) && (!(a->known & known) || first == second);
}

static void keep_insn(struct insn_ring *ring, const struct td_item *item)
{
    struct kept_insn *kept = &ring->insns[ring->count++ % SHOWN_INSNS];
    memcpy(kept->values, item->values, sizeof kept->values);
    kept->present = item->present & ~BIT(TD_INSN_TEXT);
    kept->offset = item->offset;
    kept->size = min_u64(item->size, sizeof kept->bytes);
    memcpy(kept->bytes, item->bytes, kept->size);
    const struct td_text *text = td_item_has(item, TD_INSN_TEXT) ? item->values[TD_INSN_TEXT].text : NULL;
    size_t size = text ? min_u64(text->size, sizeof kept->text - 1) : 0;
    *(char *)mempcpy(kept->text, text ? text->data : "", size) = '\0';
}

static bool take_batch(void *receiver, const struct td_batch *batch)
{
    struct last_insns *last = receiver;
    const struct td_context *wanted = last->context;
    for (const struct td_item *item = batch->items; item < batch->items + batch->count; item++) {
        const struct td_context *context = item->context;
        bool is_of_source = agree_on(context, wanted, TD_KNOWN_ID, context->id, wanted->id);
        if (item->kind->level & PROBLEM_LEVELS) {
            last->ring.is_broken |= is_of_source || !(context->known & TD_KNOWN_ID);
        } else if (!is_of_source || !agree_on(context, wanted, TD_KNOWN_TID, context->tid, wanted->tid)) {
            continue;
        } else if (item->kind == &insn_kind) {
            if (last->ring.is_broken)
                last->ring = (struct insn_ring){.follows_loss = true};
            keep_insn(&last->ring, item);
        } else if (last->entry->kind != CROSS_FALL && item->offset == last->entry->offset &&
                   td_item_has(item, TD_BRANCH_FROM) &&
                   item->values[TD_BRANCH_FROM].number == last->entry->at.address) {
            last->at_interruption = last->ring;
            last->has_interruption = true;
        }
    }
    return true;
}

struct last_insns *last_insns_create(const struct view *view)
{
    struct last_insns *last = calloc(1, sizeof *last);
    if (!last)
        return NULL;
    last->selection = *view->selection;
    last->selection.levels = TD_LEVEL_INSN | TD_LEVEL_BRANCH;
    last->selection.where = NULL;
    last->view = *view;
    last->view.selection = &last->selection;
    cutter_init(&last->cutter, &last->view);
    if ((last->job = job_create(&last->view, take_batch, last)))
        return last;
    free(last);
    return NULL;
}

void last_insns_free(struct last_insns *last)
{
    if (!last)
        return;
    job_destroy(last->job);
    stream_reader_free(&last->cutter.reader);
    disassembler_free(&last->disassembler);
    free(last);
}

/* Returns the instructions that ran before the entry's, from an offset on. */
static const struct insn_ring *decode_from(struct last_insns *last, const struct stream *stream,
                                           uint64_t begin)
{
    last->ring = (struct insn_ring){0};
    last->has_interruption = false;
    last->selection.bytes = (struct td_span){begin, last->entry->offset};
    uint64_t end = selection_stream_end(&last->selection, stream);
    for (struct stream_progress progress = cutter_seek(&last->cutter, stream, begin);
         progress.done < end && !last->job->stopped;) {
        struct piece piece = cutter_next(&last->cutter, stream, &progress, end);
        job_decode_piece(last->job, &piece);
    }
    job_flush(last->job);
    return last->has_interruption ? &last->at_interruption : &last->ring;
}

static void emit_insn(struct job *job, const struct kept_insn *kept, const struct td_full_context *context,
                      bool is_interrupted)
{
    struct td_item *item = emit_aside(job, &backtrace_kinds[BACKTRACE_INSN], kept->offset, context);
    memcpy(item->values, kept->values, sizeof kept->values);
    item->present = kept->present;
    item_set(item, COUNT_OF(kept->values), is_interrupted);
    item_set_text(item, TD_INSN_TEXT,
                  *kept->text ? job_copy_text(job, kept->text, strlen(kept->text)) : NULL);
    const uint8_t *bytes = job_copy_bytes(job, kept->bytes, kept->size);
    item_set_bytes(item, bytes, bytes ? kept->size : 0);
}

static bool take_text(void *context, size_t size, const char *mnemonic, const char *operands)
{
    struct kept_insn *kept = context;
    kept->size = size;
    insn_text(kept->text, mnemonic, operands);
    return false;
}

/* The IT state at an address, as far as the instructions that lead straight to it show. */
static uint8_t it_state_at(const struct insn_ring *ring, uint64_t address)
{
    uint8_t state = 0;
    uint64_t next = address;
    for (uint64_t i = ring->count - min_u64(ring->count, SHOWN_INSNS); i < ring->count; i++) {
        const struct kept_insn *insn = &ring->insns[i % SHOWN_INSNS];
        uint64_t at = insn->values[TD_PLACE_ADDRESS].number;
        state = it_state_after(at == next ? state : 0, insn->bytes);
        next = at + insn->size;
    }
    return next == address ? state : 0;
}

/* It never finished, so no trace lists it. */
static void emit_interrupted_insn(struct last_insns *last, struct job *job, const struct insn_ring *ring,
                                  const struct td_full_context *context)
{
    const struct location *at = &last->entry->at;
    struct kept_insn kept = {.offset = last->entry->offset};
    struct td_item item = {.values = kept.values};
    item_set_location(job, &item, TD_INSN_PLACE, TD_INSN_FILE,
                      &(struct location){at->scope->function, at->address, at->dso_offset});
    kept.present = item.present;
    size_t size =
        at->scope->image ? td_image_read(at->scope->image, at->dso_offset, kept.bytes, sizeof kept.bytes) : 0;
    enum isa isa = (enum isa)last->entry->depth;
    disassemble(&last->disassembler, isa, isa == ISA_T32 ? it_state_at(ring, at->address) : 0, at->address,
                kept.bytes, size, take_text, &kept);
    emit_insn(job, &kept, context, true);
}

void last_insns_emit(struct last_insns *last, struct job *job, const struct log_entry *entry,
                     const struct td_full_context *context)
{
    const struct stream *stream = &job->recording->streams.items[context->context.stream];
    uint64_t first = job->selection->bytes.first, offset = min_u64(entry->offset, stream->info.bytes - 1);
    last->context = &context->context;
    last->entry = entry;
    const struct insn_ring *ring;
    for (uint64_t span = FIRST_LOOK_BACK;; span *= 8) {
        uint64_t begin = max_u64(first, offset - min_u64(offset, span));
        ring = decode_from(last, stream, begin);
        if (ring->count >= SHOWN_INSNS || ring->follows_loss || begin == first || span >= MOST_LOOK_BACK)
            break;
    }
    if (last->job->stopped)
        job_fail(job, last->job->core->failure.status, last->job->core->failure.message);
    for (uint64_t i = ring->count - min_u64(ring->count, SHOWN_INSNS); i < ring->count; i++)
        emit_insn(job, &ring->insns[i % SHOWN_INSNS], context, false);
    bool has_finished =
        ring->count &&
        ring->insns[(ring->count - 1) % SHOWN_INSNS].values[TD_PLACE_ADDRESS].number == entry->at.address;
    if (entry->kind == CROSS_EXCEPTION && !has_finished)
        emit_interrupted_insn(last, job, ring, context);
}
