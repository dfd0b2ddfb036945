/* Building the address spaces: the records are gathered in file order, then replayed in time order. */
#include "core/places/sideband.h"
#include "core/perf/features.h"
#include "core/places/kernel.h"

#include <errno.h>

enum { KSYMBOL_UNREGISTER = 1 };
enum { PROTECTION_READ_WRITE = 3, PROTECTION_EXECUTE = 4 };

enum change_kind { MAP_USER, MAP_KERNEL, MAP_KSYMBOL, PATCH, NEW_SPACE };

struct change {
    struct mapping mapping; /* of a new space, only the time counts */
    uint64_t order;
    int32_t pid, parent;
    uint16_t old_size; /* of a patch: the bytes that it replaced lie just before its own */
    uint8_t kind;
};

struct gathering {
    struct machine *machine;
    struct catalog *catalog;
    ARRAY(struct change) changes;
    ARRAY(uint8_t) patch_bytes;
    bool exhausted;
};

static bool add_change(struct gathering *gathering, const struct record *record, struct change change)
{
    change.mapping.time = record_time(&gathering->machine->threads, record);
    change.mapping.record_type = record->type;
    change.mapping.file_offset = record->file_offset;
    change.order = gathering->changes.count;
    return ARRAY_PUSH(gathering->changes, change);
}

static enum image_kind user_image_kind(struct string name)
{
    const char *const anonymous[] = {"[", "//anon", "/anon_hugepage", "/dev/zero", "/SYSV", "/memfd:"};
    if (string_starts_with(name, "[vdso"))
        return IMAGE_VDSO;
    for (size_t i = 0; i < COUNT_OF(anonymous); i++) {
        if (string_starts_with(name, anonymous[i]))
            return IMAGE_ANONYMOUS;
    }
    return name.size ? IMAGE_FILE : IMAGE_ANONYMOUS;
}

/* Its name ends in a symbol, whose address is in the place of the file offset. */
static bool map_kernel(struct catalog *catalog, struct image_identity identity, struct mapping *mapping)
{
    size_t size = strlen(KERNEL_NAME);
    struct string anchor = {identity.name.data + size, identity.name.size - size};
    if (mapping->offset > mapping->first && mapping->offset <= mapping->last)
        mapping->first = mapping->offset;
    if (!mapping->first) /* the address was hidden from the recorder */
        return true;
    bool is_anchored = anchor.size && (!mapping->offset || mapping->offset == mapping->first);
    identity.kind = IMAGE_KERNEL;
    identity.name.size = size;
    identity.base = mapping->first;
    mapping->offset = 0;
    mapping->image = catalog_image(catalog, identity);
    if (mapping->image && !catalog->kernel_image) {
        catalog->kernel_image = mapping->image;
        mapping->image->anchor =
            is_anchored ? catalog_format(catalog, "%.*s", (int)anchor.size, anchor.data) : NULL;
    }
    return mapping->image;
}

/* simpleperf does not flag the data that it finds mapped when it starts, but does give the protection. */
static bool is_data_mapping(const struct record *record, uint32_t protection)
{
    return record->misc & MISC_MMAP_DATA ||
           (protection & PROTECTION_READ_WRITE && !(protection & PROTECTION_EXECUTE));
}

static bool take_mmap(struct gathering *gathering, const struct record *record)
{
    struct cursor body = record->body;
    struct change change = {.pid = cursor_i32(&body), .kind = MAP_USER};
    cursor_take(&body, 4);
    uint64_t start = cursor_u64(&body), size = cursor_u64(&body);
    change.mapping = mapping_of(start, size);
    change.mapping.offset = cursor_u64(&body);
    struct image_identity identity = {0};
    const uint8_t *file = record->type == RECORD_MMAP2 ? cursor_take(&body, 24) : NULL;
    change.mapping.is_data = is_data_mapping(record, file ? cursor_u32(&body) : 0);
    cursor_take(&body, file ? 4 : 0);
    if (file && record->misc & MISC_MMAP_BUILD_ID)
        identity.id = build_id_make(file + 4, file[0]);
    identity.name = cursor_padded_string(&body, body.left);
    unsigned mode = record->misc & MISC_CPU_MODE;
    if (body.overrun || !size || mode > MISC_USER) /* a guest's addresses are not the host's */
        return true;

    if (mode == MISC_KERNEL || change.pid == NO_THREAD) {
        change.kind = MAP_KERNEL;
        if (string_starts_with(identity.name, KERNEL_NAME))
            return map_kernel(gathering->catalog, identity, &change.mapping) &&
                   add_change(gathering, record, change);
        if (!start)
            return true;
        identity.kind = IMAGE_MODULE;
        identity.base = start;
        change.mapping.offset = 0;
    } else if ((identity.kind = user_image_kind(identity.name)) == IMAGE_ANONYMOUS) {
        identity.pid = change.pid;
        change.mapping.offset = start;
    } else if (identity.kind == IMAGE_VDSO) {
        change.mapping.offset = 0;
    }
    change.mapping.image = catalog_image(gathering->catalog, identity);
    if (change.mapping.image && identity.kind == IMAGE_MODULE)
        change.mapping.image->mapped_size = max_u64(change.mapping.image->mapped_size, size);
    return change.mapping.image && add_change(gathering, record, change);
}

static bool take_ksymbol(struct gathering *gathering, const struct record *record)
{
    struct cursor body = record->body;
    uint64_t start = cursor_u64(&body), size = cursor_u32(&body);
    cursor_take(&body, 2);
    bool is_gone = cursor_u16(&body) & KSYMBOL_UNREGISTER;
    struct image_identity identity = {
        .kind = IMAGE_KSYMBOL, .name = cursor_padded_string(&body, body.left), .base = start};
    if (body.overrun || !size)
        return true;
    struct change change = {.mapping = mapping_of(start, size), .kind = MAP_KSYMBOL};
    change.mapping.image = is_gone ? NULL : catalog_image(gathering->catalog, identity);
    return (is_gone || change.mapping.image) && add_change(gathering, record, change);
}

static bool take_text_poke(struct gathering *gathering, const struct record *record)
{
    struct cursor body = record->body;
    uint64_t start = cursor_u64(&body);
    uint16_t old_size = cursor_u16(&body), new_size = cursor_u16(&body);
    size_t size = (size_t)old_size + new_size, at = gathering->patch_bytes.count;
    const uint8_t *bytes = cursor_take(&body, size);
    if (!bytes || !new_size)
        return true;
    if (!ARRAY_APPEND(gathering->patch_bytes, bytes, size))
        return false;
    struct change change = {.mapping = mapping_of(start, new_size), .old_size = old_size, .kind = PATCH};
    change.mapping.offset = at + old_size;
    return add_change(gathering, record, change);
}

static bool take_fork_or_exec(struct gathering *gathering, const struct record *record)
{
    struct cursor body = record->body;
    struct change change = {.pid = cursor_i32(&body), .kind = NEW_SPACE};
    change.parent = cursor_i32(&body);
    bool is_fork = record->type == RECORD_FORK, is_exec = record->misc & MISC_COMM_EXEC;
    if (body.overrun || (is_fork ? change.pid == change.parent : !is_exec))
        return true;
    if (is_exec) /* on a fork, the flag marks a process that was already running */
        change.parent = NO_THREAD;
    return add_change(gathering, record, change);
}

static bool take_kallsyms(struct catalog *catalog, const struct record *record)
{
    struct cursor body = record->body;
    struct string text = cursor_counted_string(&body);
    catalog->kallsyms = (struct string){arena_copy(&catalog->arena, text.data, text.size), text.size};
    return catalog->kallsyms.data;
}

static bool take_mappings(struct gathering *gathering, const struct record *record)
{
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        return take_mmap(gathering, record);
    case RECORD_FORK:
    case RECORD_COMM:
        return take_fork_or_exec(gathering, record);
    case RECORD_KSYMBOL:
        return take_ksymbol(gathering, record);
    case RECORD_TEXT_POKE:
        return take_text_poke(gathering, record);
    case RECORD_KERNEL_SYMBOL:
        return take_kallsyms(gathering->catalog, record);
    case RECORD_BUILD_ID:
        catalog_add_build_ids(gathering->catalog,
                              (struct cursor){record->bytes, record->size, record->body.swapped, false});
        return true;
    default:
        return true;
    }
}

static bool take_record(void *context, const struct record *record)
{
    struct gathering *gathering = context;
    gathering->exhausted =
        !threads_take_record(&gathering->machine->threads, record) || !take_mappings(gathering, record);
    return !gathering->exhausted;
}

static struct space *new_space(struct machine *machine, int32_t pid, uint64_t born, int32_t parent)
{
    struct process *process = machine_process(machine, pid);
    struct space *space = arena_alloc(&machine->catalog.arena, sizeof *space);
    return process && space && ARRAY_PUSH(process->lives, (struct life){born, space, parent}) ? space : NULL;
}

static struct space *current_space(struct machine *machine, int32_t pid)
{
    struct process *process = machine_process(machine, pid);
    return process && process->lives.count ? ARRAY_LAST(process->lives)->space
                                           : new_space(machine, pid, 0, NO_THREAD);
}

/* Every ABI's vdso is mapped as [vdso], but perf keeps those of 32-bit processes under other names. */
static struct image *vdso_for(struct catalog *catalog, const struct space *space, struct mapping *mapping)
{
    const char *name = catalog_description(catalog, "[vdso32]") ? "[vdso32]" : NULL;
    if (catalog_description(catalog, "[vdsox32]")) {
        struct image *program = name && space->mappings.count ? space->mappings.items[0].image : NULL;
        if (!name || (program && td_image_path(&program->shown) && program->facts->machine == EM_X86_64))
            name = "[vdsox32]";
    }
    if (!name)
        return mapping->image;
    struct build_id id = catalog_description(catalog, name)->id;
    return catalog_image(catalog,
                         (struct image_identity){.kind = IMAGE_VDSO, .name = {name, strlen(name)}, .id = id});
}

static bool replay(struct machine *machine, struct change *change)
{
    struct space *space = change->kind == MAP_KERNEL    ? &machine->kernel
                          : change->kind == MAP_KSYMBOL ? &machine->ksymbols
                          : change->kind == PATCH       ? &machine->patches
                          : change->kind == MAP_USER
                              ? current_space(machine, change->pid)
                              : new_space(machine, change->pid, change->mapping.time, change->parent);
    if (!space)
        return false;
    if (change->kind == MAP_USER && change->mapping.image->is.kind == IMAGE_VDSO &&
        change->mapping.last <= UINT32_MAX)
        change->mapping.image = vdso_for(&machine->catalog, space, &change->mapping);
    if (change->kind != NEW_SPACE)
        return space_add(space, change->mapping);
    if (change->parent == NO_THREAD)
        return true;
    const struct space *parent = current_space(machine, change->parent);
    if (parent)
        space_inherit(space, parent);
    return parent;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->mapping.time != b->mapping.time ? compare_u64(a->mapping.time, b->mapping.time)
                                              : compare_u64(a->order, b->order);
}

/* A recorder that starts a program forks itself, and has the exec turn tracing on. simpleperf lists what its
 * copy had mapped until then, none of which was traced. */
static void forget_untraced_launcher(struct gathering *gathering)
{
    const struct event *event = gathering->catalog->recording->trace.trace_event;
    if (!event || !(event->flags & EVENT_ENABLE_ON_EXEC))
        return;
    struct change *changes = gathering->changes.items;
    size_t count = gathering->changes.count, exec = 0, kept = 0;
    while (exec < count && !(changes[exec].kind == NEW_SPACE && changes[exec].parent == NO_THREAD))
        exec++;
    if (exec == count)
        return;
    int32_t pid = changes[exec].pid;
    for (size_t i = 0; i < count; i++)
        if (i >= exec || changes[i].kind != MAP_USER || changes[i].pid != pid || changes[i].mapping.time)
            changes[kept++] = changes[i];
    gathering->changes.count = kept;
}

static bool replay_all(struct gathering *gathering)
{
    struct machine *machine = gathering->machine;
    ARRAY_SORT(gathering->changes, compare_changes);
    forget_untraced_launcher(gathering);
    /* Whenever kcore was copied, what the earliest patch replaced is what was there at the start. */
    for (size_t i = gathering->changes.count; i--;) {
        const struct change *change = &gathering->changes.items[i];
        if (!change->old_size)
            continue;
        struct mapping old = mapping_of(change->mapping.first, change->old_size);
        old.offset = change->mapping.offset - change->old_size;
        if (!space_add(&machine->patches, old))
            return false;
    }
    ARRAY_EACH (change, gathering->changes) {
        if (!replay(machine, change))
            return false;
    }
    return true;
}

/* Decoders take code from files. */
static bool store_patches(struct gathering *gathering, struct td_error *error)
{
    struct catalog *catalog = gathering->catalog;
    if (!gathering->patch_bytes.count)
        return true;
    catalog->patch_file = os_open_temporary();
    if (catalog->patch_file < 0 ||
        !os_write(catalog->patch_file, gathering->patch_bytes.items, gathering->patch_bytes.count))
        return !error_set(error, TD_IO_FAILED, "cannot keep the kernel's patches in a temporary file: %s",
                          strerror(errno));
    catalog->patch_path = catalog_format(catalog, "%s", os_descriptor_path(catalog->patch_file).text);
    return catalog->patch_path;
}

/* For bare trace, and for a recorder that was not shown the kernel's address. */
static bool map_given_kernel(struct gathering *gathering)
{
    struct catalog *catalog = gathering->catalog;
    struct td_span extent;
    if (catalog->kernel_image || !kernel_given_extent(catalog, &extent))
        return true;
    struct image_identity identity = {.name = {KERNEL_NAME, strlen(KERNEL_NAME)}};
    struct mapping mapping = {.first = extent.first, .last = extent.last, .file_offset = TD_NO_OFFSET};
    return map_kernel(catalog, identity, &mapping) && space_add(&gathering->machine->kernel, mapping);
}

bool machine_read_sideband(struct machine *machine, struct td_error *error)
{
    struct gathering gathering = {.machine = machine, .catalog = &machine->catalog};
    bool done =
        records_each(machine->catalog.recording, machine->threads.sched_switch, take_record, &gathering);
    if (!done && !gathering.exhausted)
        error_set(error, TD_IO_FAILED, READ_FAILED);
    done = done && map_given_kernel(&gathering) && store_patches(&gathering, error);
    catalog_finish(&machine->catalog);
    done = done && replay_all(&gathering);
    catalog_finish(&machine->catalog); /* for the vdso images that the replay added */
    done = done && threads_finish(&machine->threads);
    free(gathering.changes.items);
    free(gathering.patch_bytes.items);
    return done;
}
