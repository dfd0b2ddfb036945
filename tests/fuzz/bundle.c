#include "bundle.h"

#include "base/os.h"
#include "rule.h"

#include <ctype.h>

#define MARKER "\n--- "

enum { MAX_NAME = 32 };

const uint8_t *bundle_part_end(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *found = at < end ? memmem(at, (size_t)(end - at), MARKER, strlen(MARKER)) : NULL;
    return found ? found : end;
}

/* A name starts with a letter and has no slash, so the file stays in the directory. */
static size_t name_length(const uint8_t *name, const uint8_t *end)
{
    size_t length = 0;
    while (name + length < end && length < MAX_NAME &&
           (isalpha(name[length]) || (length && (isdigit(name[length]) || name[length] == '.'))))
        length++;
    return name + length < end && name[length] == '\n' ? length : 0;
}

static const char *write_file(struct bundle *bundle, const char *name, size_t length, const uint8_t *contents,
                              size_t size)
{
    const char *path = arena_format(&bundle->arena, "%s/%.*s", bundle->directory, (int)length, name);
    int file = os_open_for_writing(path);
    RULE(file >= 0 && os_write(file, contents, size) && os_close(file), "%s", path);
    return bundle->paths[bundle->file_count++] = path;
}

void bundle_unpack(struct bundle *bundle, const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size, *marker = bundle_part_end(data, end);
    *bundle = (struct bundle){.recording = data, .recording_size = (size_t)(marker - data)};
    const char *parent = os_environment("TMPDIR");
    char *directory = arena_format(&bundle->arena, "%s/tracedump-fuzz-XXXXXX", parent ? parent : "/tmp");
    RULE(directory && mkdtemp(directory), "no temporary directory");
    bundle->directory = directory;
    while (marker < end) {
        const uint8_t *name = marker + strlen(MARKER);
        marker = bundle_part_end(name, end);
        size_t length = name_length(name, marker);
        if (length && bundle->file_count < BUNDLE_MAX_FILES)
            write_file(bundle, (const char *)name, length, name + length + 1,
                       (size_t)(marker - name) - length - 1);
    }
}

const char *bundle_recording_path(struct bundle *bundle)
{
    static const char name[] = ".recording";
    const char *path = bundle->recording_size ? bundle_find(bundle, name) : bundle->directory;
    return path ? path : write_file(bundle, name, strlen(name), bundle->recording, bundle->recording_size);
}

void bundle_remove(struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->file_count; i++)
        remove(bundle->paths[i]);
    RULE(remove(bundle->directory) == 0, "a file was left in %s", bundle->directory);
    arena_free(&bundle->arena);
}

const char *bundle_find(const struct bundle *bundle, const char *name)
{
    for (size_t i = 0; i < bundle->file_count; i++)
        if (strcmp(strrchr(bundle->paths[i], '/') + 1, name) == 0)
            return bundle->paths[i];
    return NULL;
}
