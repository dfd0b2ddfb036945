/* Prints items. Each kind is compiled once, for the style in use, to a program: a row of directives that each
 * append a literal or a value. A line reserves the most that it can need, and then appends unchecked. For an
 * item with an identity, the text of its fields comes from line_cache.h after the first time. */
#include "base/array.h"
#include "base/columns.h"
#include "base/table.h"
#include "core/format/compiler.h"
#include "core/format/line_cache.h"
#include "core/format/spell_items.h"
#include "core/model/error.h"

#include <stdlib.h>

enum { RECENT_KINDS = 512 };

struct compiled {
    struct table_key key;
    struct program program;
};

struct recent {
    const struct td_kind *kind;
    const struct td_kind *plain_kind; /* the same if its line has no texts, cached part or trailing members */
    struct program program;
};

struct td_printer {
    struct speller speller;
    struct print_style style;
    ARRAY(char) line; /* for td_printer_line */
    struct arena arena;
    struct table programs;
    struct line_cache *cache; /* made for the first item that has an identity */
    struct recent recent[RECENT_KINDS];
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
    table_free(&printer->programs);
    free(printer->line.items);
    free(printer->cache);
    free(printer);
}

static bool recall_program(struct td_printer *printer, const struct td_kind *kind, struct recent *recent)
{
    struct compiled *compiled =
        table_find_or_add(&printer->programs, sizeof *compiled, (struct table_key){(uintptr_t)kind, 0});
    if (!compiled || (!compiled->program.directives &&
                      !program_compile(&compiled->program, kind, &printer->style, &printer->arena)))
        return false;
    const struct program *program = &compiled->program;
    bool is_plain = !program->middle && !program->trailing && !program->shows_comm && !program->sized_fields;
    *recent = (struct recent){kind, is_plain ? kind : NULL, *program};
    return !compiled->program.middle || printer->cache ||
           (printer->cache = calloc(1, sizeof *printer->cache));
}

static ALWAYS_INLINE char *copy_literal(char *out, const struct directive *directive)
{
    if (UNLIKELY(directive->literal_size > LITERAL_CHUNK))
        memcpy(out + LITERAL_CHUNK, directive->literal + LITERAL_CHUNK, LITERAL_CHUNK);
    return memcpy(out, directive->literal, LITERAL_CHUNK);
}

static ALWAYS_INLINE char *run_program(struct speller *speller, const struct directive *directive,
                                       const struct td_item *item, char *out)
{
    const union td_value *values = item->values;
    const uint64_t absent = ~item->present;
    const uint32_t unknown = ~item->context->known;
    /* Most lines are those of packets, which start this way. */
    if (directive->operation == OP_PACKET_COLUMNS && !directive->literal_size &&
        !(unknown & TD_KNOWN_STREAM)) {
        out = put_offset_and_cells(speller, PUT_LITERAL(out, ".  "), item);
        directive++;
    }
    const char *text_start = out;
    for (;; directive++) {
        if ((absent & directive->needed_fields) | (unknown & directive->needed_context)) {
            if (directive->cell_run > 1) {
                unsigned empty =
                    (unsigned)__builtin_ctzll(~absent >> directive->field | BIT(directive->cell_run));
                out = (char *)memset(out, ',', LITERAL_CHUNK) + empty;
                directive += empty - 1;
                continue;
            }
            if (directive->literal_size_unmet)
                out = copy_literal(out, directive) + directive->literal_size_unmet;
            directive += directive->operation == OP_SKIP_IF_UNMET ? directive->width : 0;
            /* A record lacks most of the fields that it can have, and they come in rows. */
            while (absent & directive[1].needed_fields && directive[1].is_optional)
                directive++;
            continue;
        }
        out = copy_literal(out, directive) + directive->literal_size;
        switch ((enum operation)directive->operation) {
        case OP_END:
            return out;
        case OP_LITERAL:
            continue;
        case OP_SKIP:
        case OP_SKIP_IF_UNMET:
            if ((directive->operation == OP_SKIP) ==
                (!directive->needs_truth || values[directive->field].number))
                directive += directive->width;
            continue;
        case OP_DECIMAL:
            out = put_decimal(out, values[directive->field].number);
            break;
        case OP_SIGNED:
            out = put_signed(out, values[directive->field].signed_number);
            break;
        case OP_HEX:
            out = put_hex(out, values[directive->field].number, directive->width);
            break;
        case OP_UPPER_HEX:
            out = put_upper_hex(out, values[directive->field].number, directive->width);
            break;
        case OP_SECONDS:
            out = put_seconds(out, values[directive->field].number);
            break;
        case OP_REAL:
            out = put_real(out, values[directive->field].real);
            break;
        case OP_NAME: {
            uint64_t index = values[directive->field].number;
            out = LIKELY(index < directive->name_count)
                      ? put_padded(out, directive->names[index].text, directive->names[index].size)
                      : put_decimal(out, index);
            break;
        }
        case OP_FLAGS:
            out = put_flags(out, directive, values[directive->field].number);
            break;
        case OP_CUSTOM:
            out = put_custom(speller, out, directive, values[directive->field].number);
            break;
        case OP_TEXT: /* an image starts with its name */
            out = put_text(speller, out, values[directive->field].text);
            break;
        case OP_BYTES:
            out = put_bytes(out, values[directive->field].text);
            break;
        case OP_WORDS:
            out = put_words(out, values[directive->field].text, speller->format);
            break;
        case OP_MEMBER:
            out = put_member(speller, out, directive, member_of(item, directive->field));
            break;
        case OP_ITEM_BYTES:
            if (UNLIKELY(!item->size)) {
                out -= directive->literal_size - directive->literal_size_unmet;
                continue;
            }
            out = put_hex_bytes(out, item->bytes, item->size);
            break;
        case OP_PACKET_COLUMNS:
            if (LIKELY(!(unknown & TD_KNOWN_STREAM)))
                out = put_offset_and_cells(speller, PUT_LITERAL(out, ".  "), item);
            text_start = out;
            continue;
        case OP_HEXDUMP:
            out = put_hexdump(speller, out, item);
            continue;
        case OP_PLACE:
            out = put_place(speller, out, values + directive->field, item->present >> directive->field,
                            directive->width);
            continue;
        case OP_CALL:
            out = put_call(speller, out, item, directive->width);
            continue;
        case OP_WHO:
            out = put_context(speller, out, item->context, put_who);
            continue;
        case OP_TRACE_ID:
            out = unknown & TD_KNOWN_ID ? out : put_trace_id(out, item->context->id);
            continue;
        case OP_JSON_PLACE:
            out = put_context(speller, out, item->context, put_json_context);
            out = unknown & TD_KNOWN_STREAM ? out : put_decimal(out, item->offset);
            continue;
        case OP_COLUMN:
            do
                *out++ = ' ';
            while (out - text_start < directive->width);
            continue;
        default:
            __builtin_unreachable();
        }
        *out = directive->closer;
        out += directive->closer != '\0';
        /* The end of a line is not worth a turn of the loop. */
        if (directive[1].operation == OP_END && directive[1].literal_size <= 8)
            return (char *)memcpy(out, directive[1].literal, 8) + directive[1].literal_size;
    }
}

static __attribute__((noinline)) char *run_part(struct speller *speller, const struct directive *directives,
                                                const struct td_item *item, char *out)
{
    return run_program(speller, directives, item, out);
}

static ALWAYS_INLINE char *put_with_cache(struct td_printer *printer, const struct program *program,
                                          const struct td_item *item, char *out)
{
    struct speller *speller = &printer->speller;
    uint64_t identity = item->values[-1].number;
    out = program->has_usual_ends ? put_context(speller, out, item->context, put_who)
                                  : run_part(speller, program->head, item, out);
    const struct cached_line *line = line_cache_find(printer->cache, identity);
    if (LIKELY(line)) {
        out = put_padded(out, printer->cache->text + line->start, line->size);
    } else {
        char *start = out;
        out = run_part(speller, program->middle, item, out);
        line_cache_add(printer->cache, identity, start, (size_t)(out - start));
    }
    return program->has_usual_ends ? out : run_part(speller, program->tail, item, out);
}

static ALWAYS_INLINE char *put_line(struct td_printer *printer, const struct program *program,
                                    const struct td_item *item, char *out)
{
    struct speller *speller = &printer->speller;
    out = program->middle && item->values[-1].number ? put_with_cache(printer, program, item, out)
                                                     : run_program(speller, program->directives, item, out);
    uint32_t known = item->context->known & program->trailing;
    if (!known)
        return out;
    const struct td_full_context *full = td_context_full(item->context);
    return speller->format == FORMAT_JSONL ? extend_json_line(speller, out, full, known)
                                           : extend_text_line(out, full, known);
}

/* `sized` is the length of the values that only an item tells. */
static ALWAYS_INLINE size_t size_with(const struct program *program, size_t sized)
{
    return program->fixed_size + ESCAPED_SIZE(sized) * (program->repeats + 1);
}

static ALWAYS_INLINE size_t line_size(const struct program *program, const struct td_item *item)
{
    size_t sized = item->size;
    if (program->shows_comm && item->context->known & TD_KNOWN_COMM)
        sized += td_context_full(item->context)->comm->size;
    for (uint64_t fields = program->sized_fields & item->present; fields; fields &= fields - 1)
        sized += item->values[__builtin_ctzll(fields)].text->size;
    return size_with(program, sized);
}

/* A line too long to reserve is made aside and copied out. */
static __attribute__((noinline)) bool print_long_line(struct td_printer *printer,
                                                      const struct program *program,
                                                      const struct td_item *item, struct td_output *output,
                                                      td_output_refiller *refill)
{
    char *line = malloc(line_size(program, item));
    if (!line)
        return false;
    for (const char *next = line, *end = put_line(printer, program, item, line); next < end;) {
        if (output->next == output->limit)
            refill(output);
        size_t size = min_u64((size_t)(end - next), (size_t)(output->limit - output->next));
        output->next = mempcpy(output->next, next, size);
        next += size;
    }
    free(line);
    return true;
}

static ALWAYS_INLINE struct recent *recent_program(struct td_printer *printer, const struct td_kind *kind)
{
    return &printer->recent[(uintptr_t)kind / 16 % RECENT_KINDS];
}

/* Packets are the most numerous items and need the least, so they have a loop with nothing else in it. It
 * prints while that will do, and returns the first item that it leaves. */
static __attribute__((noinline)) const struct td_item *print_plain_lines(struct td_printer *printer,
                                                                         const struct td_item *item,
                                                                         const struct td_item *end,
                                                                         struct td_output *output)
{
    char *out = output->next;
    for (; item < end; item++) {
        const struct recent *recent = recent_program(printer, item->kind);
        if (UNLIKELY(recent->plain_kind != item->kind ||
                     size_with(&recent->program, item->size) > (size_t)(output->limit - out)))
            break;
        out = run_program(&printer->speller, recent->program.directives, item, out);
    }
    output->next = out;
    return item;
}

static ALWAYS_INLINE const struct program *program_for(struct td_printer *printer, const struct td_kind *kind)
{
    struct recent *recent = recent_program(printer, kind);
    return LIKELY(recent->kind == kind) || recall_program(printer, kind, recent) ? &recent->program : NULL;
}

const char *td_printer_line(struct td_printer *printer, const struct td_item *item)
{
    const struct program *program = program_for(printer, item->kind);
    if (!program || !ARRAY_RESERVE(printer->line, line_size(program, item) + 1))
        return NULL;
    /* An identity can mean another item once the reader has started again. */
    struct program uncached = *program;
    uncached.middle = NULL;
    printer->speller.spelled_context = NULL;
    *put_line(printer, &uncached, item, printer->line.items) = '\0';
    return printer->line.items;
}

bool td_printer_print(struct td_printer *printer, const struct td_item *items, size_t count,
                      struct td_output *output, td_output_refiller *refill)
{
    printer->speller.spelled_context = NULL;
    char *out = output->next;
    for (const struct td_item *item = items; item < items + count; item++) {
        if (recent_program(printer, item->kind)->plain_kind == item->kind) {
            output->next = out;
            if ((item = print_plain_lines(printer, item, items + count, output)) == items + count)
                return true;
            out = output->next;
        }
        const struct program *program = program_for(printer, item->kind);
        if (UNLIKELY(!program))
            return false;
        size_t size = line_size(program, item);
        if (UNLIKELY(size > (size_t)(output->limit - out))) {
            output->next = out;
            bool is_long = size > TD_OUTPUT_MAX_RESERVE;
            if (!is_long)
                refill(output);
            else if (!print_long_line(printer, program, item, output, refill))
                return false;
            out = output->next;
            if (is_long)
                continue;
        }
        out = put_line(printer, program, item, out);
    }
    output->next = out;
    return true;
}
