/* The value of a field, as text. Inlined into the printer's loop. */
#ifndef CORE_FORMAT_SPELL_VALUES_H
#define CORE_FORMAT_SPELL_VALUES_H

#include "base/digits.h"
#include "base/escape.h"
#include "core/format/program.h"

#include <math.h>
#include <stdio.h>

struct spelled_thread {
    char context[offsetof(struct td_context, time)];
    size_t size;
    char text[2 * LITERAL_CHUNK + DIGITS_SLACK];
};

/* A number of nine digits or more, spelled in two parts. */
struct spelled_number {
    uint64_t value, high;
    size_t high_size;
    char low_text[8], high_text[16 + DIGITS_SLACK];
};

struct speller {
    enum output_format format;
    uint32_t safe_traits; /* of text that needs no escaping */
    bool can_shuffle;
    const struct td_context *spelled_context; /* set it to NULL whenever the output moves */
    const char *context_text;
    size_t context_size;
    struct spelled_thread threads[16];
    struct spelled_number numbers[16];
};

#define PUT_LITERAL(out, text) ((char *)memcpy(out, text, sizeof(text) - 1) + sizeof(text) - 1)

static ALWAYS_INLINE char *put_padded(char *out, const char *text, size_t size)
{
    size_t at = 0;
    do { /* the padding can be the output itself, so both are loaded first */
        vector first = vector_load(text + at), second = vector_load(text + at + sizeof first);
        vector_store(out + at, first);
        vector_store(out + at + sizeof first, second);
    } while ((at += LITERAL_CHUNK) < size);
    return out + size;
}

/* The same for text that is seldom long, such as a name. Stores are what a line's time goes on. */
static ALWAYS_INLINE char *put_brief(char *out, const char *text, size_t size)
{
    memcpy(out, text, sizeof(vector));
    for (size_t at = sizeof(vector); UNLIKELY(at < size); at += sizeof(vector))
        memcpy(out + at, text + at, sizeof(vector));
    return out + size;
}

/* Long numbers are mostly times. These come twice on a line, or differ from the last in the low digits. */
static ALWAYS_INLINE char *put_recent_decimal(struct speller *speller, char *out, uint64_t value)
{
    if (value < TEN_TO_THE_8)
        return put_decimal(out, value);
    struct spelled_number *kept = &speller->numbers[(value >> 36) % COUNT_OF(speller->numbers)];
    if (kept->value != value) {
        uint64_t high = value / TEN_TO_THE_8;
        if (UNLIKELY(kept->high != high)) {
            kept->high = high;
            kept->high_size = (size_t)(put_decimal(kept->high_text, high) - kept->high_text);
        }
        kept->value = value;
        put_eight_digits(kept->low_text, value % TEN_TO_THE_8);
    }
    out = (char *)memcpy(out, kept->high_text, 16) + kept->high_size;
    return (char *)memcpy(out, kept->low_text, 8) + 8;
}

/* Most names are short enough for a few moves that overlap, which cost less than a call. */
static ALWAYS_INLINE char *put_short(char *out, const char *text, size_t size)
{
    if (size - 8 > 24)
        return size ? mempcpy(out, text, size) : out;
    size_t last = size - 8, second = min_u64(8, last), third = min_u64(16, last);
    memcpy(out, text, 8);
    memcpy(out + second, text + second, 8);
    memcpy(out + third, text + third, 8);
    memcpy(out + last, text + last, 8);
    return out + size;
}

static ALWAYS_INLINE char *put_text(const struct speller *speller, char *out, const struct td_text *text)
{
    if (UNLIKELY((text->traits & speller->safe_traits) != speller->safe_traits ||
                 (speller->format == FORMAT_CSV && starts_like_formula(text))))
        return put_escaped(out, text, speller->format);
    return put_short(out, text->data, text->size);
}

static ALWAYS_INLINE char *put_place(const struct speller *speller, char *out, const union td_value *values,
                                     uint64_t present, bool in_color)
{
    out = put_hex(PUT_LITERAL(out, "0x"), values[TD_PLACE_ADDRESS].number, 1);
    if (present & BIT(TD_PLACE_SYMBOL)) {
        out = in_color ? PUT_LITERAL(out, " " SYMBOL_COLOR) : PUT_LITERAL(out, " ");
        out = put_text(speller, out, values[TD_PLACE_SYMBOL].text);
        out = in_color ? PUT_LITERAL(out, RESET "+0x") : PUT_LITERAL(out, "+0x");
        out = put_hex(out, values[TD_PLACE_SYMBOL_OFFSET].number, 1);
    } else if (present & BIT(TD_PLACE_DSO)) {
        out = put_text(speller, PUT_LITERAL(out, " "), values[TD_PLACE_DSO].text);
        out = put_hex(PUT_LITERAL(out, "+0x"), values[TD_PLACE_DSO_OFFSET].number, 1);
    }
    if (present & BIT(TD_PLACE_SOURCE))
        out = put_text(speller, PUT_LITERAL(out, " "), values[TD_PLACE_SOURCE].text);
    return out;
}

/* For what a field's own function has just written. */
static __attribute__((noinline, unused)) char *quote_cell(char *out, char *end)
{
    char copy[TD_MAX_APPEND];
    struct td_text text = td_text_make(out, (size_t)(end - out));
    if (text.traits & TD_TEXT_NO_COMMA)
        return end;
    text.data = memcpy(copy, out, text.size);
    return put_escaped(out, &text, FORMAT_CSV);
}

static inline char *put_custom(const struct speller *speller, char *out, const struct spelling *spelling,
                               uint64_t value)
{
    char *end = spelling->append(out, value);
    return speller->format == FORMAT_CSV ? quote_cell(out, end) : end;
}

static inline char *put_real(char *out, double value)
{
    return out + snprintf(out, 32, fabs(value) < 1e20 ? "%.2f" : "%.6g", isfinite(value) ? value : 0);
}

static ALWAYS_INLINE char *put_flags(char *out, const struct spelling *spelling, uint64_t flags)
{
    bool takes_back = flags && spelling->separator;
    for (; flags; flags &= flags - 1) {
        const struct padded *name = &spelling->names[__builtin_ctzll(flags)];
        out = put_brief(out, name->text, name->size);
    }
    return out - takes_back;
}

static __attribute__((noinline, unused)) char *put_bytes(char *out, const struct td_text *bytes)
{
    size_t whole = bytes->size & ~15U;
    uint8_t rest[16] = {0};
    if (bytes->size > whole)
        memcpy(rest, bytes->data + whole, bytes->size - whole);
    return put_hex_bytes(put_hex_bytes(out, (const uint8_t *)bytes->data, whole), rest, bytes->size - whole);
}

static inline char *put_words(char *out, const struct td_text *words, enum output_format format)
{
    bool quoted = format == FORMAT_JSONL;
    for (size_t at = 0; at + 8 <= words->size; at += 8) {
        if (at)
            *out++ = format == FORMAT_CSV ? ':' : ',';
        *out = '"';
        out = put_hex(PUT_LITERAL(out + quoted, "0x"), load_le(words->data + at, 8), 1);
        *out = '"';
        out += quoted;
    }
    return out;
}

#endif
