/* The records and features that only simpleperf writes. */
#include "arguments.h"
#include "constants.h"
#include "container.h"
#include "expression.h"
#include "feature_sections.h"

#include <string.h>

enum { KIND_MODULE = 1, KIND_ELF = 2, KIND_DEX = 3 };
enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };
enum { FILE_PATH = 1, FILE_KIND, FILE_MIN_VADDR, FILE_SYMBOL, FILE_DEX, FILE_ELF, FILE_MODULE };
enum { SYMBOL_ADDRESS = 1, SYMBOL_SIZE, SYMBOL_NAME };
enum { DETAIL_OFFSET = 1 };

struct traced_file {
    const char *path;
    uint64_t kind, min_vaddr, offset;
};

struct symbol {
    char name[256];
    uint64_t address, size;
};

static void write_split_record(struct fx_builder *builder)
{
    struct fx_sink *out = fx_out(builder);
    uint64_t piece_size = fx_positive(builder, "every", UINT16_MAX - FX_RECORD_HEADER_SIZE);
    struct fx_sink record = fx_new_sink(builder);
    struct fx_sink piece = fx_new_sink(builder);
    fx_run_block_into(builder, &record);
    for (size_t done = 0; done < record.size; done += piece_size) {
        fx_put(&piece, record.data + done, fx_min(piece_size, record.size - done));
        fx_put_record(builder, out, FX_RECORD_SPLIT, 0, &piece);
    }
    fx_put_record(builder, out, FX_RECORD_SPLIT_END, 0, &piece);
    fx_sink_free(&record);
}

static void write_meta_info(struct fx_builder *builder)
{
    struct fx_sink *entries = fx_feature_entries(builder, FX_FEATURE_META_INFO);
    for (size_t i = 0; i < builder->statement->argument_count; i++) {
        const char *key = builder->statement->arguments[i].key;
        if (key) {
            fx_put_string(entries, key, 1);
            fx_put_string(entries, fx_text(builder, key, ""), 1);
        }
    }
}

static void write_init_map(struct fx_builder *builder)
{
    fx_run_block_into(builder, fx_feature_entries(builder, FX_FEATURE_INIT_MAP));
}

static struct traced_file read_file(struct fx_builder *builder)
{
    struct traced_file file = {.path = fx_required_text(builder)};
    file.kind = fx_number(builder, "kind", KIND_ELF);
    file.min_vaddr = fx_number(builder, "min_vaddr", 0);
    file.offset = fx_number(builder, "offset", 0);
    return file;
}

/* Symbols are written ADDRESS,SIZE,NAME. */
static bool read_symbol(struct fx_builder *builder, struct symbol *symbol)
{
    const struct fx_argument *word = fx_next_word(builder);
    if (!word)
        return false;
    const char *text = word->text;
    symbol->address = fx_evaluate_next(builder, &text);
    symbol->size = fx_evaluate_next(builder, &text);
    snprintf(symbol->name, sizeof symbol->name, "%s", text);
    return true;
}

static void add_entry(struct fx_builder *builder, size_t feature, struct fx_sink *entry)
{
    struct fx_sink *entries = fx_feature_entries(builder, feature);
    fx_put32(entries, entry->size);
    fx_put(entries, entry->data, entry->size);
    fx_sink_free(entry);
}

static void write_file_entry(struct fx_builder *builder)
{
    struct traced_file file = read_file(builder);
    struct fx_sink symbols = fx_new_sink(builder);
    uint64_t count = 0;
    for (struct symbol symbol; read_symbol(builder, &symbol); count++) {
        fx_put64(&symbols, symbol.address);
        fx_put32(&symbols, symbol.size);
        fx_put_string(&symbols, symbol.name, 1);
    }
    struct fx_sink entry = fx_new_sink(builder);
    fx_put_string(&entry, file.path, 1);
    fx_put32(&entry, file.kind);
    fx_put64(&entry, file.min_vaddr);
    fx_put32(&entry, count);
    fx_put(&entry, symbols.data, symbols.size);
    fx_sink_free(&symbols);
    if (file.kind == KIND_DEX)
        fx_put32(&entry, 1); /* The number of offsets. */
    if (file.kind >= KIND_MODULE && file.kind <= KIND_DEX)
        fx_put64(&entry, file.offset);
    add_entry(builder, FX_FEATURE_FILE, &entry);
}

static void put_number_field(struct fx_sink *message, uint64_t field, uint64_t value)
{
    fx_put_varint(message, field << 3 | WIRE_VARINT);
    fx_put_varint(message, value);
}

static void put_bytes_field(struct fx_sink *message, uint64_t field, const void *data, size_t size)
{
    fx_put_varint(message, field << 3 | WIRE_BYTES);
    fx_put_varint(message, size);
    fx_put(message, data, size);
}

static void put_message_field(struct fx_sink *message, uint64_t field, struct fx_sink *inner)
{
    put_bytes_field(message, field, inner->data, inner->size);
    fx_sink_free(inner);
}

static void write_file2_entry(struct fx_builder *builder)
{
    static const uint64_t detail_fields[] = {
        [KIND_MODULE] = FILE_MODULE, [KIND_ELF] = FILE_ELF, [KIND_DEX] = FILE_DEX};
    struct traced_file file = read_file(builder);
    struct fx_sink entry = {0};
    struct fx_sink inner = {0};
    put_bytes_field(&entry, FILE_PATH, file.path, strlen(file.path));
    put_number_field(&entry, FILE_KIND, file.kind);
    put_number_field(&entry, FILE_MIN_VADDR, file.min_vaddr);
    for (struct symbol symbol; read_symbol(builder, &symbol);) {
        put_number_field(&inner, SYMBOL_ADDRESS, symbol.address);
        put_number_field(&inner, SYMBOL_SIZE, symbol.size);
        put_bytes_field(&inner, SYMBOL_NAME, symbol.name, strlen(symbol.name));
        put_message_field(&entry, FILE_SYMBOL, &inner);
    }
    if (file.kind >= KIND_MODULE && file.kind <= KIND_DEX) {
        put_number_field(&inner, DETAIL_OFFSET, file.offset);
        put_message_field(&entry, detail_fields[file.kind], &inner);
    }
    add_entry(builder, FX_FEATURE_FILE2, &entry);
}

const struct fx_command fx_simpleperf_commands[] = {
    {"simpleperf.split", write_split_record, NULL}, {"simpleperf.meta_info", write_meta_info, NULL},
    {"simpleperf.init_map", write_init_map, NULL},  {"simpleperf.file", write_file_entry, NULL},
    {"simpleperf.file2", write_file2_entry, NULL},  {NULL, NULL, NULL},
};
