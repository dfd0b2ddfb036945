/* Every call to the operating system. Failures leave their reason in errno. */
#ifndef BASE_OS_H
#define BASE_OS_H

#include "base/common.h"

#include <pthread.h>

enum os_type { OS_ABSENT, OS_REGULAR, OS_DIRECTORY, OS_OTHER };

struct os_status {
    enum os_type type;
    uint64_t size;
    uint64_t device, inode;
};

struct os_status os_path_status(const char *path);
struct os_status os_file_status(int file);

/* Each returns -1 on failure. */
int os_open(const char *path);
int os_open_regular(const char *path);     /* for paths from a recording: never opens a FIFO or device */
int os_open_temporary(void);               /* has no name, and goes when closed */
int os_open_for_writing(const char *path); /* creates or empties it */
int os_create(const char *path);           /* fails if the path exists */
void os_copy_permissions(int file, const char *model); /* if that exists */
int os_duplicate(int file);
int os_copy_vdso(void); /* this process's, as a temporary file */
bool os_close(int file);

/* A path by which this process can open a file again, even one that has no name. */
struct os_descriptor_path {
    char text[32];
};
struct os_descriptor_path os_descriptor_path(int file);

/* Each returns the count of bytes read, or -1. os_read_at gives fewer only at the end of the file. */
int64_t os_read(int file, void *data, size_t size);
int64_t os_read_at(int file, void *data, size_t size, uint64_t offset);
bool os_await_input(int file, int milliseconds); /* whether a read would return; -1 waits for ever */
void os_widen_pipe(int file);                    /* lets its writer get further ahead, where it can */
uint64_t os_position(int file);
bool os_seek(int file, uint64_t position);
bool os_write(int file, const void *data, size_t size);

/* A whole regular file of at most `limit` bytes, followed by a NUL. The caller frees it. */
char *os_read_file(const char *path, size_t limit, size_t *size);

bool os_make_directory(const char *path); /* true if it is there afterwards */
bool os_rename(const char *from, const char *to);
bool os_remove(const char *path);
char *os_real_path(const char *path);       /* the caller frees it */
const char *os_file_name(const char *path); /* its last part */

/* Calls `visit` for each regular file, in the order of their names, until it returns false. Each directory is
 * entered once. Links to directories are followed last, so that /usr/bin is not taken for /bin. */
typedef bool os_visitor(void *context, const char *path, const char *name);
bool os_list_directory(const char *path, bool recursive, os_visitor *visit, void *context);

/* Memory on huge pages, where its size makes that pay. A table's is zeroed. The caller frees it. */
void *os_allocate_huge(size_t size);
void *os_allocate_table(size_t size);

const char *os_environment(const char *name);
bool os_is_terminal(int file);
unsigned os_terminal_width(int file); /* 80 if it does not say */
bool os_is_pipe(int file);
unsigned os_core_count(void);
double os_seconds(void);
unsigned os_process_id(void);

/* Makes a closed pipe or a file size limit a failed write, not a signal. */
void os_ignore_write_signals(void);

typedef pthread_mutex_t os_mutex;
typedef pthread_cond_t os_condition;
typedef pthread_t os_thread;
#define OS_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define OS_CONDITION_INIT PTHREAD_COND_INITIALIZER

void os_lock(os_mutex *mutex);
void os_unlock(os_mutex *mutex);
void os_wait(os_condition *condition, os_mutex *mutex);
void os_wake_all(os_condition *condition);
bool os_thread_start(os_thread *thread, void *(*run)(void *), void *argument);
void os_thread_join(os_thread thread);

/* A function on a stack of its own, which can pause and let its caller go on. */
struct os_fiber;
struct os_fiber *os_fiber_create(void (*run)(void *), void *argument);
bool os_fiber_resume(struct os_fiber *fiber); /* false once the function has returned */
void os_fiber_pause(struct os_fiber *fiber);
void os_fiber_free(struct os_fiber *fiber);

#endif
