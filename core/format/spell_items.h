/* An item's own parts, as text: its context, offset and bytes. Inlined into the printer's loop. */
#ifndef CORE_FORMAT_SPELL_ITEMS_H
#define CORE_FORMAT_SPELL_ITEMS_H

#include "core/format/spell_values.h"

static inline char *put_cpu_and_thread(char *out, const struct td_context *context)
{
    if (context->known & TD_KNOWN_CPU) {
        out = PUT_LITERAL(out, "[00") - (context->cpu >= 10) - (context->cpu >= 100);
        out = PUT_LITERAL(put_signed(out, context->cpu), "] ");
    }
    if (context->known & TD_KNOWN_PID)
        out = PUT_LITERAL(put_signed(out, context->pid), "/");
    if (context->known & TD_KNOWN_TID)
        out = put_signed(out, context->tid);
    return context->known & (TD_KNOWN_PID | TD_KNOWN_TID) ? PUT_LITERAL(out, " ") : out;
}

/* Time changes far more often than the rest, which is kept for a few streams. */
static inline char *put_who(struct speller *speller, char *out, const struct td_context *context)
{
    struct spelled_thread *kept = &speller->threads[(uint32_t)context->cpu % COUNT_OF(speller->threads)];
    if (UNLIKELY(memcmp(kept->context, context, sizeof kept->context) != 0)) {
        memcpy(kept->context, context, sizeof kept->context);
        kept->size = (size_t)(put_cpu_and_thread(kept->text, context) - kept->text);
    }
    if (context->known & TD_KNOWN_TIME)
        out = PUT_LITERAL(put_seconds(out, context->time), " ");
    return put_padded(out, kept->text, kept->size);
}

static inline char *put_trace_id(char *out, uint32_t id)
{
    return PUT_LITERAL(put_hex(PUT_LITERAL(out, "ID:"), id, 1), "; ");
}

static inline char *put_json_context(struct speller *speller, char *out, const struct td_context *context)
{
    if (context->known & TD_KNOWN_STREAM)
        out = put_decimal(PUT_LITERAL(out, ",\"stream\":"), context->stream);
    if (context->known & TD_KNOWN_CPU)
        out = put_signed(PUT_LITERAL(out, ",\"cpu\":"), context->cpu);
    if (context->known & TD_KNOWN_ID)
        out = put_decimal(PUT_LITERAL(out, ",\"id\":"), context->id);
    if (context->known & TD_KNOWN_PID)
        out = put_signed(PUT_LITERAL(out, ",\"pid\":"), context->pid);
    if (context->known & TD_KNOWN_TID)
        out = put_signed(PUT_LITERAL(out, ",\"tid\":"), context->tid);
    if (context->known & TD_KNOWN_TIME)
        out = PUT_LITERAL(put_recent_decimal(speller, PUT_LITERAL(out, ",\"time\":\""), context->time), "\"");
    return context->known & TD_KNOWN_STREAM ? PUT_LITERAL(out, ",\"offset\":") : out;
}

/* Each adds to a finished line those of the later members that are `known`. */
static inline char *extend_json_line(struct speller *speller, char *out, const struct td_full_context *full,
                                     uint32_t known)
{
    out -= strlen("}\n");
    if (known & TD_KNOWN_COMM)
        out = PUT_LITERAL(put_text(speller, PUT_LITERAL(out, ",\"comm\":\""), full->comm), "\"");
    if (known & TD_KNOWN_TICKS)
        out = PUT_LITERAL(put_recent_decimal(speller, PUT_LITERAL(out, ",\"ticks\":\""), full->ticks), "\"");
    if (known & TD_KNOWN_CYCLES)
        out = put_decimal(PUT_LITERAL(out, ",\"cycles\":"), full->cycles);
    if (known & TD_KNOWN_GUEST)
        out = PUT_LITERAL(out, ",\"guest\":true");
    if (known & TD_KNOWN_ASSUMED)
        out = PUT_LITERAL(out, ",\"assumed\":true");
    return PUT_LITERAL(out, "}\n");
}

static inline char *extend_text_line(char *out, const struct td_full_context *full, uint32_t known)
{
    out -= strlen("\n");
    if (known & TD_KNOWN_TICKS && !(full->context.known & TD_KNOWN_TIME))
        out = put_decimal(PUT_LITERAL(out, " ticks="), full->ticks);
    if (known & TD_KNOWN_CYCLES)
        out = put_decimal(PUT_LITERAL(out, " cycles="), full->cycles);
    if (known & TD_KNOWN_GUEST)
        out = PUT_LITERAL(out, " [guest]");
    if (known & TD_KNOWN_ASSUMED)
        out = PUT_LITERAL(out, " [assumed]");
    return PUT_LITERAL(out, "\n");
}

/* Neighbouring items share a context, so it is spelled on the first one's line and copied from there. */
static ALWAYS_INLINE char *put_context(struct speller *speller, char *out, const struct td_context *context,
                                       char *(*spell)(struct speller *, char *, const struct td_context *))
{
    if (speller->spelled_context == context)
        return put_padded(out, speller->context_text, speller->context_size);
    char *end = spell(speller, out, context);
    speller->spelled_context = context;
    speller->context_text = out;
    speller->context_size = (size_t)(end - out);
    return end;
}

static ALWAYS_INLINE uint64_t offset_in_buffer(const struct td_item *item)
{
    return item->offset - item->context->buffer_start;
}

static ALWAYS_INLINE bool has_short_cells(uint64_t offset, size_t size)
{
    return size - 1 < MOST_SHORT_CELLS && offset <= UINT32_MAX;
}

static ALWAYS_INLINE char *put_offset_and_cells(const struct speller *speller, char *out,
                                                const struct td_item *item)
{
    static const uint8_t none[16];
    out = PUT_LITERAL(put_hex(out, offset_in_buffer(item), 8), ": ");
    size_t at = 0;
    for (; UNLIKELY(item->size - at > 16); at += 16)
        out = put_cells(out, item->bytes + at, 16, speller->can_shuffle);
    char *end = put_cells(out, item->size ? item->bytes + at : none, item->size - at, speller->can_shuffle);
    return PUT_LITERAL(at ? out + 3 * (item->size - at) : end, " ");
}

static ALWAYS_INLINE char *put_packet_columns(const struct speller *speller, char *out,
                                              const struct td_item *item)
{
    if (LIKELY(has_short_cells(offset_in_buffer(item), item->size)))
        return put_short_columns(out, (uint32_t)offset_in_buffer(item), item->bytes, item->size,
                                 speller->can_shuffle);
    return put_offset_and_cells(speller, PUT_LITERAL(out, ".  "), item);
}

static inline char *put_hexdump(const struct speller *speller, char *out, const struct td_item *item)
{
    out = PUT_LITERAL(put_offset_and_cells(speller, out, item), " ");
    for (size_t at = 0; at < item->size; at += 16) {
        vector bytes = vector_load(item->bytes + at);
        vector printable = (vector)((signed_vector)(bytes + 1) > ' ');
        vector_store(out + at, (bytes & printable) | ('.' & ~printable));
    }
    return out + item->size;
}

static ALWAYS_INLINE char *put_function(const struct speller *speller, char *out, const union td_value *place,
                                        uint64_t present, bool in_color)
{
    if (LIKELY(present & BIT(TD_PLACE_SYMBOL))) {
        out = put_text(speller, in_color ? PUT_LITERAL(out, SYMBOL_COLOR) : out, place[TD_PLACE_SYMBOL].text);
        return in_color ? PUT_LITERAL(out, RESET) : out;
    }
    if (present & BIT(TD_PLACE_DSO))
        return put_hex(PUT_LITERAL(put_text(speller, out, place[TD_PLACE_DSO].text), "+0x"),
                       place[TD_PLACE_DSO_OFFSET].number, 1);
    return present & BIT(TD_PLACE_ADDRESS)
               ? put_hex(PUT_LITERAL(out, "0x"), place[TD_PLACE_ADDRESS].number, 1)
               : PUT_LITERAL(out, "[unknown]");
}

/* A line of the call tree. A depth that is too great to indent is given as a number. */
static ALWAYS_INLINE char *put_call(const struct speller *speller, char *out, const struct td_item *item,
                                    bool in_color)
{
    const union td_value *values = item->values, *place = values + TD_CALL_PLACE;
    uint64_t depth = values[TD_CALL_DEPTH].number, present = item->present >> TD_CALL_PLACE,
             kind = values[TD_CALL_KIND].number;
    memset(out, ' ', 2 * MOST_INDENTED_DEPTH);
    if (LIKELY(depth < MOST_INDENTED_DEPTH))
        out += 2 * depth;
    else
        out =
            PUT_LITERAL(put_signed(PUT_LITERAL(out + ((int64_t)depth < 0 ? 0 : 2 * MOST_INDENTED_DEPTH), "["),
                                   (int64_t)depth),
                        "] ");
    if (values[TD_CALL_EVENT].number == TD_CALL_ENTER) {
        out = PUT_LITERAL(put_function(speller, out, place, present, in_color), " {");
        if (UNLIKELY(present & BIT(TD_PLACE_SOURCE)))
            out = put_text(speller, PUT_LITERAL(out, " "), place[TD_PLACE_SOURCE].text);
    } else {
        out = PUT_LITERAL(put_function(speller, PUT_LITERAL(out, "} "), place, present, in_color), ": ");
        out = values[TD_CALL_PARTIAL].number ? PUT_LITERAL(out, "at least ") : out;
        out = PUT_LITERAL(put_decimal(out, values[TD_CALL_INSTRUCTIONS].number), " instructions") -
              (values[TD_CALL_INSTRUCTIONS].number == 1);
        if (td_item_has(item, TD_CALL_DURATION))
            out = PUT_LITERAL(put_decimal(PUT_LITERAL(out, ", "), values[TD_CALL_DURATION].number), " ns");
    }
    if (LIKELY(kind == TD_CALL_CALL || kind == TD_CALL_RETURN))
        return out;
    return PUT_LITERAL(stpcpy(PUT_LITERAL(out, " ("), item->kind->fields[TD_CALL_KIND].names[kind]), ")");
}

static ALWAYS_INLINE char *put_number(char *out, const struct spelling *spelling, union td_value value)
{
    return spelling->then == OP_SIGNED    ? put_signed(out, value.signed_number)
           : spelling->then == OP_SECONDS ? put_seconds(out, value.number)
           : spelling->then == OP_HEX     ? put_hex(out, value.number, spelling->width)
                                          : put_decimal(out, value.number);
}

static ALWAYS_INLINE char *put_member(struct speller *speller, char *out, const struct spelling *spelling,
                                      union td_value value)
{
    if (spelling->then == OP_DECIMAL)
        return put_recent_decimal(speller, out, value.number);
    if (spelling->then == OP_TEXT)
        return put_text(speller, out, value.text);
    if (spelling->then == OP_NAME)
        return put_padded(out, spelling->names[true].text, spelling->names[true].size);
    return put_number(out, spelling, value);
}

#endif
