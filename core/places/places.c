/* One thread's caches in front of the machine. Each is direct-mapped, and a zeroed entry holds at no time. */
#include "core/places/places.h"

#include "core/places/variables.h"

enum {
    FEWEST_PLACE_BITS = 10,
    MOST_PLACE_BITS = 16,
    REGION_BITS = 8,
    REGION_GRAIN = 16, /* addresses that agree above this bit share an entry */
    DATA_GRAIN = 32,   /* most data lies in a few wide regions */
    PAGE_BITS = 10,
    CODE_PAGE_SIZE = 4096,
    THREAD_COUNT = 64,
};

struct cached_place {
    uint64_t from, until;
    int32_t pid;
    struct place place;
};

struct cached_region {
    int32_t pid;
    struct region region;
};

struct cached_data_region {
    int32_t pid;
    struct data_region region;
};

struct cached_thread {
    int32_t id;
    uint64_t from, until;
    struct thread_interval thread;
};

struct cached_change {
    int32_t pid;
    uint64_t from, until; /* no change comes between them */
};

struct code_page {
    const char *path;
    uint64_t number;
    size_t size;
    uint8_t *bytes;
};

struct places {
    struct machine *machine;
    uint32_t flags;
    const char *open_path;
    int open_file;
    struct cached_thread by_cpu[THREAD_COUNT], by_tid[THREAD_COUNT];
    size_t bookmarks[THREAD_COUNT]; /* by CPU */
    struct cached_change changes[THREAD_COUNT];
    struct cached_region regions[1 << REGION_BITS];
    struct cached_data_region wide_data[1 << REGION_BITS], narrow_data[1 << PAGE_BITS];
    struct code_page pages[1 << PAGE_BITS];
    /* Starts small, which is quickest for a small file or program, and grows if addresses crowd each other
     * out. */
    struct cached_place *places, first_places[1 << FEWEST_PLACE_BITS];
    unsigned place_bits;
    size_t evictions;
};

struct places *places_create(struct machine *machine, uint32_t flags)
{
    struct places *places = calloc(1, sizeof *places);
    if (places) {
        places->machine = machine;
        places->flags = flags;
        places->open_file = -1;
        places->places = places->first_places;
        places->place_bits = FEWEST_PLACE_BITS;
    }
    return places;
}

void places_free(struct places *places)
{
    if (!places)
        return;
    if (places->open_file >= 0)
        os_close(places->open_file);
    for (size_t i = 0; i < COUNT_OF(places->pages); i++)
        free(places->pages[i].bytes);
    if (places->places != places->first_places)
        free(places->places);
    free(places);
}

static size_t slot_of(uint64_t value, uint64_t owner, unsigned bits)
{
    return (value + (owner << 24)) * GOLDEN_RATIO >> (64 - bits);
}

const struct threads *places_threads(const struct places *places)
{
    return &places->machine->threads;
}

const struct thread_interval *places_thread_on_cpu(struct places *places, int32_t cpu,
                                                   const struct moment *moment)
{
    struct cached_thread *cached = &places->by_cpu[(uint32_t)cpu % THREAD_COUNT];
    if (LIKELY(cached->id == cpu && moment_within(moment, cached->from, cached->until)))
        return &cached->thread;
    uint64_t earliest = moment_earliest(moment), latest = settled_time(moment->time);
    struct thread_interval thread = threads_on_cpu_between(places_threads(places), cpu, earliest, latest,
                                                           &places->bookmarks[(uint32_t)cpu % THREAD_COUNT]);
    *cached = moment->span ? (struct cached_thread){cpu, latest + 1, earliest, thread}
                           : (struct cached_thread){cpu, thread.from, thread.until, thread};
    return &cached->thread;
}

const struct thread_interval *places_thread(struct places *places, int32_t tid, uint64_t time)
{
    struct cached_thread *cached = &places->by_tid[(uint32_t)tid % THREAD_COUNT];
    if (UNLIKELY(cached->id != tid || !time_within(time, cached->from, cached->until))) {
        struct thread_interval thread = threads_with_tid(places_threads(places), tid, settled_time(time));
        *cached = (struct cached_thread){tid, thread.from, thread.until, thread};
    }
    return &cached->thread;
}

struct threads *places_probed_threads(struct places *places)
{
    return &places->machine->threads;
}

static const struct region *find_region(struct places *places, struct moment moment, uint64_t address)
{
    struct cached_region *cached =
        &places->regions[slot_of(address >> REGION_GRAIN, (uint32_t)moment.pid, REGION_BITS)];
    if (UNLIKELY(cached->pid != moment.pid || !region_holds(&cached->region, address, &moment)))
        *cached = (struct cached_region){moment.pid, machine_region(places->machine, moment, address)};
    return &cached->region;
}

struct region places_region(struct places *places, struct moment moment, uint64_t address)
{
    return *find_region(places, moment, address);
}

uint64_t places_next_change(struct places *places, int32_t pid, uint64_t time)
{
    struct cached_change *cached = &places->changes[(uint32_t)pid % THREAD_COUNT];
    if (UNLIKELY(cached->pid != pid || !time_within(time, cached->from, cached->until)))
        *cached = (struct cached_change){pid, time, machine_next_change(places->machine, pid, time)};
    return cached->until;
}

uint64_t places_next_exec(const struct places *places, int32_t pid, uint64_t time)
{
    const struct life *life = machine_next_life(places->machine, pid, time);
    return life ? life->born : NO_TIME;
}

enum entry_point places_entry_point(const struct places *places, struct moment moment, uint64_t address)
{
    return machine_entry_point(places->machine, moment, address);
}

bool places_code_file(struct places *places, const struct region *region, uint64_t address,
                      struct code_file *file)
{
    if (region->is_patched) {
        *file = (struct code_file){places->machine->catalog.patch_path, region->first, region->patch_offset,
                                   region->last - region->first + 1};
        return true;
    }
    uint64_t offset = region_dso_offset(region, address);
    struct code_file whole;
    if (!region->image || !image_code(image_of(region->image), offset, &whole))
        return false;
    uint64_t into = offset - whole.address;
    uint64_t before = min_u64(into, address - region->first);
    uint64_t after = min_u64(whole.size - into - 1, region->last - address);
    *file = (struct code_file){whole.path, address - before, whole.file_offset + into - before,
                               before + after + 1};
    return true;
}

static const struct code_page *read_page(struct places *places, const char *path, uint64_t number)
{
    struct code_page *page = &places->pages[slot_of(number, (uintptr_t)path, PAGE_BITS)];
    if (LIKELY(page->path == path && page->number == number))
        return page;
    if (places->open_path != path) {
        if (places->open_file >= 0)
            os_close(places->open_file);
        places->open_file = os_open_regular(path);
        places->open_path = path;
    }
    if (!page->bytes)
        page->bytes = malloc(CODE_PAGE_SIZE);
    int64_t size = catalog_allocated(&places->machine->catalog, page->bytes)
                       ? os_read_at(places->open_file, page->bytes, CODE_PAGE_SIZE, number * CODE_PAGE_SIZE)
                       : 0;
    *page = (struct code_page){path, number, size > 0 ? (size_t)size : 0, page->bytes};
    return page;
}

size_t places_read_code(struct places *places, struct moment moment, uint64_t address, void *code,
                        size_t size)
{
    return places_read_code_in(places, find_region(places, moment, address), address, code, size);
}

size_t places_read_code_in(struct places *places, const struct region *region, uint64_t address, void *code,
                           size_t size)
{
    struct code_file file;
    if (!places_code_file(places, region, address, &file))
        return 0;
    uint64_t position = file.file_offset + (address - file.address);
    size = min_u64(size, file.size - (address - file.address));
    size_t done = 0;
    while (done < size) {
        const struct code_page *page = read_page(places, file.path, (position + done) / CODE_PAGE_SIZE);
        size_t skip = (position + done) % CODE_PAGE_SIZE;
        if (skip >= page->size)
            break;
        size_t count = min_u64(size - done, page->size - skip);
        memcpy((uint8_t *)code + done, page->bytes + skip, count);
        done += count;
    }
    return done;
}

static void set_text(struct place *place, enum td_place_field field, const struct td_text *text)
{
    place->values[field].text = text;
    place->present |= text ? BIT(field) : 0;
}

struct place places_resolve_in(struct places *places, const struct region *region, uint64_t address)
{
    struct place place = {.values[TD_PLACE_ADDRESS].number = address, .present = BIT(TD_PLACE_ADDRESS)};
    if (!region->image)
        return place;
    struct image *image = image_of(region->image);
    uint64_t offset = region_dso_offset(region, address);
    place.values[TD_PLACE_DSO].image = region->image;
    place.values[TD_PLACE_DSO_OFFSET].number = offset;
    place.present |= BIT(TD_PLACE_DSO) | BIT(TD_PLACE_DSO_OFFSET);
    set_text(&place, TD_PLACE_SYMBOL,
             image_symbol(image, offset, &place.values[TD_PLACE_SYMBOL_OFFSET].number));
    if (place.values[TD_PLACE_SYMBOL].text)
        place.present |= BIT(TD_PLACE_SYMBOL_OFFSET);
    if (places->flags & TD_SELECT_SOURCE_LINES) {
        struct source_texts texts =
            image_source(image, offset, place.values[TD_PLACE_SYMBOL].text, places->flags);
        set_text(&place, TD_PLACE_SOURCE, texts.source);
        place.file = texts.file;
        place.inlined = texts.inlined;
    }
    return place;
}

static struct cached_place *place_slot(const struct places *places, int32_t pid, uint64_t address)
{
    return &places->places[slot_of(address, (uint32_t)pid, places->place_bits)];
}

/* Without the memory, the cache stays as it is. */
static void grow_places(struct places *places)
{
    enum { GROWTH_BITS = 3 };
    struct cached_place *larger = os_allocate_table(sizeof *larger << (places->place_bits + GROWTH_BITS));
    places->evictions = 0;
    if (!larger)
        return;
    if (places->places != places->first_places)
        free(places->places);
    places->places = larger;
    places->place_bits += GROWTH_BITS;
}

__attribute__((noinline)) static const struct place *
work_out(struct places *places, const struct moment *moment, uint64_t address, const struct cached_place *old)
{
    places->evictions += old->place.present &&
                         (old->place.values[TD_PLACE_ADDRESS].number != address || old->pid != moment->pid);
    if (places->place_bits < MOST_PLACE_BITS && places->evictions >> places->place_bits)
        grow_places(places);
    const struct region *region = find_region(places, *moment, address);
    struct cached_place *cached = place_slot(places, moment->pid, address);
    *cached = (struct cached_place){region->from, region->until, moment->pid,
                                    places_resolve_in(places, region, address)};
    return &cached->place;
}

const struct place *places_resolve(struct places *places, const struct moment *moment, uint64_t address)
{
    const struct cached_place *cached = place_slot(places, moment->pid, address);
    if (UNLIKELY(cached->place.values[TD_PLACE_ADDRESS].number != address || cached->pid != moment->pid ||
                 !moment_within(moment, cached->from, cached->until)))
        return work_out(places, moment, address, cached);
    return &cached->place;
}

bool places_are_many(const struct places *places)
{
    return places->place_bits > FEWEST_PLACE_BITS;
}

void places_prefetch(const struct places *places, int32_t pid, uint64_t address)
{
    const struct cached_place *cached = place_slot(places, pid, address);
    __builtin_prefetch(cached);
    __builtin_prefetch((const char *)(cached + 1) - 1);
}

static bool holds_data(const struct cached_data_region *cached, const struct moment *moment, uint64_t address)
{
    const struct data_region *region = &cached->region;
    return cached->pid == moment->pid && address - region->first <= region->last - region->first &&
           moment_within(moment, region->from, region->until);
}

static const struct data_region *find_data_region(struct places *places, const struct moment *moment,
                                                  uint64_t address)
{
    struct cached_data_region *cached =
        &places->wide_data[slot_of(address >> DATA_GRAIN, (uint32_t)moment->pid, REGION_BITS)];
    if (UNLIKELY(!holds_data(cached, moment, address))) {
        struct cached_data_region *narrow =
            &places->narrow_data[slot_of(address / CODE_PAGE_SIZE, (uint32_t)moment->pid, PAGE_BITS)];
        if (!holds_data(narrow, moment, address))
            *narrow = (struct cached_data_region){moment->pid,
                                                  machine_data_region(places->machine, *moment, address)};
        const struct data_region *found = &narrow->region, *wide = &cached->region;
        if (cached->pid != moment->pid || !moment_within(moment, wide->from, wide->until) ||
            (found->last - found->first) >> REGION_GRAIN)
            *cached = *narrow;
        cached = narrow;
    }
    return &cached->region;
}

void places_set_variable(struct places *places, const struct moment *moment, uint64_t address,
                         struct td_item *item, unsigned first_field)
{
    const struct data_region *region = find_data_region(places, moment, address);
    union td_value *values = &item->values[first_field];
    values[TD_VARIABLE_MAPPING].image = region->mapping;
    item->present |= (uint64_t)(region->mapping != NULL) << (first_field + TD_VARIABLE_MAPPING);
    if (!region->owner)
        return;
    uint64_t offset = 0;
    const struct td_text *symbol = image_data_symbol(region->owner, address + region->shift, &offset);
    item_set_text(item, first_field + TD_VARIABLE_SYMBOL, symbol);
    item_set_if(item, first_field + TD_VARIABLE_OFFSET, symbol, offset);
    const struct image_symbols *symbols = &region->owner->data_symbols;
    item_set_if(item, first_field + TD_VARIABLE_START, symbol,
                address + region->shift - offset - (symbols->are_linked ? 0 : symbols->base));
}
