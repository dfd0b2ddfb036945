#include "ledger.h"

#include <inttypes.h>
#include <stdlib.h>

/* The losses that leave the bytes around them in order. */
enum { HARMLESS = FX_LOSS_PARTIAL | FX_LOSS_COLLISION };

/* SPE has no sync packet. A reader that starts inside a record gets this many bytes to find its feet. */
enum { SPE_GRACE = 256 };

void fx_ledger_extend(struct fx_ledger *ledger, size_t size)
{
    if (size >= ledger->capacity) {
        ledger->fates = fx_resize(ledger->fates, ledger->capacity, 2 * size + 1, sizeof *ledger->fates);
        ledger->capacity = 2 * size + 1;
    }
    for (; ledger->size < size; ledger->size++)
        ledger->fates[ledger->size].lost = FX_LOSS_OVERWRITTEN;
}

void fx_ledger_add_sync(struct fx_ledger *ledger, uint64_t position)
{
    ledger->syncs = fx_grow_by_one(ledger->syncs, ledger->sync_count, sizeof *ledger->syncs);
    ledger->syncs[ledger->sync_count++] = position;
}

void fx_ledger_add_step(struct fx_ledger *ledger, struct fx_traced_step step)
{
    step.sync = ledger->syncs[ledger->sync_count - 1];
    ledger->steps = fx_grow_by_one(ledger->steps, ledger->step_count, sizeof *ledger->steps);
    ledger->steps[ledger->step_count++] = step;
}

uint64_t fx_ledger_next_sync(const struct fx_ledger *ledger, uint64_t position)
{
    uint64_t found = ledger->size;
    for (size_t i = ledger->sync_count; i > 0 && ledger->syncs[i - 1] >= position; i--)
        found = ledger->syncs[i - 1];
    return found;
}

uint64_t fx_ledger_time_at(const struct fx_ledger *ledger, uint64_t position, uint64_t fallback)
{
    const struct fx_traced_step *steps = ledger->steps, *last = NULL;
    for (size_t i = ledger->step_count; i > 0 && steps[i - 1].proof > position; i--)
        if (!last || steps[i - 1].batch != last->batch || last->sync >= position)
            last = &steps[i - 1];
    return last ? last->time : fallback;
}

struct writer {
    const struct fx_ledger *ledger;
    FILE *file;
    size_t next_step;
    uint64_t noted;       /* The positions up to this have had their say. */
    uint64_t doubted_end; /* Unless 0, a doubt hangs over the steps whose sync point is below this. */
};

static void write_gap(const struct writer *writer, unsigned losses)
{
    static const char *const names[] = {"overwritten", "missing", "truncation", "wrap",
                                        "barrier",     "partial", "collision",  "disabled"};
    fputs("gap", writer->file);
    for (size_t i = 0; i < FX_COUNT(names); i++)
        if (losses >> i & 1)
            fprintf(writer->file, " %s", names[i]);
    fputc('\n', writer->file);
}

static void write_notes_below(struct writer *writer, uint64_t limit)
{
    while (writer->noted + 1 < limit) {
        const struct fx_fate *fate = &writer->ledger->fates[++writer->noted];
        if (fate->reported)
            write_gap(writer, fate->reported);
        if (fate->is_doubtful_seam) {
            fputs("doubt\n", writer->file);
            writer->doubted_end = writer->noted;
        }
    }
}

static void write_step(struct writer *writer, const char *word, const struct fx_traced_step *step)
{
    if (writer->doubted_end && step->sync >= writer->doubted_end) {
        fputs("sync\n", writer->file);
        writer->doubted_end = 0;
    }
    fprintf(writer->file, "%s %" PRIu64 " %" PRIx64 " %" PRIu64 "\n", word, step->tid, step->address,
            step->time);
}

static uint64_t first_sure_position(const struct fx_ledger *ledger, uint64_t begin, uint64_t end)
{
    uint64_t position = begin;
    while (ledger->holds_samples && position < fx_min(end, begin + SPE_GRACE) &&
           !ledger->fates[position].starts_aux_record)
        position++;
    return position;
}

/* For bytes that are all in the file, with no loss among them. */
static void write_unbroken(struct writer *writer, uint64_t begin, uint64_t end)
{
    const struct fx_ledger *ledger = writer->ledger;
    const struct fx_traced_step *steps = ledger->steps;
    uint64_t sure = first_sure_position(ledger, begin, end);
    size_t next = writer->next_step;
    while (next < ledger->step_count && steps[next].sync < begin)
        next++;
    writer->noted = begin;
    for (; next < ledger->step_count && steps[next].proof <= end; next++) {
        write_notes_below(writer, steps[next].proof);
        write_step(writer, steps[next].sync < sure ? "early" : "step", &steps[next]);
    }
    write_notes_below(writer, end);
    writer->next_step = next;
    /* Part of the next proof may have been saved. */
    for (size_t i = next; !ledger->holds_samples && i < ledger->step_count && steps[i].sync < end &&
                          steps[i].batch == steps[next].batch;
         i++)
        write_step(writer, "maybe", &steps[i]);
}

void fx_ledger_write(const struct fx_ledger *ledger, FILE *file)
{
    struct writer writer = {.ledger = ledger, .file = file};
    const struct fx_fate *fates = ledger->fates;
    for (uint64_t at = 0; ledger->size > 0;) {
        bool is_first = at == 0;
        unsigned losses = fates[at].reported;
        for (; at < ledger->size && fates[at].lost; at++)
            losses |= fates[at].lost | fates[at + 1].reported;
        bool is_last = at == ledger->size;
        if (is_first && is_last)
            return;
        /* What a ring overwrote goes with all that was said about it, and a snapshot's edges are no loss. */
        if (losses & FX_LOSS_OVERWRITTEN)
            losses = is_first || is_last ? 0 : FX_LOSS_OVERWRITTEN;
        if (losses || ledger->is_overwritten)
            write_gap(&writer, losses);
        if (is_last)
            return;
        uint64_t begin = at++;
        while (at < ledger->size && !fates[at].lost && !(fates[at].reported & ~HARMLESS))
            at++;
        write_unbroken(&writer, begin, at);
    }
}

void fx_ledger_free(struct fx_ledger *ledger)
{
    free(ledger->fates);
    free(ledger->syncs);
    free(ledger->steps);
}
