#include "core/perf/binaries.h"

#include <ctype.h>

enum { BUILD_ID_FIELD = 24, MAX_BUILD_ID = 20 };

bool build_id_next(struct cursor *entries, struct build_id_entry *entry)
{
    if (!entries->left)
        return false;
    cursor_u32(entries);
    entry->misc = cursor_u16(entries);
    struct cursor body = cursor_slice(entries, (uint64_t)cursor_u16(entries) - RECORD_HEADER_SIZE, 1);
    entry->pid = cursor_i32(&body);
    entry->id = cursor_take(&body, BUILD_ID_FIELD);
    entry->path = cursor_padded_string(&body, body.left);
    if (entry->id)
        entry->id_size = entry->misc & MISC_BUILD_ID_SIZE ? entry->id[MAX_BUILD_ID] : MAX_BUILD_ID;
    entries->overrun |= !entry->id || entry->id_size > MAX_BUILD_ID;
    return !entries->overrun;
}

/* One field of a protobuf message: a number, or bytes. */
struct proto_field {
    uint64_t tag, number;
    struct cursor bytes;
};

static uint64_t read_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            break;
    }
    return value;
}

static bool proto_next(struct cursor *message, struct proto_field *field)
{
    enum { VARINT = 0, FIXED64 = 1, COUNTED = 2, FIXED32 = 5 };
    if (!message->left)
        return false;
    uint64_t key = read_varint(message), wire = key & 7;
    *field = (struct proto_field){.tag = key >> 3};
    if (wire == VARINT)
        field->number = read_varint(message);
    else if (wire == COUNTED)
        field->bytes = cursor_slice(message, read_varint(message), 1);
    else
        cursor_take(message, wire == FIXED64 ? 8 : wire == FIXED32 ? 4 : UINT64_MAX);
    return !message->overrun;
}

enum { FILE_PATH = 1, FILE_KIND, FILE_LOWEST, FILE_SYMBOL, FILE_DEX, FILE_ELF, FILE_MODULE };
enum { SYMBOL_ADDRESS = 1, SYMBOL_SIZE, SYMBOL_NAME };

static void parse_file2(struct cursor *entry, struct listed_file *file)
{
    file->symbols = *entry;
    for (struct proto_field field; proto_next(entry, &field);) {
        if (field.tag == FILE_PATH) {
            file->path = cursor_padded_string(&field.bytes, field.bytes.left);
        } else if (field.tag == FILE_KIND) {
            file->kind = (uint32_t)field.number;
        } else if (field.tag == FILE_LOWEST) {
            file->lowest_address = field.number;
        } else if (field.tag == FILE_SYMBOL) {
            file->symbol_count++;
        } else if (field.tag == FILE_ELF || field.tag == FILE_MODULE) {
            struct proto_field offset;
            file->has_lowest_offset = true;
            file->lowest_offset = proto_next(&field.bytes, &offset) ? offset.number : 0;
        }
    }
}

static void parse_file(struct cursor *entry, struct listed_file *file)
{
    file->path = cursor_string(entry);
    file->kind = cursor_u32(entry);
    file->lowest_address = cursor_u64(entry);
    file->symbol_count = cursor_u32(entry);
    file->symbols = *entry;
    for (uint64_t i = 0; i < file->symbol_count && !entry->overrun; i++) {
        cursor_take(entry, 12);
        cursor_string(entry);
    }
    file->symbols.left -= entry->left;
    file->has_lowest_offset = (file->kind == LISTED_ELF || file->kind == LISTED_MODULE) && entry->left >= 8;
    if (file->has_lowest_offset)
        file->lowest_offset = cursor_u64(entry);
}

static void parse_hex_build_id(struct string hex, struct listed_file *file)
{
    for (size_t at = 0; at + 1 < hex.size && file->build_id_size < sizeof file->build_id; at += 2) {
        const char pair[] = {hex.data[at], hex.data[at + 1], '\0'};
        if (!isxdigit((unsigned char)pair[0]) || !isxdigit((unsigned char)pair[1])) {
            file->build_id_size = 0;
            return;
        }
        file->build_id[file->build_id_size++] = (uint8_t)strtoul(pair, NULL, 16);
    }
}

/* An ELF file has the kind 2 in older hiperf, and 3 in newer. The symbols of modules, scripts and bytecode
 * count their addresses in other ways, and are left out. */
static void parse_hiperf_file(struct cursor *entries, struct listed_file *file)
{
    file->path = cursor_counted_string(entries);
    uint32_t kind = cursor_u32(entries);
    file->kind = kind <= LISTED_MODULE ? kind : kind <= 3 ? LISTED_ELF : LISTED_UNKNOWN;
    file->lowest_address = cursor_u64(entries);
    file->lowest_offset = cursor_u64(entries);
    file->has_lowest_offset = file->kind == LISTED_ELF;
    parse_hex_build_id(cursor_counted_string(entries), file);
    file->symbol_count = cursor_u32(entries);
    file->symbols = *entries;
    for (uint64_t i = 0; i < file->symbol_count && !entries->overrun; i++) {
        cursor_take(entries, 12);
        cursor_counted_string(entries);
    }
    bool is_usable = file->kind == LISTED_KERNEL || file->kind == LISTED_ELF;
    file->symbols.left = is_usable ? file->symbols.left - entries->left : 0;
}

struct cursor listed_files(const struct recording *recording, enum feature feature)
{
    struct cursor entries = recording->perf.features[feature];
    if (feature == FEATURE_HIPERF_FILES && entries.left)
        cursor_u32(&entries); /* the count */
    return entries;
}

bool listed_file_next(struct cursor *entries, enum feature feature, struct listed_file *file)
{
    if (!entries->left)
        return false;
    *file = (struct listed_file){.path = {"", 0}, .feature = feature};
    if (feature == FEATURE_HIPERF_FILES) {
        parse_hiperf_file(entries, file);
    } else {
        struct cursor entry = cursor_slice(entries, cursor_u32(entries), 1);
        (feature == FEATURE_FILE2 ? parse_file2 : parse_file)(&entry, file);
        entries->overrun |= entry.overrun;
    }
    return !entries->overrun;
}

bool listed_symbol_next(struct listed_file *file, struct listed_symbol *symbol)
{
    *symbol = (struct listed_symbol){.name = {"", 0}};
    if (file->feature != FEATURE_FILE2) {
        if (!file->symbols.left)
            return false;
        symbol->address = cursor_u64(&file->symbols);
        symbol->size = cursor_u32(&file->symbols);
        symbol->name =
            (file->feature == FEATURE_FILE ? cursor_string : cursor_counted_string)(&file->symbols);
        return !file->symbols.overrun;
    }
    struct proto_field outer = {0};
    while (outer.tag != FILE_SYMBOL)
        if (!proto_next(&file->symbols, &outer))
            return false;
    for (struct proto_field field; proto_next(&outer.bytes, &field);) {
        if (field.tag == SYMBOL_ADDRESS)
            symbol->address = field.number;
        else if (field.tag == SYMBOL_SIZE)
            symbol->size = field.number;
        else if (field.tag == SYMBOL_NAME)
            symbol->name = cursor_padded_string(&field.bytes, field.bytes.left);
    }
    return true;
}
