#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <link.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/table.h"

static struct os_status status_from(int result, const struct stat *status)
{
    if (result != 0)
        return (struct os_status){.type = OS_ABSENT};
    enum os_type type = S_ISREG(status->st_mode)   ? OS_REGULAR
                        : S_ISDIR(status->st_mode) ? OS_DIRECTORY
                                                   : OS_OTHER;
    return (struct os_status){type, (uint64_t)status->st_size, status->st_dev, status->st_ino};
}

struct os_status os_path_status(const char *path)
{
    struct stat status;
    return status_from(stat(path, &status), &status);
}

struct os_status os_file_status(int file)
{
    struct stat status;
    return status_from(fstat(file, &status), &status);
}

int os_open(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

int os_open_regular(const char *path)
{
    enum os_type type = os_path_status(path).type;
    if (type == OS_REGULAR)
        return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (type != OS_ABSENT)
        errno = type == OS_DIRECTORY ? EISDIR : ENOTSUP;
    return -1;
}

int os_open_temporary(void)
{
    /* /tmp is often held in memory, and a piped recording can be larger than that. */
    const char *const directories[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", "/data/local/tmp"};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        char path[4096];
        if (!directories[i])
            continue;
        snprintf(path, sizeof path, "%s/tracedump-XXXXXX", directories[i]);
        int file = mkostemp(path, O_CLOEXEC);
        if (file >= 0) {
            unlink(path);
            return file;
        }
    }
    return -1;
}

int os_open_for_writing(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
}

int os_create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

void os_copy_permissions(int file, const char *model)
{
    struct stat status;
    if (stat(model, &status) == 0)
        fchmod(file, status.st_mode & ACCESSPERMS);
}

int os_duplicate(int file)
{
    return fcntl(file, F_DUPFD_CLOEXEC, 0);
}

int os_copy_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(performance-no-int-to-ptr)
    int file = header ? os_open_temporary() : -1;
    /* Its section headers come last. */
    if (file < 0 || os_write(file, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize))
        return file;
    close(file);
    return -1;
}

struct os_descriptor_path os_descriptor_path(int file)
{
    struct os_descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", file);
    return path;
}

bool os_close(int file)
{
    return close(file) == 0;
}

int64_t os_read(int file, void *data, size_t size)
{
    return TEMP_FAILURE_RETRY(read(file, data, size));
}

int64_t os_read_at(int file, void *data, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pread(file, (char *)data + done, size - done, (off_t)(offset + done)));
        if (count < 0)
            return -1;
        if (count == 0)
            break;
        done += (size_t)count;
    }
    return (int64_t)done;
}

bool os_await_input(int file, int milliseconds)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){file, POLLIN, 0}, 1, milliseconds)) != 0;
}

void os_widen_pipe(int file)
{
    const int size = 1 << 20; /* the most that Linux gives to anyone by default */
    if (fcntl(file, F_GETPIPE_SZ) < size)
        fcntl(file, F_SETPIPE_SZ, size);
}

uint64_t os_position(int file)
{
    off_t position = lseek(file, 0, SEEK_CUR);
    return position < 0 ? 0 : (uint64_t)position;
}

bool os_seek(int file, uint64_t position)
{
    return lseek(file, (off_t)position, SEEK_SET) >= 0;
}

bool os_write(int file, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(file, (const char *)data + done, size - done));
        if (count < 0)
            return false;
        done += (size_t)count;
    }
    return true;
}

char *os_read_file(const char *path, size_t limit, size_t *size)
{
    int file = os_open_regular(path);
    if (file < 0)
        return NULL;
    /* Files under /proc say that they are empty, so the size is only a first guess. */
    uint64_t stated_size = os_file_status(file).size;
    if (stated_size > limit) {
        close(file);
        errno = EFBIG;
        return NULL;
    }
    size_t capacity = stated_size + 4096;
    char *data = NULL;
    for (*size = 0;; capacity *= 2) {
        char *grown = realloc(data, capacity + 1);
        data = grown ? grown : data;
        int64_t count = grown ? os_read_at(file, data + *size, capacity - *size, *size) : -1;
        if (count < 0)
            break;
        *size += (size_t)count;
        if (*size > limit) {
            errno = EFBIG;
            break;
        }
        if (*size < capacity) {
            data[*size] = '\0';
            close(file);
            return data;
        }
    }
    free(data);
    close(file);
    return NULL;
}

bool os_make_directory(const char *path)
{
    return mkdir(path, 0777) == 0 || (errno == EEXIST && os_path_status(path).type == OS_DIRECTORY);
}

bool os_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

bool os_remove(const char *path)
{
    return unlink(path) == 0;
}

char *os_real_path(const char *path)
{
    return realpath(path, NULL);
}

const char *os_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

struct directory_walk {
    bool recursive, is_stopped;
    os_visitor *visit;
    void *context;
    struct table seen;
    ARRAY(char *) links; /* to directories; they wait until the real ones are done */
};

static bool is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static bool enters_now(struct directory_walk *walk, const FTSENT *directory)
{
    if (directory->fts_level > 0 && !walk->recursive)
        return false;
    if (directory->fts_level > 0 && is_link(directory->fts_path)) {
        char *path = strdup(directory->fts_path);
        if (path && ARRAY_PUSH(walk->links, path))
            return false;
        free(path);
    }
    struct table_key key = {directory->fts_statp->st_dev, directory->fts_statp->st_ino};
    return !table_find(&walk->seen, sizeof key, key) && table_add(&walk->seen, sizeof key, key);
}

/* False unless the path is a directory. */
static bool walk_from(struct directory_walk *walk, const char *path)
{
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (!tree)
        return false;
    bool listed = false;
    for (FTSENT *entry; !walk->is_stopped && (entry = fts_read(tree));) {
        listed |= entry->fts_info == FTS_D;
        if (entry->fts_info == FTS_F)
            walk->is_stopped = !walk->visit(walk->context, entry->fts_path, entry->fts_name);
        else if (entry->fts_info == FTS_D && !enters_now(walk, entry))
            fts_set(tree, entry, FTS_SKIP);
    }
    fts_close(tree);
    return listed;
}

bool os_list_directory(const char *path, bool recursive, os_visitor *visit, void *context)
{
    struct directory_walk walk = {.recursive = recursive, .visit = visit, .context = context};
    bool listed = walk_from(&walk, path);
    for (size_t i = 0; i < walk.links.count; i++) {
        if (!walk.is_stopped)
            walk_from(&walk, walk.links.items[i]);
        free(walk.links.items[i]);
    }
    free(walk.links.items);
    table_free(&walk.seen);
    return listed;
}

void *os_allocate_huge(size_t size)
{
    enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };
    size_t alignment = size < HUGE_PAGE / 2 ? CACHE_LINE : HUGE_PAGE;
    size = (size + alignment - 1) & ~(alignment - 1);
    void *memory = aligned_alloc(alignment, size);
    if (memory && alignment == HUGE_PAGE)
        madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

void *os_allocate_table(size_t size)
{
    void *table = os_allocate_huge(size);
    return table ? memset(table, 0, size) : NULL;
}

const char *os_environment(const char *name)
{
    return getenv(name);
}

bool os_is_terminal(int file)
{
    return isatty(file);
}

unsigned os_terminal_width(int file)
{
    struct winsize size;
    return ioctl(file, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

bool os_is_pipe(int file)
{
    struct stat status;
    return fstat(file, &status) == 0 && S_ISFIFO(status.st_mode);
}

unsigned os_core_count(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (unsigned)online : 1;
}

double os_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

unsigned os_process_id(void)
{
    return (unsigned)getpid();
}

void os_ignore_write_signals(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}
