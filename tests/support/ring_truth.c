/* Some lines of a ledger are optional and programs repeat themselves, so an item can fit in several places.
 * All of them are followed at once, and the reader is wrong when none is left. */
#include "support/ring_truth.h"

#include "base/array.h"
#include "support/workspace.h"

#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>

enum line_type { STEP, MAYBE, EARLY, GAP, DOUBT, SYNC, STREAM, END };

struct line {
    enum line_type type;
    unsigned causes;
    struct ring_step step;
};

enum { MAX_PLACES = 256, MAX_STREAMS = 8 };

/* The lines that may be next. */
struct places {
    size_t lines[MAX_PLACES], count;
};

struct stream_truth {
    char name[32];
    bool needs_steps;
    struct places places;
    unsigned waiting_causes; /* gaps with no step between them are taken as one */
    bool is_after_step;
};

struct ring_truth {
    ARRAY(struct line) lines;
    struct stream_truth streams[MAX_STREAMS];
    size_t stream_count;
    char fault[160];
};

static unsigned causes_in(const char *text)
{
    static const char *const names[] = {"overwritten", "missing",   "truncation", "wrap",     "barrier",
                                        "partial",     "collision", "unsynced",   "overflow", "disabled"};
    unsigned causes = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        causes |= strstr(text, names[i]) ? 1U << i : 0;
    return causes;
}

bool ring_tally_has_gaps(const struct ring_tally *tally, const char *causes)
{
    return !(causes_in(causes) & ~tally->causes);
}

static struct line parse_line(char *text)
{
    static const char *const words[] = {"step", "maybe", "early", "gap", "doubt", "sync", "stream"};
    struct line line = {0};
    while (line.type < END && strncmp(text, words[line.type], strlen(words[line.type])) != 0)
        line.type++;
    if (line.type <= EARLY) {
        line.step.tid = strtoull(text + strlen(words[line.type]), &text, 10);
        line.step.address = strtoull(text, &text, 16);
        line.step.time = strtoull(text, &text, 10);
    } else if (line.type == GAP) {
        line.causes = causes_in(text);
    }
    return line;
}

struct ring_truth *ring_truth_read(const char *path, struct ring_tally *tally)
{
    struct ring_truth *truth = calloc(1, sizeof *truth);
    char *text = read_whole_file(path, NULL), *rest = NULL;
    if (!truth)
        abort();
    struct stream_truth *stream = truth->streams;
    for (char *next = strtok_r(text, "\n", &rest); next; next = strtok_r(NULL, "\n", &rest)) {
        struct line line = parse_line(next);
        if (line.type == END || (line.type == STREAM && truth->stream_count == MAX_STREAMS) ||
            !ARRAY_PUSH(truth->lines, line))
            cr_assert_fail("cannot take the ledger's line: %s", next);
        if (line.type == STREAM) {
            stream = &truth->streams[truth->stream_count++];
            snprintf(stream->name, sizeof stream->name, "%s", next + strlen("stream "));
            stream->places = (struct places){{truth->lines.count}, 1};
        }
        stream->needs_steps |= line.type == STEP;
        tally->steps += line.type == STEP;
        tally->causes |= line.causes;
    }
    cr_assert(ARRAY_PUSH(truth->lines, (struct line){.type = END}));
    free(text);
    return truth;
}

void ring_truth_free(struct ring_truth *truth)
{
    free(truth->lines.items);
    free(truth);
}

static struct stream_truth *find_stream(struct ring_truth *truth, const char *name)
{
    for (size_t i = 0; name && i < truth->stream_count; i++)
        if (strcmp(truth->streams[i].name, name) == 0)
            return &truth->streams[i];
    return NULL;
}

bool ring_truth_needs_steps(const struct ring_truth *truth, const char *stream)
{
    for (size_t i = 0; i < truth->stream_count; i++)
        if (truth->streams[i].needs_steps && (!stream || strcmp(truth->streams[i].name, stream) == 0))
            return true;
    return false;
}

static void add_place(struct places *places, size_t line)
{
    for (size_t i = 0; i < places->count; i++)
        if (places->lines[i] == line)
            return;
    if (places->count < MAX_PLACES)
        places->lines[places->count++] = line;
}

/* Whether a reader may go past the line without a word. */
static bool is_silent(const struct line *line)
{
    return line->type == DOUBT || line->type == SYNC || (line->type == GAP && !line->causes);
}

static bool is_optional(const struct line *line)
{
    return is_silent(line) || line->type == MAYBE || line->type == EARLY;
}

static void follow_gap(const struct line *lines, size_t at, unsigned causes, struct places *next)
{
    for (;; at++) {
        if (lines[at].type == DOUBT) {
            size_t resumed = at + 1;
            while (lines[resumed].type <= EARLY || lines[resumed].type == DOUBT)
                resumed++;
            add_place(next, resumed);
            at = resumed - 1;
        } else if (lines[at].type == GAP && !(lines[at].causes & ~causes)) {
            add_place(next, at + 1);
        } else if (!is_optional(&lines[at])) {
            return;
        }
    }
}

static void follow_step(const struct line *lines, size_t at, const struct ring_step *step, bool is_after_step,
                        struct places *next)
{
    for (;; at++) {
        const struct line *line = &lines[at];
        if (line->type <= EARLY && line->step.address == step->address &&
            (!step->tid || step->tid == line->step.tid) && (!step->time || step->time == line->step.time))
            add_place(next, at + 1);
        if (!is_silent(line) && (line->type != EARLY || is_after_step))
            return;
    }
}

static const char *move_to(struct ring_truth *truth, struct stream_truth *stream, const struct places *next,
                           const char *what)
{
    if (!next->count) {
        snprintf(truth->fault, sizeof truth->fault, "%s does not fit line %zu of the ledger", what,
                 stream->places.lines[stream->places.count - 1] + 1);
        return truth->fault;
    }
    memcpy(stream->places.lines, next->lines, next->count * sizeof *next->lines);
    stream->places.count = next->count;
    return NULL;
}

static const char *settle_gaps(struct ring_truth *truth, struct stream_truth *stream)
{
    if (!stream->waiting_causes)
        return NULL;
    struct places next = {0};
    for (size_t i = 0; i < stream->places.count; i++)
        follow_gap(truth->lines.items, stream->places.lines[i], stream->waiting_causes, &next);
    stream->waiting_causes = 0;
    stream->is_after_step = false;
    return move_to(truth, stream, &next, "the gap before this");
}

const char *ring_truth_take_gap(struct ring_truth *truth, const char *name, const char *cause)
{
    struct stream_truth *stream = find_stream(truth, name);
    if (!stream || !causes_in(cause))
        return "a gap of an unknown stream or cause";
    stream->waiting_causes |= causes_in(cause);
    return NULL;
}

const char *ring_truth_take_step(struct ring_truth *truth, const char *name, struct ring_step *step)
{
    struct stream_truth *stream = find_stream(truth, name);
    const char *fault = stream ? settle_gaps(truth, stream) : "a step of an unknown stream";
    if (fault)
        return fault;
    struct places next;
    next.count = 0;
    for (size_t i = 0; i < stream->places.count; i++)
        follow_step(truth->lines.items, stream->places.lines[i], step, stream->is_after_step, &next);
    stream->is_after_step = true;
    if (next.count == 1)
        step->time = truth->lines.items[next.lines[0] - 1].step.time;
    char what[64] = "";
    if (!next.count)
        snprintf(what, sizeof what, "step %" PRIu64 " %" PRIx64, step->tid, step->address);
    return move_to(truth, stream, &next, what);
}

const char *ring_truth_finish(struct ring_truth *truth)
{
    for (struct stream_truth *stream = truth->streams; stream < truth->streams + truth->stream_count;
         stream++) {
        const char *fault = settle_gaps(truth, stream);
        struct places ends = {0};
        for (size_t i = 0; i < stream->places.count; i++) {
            size_t at = stream->places.lines[i];
            while (is_optional(&truth->lines.items[at]))
                at++;
            if (truth->lines.items[at].type >= STREAM)
                add_place(&ends, at);
        }
        if (fault || (fault = move_to(truth, stream, &ends, "the stream's end")))
            return fault;
    }
    return NULL;
}
