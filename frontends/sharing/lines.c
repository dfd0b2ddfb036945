#include "sharing/lines.h"

#include "figures.h"
#include "sharing/access_size.h"

enum { SMALLEST_PAGE = 4096, A64_INSTRUCTION_SIZE = 4 };

/* Whose address a line's is, where that is not a pid. A guest's has the pid of its host process too. */
#define SPACE_PHYSICAL BIT(32)
#define SPACE_KERNEL BIT(33)
#define SPACE_GUEST BIT(34)

struct line_facts {
    struct table_key key;
    uint64_t first_user;
    int32_t first_cpu;
    bool has_several_users, has_several_cpus, is_written, has_transfers, is_kernels;
};

/* The physical line behind a virtual one. */
struct translation {
    struct table_key key;
    uint64_t physical;
    bool is_ambiguous;
};

struct finder {
    struct shared_lines *lines;
    const struct access_gathering *gathering;
    struct table facts, translations;
};

void cost_add(struct cost *cost, const struct use *use)
{
    uint32_t traits = use->actor->is.traits;
    *(traits & TRAIT_STORE ? &cost->stores : &cost->loads) += use->access->count;
    cost->atomics += traits & TRAIT_ATOMIC ? use->access->count : 0;
    cost->cycles += use->access->cycles;
    cost->transfers += traits & TRAIT_FROM_PEER ? use->access->count : 0;
    cost->transfer_cycles += traits & TRAIT_FROM_PEER ? use->access->cycles : 0;
    cost->traits |= traits;
}

bool shared_line_is_physical(const struct shared_line *line)
{
    return line->identity.b == SPACE_PHYSICAL;
}

static bool look_up_sizes(struct access_gathering *gathering)
{
    struct instruction_size {
        struct table_key key;
        uint8_t size;
    };
    struct table sizes = {0};
    bool fits = true;
    ARRAY_EACH (part, gathering->parts) {
        TABLE_EACH (struct actor_entry, actor, part->actors) {
            struct table_key key = {(uintptr_t)actor->is.image, actor->is.dso_offset};
            struct instruction_size *known = table_find(&sizes, sizeof *known, key);
            uint32_t code;
            if (!known && (known = table_add(&sizes, sizeof *known, key)) && actor->is.image &&
                td_image_read(actor->is.image, key.b, &code, A64_INSTRUCTION_SIZE) == A64_INSTRUCTION_SIZE)
                known->size = (uint8_t)a64_access_size(code);
            actor->size = known ? known->size : 0;
            fits &= known != NULL;
        }
    }
    table_free(&sizes);
    return fits;
}

static uint64_t line_start(uint64_t address)
{
    return address & ~(uint64_t)(LINE_SIZE - 1);
}

static struct table_key virtual_line(const struct actor *actor, uint64_t address)
{
    uint64_t space = actor->traits & TRAIT_GUEST  ? SPACE_GUEST | (uint32_t)actor->pid
                     : is_kernel_address(address) ? SPACE_KERNEL
                                                  : (uint32_t)actor->pid;
    return (struct table_key){line_start(address), space};
}

/* Some records can lack the physical address that others of the same line have. */
static bool note_translations(struct finder *finder)
{
    const struct access_totals *totals = &finder->gathering->totals;
    if (!totals->with_physical || totals->with_physical == totals->accesses)
        return true;
    ARRAY_EACH (part, finder->gathering->parts) {
        TABLE_EACH (const struct access, access, part->accesses) {
            const struct actor *actor = &actor_of(part, access)->is;
            if (!(actor->traits & TRAIT_HAS_PHYSICAL) || !(actor->traits & TRAIT_HAS_VIRTUAL))
                continue;
            size_t before = finder->translations.count;
            struct translation *known = table_find_or_add(&finder->translations, sizeof *known,
                                                          virtual_line(actor, access->virtual_address));
            if (!known)
                return false;
            known->is_ambiguous |=
                finder->translations.count == before && known->physical != line_start(access->key.a);
            known->physical = line_start(access->key.a);
        }
    }
    return true;
}

static struct table_key line_of(const struct finder *finder, const struct use *use)
{
    uint64_t address = use->access->key.a + use->overhang;
    if (use->actor->is.traits & TRAIT_HAS_PHYSICAL)
        return (struct table_key){line_start(address), SPACE_PHYSICAL};
    struct table_key key = virtual_line(&use->actor->is, address);
    const struct translation *known = table_find(&finder->translations, sizeof *known, key);
    return known && !known->is_ambiguous ? (struct table_key){known->physical, SPACE_PHYSICAL} : key;
}

typedef bool use_visitor(struct finder *finder, struct use *use);

/* An access that runs over the end of its line uses the next one too. Past the end of a page, the next
 * physical address is not known. */
static bool visit_uses(struct finder *finder, use_visitor *visit)
{
    ARRAY_EACH (part, finder->gathering->parts) {
        TABLE_EACH (const struct access, access, part->accesses) {
            struct use use = {access, actor_of(part, access), .offset = access->key.a % LINE_SIZE};
            if (!use.actor)
                return false;
            struct use rest = {access, use.actor, .overhang = (uint8_t)(LINE_SIZE - use.offset)};
            bool leaves_page = use.actor->is.traits & TRAIT_HAS_PHYSICAL &&
                               (access->key.a + rest.overhang) % SMALLEST_PAGE == 0;
            if (!visit(finder, &use) ||
                (use.actor->size > rest.overhang && !leaves_page && !visit(finder, &rest)))
                return false;
        }
    }
    return true;
}

static bool note_facts(struct finder *finder, struct use *use)
{
    const struct actor *actor = &use->actor->is;
    struct line_facts *facts = table_find_or_add(&finder->facts, sizeof *facts, line_of(finder, use));
    if (!facts)
        return false;
    if (!facts->first_user) {
        facts->first_user = user_of(actor);
        facts->first_cpu = actor->cpu;
    }
    facts->is_kernels |= is_kernel_address(use->access->virtual_address);
    facts->has_several_users |= facts->first_user != user_of(actor);
    facts->has_several_cpus |= facts->first_cpu != actor->cpu || actor->cpu == NOT_KNOWN;
    facts->is_written |= (actor->traits & TRAIT_WRITES) != 0;
    facts->has_transfers |= (actor->traits & TRAIT_FROM_PEER) != 0;
    return true;
}

static bool leaves_its_cpu(const struct line_facts *facts)
{
    return facts->has_several_cpus || facts->has_transfers;
}

/* Threads that take turns on one CPU use one cache. In the kernel that is by design, as per-CPU data.
 * Elsewhere it is more often by chance, and they contend as soon as they are scheduled apart. */
static bool may_be_contended(const struct line_facts *facts)
{
    return facts->has_several_users && facts->is_written && (leaves_its_cpu(facts) || !facts->is_kernels);
}

static bool collect(struct finder *finder, struct use *use)
{
    const struct line_facts *facts = table_find(&finder->facts, sizeof *facts, line_of(finder, use));
    use->line = (uint32_t)(facts - (const struct line_facts *)finder->facts.entries);
    return !may_be_contended(facts) || ARRAY_PUSH(finder->lines->uses, *use);
}

static bool count_lines(struct shared_lines *lines, const struct table *all)
{
    bool any_may_be_contended = false;
    lines->sampled = all->count;
    TABLE_EACH (const struct line_facts, facts, *all) {
        any_may_be_contended |= may_be_contended(facts);
        lines->unwritten += facts->has_transfers && !facts->is_written;
        lines->of_one_thread += facts->has_transfers && facts->is_written && !facts->has_several_users;
        lines->of_one_cpu += facts->has_several_users && facts->is_written && !may_be_contended(facts);
    }
    return any_may_be_contended;
}

static int compare_lines_of_uses(const void *left, const void *right)
{
    return compare_u64(((const struct use *)left)->line, ((const struct use *)right)->line);
}

static int compare_rows(const struct use *a, const struct use *b)
{
    int order = compare_u64(a->offset, b->offset);
    order = order ? order : compare_u64(user_of(&a->actor->is), user_of(&b->actor->is));
    order = order ? order : compare_u64((uint32_t)a->actor->is.pid, (uint32_t)b->actor->is.pid);
    order = order ? order : compare_u64(a->actor->is.pc, b->actor->is.pc);
    order = order ? order : compare_u64(a->actor->is.dso_offset, b->actor->is.dso_offset);
    return order ? order : compare_u64(a->overhang, b->overhang);
}

bool uses_share_row(const struct use *a, const struct use *b)
{
    return !compare_rows(a, b);
}

/* A row goes by its first use, so that must not depend on which decoding thread had which record. */
static int compare_uses(const void *left, const void *right)
{
    const struct use *a = left, *b = right;
    int order = compare_rows(a, b);
    order = order ? order : compare_u64((uint32_t)a->actor->is.cpu, (uint32_t)b->actor->is.cpu);
    order =
        order ? order
              : compare_u64(b->actor->is.traits & TRAIT_HAS_VIRTUAL, a->actor->is.traits & TRAIT_HAS_VIRTUAL);
    order = order ? order : compare_u64(use_address(a), use_address(b));
    return order ? order : compare_u64(a->access->first_time, b->access->first_time);
}

static void set_times(struct use *uses, size_t count)
{
    qsort(uses, count, sizeof *uses, compare_uses);
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint64_t earliest = UINT64_MAX, latest = 0;
        for (; end < count && uses_share_row(&uses[first], &uses[end]); end++) {
            earliest = min_u64(earliest, uses[end].access->first_time);
            latest = max_u64(latest, uses[end].access->last_time);
        }
        for (size_t i = first; i < end; i++) {
            uses[i].first_time = earliest;
            uses[i].last_time = latest;
        }
    }
}

static bool judge(struct shared_lines *lines, const struct line_facts *facts, struct use *uses, size_t count)
{
    struct shared_line line = {facts->key, uses, .use_count = count};
    set_times(line.uses, line.use_count);
    if (!judge_line(line.uses, line.use_count, &line.verdict))
        return false;
    lines->used_in_turn += !line.verdict.is_contended;
    if (!line.verdict.is_contended)
        return true;
    if (line.identity.b == (uint32_t)NOT_KNOWN || line.identity.b & SPACE_GUEST)
        line.verdict.doubts |= BIT(DOUBT_PROCESS);
    if (!leaves_its_cpu(facts))
        line.verdict.doubts |= BIT(DOUBT_CPU);
    qsort(line.uses, line.use_count, sizeof *line.uses, compare_uses);
    for (size_t i = 0; i < line.use_count; i++)
        cost_add(&line.cost, &line.uses[i]);
    return ARRAY_PUSH(lines->contended, line);
}

bool shared_lines_find(struct shared_lines *lines, struct access_gathering *gathering)
{
    struct finder finder = {.lines = lines, .gathering = gathering};
    bool fits = look_up_sizes(gathering) && note_translations(&finder) && visit_uses(&finder, note_facts) &&
                (!count_lines(lines, &finder.facts) || visit_uses(&finder, collect));
    ARRAY_SORT(lines->uses, compare_lines_of_uses);
    struct use *uses = lines->uses.items;
    const struct line_facts *all = finder.facts.entries;
    for (size_t first = 0, end = 0; fits && all && first < lines->uses.count; first = end) {
        while (end < lines->uses.count && uses[end].line == uses[first].line)
            end++;
        fits = judge(lines, &all[uses[first].line], uses + first, end - first);
    }
    table_free(&finder.facts);
    table_free(&finder.translations);
    return fits;
}

void shared_lines_free(struct shared_lines *lines)
{
    free(lines->contended.items);
    free(lines->uses.items);
}
