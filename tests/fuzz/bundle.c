#include "bundle.h"

#include "base/os.h"
#include "rule.h"

#include <ctype.h>

#define MARKER "\n--- "

enum { MAX_NAME = 32 };

static const uint8_t *next_marker(const uint8_t *at, const uint8_t *end)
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

static void write_file(struct bundle *bundle, const uint8_t *name, const uint8_t *end)
{
    size_t length = name_length(name, end);
    if (!length || bundle->file_count == BUNDLE_MAX_FILES)
        return;
    const char *path = arena_format(&bundle->arena, "%s/%.*s", bundle->directory, (int)length, name);
    const uint8_t *contents = name + length + 1;
    int file = os_open_for_writing(path);
    RULE(file >= 0 && os_write(file, contents, (size_t)(end - contents)) && os_close(file), "%s", path);
    bundle->paths[bundle->file_count++] = path;
}

void bundle_unpack(struct bundle *bundle, const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size, *marker = next_marker(data, end);
    *bundle = (struct bundle){.recording = data, .recording_size = (size_t)(marker - data)};
    const char *parent = os_environment("TMPDIR");
    char *directory = arena_format(&bundle->arena, "%s/tracedump-fuzz-XXXXXX", parent ? parent : "/tmp");
    RULE(directory && mkdtemp(directory), "no temporary directory");
    bundle->directory = directory;
    while (marker < end) {
        const uint8_t *name = marker + strlen(MARKER);
        marker = next_marker(name, end);
        write_file(bundle, name, marker);
    }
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
