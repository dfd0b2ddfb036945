/* Runs the programs. A line reserves the most that it can need, and then appends unchecked. */
#include "format/printer.h"

#include "base/table.h"
#include "format/digits.h"
#include "format/escape.h"
#include "format/program.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { RECENT_KINDS = 512, CONTEXT_TEXT_SIZE = 128 };

struct compiled {
    struct table_key key;
    struct program program;
};

struct recent {
    const struct td_kind *kind;
    struct program program;
};

struct printer {
    const struct print_style *style;
    enum output_format format;
    uint32_t safe_traits; /* of text that needs no escaping */
    bool can_shuffle;
    struct arena arena;
    struct table programs;

    const struct td_context *spelled_context;
    size_t context_size;
    char context_text[CONTEXT_TEXT_SIZE + DIGITS_SLACK];
    struct recent recent[RECENT_KINDS];
};

struct printer *printer_create(const struct print_style *style)
{
    struct printer *printer = calloc(1, sizeof *printer);
    if (printer) {
        printer->style = style;
        printer->format = style->format;
        printer->safe_traits = TD_TEXT_PLAIN | (style->format == FORMAT_CSV ? TD_TEXT_NO_COMMA : 0);
        printer->can_shuffle = vector_can_shuffle();
    }
    return printer;
}

void printer_free(struct printer *printer)
{
    if (!printer)
        return;
    arena_free(&printer->arena);
    table_free(&printer->programs);
    free(printer);
}

static bool recall_program(struct printer *printer, const struct td_kind *kind, struct recent *recent)
{
    struct compiled *compiled =
        table_find_or_add(&printer->programs, sizeof *compiled, (struct table_key){(uintptr_t)kind, 0});
    if (!compiled || (!compiled->program.steps &&
                      !program_compile(&compiled->program, kind, printer->style, &printer->arena)))
        return false;
    *recent = (struct recent){kind, compiled->program};
    return true;
}

#define PUT_LITERAL(out, text) ((char *)memcpy(out, text, sizeof(text) - 1) + sizeof(text) - 1)

static char *put_who(char *out, const struct td_context *context)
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

static char *put_json_context(char *out, const struct td_context *context)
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

static ALWAYS_INLINE char *put_padded(char *out, const char *text, size_t size)
{
    size_t at = 0;
    do
        memcpy(out + at, text + at, LITERAL_CHUNK);
    while ((at += LITERAL_CHUNK) < size);
    return out + size;
}

/* Neighbouring items share a context, so it is spelled once for all of them. */
static ALWAYS_INLINE char *put_context(struct printer *printer, char *out, const struct td_context *context,
                                       char *(*spell)(char *, const struct td_context *))
{
    if (printer->spelled_context != context) {
        printer->spelled_context = context;
        printer->context_size = (size_t)(spell(printer->context_text, context) - printer->context_text);
    }
    return put_padded(out, printer->context_text, printer->context_size);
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

static ALWAYS_INLINE char *put_text(const struct printer *printer, char *out, const struct td_text *text)
{
    if (UNLIKELY((text->traits & printer->safe_traits) != printer->safe_traits ||
                 (printer->format == FORMAT_CSV && starts_like_formula(text))))
        return put_escaped(out, text, printer->format);
    return put_short(out, text->data, text->size);
}

static ALWAYS_INLINE char *put_place(const struct printer *printer, char *out, const union td_value *values,
                                     uint64_t present, bool in_color)
{
    out = put_hex(PUT_LITERAL(out, "0x"), values[TD_PLACE_ADDRESS].number, 1);
    if (present & BIT(TD_PLACE_SYMBOL)) {
        out = in_color ? PUT_LITERAL(out, " " SYMBOL_COLOR) : PUT_LITERAL(out, " ");
        out = put_text(printer, out, values[TD_PLACE_SYMBOL].text);
        out = in_color ? PUT_LITERAL(out, RESET "+0x") : PUT_LITERAL(out, "+0x");
        out = put_hex(out, values[TD_PLACE_SYMBOL_OFFSET].number, 1);
    } else if (present & BIT(TD_PLACE_DSO)) {
        out = put_text(printer, PUT_LITERAL(out, " "), values[TD_PLACE_DSO].text);
        out = put_hex(PUT_LITERAL(out, "+0x"), values[TD_PLACE_DSO_OFFSET].number, 1);
    }
    if (present & BIT(TD_PLACE_SOURCE))
        out = put_text(printer, PUT_LITERAL(out, " "), values[TD_PLACE_SOURCE].text);
    return out;
}

static char *put_custom(const struct printer *printer, char *out, const struct step *step, uint64_t value)
{
    char *end = step->append(out, value);
    if (printer->format != FORMAT_CSV)
        return end;
    char copy[TD_MAX_APPEND];
    struct td_text text = td_text_make(out, (size_t)(end - out));
    if (text.traits & TD_TEXT_NO_COMMA)
        return end;
    text.data = memcpy(copy, out, text.size);
    return put_escaped(out, &text, FORMAT_CSV);
}

static char *put_real(char *out, double value)
{
    return out + snprintf(out, 32, fabs(value) < 1e20 ? "%.2f" : "%.6g", isfinite(value) ? value : 0);
}

static ALWAYS_INLINE char *put_flags(char *out, const struct step *step, uint64_t flags)
{
    bool takes_back = flags && step->separator;
    for (; flags; flags &= flags - 1) {
        const struct padded *name = &step->names[__builtin_ctzll(flags)];
        out = put_padded(out, name->text, name->size);
    }
    return out - takes_back;
}

static char *put_bytes(char *out, const struct td_text *bytes)
{
    size_t whole = bytes->size & ~15U;
    uint8_t rest[16] = {0};
    if (bytes->size > whole)
        memcpy(rest, bytes->data + whole, bytes->size - whole);
    return put_hex_bytes(put_hex_bytes(out, (const uint8_t *)bytes->data, whole), rest, bytes->size - whole);
}

static char *put_words(char *out, const struct td_text *words, enum output_format format)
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

static ALWAYS_INLINE char *put_offset_and_cells(const struct printer *printer, char *out,
                                                const struct td_item *item)
{
    static const uint8_t none[16];
    uint64_t offset = item->offset - item->context->buffer_start;
    if (LIKELY(item->size - 1 < 8 && offset <= UINT32_MAX))
        return PUT_LITERAL(
            put_short_cells(out, (uint32_t)offset, item->bytes, item->size, printer->can_shuffle), " ");
    out = PUT_LITERAL(put_hex(out, offset, 8), ": ");
    size_t at = 0;
    for (; UNLIKELY(item->size - at > 16); at += 16)
        out = put_cells(out, item->bytes + at, 16, printer->can_shuffle);
    char *end = put_cells(out, item->size ? item->bytes + at : none, item->size - at, printer->can_shuffle);
    return PUT_LITERAL(at ? out + 3 * (item->size - at) : end, " ");
}

static char *put_hexdump(const struct printer *printer, char *out, const struct td_item *item)
{
    out = PUT_LITERAL(put_offset_and_cells(printer, out, item), " ");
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

static ALWAYS_INLINE char *run_program(struct printer *printer, const struct step *step,
                                       const struct td_item *item, char *out)
{
    const union td_value *values = item->values;
    const uint64_t absent = ~item->present;
    const uint32_t unknown = ~item->context->known;
    /* Most lines are those of packets, which start this way. */
    if (step->operation == OP_PACKET_COLUMNS && !step->literal_size && !(unknown & TD_KNOWN_STREAM)) {
        out = put_offset_and_cells(printer, PUT_LITERAL(out, ".  "), item);
        step++;
    }
    const char *text_start = out;
    for (;; step++) {
        memcpy(out, step->literal, LITERAL_CHUNK);
        if (UNLIKELY(step->literal_size > LITERAL_CHUNK))
            memcpy(out + LITERAL_CHUNK, step->literal + LITERAL_CHUNK, LITERAL_CHUNK);
        if ((absent & step->needed_fields) | (unknown & step->needed_context)) {
            out += step->literal_size_unmet;
            step += step->operation == OP_SKIP_IF_UNMET ? step->width : 0;
            continue;
        }
        out += step->literal_size;
        switch ((enum operation)step->operation) {
        case OP_END:
            return out;
        case OP_LITERAL:
            continue;
        case OP_SKIP:
        case OP_SKIP_IF_UNMET:
            if ((step->operation == OP_SKIP) == (!step->needs_truth || values[step->field].number))
                step += step->width;
            continue;
        case OP_DECIMAL:
            out = put_decimal(out, values[step->field].number);
            break;
        case OP_SIGNED:
            out = put_signed(out, values[step->field].signed_number);
            break;
        case OP_HEX:
            out = put_hex(out, values[step->field].number, step->width);
            break;
        case OP_UPPER_HEX:
            out = put_upper_hex(out, values[step->field].number, step->width);
            break;
        case OP_SECONDS:
            out = put_seconds(out, values[step->field].number);
            break;
        case OP_REAL:
            out = put_real(out, values[step->field].real);
            break;
        case OP_NAME: {
            uint64_t index = values[step->field].number;
            out = LIKELY(index < step->name_count)
                      ? put_padded(out, step->names[index].text, step->names[index].size)
                      : put_decimal(out, index);
            break;
        }
        case OP_FLAGS:
            out = put_flags(out, step, values[step->field].number);
            break;
        case OP_CUSTOM:
            out = put_custom(printer, out, step, values[step->field].number);
            break;
        case OP_TEXT: /* an image starts with its name */
            out = put_text(printer, out, values[step->field].text);
            break;
        case OP_BYTES:
            out = put_bytes(out, values[step->field].text);
            break;
        case OP_WORDS:
            out = put_words(out, values[step->field].text, printer->format);
            break;
        case OP_MEMBER:
            out = put_member(out, step, member_of(item, step->field));
            break;
        case OP_ITEM_BYTES:
            if (UNLIKELY(!item->size)) {
                out -= step->literal_size - step->literal_size_unmet;
                continue;
            }
            out = put_hex_bytes(out, item->bytes, item->size);
            break;
        case OP_PACKET_COLUMNS:
            if (LIKELY(!(unknown & TD_KNOWN_STREAM)))
                out = put_offset_and_cells(printer, PUT_LITERAL(out, ".  "), item);
            text_start = out;
            continue;
        case OP_HEXDUMP:
            out = put_hexdump(printer, out, item);
            continue;
        case OP_PLACE:
            out = put_place(printer, out, values + step->field, item->present >> step->field, step->width);
            continue;
        case OP_WHO:
            out = put_context(printer, out, item->context, put_who);
            continue;
        case OP_TRACE_ID:
            out = unknown & TD_KNOWN_ID ? out : put_trace_id(out, item->context->id);
            continue;
        case OP_JSON_PLACE:
            out = put_context(printer, out, item->context, put_json_context);
            out = unknown & TD_KNOWN_STREAM ? out : put_decimal(out, item->offset);
            continue;
        case OP_COLUMN:
            do
                *out++ = ' ';
            while (out - text_start < step->width);
            continue;
        default:
            __builtin_unreachable();
        }
        *out = step->closer;
        out += step->closer != '\0';
        /* The end of a line is not worth a turn of the loop. */
        if (step[1].operation == OP_END && step[1].literal_size <= 8)
            return (char *)memcpy(out, step[1].literal, 8) + step[1].literal_size;
    }
}

static ALWAYS_INLINE size_t line_size(const struct program *program, const struct td_item *item)
{
    size_t sized = item->size;
    for (uint64_t fields = program->sized_fields & item->present; fields; fields &= fields - 1)
        sized += item->values[__builtin_ctzll(fields)].text->size;
    return program->fixed_size + ESCAPED_SIZE(sized) * (program->repeats + 1);
}

/* A line too long to reserve is made aside and copied out. */
static __attribute__((noinline)) bool print_long_line(struct printer *printer, const struct program *program,
                                                      const struct td_item *item, struct td_output *output,
                                                      output_refiller *refill)
{
    char *line = malloc(line_size(program, item));
    if (!line)
        return false;
    for (const char *next = line, *end = run_program(printer, program->steps, item, line); next < end;) {
        if (output->next == output->limit)
            refill(output);
        size_t size = min_u64((size_t)(end - next), (size_t)(output->limit - output->next));
        output->next = mempcpy(output->next, next, size);
        next += size;
    }
    free(line);
    return true;
}

bool printer_print(struct printer *printer, const struct td_item *items, size_t count,
                   struct td_output *output, output_refiller *refill)
{
    printer->spelled_context = NULL;
    char *out = output->next;
    for (const struct td_item *item = items; item < items + count; item++) {
        struct recent *recent = &printer->recent[(uintptr_t)item->kind / 16 % RECENT_KINDS];
        if (UNLIKELY(recent->kind != item->kind) && !recall_program(printer, item->kind, recent))
            return false;
        size_t size = line_size(&recent->program, item);
        if (UNLIKELY(size > (size_t)(output->limit - out))) {
            output->next = out;
            bool is_long = size > TD_OUTPUT_MAX_RESERVE;
            if (!is_long)
                refill(output);
            else if (!print_long_line(printer, &recent->program, item, output, refill))
                return false;
            out = output->next;
            if (is_long)
                continue;
        }
        out = run_program(printer, recent->program.steps, item, out);
    }
    output->next = out;
    return true;
}
