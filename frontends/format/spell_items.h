/* An item's own parts, as text: its context, offset and bytes. Inlined into the printer's loop. */
#ifndef FORMAT_SPELL_ITEMS_H
#define FORMAT_SPELL_ITEMS_H

#include "format/spell_values.h"

static inline char *put_who(char *out, const struct td_context *context)
{
    if (context->known & TD_KNOWN_TIME)
        out = PUT_LITERAL(put_seconds(out, context->time), " ");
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

static ALWAYS_INLINE char *put_trace_id(char *out, uint32_t id)
{
    out = PUT_LITERAL(out, "ID:");
    if (UNLIKELY(id > UINT8_MAX))
        return PUT_LITERAL(put_hex(out, id, 1), "; ");
    *out = "0123456789abcdef"[id >> 4];
    out += id > 15;
    *out++ = "0123456789abcdef"[id & 15];
    return PUT_LITERAL(out, "; ");
}

static inline char *put_json_context(char *out, const struct td_context *context)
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
        out = PUT_LITERAL(put_decimal(PUT_LITERAL(out, ",\"time\":\""), context->time), "\"");
    return context->known & TD_KNOWN_STREAM ? PUT_LITERAL(out, ",\"offset\":") : out;
}

/* Neighbouring items share a context, so it is spelled once for all of them. */
static ALWAYS_INLINE char *put_context(struct speller *speller, char *out, const struct td_context *context,
                                       char *(*spell)(char *, const struct td_context *))
{
    if (speller->spelled_context != context) {
        speller->spelled_context = context;
        speller->context_size = (size_t)(spell(speller->context_text, context) - speller->context_text);
    }
    return put_padded(out, speller->context_text, speller->context_size);
}

static ALWAYS_INLINE char *put_offset_and_cells(const struct speller *speller, char *out,
                                                const struct td_item *item)
{
    static const uint8_t none[16];
    uint64_t offset = item->offset - item->context->buffer_start;
    if (LIKELY(item->size - 1 < 8 && offset <= UINT32_MAX))
        return PUT_LITERAL(
            put_short_cells(out, (uint32_t)offset, item->bytes, item->size, speller->can_shuffle), " ");
    out = PUT_LITERAL(put_hex(out, offset, 8), ": ");
    size_t at = 0;
    for (; UNLIKELY(item->size - at > 16); at += 16)
        out = put_cells(out, item->bytes + at, 16, speller->can_shuffle);
    char *end = put_cells(out, item->size ? item->bytes + at : none, item->size - at, speller->can_shuffle);
    return PUT_LITERAL(at ? out + 3 * (item->size - at) : end, " ");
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

static ALWAYS_INLINE union td_value member_of(const struct td_item *item, enum member member)
{
    const struct td_context *context = item->context;
    switch (member) {
    case MEMBER_STREAM:
        return (union td_value){.number = context->stream};
    case MEMBER_CPU:
        return (union td_value){.signed_number = context->cpu};
    case MEMBER_ID:
        return (union td_value){.number = context->id};
    case MEMBER_PID:
        return (union td_value){.signed_number = context->pid};
    case MEMBER_TID:
        return (union td_value){.signed_number = context->tid};
    case MEMBER_TIME:
        return (union td_value){.number = context->time};
    default:
        return (union td_value){.number = item->offset};
    }
}

static ALWAYS_INLINE char *put_member(char *out, const struct step *step, union td_value value)
{
    return step->then == OP_HEX       ? put_hex(out, value.number, step->width)
           : step->then == OP_SECONDS ? put_seconds(out, value.number)
           : step->then == OP_SIGNED  ? put_signed(out, value.signed_number)
                                      : put_decimal(out, value.number);
}

#endif
