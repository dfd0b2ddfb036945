#include "backends/etm/segment.h"

/* So many atoms make a block, and so many taken ones a branch, whose item shows the cycles counted before it.
 */
enum { ATOMS_TO_AN_ITEM = 8 };

/* A cancel that reaches back past a context packet takes that away too. */
static void take_cancels(struct segment_reader *reader, uint32_t cancels)
{
    reader->waiting = 0;
    reader->all_atoms -= min_u64(cancels, reader->all_atoms);
    reader->taken_atoms -= min_u64(cancels, reader->taken_atoms);
    if (cancels < reader->atoms) {
        reader->atoms -= cancels;
        return;
    }
    reader->settling = 0;
    reader->atoms = 0;
    reader->is_spoiled |= !reader->summary.anchors;
}

static void take_atoms(struct segment_reader *reader, const struct packet_effect *effect)
{
    struct segment_summary *summary = &reader->summary;
    if (!reader->settling) {
        reader->settling = reader->waiting;
        reader->waiting = 0;
        reader->atoms = 0;
    }
    reader->atoms += effect->atoms;
    reader->taken_atoms += effect->taken_atoms;
    reader->all_atoms += effect->atoms;
    uint64_t enough = (uint64_t)reader->margin + ATOMS_TO_AN_ITEM;
    summary->settled |= (reader->all_atoms > enough ? FACT_BLOCK_CYCLES : 0) |
                        (reader->taken_atoms > enough ? FACT_BRANCH_CYCLES : 0);
    if (reader->atoms <= reader->margin)
        return;
    summary->anchors = true;
    summary->settled |= reader->settling;
    reader->settling = 0;
    reader->atoms = 0;
}

/* Whether a decoder that has read the segment before could take this packet otherwise than a fresh one. */
static bool depends_on_earlier_trace(const struct segment_reader *reader, const struct packet_effect *effect)
{
    bool has_cpu_state = reader->summary.stated & FACT_CPU_STATE;
    if (!reader->summary.opens)
        return effect->is_execution || effect->gives_address;
    return (effect->needs_cpu_state && !has_cpu_state) ||
           (effect->is_execution && !(has_cpu_state && reader->has_address));
}

void segment_take(struct segment_reader *reader, const struct packet_effect *effect)
{
    struct segment_summary *summary = &reader->summary;
    summary->changed |= effect->changes | effect->states;
    if (effect->states & FACT_TIME) {
        summary->first_timestamp = summary->first_timestamp ? summary->first_timestamp : effect->timestamp;
        summary->last_timestamp = effect->timestamp;
    }
    if (reader->is_spoiled)
        return;
    summary->opens |= effect->opens;
    if (!summary->anchors && depends_on_earlier_trace(reader, effect)) {
        *summary = (struct segment_summary){.changed = summary->changed,
                                            .first_timestamp = summary->first_timestamp,
                                            .last_timestamp = summary->last_timestamp};
        reader->is_spoiled = true;
    }
    /* After trouble a decoder waits for the next sync point, so the rest is not taken in. */
    reader->is_spoiled |= effect->is_trouble;
    if (reader->is_spoiled || !summary->opens)
        return;
    summary->late |= effect->is_execution ? (uint8_t)~summary->stated : 0;
    reader->has_address |= effect->gives_address;
    if (effect->cancels)
        take_cancels(reader, effect->cancels);
    else if (effect->atoms)
        take_atoms(reader, effect);
    summary->stated |= effect->states;
    reader->waiting |= effect->states;
}
