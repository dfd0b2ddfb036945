#include "core/places/packed.h"

#include "base/os.h"
#include "core/model/error.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <errno.h>

/* clang-format off */
#define LIBRARY_FUNCTIONS(each) \
    each(read_new) each(read_free) each(read_open_fd) each(read_open_memory) each(read_next_header) \
    each(read_data) each(error_string) each(filter_count) each(filter_bytes) \
    each(read_support_filter_bzip2) each(read_support_filter_gzip) each(read_support_filter_xz) \
    each(read_support_filter_zstd) each(read_support_format_raw) each(read_support_format_tar) \
    each(read_support_format_zip_seekable) each(entry_pathname) each(entry_filetype) each(entry_size) \
    each(format) each(read_header_position)
/* clang-format on */

struct unpacker {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name being declared
#define DECLARE(name) __typeof__(archive_##name) *name;
    LIBRARY_FUNCTIONS(DECLARE)
    struct archive *archive;
    struct archive_entry *entry;
    int file; /* or -1 */
    uint64_t packed_size;
    struct td_error *error;
};

/* With the libraries that it brings, loading libarchive takes longer than dumping a small file. */
static bool find_functions(struct unpacker *unpacker)
{
#ifdef TD_LIBARCHIVE_FILE
    void *library = dlopen(TD_LIBARCHIVE_FILE, RTLD_NOW);
#define FIND(name) &&(unpacker->name = dlsym(library, "archive_" #name))
    if (library LIBRARY_FUNCTIONS(FIND))
        return true;
    error_set(unpacker->error, TD_IO_FAILED, "it needs libarchive, which cannot be loaded: %s", dlerror());
    return false;
#else
#define FIND(name) unpacker->name = archive_##name;
    LIBRARY_FUNCTIONS(FIND)
    return true;
#endif
}

static bool succeeded(struct unpacker *unpacker, int64_t result)
{
    if (result >= 0 || result == ARCHIVE_WARN)
        return true;
    const char *reason = unpacker->error_string(unpacker->archive);
    error_set(unpacker->error, TD_BAD_INPUT, "%s", reason ? reason : "it is damaged");
    return false;
}

enum packing { PACKING_COMPRESSED, PACKING_TAR, PACKING_TAR_OR_ZIP };

static bool begin(struct unpacker *unpacker, enum packing packing, struct td_error *error)
{
    *unpacker = (struct unpacker){.file = -1, .error = error};
    if (!find_functions(unpacker))
        return false;
    struct archive *archive = unpacker->archive = unpacker->read_new();
    if (!archive) {
        error_set(error, TD_NO_MEMORY, OUT_OF_MEMORY);
    } else if (packing != PACKING_COMPRESSED) {
        unpacker->read_support_format_tar(archive);
        if (packing == PACKING_TAR_OR_ZIP)
            unpacker->read_support_format_zip_seekable(archive);
    } else {
        unpacker->read_support_filter_bzip2(archive);
        unpacker->read_support_filter_gzip(archive);
        unpacker->read_support_filter_xz(archive);
        unpacker->read_support_filter_zstd(archive);
        unpacker->read_support_format_raw(archive);
    }
    return archive;
}

static bool open_file(struct unpacker *unpacker, const char *path, uint64_t start)
{
    unpacker->file = os_open_regular(path);
    if (unpacker->file < 0 || !os_seek(unpacker->file, start)) {
        error_set(unpacker->error, TD_IO_FAILED, "%s", strerror(errno));
        return false;
    }
    unpacker->packed_size = os_file_status(unpacker->file).size;
    return succeeded(unpacker, unpacker->read_open_fd(unpacker->archive, unpacker->file, KIB(16)));
}

static void end(struct unpacker *unpacker)
{
    if (unpacker->archive)
        unpacker->read_free(unpacker->archive);
    if (unpacker->file >= 0)
        os_close(unpacker->file);
}

/* Steps to the next regular file, and returns its name. */
static const char *next_member(struct unpacker *unpacker)
{
    for (;;) {
        int result = unpacker->read_next_header(unpacker->archive, &unpacker->entry);
        if (result == ARCHIVE_EOF || !succeeded(unpacker, result))
            return NULL;
        const char *name = unpacker->entry_pathname(unpacker->entry);
        if (name && unpacker->entry_filetype(unpacker->entry) == AE_IFREG)
            return name;
    }
}

static int copy_member(struct unpacker *unpacker)
{
    int copy = os_open_temporary();
    uint8_t block[KIB(32)];
    for (uint64_t done = 0;;) {
        la_ssize_t count = unpacker->read_data(unpacker->archive, block, sizeof block);
        if (count <= 0) {
            succeeded(unpacker, count ? ARCHIVE_FATAL : ARCHIVE_OK); /* a wrong checksum is only a warning */
            return copy;
        }
        if ((done += (uint64_t)count) > most_unpacked_size(unpacker->packed_size)) {
            error_set(unpacker->error, TD_BAD_INPUT, "it unpacks to over 256 times its size");
            return copy;
        }
        if (copy < 0 || !os_write(copy, block, (size_t)count)) {
            error_set(unpacker->error, TD_IO_FAILED, "no temporary file can hold it: %s", strerror(errno));
            return copy;
        }
    }
}

static int decompress(struct unpacker *unpacker, bool is_open)
{
    bool is_compressed = is_open && unpacker->filter_count(unpacker->archive) > 1 && next_member(unpacker);
    int copy = is_compressed ? copy_member(unpacker) : -1;
    end(unpacker);
    return copy;
}

int packed_decompress_file(const char *path, struct td_error *error)
{
    struct unpacker unpacker;
    return decompress(&unpacker,
                      begin(&unpacker, PACKING_COMPRESSED, error) && open_file(&unpacker, path, 0));
}

int packed_decompress_memory(const void *data, size_t size, struct td_error *error)
{
    struct unpacker unpacker;
    bool is_open = begin(&unpacker, PACKING_COMPRESSED, error) &&
                   succeeded(&unpacker, unpacker.read_open_memory(unpacker.archive, data, size));
    unpacker.packed_size = size;
    return decompress(&unpacker, is_open);
}

void packed_list(const char *path, packed_visitor *visit, void *context, struct td_error *error)
{
    struct unpacker unpacker;
    bool goes_on = begin(&unpacker, PACKING_TAR_OR_ZIP, error) && open_file(&unpacker, path, 0);
    for (const char *name; goes_on && (name = next_member(&unpacker));) {
        struct packed_member member = {.name = name,
                                       .offset = (uint64_t)unpacker.filter_bytes(unpacker.archive, 0),
                                       .size = (uint64_t)unpacker.entry_size(unpacker.entry)};
        if ((unpacker.format(unpacker.archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR)
            member.tar_header = (uint64_t)unpacker.read_header_position(unpacker.archive);
        goes_on = visit(context, &member);
    }
    end(&unpacker);
}

int packed_extract(const char *path, const char *name, uint64_t tar_header, struct td_error *error)
{
    struct unpacker unpacker;
    const char *found = NULL;
    if (begin(&unpacker, tar_header ? PACKING_TAR : PACKING_TAR_OR_ZIP, error) &&
        open_file(&unpacker, path, tar_header)) {
        while ((found = next_member(&unpacker)) && strcmp(found, name) != 0)
            continue;
    }
    int copy = found ? copy_member(&unpacker) : -1;
    end(&unpacker);
    if (copy < 0 || error->status == TD_OK)
        return copy;
    os_close(copy);
    return -1;
}
