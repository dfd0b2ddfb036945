/* Prints items. Each kind is compiled once, for the style in use, to a program (program.h), and that is cut
 * down to a row of steps for each set of fields that its items have (variant.h). A line reserves the most
 * that it can need, and then appends unchecked. Text that comes again is copied: from line_cache.h for an
 * item with an identity, and from packet_cache.h for a packet. */
#include "base/array.h"
#include "base/columns.h"
#include "core/format/line_cache.h"
#include "core/format/packet_cache.h"
#include "core/format/spell_items.h"
#include "core/format/variant.h"
#include "core/model/error.h"

#include <stdlib.h>

enum {
    PACKETS_WORTH_A_CACHE = 1 << 14, /* for fewer, touching its memory costs more than it saves */
    MISSES_TO_KEEP_ONE = 31,         /* so that packets that come only once seldom push others out */
    CACHED_PACKET_ROOM = 256,
};

struct td_printer {
    struct speller speller;
    struct print_style style;
    ARRAY(char) line; /* for td_printer_line */
    struct arena arena;
    struct line_cache *cache; /* made for the first item that has an identity */
    struct packet_cache *packets;
    size_t packets_before_cache;
    unsigned misses_left;
    struct variants variants;
};

struct td_printer *td_printer_create(const struct td_print_options *given, struct td_error *error)
{
    struct td_print_options options;
    bool is_sized = copy_sized(&options, sizeof options, given), is_csv = options.format == TD_PRINT_CSV;
    const char *fault = !is_sized ? "the options' size is unset, or they are newer than the library"
                        : (unsigned)options.format > TD_PRINT_CSV ? "there is no such output format"
                        : is_csv && !options.levels               ? "CSV needs the levels of its rows"
                                                                  : NULL;
    if (fault) {
        error_set(error, TD_BAD_CALL, "%s", fault);
        return NULL;
    }
    struct td_printer *printer = calloc(1, sizeof *printer);
    if (printer && is_csv && !options.columns)
        options.columns = columns_of_trace_kinds(
            &printer->arena, kinds_of_levels(&printer->arena, options.trace_format, options.levels));
    if (!printer || (is_csv && !options.columns)) {
        td_printer_free(printer);
        error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
        return NULL;
    }
    printer->style = (struct print_style){(enum output_format)options.format,
                                          options.color && options.format == TD_PRINT_TEXT,
                                          options.columns,
                                          options.levels,
                                          options.levels ? ~options.levels : 0,
                                          options.mixes_streams};
    printer->variants.style = &printer->style;
    printer->speller.format = printer->style.format;
    printer->speller.safe_traits = TD_TEXT_PLAIN | (is_csv ? TD_TEXT_NO_COMMA : 0);
    printer->speller.can_shuffle = vector_can_shuffle();
    return printer;
}

const char *const *td_printer_columns(const struct td_printer *printer)
{
    return printer->style.columns;
}

void td_printer_free(struct td_printer *printer)
{
    if (!printer)
        return;
    arena_free(&printer->arena);
    variants_free(&printer->variants);
    free(printer->packets);
    free(printer->line.items);
    free(printer->cache);
    free(printer);
}

static ALWAYS_INLINE char *run_steps(struct speller *speller, const struct step *step,
                                     const struct td_item *item, char *out, bool has_long_literals)
{
    const union td_value *values = item->values;
    const char *text_start = out;
    for (;; step++) {
        out = has_long_literals ? put_padded(out, step->literal, step->literal_size)
                                : put_brief(out, step->literal, step->literal_size);
        switch ((enum operation)step->operation) {
        case OP_END:
            return out;
        case OP_LITERAL:
            break;
        case OP_SKIP:
        case OP_SKIP_IF_UNMET:
            if ((step->operation == OP_SKIP) == (values[step->field].number != 0))
                step += step->spelling.width;
            break;
        case OP_DECIMAL:
            out = put_recent_decimal(speller, out, values[step->field].number);
            break;
        case OP_SIGNED:
            out = values[step->field].signed_number < 0
                      ? put_signed(out, values[step->field].signed_number)
                      : put_recent_decimal(speller, out, values[step->field].number);
            break;
        case OP_HEX:
            out = put_hex(out, values[step->field].number, step->spelling.width);
            break;
        case OP_UPPER_HEX:
            out = put_upper_hex(out, values[step->field].number, step->spelling.width);
            break;
        case OP_SECONDS:
            out = put_seconds(out, values[step->field].number);
            break;
        case OP_REAL:
            out = put_real(out, values[step->field].real);
            break;
        case OP_NAME: {
            uint64_t index = values[step->field].number;
            out = LIKELY(index < step->spelling.name_count)
                      ? put_brief(out, step->spelling.names[index].text, step->spelling.names[index].size)
                      : put_decimal(out, index);
            break;
        }
        case OP_FLAGS:
            out = put_flags(out, &step->spelling, values[step->field].number);
            break;
        case OP_CUSTOM:
            out = put_custom(speller, out, &step->spelling, values[step->field].number);
            break;
        case OP_TEXT: /* an image starts with its name */
            out = put_text(speller, out, values[step->field].text);
            break;
        case OP_BYTES:
            out = put_bytes(out, values[step->field].text);
            break;
        case OP_WORDS:
            out = put_words(out, values[step->field].text, speller->format);
            break;
        case OP_MEMBER:
            out = put_member(speller, out, &step->spelling, common_field_value(item, step->field));
            break;
        case OP_ITEM_BYTES:
            if (UNLIKELY(!item->size)) {
                out -= step->spelling.opening_size;
                break;
            }
            out = put_hex_bytes(out, item->bytes, item->size);
            *out = step->spelling.closer;
            out += step->spelling.closer != '\0';
            break;
        case OP_PACKET_COLUMNS:
            if (LIKELY(item->context->known & TD_KNOWN_STREAM))
                out = put_packet_columns(speller, out, item);
            text_start = out;
            break;
        case OP_HEXDUMP:
            out = put_hexdump(speller, out, item);
            break;
        case OP_PLACE:
            out = put_place(speller, out, values + step->field, item->present >> step->field,
                            step->spelling.width);
            break;
        case OP_CALL:
            out = put_call(speller, out, item, step->spelling.width);
            break;
        case OP_WHO:
            out = put_context(speller, out, item->context, put_who);
            break;
        case OP_JSON_PLACE:
            out = put_context(speller, out, item->context, put_json_context);
            out = item->context->known & TD_KNOWN_STREAM ? put_decimal(out, item->offset) : out;
            break;
        case OP_COLUMN:
            do
                *out++ = ' ';
            while (out - text_start < step->spelling.width);
            break;
        default:
            __builtin_unreachable();
        }
    }
}

static ALWAYS_INLINE char *run_in_format(struct speller *speller, const struct step *steps,
                                         const struct td_item *item, char *out)
{
    return speller->format == FORMAT_JSONL ? run_steps(speller, steps, item, out, true)
                                           : run_steps(speller, steps, item, out, false);
}

static __attribute__((noinline)) char *run_part(struct speller *speller, const struct step *steps,
                                                const struct td_item *item, char *out)
{
    return run_in_format(speller, steps, item, out);
}

/* `line` is the text of its middle, if that has been kept. */
static ALWAYS_INLINE char *put_with_cache(struct td_printer *printer, const struct variant *variant,
                                          const struct cached_line *line, const struct td_item *item,
                                          char *out)
{
    struct speller *speller = &printer->speller;
    out = variant->program.has_usual_ends ? put_context(speller, out, item->context, put_who)
                                          : run_part(speller, variant->head, item, out);
    if (LIKELY(line)) {
        out = put_padded(out, printer->cache->text + line->start, line->size);
    } else {
        char *start = out;
        out = run_part(speller, variant->middle, item, out);
        line_cache_add(printer->cache, item->values[-1].number, start, (size_t)(out - start));
    }
    return variant->program.has_usual_ends ? out : run_part(speller, variant->tail, item, out);
}

static ALWAYS_INLINE char *add_trailing(struct speller *speller, const struct variant *variant,
                                        const struct td_item *item, char *out)
{
    uint32_t known = variant->program.trailing;
    if (!known)
        return out;
    const struct td_full_context *full = td_context_full(item->context);
    return speller->format == FORMAT_JSONL ? extend_json_line(speller, out, full, known)
                                           : extend_text_line(out, full, known);
}

static char *put_uncached(struct speller *speller, const struct variant *variant, const struct td_item *item,
                          char *out)
{
    return add_trailing(speller, variant, item, run_part(speller, variant->steps, item, out));
}

/* `sized_fields` are those whose length must be allowed for. */
static ALWAYS_INLINE size_t line_size(const struct program *program, uint64_t sized_fields,
                                      const struct td_item *item)
{
    size_t sized = item->size;
    if (program->shows_comm)
        sized += td_context_full(item->context)->comm->size;
    for (; sized_fields; sized_fields &= sized_fields - 1)
        sized += item->values[__builtin_ctzll(sized_fields)].text->size;
    return program->fixed_size + ESCAPED_SIZE(sized) * (program->repeats + 1);
}

const char *td_printer_line(struct td_printer *printer, const struct td_item *item)
{
    const struct variant *variant = variant_for(&printer->variants, item);
    if (!variant ||
        !ARRAY_RESERVE(printer->line, line_size(&variant->program, variant->program.sized_fields, item) + 1))
        return NULL;
    /* An identity can mean another item once the reader has started again. */
    printer->speller.spelled_context = NULL;
    *put_uncached(&printer->speller, variant, item, printer->line.items) = '\0';
    return printer->line.items;
}

/* A line too long to reserve is made aside and copied out. */
static __attribute__((noinline)) bool print_long_line(struct td_printer *printer, const struct td_item *item,
                                                      struct td_output *output, td_output_refiller *refill)
{
    const struct variant *variant = variant_for(&printer->variants, item);
    char *line = variant ? malloc(line_size(&variant->program, variant->program.sized_fields, item)) : NULL;
    if (!line)
        return false;
    printer->speller.spelled_context = NULL;
    for (const char *next = line, *end = put_uncached(&printer->speller, variant, item, line); next < end;) {
        if (output->next == output->limit)
            refill(output);
        size_t size = min_u64((size_t)(end - next), (size_t)(output->limit - output->next));
        output->next = mempcpy(output->next, next, size);
        next += size;
    }
    free(line);
    return true;
}

/* Spells a packet that the cache lacks, from its offset on, and may keep it. NULL if it is no packet, or may
 * not fit. */
static __attribute__((noinline)) char *put_new_packet(struct td_printer *printer, const struct td_item *item,
                                                      char *out, const char *limit)
{
    const struct variant *variant = variant_for(&printer->variants, item);
    if (UNLIKELY(!variant || !variant->program.is_packet_line || !(item->context->known & TD_KNOWN_STREAM) ||
                 line_size(&variant->program, 0, item) > (size_t)(limit - out)))
        return NULL;
    char *text = put_packet_columns(&printer->speller, out, item);
    out = run_steps(&printer->speller, variant->steps + 1 + printer->style.mixes_streams, item, text, false);
    if (UNLIKELY(!printer->misses_left--)) {
        printer->misses_left = MISSES_TO_KEEP_ONE - 1;
        packet_cache_add(printer->packets, item, text, (size_t)(out - text));
    }
    return out;
}

/* Packets are the most numerous items and need the least, so they have a loop with nothing else in it. It
 * prints while that will do, and returns the first that it leaves. */
static ALWAYS_INLINE const struct td_item *print_packet_lines(struct td_printer *printer,
                                                              const struct td_item *item,
                                                              const struct td_item *end,
                                                              struct td_output *output, bool mixes_streams)
{
    struct packet_cache *cache = printer->packets;
    char *out = output->next;
    if (output->limit - out < CACHED_PACKET_ROOM)
        return item;
    const char *last_start = output->limit - CACHED_PACKET_ROOM;
    const struct td_context *context = NULL;
    for (uint64_t source = 0; item < end && out <= last_start; item++) {
        if (UNLIKELY(item->context != context))
            source = packet_source(context = item->context);
        const struct cached_packet *packet = packet_cache_find(cache, packet_key_of(item, source));
        uint64_t offset = item->offset - context->buffer_start;
        char *columns = mixes_streams ? put_context(&printer->speller, out, context, put_who) : out;
        if (LIKELY(packet && has_short_cells(offset, item->size))) {
            out = put_short_columns(columns, (uint32_t)offset, item->bytes, item->size, true);
            memcpy(out, packet->text, LITERAL_CHUNK);
            if (packet->size > LITERAL_CHUNK)
                memcpy(out + LITERAL_CHUNK, packet->text + LITERAL_CHUNK, PACKET_TEXT_SIZE - LITERAL_CHUNK);
            out += packet->size;
            continue;
        }
        char *next = put_new_packet(printer, item, columns, output->limit);
        if (UNLIKELY(!next))
            break;
        out = next;
    }
    printer->speller.spelled_context = NULL; /* it may have been spelled for a line that is left */
    output->next = out;
    return item;
}

static __attribute__((noinline)) const struct td_item *print_packets(struct td_printer *printer,
                                                                     const struct td_item *item,
                                                                     const struct td_item *end,
                                                                     struct td_output *output)
{
    return printer->style.mixes_streams ? print_packet_lines(printer, item, end, output, true)
                                        : print_packet_lines(printer, item, end, output, false);
}

/* Flow comes as rows of items of one kind and context. This prints those after `first`, which has just been
 * printed, for as long as their text is kept, and returns the last. */
static ALWAYS_INLINE const struct td_item *
print_kept_lines(struct td_printer *printer, const struct variant *variant, const struct td_item *first,
                 const struct td_item *end, struct td_output *output)
{
    const struct td_item *item = first + 1;
    char *out = output->next;
    for (; item < end && item->context == first->context && item->kind == first->kind &&
           item->present == first->present;
         item++) {
        uint64_t identity = item->values[-1].number;
        const struct cached_line *line = identity ? line_cache_find(printer->cache, identity) : NULL;
        if (UNLIKELY(!line ||
                     line->size + line_size(&variant->program, variant->program.sized_outside_middle, item) >
                         (size_t)(output->limit - out)))
            break;
        out =
            add_trailing(&printer->speller, variant, item, put_with_cache(printer, variant, line, item, out));
    }
    output->next = out;
    return item - 1;
}

static bool has_packet_cache(struct td_printer *printer)
{
    if (++printer->packets_before_cache == PACKETS_WORTH_A_CACHE && printer->speller.can_shuffle)
        printer->packets = calloc(1, sizeof *printer->packets);
    return printer->packets;
}

bool td_printer_print(struct td_printer *printer, const struct td_item *items, size_t count,
                      struct td_output *output, td_output_refiller *refill)
{
    printer->speller.spelled_context = NULL;
    char *out = output->next;
    for (const struct td_item *item = items, *end = items + count; item < end; item++) {
        const struct variant *variant = variant_for(&printer->variants, item);
        if (variant && variant->program.is_packet_line && has_packet_cache(printer)) {
            output->next = out;
            if ((item = print_packets(printer, item, end, output)) == end)
                return true;
            out = output->next;
            variant = variant_for(&printer->variants, item);
        }
        if (UNLIKELY(!variant))
            return false;
        uint64_t identity = variant->middle ? item->values[-1].number : 0;
        if (identity && UNLIKELY(!printer->cache) && !(printer->cache = calloc(1, sizeof *printer->cache)))
            return false;
        const struct cached_line *line = identity ? line_cache_find(printer->cache, identity) : NULL;
        size_t size =
            line ? line->size + line_size(&variant->program, variant->program.sized_outside_middle, item)
                 : line_size(&variant->program, variant->program.sized_fields, item);
        if (UNLIKELY(size > (size_t)(output->limit - out))) {
            output->next = out;
            bool is_long = size > TD_OUTPUT_MAX_RESERVE;
            if (!is_long)
                refill(output);
            else if (!print_long_line(printer, item, output, refill))
                return false;
            out = output->next;
            printer->speller.spelled_context = NULL;
            if (is_long)
                continue;
        }
        if (identity) {
            output->next = add_trailing(&printer->speller, variant, item,
                                        put_with_cache(printer, variant, line, item, out));
            item = print_kept_lines(printer, variant, item, end, output);
            out = output->next;
        } else {
            out = add_trailing(&printer->speller, variant, item,
                               run_in_format(&printer->speller, variant->steps, item, out));
        }
    }
    output->next = out;
    return true;
}
