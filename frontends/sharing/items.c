#include "base/line.h"
#include "figures.h"
#include "sharing/sharing.h"

#include <tracedump/code.h>

static const char *const sharing_names[] = {"false", "true"};
static const char *const doubt_names[DOUBT_COUNT] = {"thread", "process", "size", "time", "overlap", "cpu"};

/* clang-format off */
#define COST_FIELD_LIST \
    FIELD("cycles", NUMBER, "the total latencies of the sampled accesses, summed"), \
    FIELD("transfers", NUMBER, "loads that got their data from another CPU's cache"), \
    FIELD("transfer_cycles", NUMBER, "the cycles of those"), \
    FIELD("loads", NUMBER, "sampled loads"), \
    FIELD("stores", NUMBER, "sampled stores"), \
    FIELD("atomics", NUMBER, "those of both that are atomic, and so write")
#define VARIABLE_FIELD_LIST(which) \
    FIELD("data_symbol", TEXT, which), \
    FIELD("data_symbol_offset", NUMBER, "bytes from its start"), \
    FIELD("data_mapping", IMAGE, "the file, heap or stack that holds it")
/* clang-format on */

static const struct td_field line_fields[LINE_FIELDS] = {
    COST_FIELD_LIST,
    FIELD("latency_share", REAL, "its cycles as a percentage of all"),
    FIELD("false_share", REAL, "the percentage of its contended cycles that is false sharing"),
    FIELD("threads", NUMBER, "how many threads used the line"),
    FIELD("data", ADDRESS, "the 64-byte cache line"),
    FIELD("physical", ADDRESS, "its physical address"),
    FIELD("process", SIGNED, "the pid whose address that is"),
    NAMED_FIELD("sharing", NAME, "true if the threads use the same bytes, false if only the same line",
                sharing_names),
    NAMED_FIELD("doubts", FLAGS, "what the recording lacks that could change the verdict", doubt_names),
    FIELD("cpus", TEXT, "the CPUs that used it, such as 0-3,8"),
    VARIABLE_FIELD_LIST("the variable; of several in a line, the costliest"),
    FIELD("data_symbols", TEXT, "each sampled variable in the line, by offset, joined by ' and '"),
};

static const struct td_field access_fields[ACCESS_FIELDS] = {
    FIELD("data", ADDRESS, "the cache line, as this thread addresses it"),
    FIELD("offset", NUMBER, "bytes from the line's start"),
    FIELD("size", NUMBER, "bytes accessed from there on, going by the instruction"),
    NAMED_FIELD("sharing", NAME, "the verdict on these accesses; absent if they met no other thread's",
                sharing_names),
    VARIABLE_FIELD_LIST("the variable"),
    FIELD("pid", SIGNED, "the process"),
    FIELD("tid", SIGNED, "the thread"),
    FIELD("comm", TEXT, "its name"),
    FIELD("cpus", TEXT, "the CPUs that it was on, such as 0-3,8"),
    COST_FIELD_LIST,
    FIELD("pc", ADDRESS, "the instruction's address"),
    FIELD("symbol", TEXT, "the function, demangled"),
    FIELD("symbol_offset", NUMBER, "bytes from its start"),
    FIELD("source", TEXT, "file:line"),
    FIELD("text", TEXT, "the disassembly"),
    FIELD("dso", IMAGE, "the binary"),
    FIELD("dso_offset", ADDRESS, "the offset in that file"),
    FIELD("file", TEXT, "the full path of the source file"),
};

static const struct td_field summary_fields[] = {
    FIELD("total", NUMBER, "sampled operations"),
    FIELD("accesses", NUMBER, "loads and stores among them that retired, with a data address"),
    FIELD("not_retired", NUMBER, "those left out because they did not retire"),
    FIELD("writes", NUMBER, "accesses that are stores or atomics"),
    FIELD("with_thread", NUMBER, "accesses whose thread is known"),
    FIELD("with_physical", NUMBER, "accesses with a physical address"),
    FIELD("with_source", NUMBER, "loads for which it is known whether a peer gave the data"),
    FIELD("lines", NUMBER, "cache lines that were sampled"),
    FIELD("rows", NUMBER, "those that are contended, before --limit"),
    FIELD("of_one_thread", NUMBER, "lines left out that had transfers and writes, but one thread"),
    FIELD("unwritten", NUMBER, "lines left out that had transfers, but no sampled write"),
    FIELD("of_one_cpu", NUMBER, "the kernel's written lines left out whose threads all ran on one CPU"),
    FIELD("used_in_turn", NUMBER, "written lines left out that no thread used while another wrote"),
    FIELD("without_binary", NUMBER, "accesses whose binary was not found, so that their sizes are unknown"),
    PERIOD_FIELD,
};

const struct td_kind sharing_line_kind = {.type = "top", .level = TD_LEVEL_SAMPLE, FIELD_TABLE(line_fields)};
const struct td_kind sharing_access_kind = {
    .type = "top.access", .level = TD_LEVEL_SAMPLE, FIELD_TABLE(access_fields)};
const struct td_kind sharing_summary_kind = {
    .type = "top.sharing", .level = TD_LEVEL_SAMPLE, FIELD_TABLE(summary_fields)};

static struct td_item *start_item(struct sharing_item *filled, const struct td_kind *kind)
{
    filled->item = report_item(kind, filled->values, 0);
    return &filled->item;
}

/* NULL for an empty one. */
static const struct td_text *keep_text(struct sharing *sharing, struct arena *arena, const char *data,
                                       size_t size)
{
    struct td_text given = td_text_make(data, size);
    const struct td_text *text = size ? arena_text(arena, &given) : NULL;
    sharing->exhausted |= arena->exhausted;
    return text;
}

static void set_cost(struct td_item *item, unsigned first, const struct cost *cost)
{
    bool has_cycles = cost->traits & TRAIT_HAS_LATENCY, has_sources = cost->traits & TRAIT_HAS_SOURCE;
    item_set_if(item, first + COST_CYCLES, has_cycles, cost->cycles);
    item_set_if(item, first + COST_TRANSFERS, has_sources, cost->transfers);
    item_set_if(item, first + COST_TRANSFER_CYCLES, has_cycles && has_sources, cost->transfer_cycles);
    item_set(item, first + COST_LOADS, cost->loads);
    item_set(item, first + COST_STORES, cost->stores);
    item_set(item, first + COST_ATOMICS, cost->atomics);
}

/* `address` is at or above the variable's start. */
static void set_variable(struct td_item *item, unsigned first, const struct actor *actor, uint64_t address)
{
    item_set_text(item, first + TD_VARIABLE_SYMBOL, actor->variable);
    item_set_if(item, first + TD_VARIABLE_OFFSET, actor->variable, address - actor->variable_address);
    item_set_image(item, first + TD_VARIABLE_MAPPING, actor->mapping);
}

static int compare_numbers(const void *left, const void *right)
{
    return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The uses' CPUs or threads, sorted, each once. Returns how many. */
static size_t list_distinct(struct sharing *sharing, const struct use *uses, size_t count, bool of_cpus,
                            uint64_t **list)
{
    uint64_t *numbers = *list = arena_alloc(&sharing->row_texts, count * sizeof *numbers);
    size_t found = 0, kept = 0;
    sharing->exhausted |= !numbers;
    for (const struct use *use = uses; numbers && use < uses + count; use++) {
        if ((of_cpus ? use->actor->is.cpu : use->actor->is.tid) != NOT_KNOWN)
            numbers[found++] = of_cpus ? (uint64_t)use->actor->is.cpu : user_of(&use->actor->is);
    }
    if (found)
        qsort(numbers, found, sizeof *numbers, compare_numbers);
    for (size_t i = 0; i < found; i++) {
        if (!kept || numbers[i] != numbers[kept - 1])
            numbers[kept++] = numbers[i];
    }
    return kept;
}

static const struct td_text *spell_cpus(struct sharing *sharing, const struct use *uses, size_t use_count)
{
    uint64_t *cpus;
    size_t count = list_distinct(sharing, uses, use_count, true, &cpus);
    struct line line;
    line.size = 0;
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && cpus[last + 1] == cpus[last] + 1)
            last++;
        line_append(&line, "%s%u", first ? "," : "", (unsigned)cpus[first]);
        if (last > first)
            line_append(&line, "-%u", (unsigned)cpus[last]);
    }
    return keep_text(sharing, &sharing->row_texts, line.text, line.size);
}

struct variable_cost {
    struct table_key key; /* of its name */
    const struct use *first;
    uint64_t cycles, count;
};

/* Names them all, and returns the costliest one's first use; the line's first use if it has no variables. */
static const struct use *name_variables(struct sharing *sharing, const struct shared_line *line,
                                        struct td_item *item)
{
    struct table variables = {0};
    for (const struct use *use = line->uses; use < line->uses + line->use_count; use++) {
        const struct td_text *name = use->actor->is.variable;
        struct variable_cost *variable =
            name ? table_find_or_add(&variables, sizeof *variable, table_key_of(name->data, name->size))
                 : NULL;
        sharing->exhausted |= name && !variable;
        if (variable)
            *variable = (struct variable_cost){variable->key, variable->first ? variable->first : use,
                                               variable->cycles + use->access->cycles,
                                               variable->count + use->access->count};
    }
    struct variable_cost costliest = {.first = line->uses};
    const char *names = "";
    TABLE_EACH (const struct variable_cost, variable, variables) {
        if (variable->cycles > costliest.cycles ||
            (variable->cycles == costliest.cycles && variable->count > costliest.count))
            costliest = *variable;
        const struct td_text *name = variable->first->actor->is.variable;
        names = names ? arena_format(&sharing->row_texts, "%s%s%.*s", names, *names ? " and " : "",
                                     (int)name->size, name->data)
                      : NULL;
    }
    table_free(&variables);
    sharing->exhausted |= !names;
    item_set_text(item, LINE_VARIABLES,
                  keep_text(sharing, &sharing->row_texts, names, names ? strlen(names) : 0));
    return costliest.first;
}

static void set_line_address(struct td_item *item, unsigned field, const struct use *use)
{
    item_set_if(item, field, use->actor->is.traits & TRAIT_HAS_VIRTUAL, use_address(use) - use->offset);
}

void fill_line_item(struct sharing_item *filled, struct sharing *sharing, const struct shared_line *line)
{
    struct td_item *item = start_item(filled, &sharing_line_kind);
    const struct use *named = name_variables(sharing, line, item);
    const struct actor *actor = &named->actor->is;
    uint64_t *threads;
    size_t thread_count = list_distinct(sharing, line->uses, line->use_count, false, &threads);
    set_cost(item, LINE_COST, &line->cost);
    item_set_percentage(item, LINE_LATENCY_SHARE, line->cost.cycles, sharing->gathering.totals.cycles);
    if (line->verdict.sharing != SHARING_NONE) {
        item_set_rounded(item, LINE_FALSE_SHARE, 100 * line->verdict.false_part);
        item_set(item, LINE_SHARING, line->verdict.sharing);
    }
    item_set_if(item, LINE_THREADS, thread_count, thread_count);
    set_line_address(item, LINE_DATA, named);
    item_set_if(item, LINE_PHYSICAL, shared_line_is_physical(line), line->identity.a);
    item_set_if(item, LINE_PROCESS, actor->pid != NOT_KNOWN && !is_kernel_address(use_address(named)),
                (uint64_t)actor->pid);
    item_set_if(item, LINE_DOUBTS, line->verdict.doubts, line->verdict.doubts);
    item_set_text(item, LINE_CPUS, spell_cpus(sharing, line->uses, line->use_count));
    set_variable(item, LINE_VARIABLE, actor,
                 max_u64(use_address(named) - named->offset, actor->variable_address));
}

struct instruction {
    struct table_key key; /* its image and offset */
    struct sharing *sharing;
    const struct td_text *text;
    struct td_function function;
    struct td_source_line line;
};

static bool take_text(void *context, const struct td_instruction *visited)
{
    struct instruction *instruction = context;
    if (visited->text)
        instruction->text = keep_text(instruction->sharing, &instruction->sharing->arena, visited->text->data,
                                      visited->text->size);
    return true;
}

static void set_instruction(struct sharing *sharing, struct td_item *item, const struct actor *actor)
{
    struct table_key key = {(uintptr_t)actor->image, actor->dso_offset};
    struct instruction *known = table_find(&sharing->instructions, sizeof *known, key);
    if (!known && (known = table_add(&sharing->instructions, sizeof *known, key))) {
        known->sharing = sharing;
        td_image_function(actor->image, actor->dso_offset, &known->function);
        td_image_line(actor->image, actor->dso_offset, sharing->options->selection.flags, &known->line);
        td_image_walk(actor->image, actor->dso_offset, 1, TD_WALK_TEXT, take_text, known, NULL);
    }
    sharing->exhausted |= !known;
    if (!known)
        return;
    item_set_text(item, ACCESS_SYMBOL, known->function.name);
    item_set_if(item, ACCESS_SYMBOL_OFFSET, known->function.name,
                actor->dso_offset - known->function.dso_offset);
    item_set_text(item, ACCESS_SOURCE, known->line.source);
    item_set_text(item, ACCESS_TEXT, known->text);
    item_set_image(item, ACCESS_DSO, actor->image);
    item_set(item, ACCESS_DSO_OFFSET, actor->dso_offset);
    item_set_text(item, ACCESS_FILE, known->line.file);
}

size_t fill_access_item(struct sharing_item *filled, struct sharing *sharing, const struct shared_line *line,
                        size_t first)
{
    struct td_item *item = start_item(filled, &sharing_access_kind);
    const struct use *use = &line->uses[first];
    const struct actor *actor = &use->actor->is;
    struct cost cost = {0};
    size_t end = first;
    for (; end < line->use_count && uses_share_row(use, &line->uses[end]); end++)
        cost_add(&cost, &line->uses[end]);
    set_line_address(item, ACCESS_DATA, use);
    item_set(item, ACCESS_OFFSET, use->offset);
    item_set_if(item, ACCESS_SIZE, use->actor->size, (uint64_t)(use->actor->size - use->overhang));
    item_set_if(item, ACCESS_SHARING, use->is_contended && line->verdict.sharing != SHARING_NONE,
                use->is_true);
    set_variable(item, ACCESS_VARIABLE, actor, use_address(use));
    item_set_if(item, ACCESS_PID, actor->pid != NOT_KNOWN, (uint64_t)actor->pid);
    item_set_if(item, ACCESS_TID, actor->tid != NOT_KNOWN, (uint64_t)actor->tid);
    item_set_text(item, ACCESS_COMM, actor->comm);
    item_set_text(item, ACCESS_CPUS, spell_cpus(sharing, use, end - first));
    set_cost(item, ACCESS_COST, &cost);
    item_set(item, ACCESS_PC, actor->pc);
    if (actor->image)
        set_instruction(sharing, item, actor);
    return end;
}

static void print_summary_item(const struct sharing *sharing, struct console *console)
{
    const struct access_totals *totals = &sharing->gathering.totals;
    const struct shared_lines *lines = &sharing->lines;
    union td_value values[] = {
        {totals->records},        {totals->accesses},       {totals->not_retired},   {totals->writes},
        {totals->with_thread},    {totals->with_physical},  {totals->with_source},   {lines->sampled},
        {lines->contended.count}, {lines->of_one_thread},   {lines->unwritten},      {lines->of_one_cpu},
        {lines->used_in_turn},    {totals->without_binary}, {sharing->periods.unit},
    };
    console_print_item(
        console, report_item(&sharing_summary_kind, values, COUNT_OF(values) - !sharing->periods.differ));
}

void sharing_print_items(struct sharing *sharing, const struct basis *basis, struct console *console,
                         size_t count)
{
    if (sharing->options->style.format == FORMAT_CSV) {
        basis_print_text(basis, NULL, false);
        sharing_print_lacks(sharing, NULL);
        console_begin_tables(console, sharing_report.row_kinds);
    } else {
        print_summary_item(sharing, console);
        basis_print_items(basis, console);
    }
    for (size_t i = 0; i < count && !console_stopped(console); i++) {
        const struct shared_line *line = &sharing->lines.contended.items[i];
        struct sharing_item filled;
        fill_line_item(&filled, sharing, line);
        console_print_items(console, &filled.item, 1);
        for (size_t next = 0; next < line->use_count;) {
            next = fill_access_item(&filled, sharing, line, next);
            console_print_items(console, &filled.item, 1);
            arena_reset(&sharing->row_texts);
        }
    }
}
