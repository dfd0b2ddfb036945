#include "profile/writers.h"

#include "base/digits.h"

/* A profile can have millions of lines, which printf would take most of the run to spell. So each is put
 * straight into the console's buffer, and this ends it: every line ends in a number. */
static inline void end_line(struct console *console, char *out, char separator, uint64_t number)
{
    *out = separator;
    out = put_decimal(out + (separator != 0), number);
    *out = '\n';
    console_commit(console, out + 1);
}

static void write_count(struct console *console, size_t count)
{
    end_line(console, console_reserve(console), 0, count);
}

static inline void write_pair(struct console *console, uint64_t a, bool is_branch, uint64_t b, uint64_t count)
{
    char *out = put_hex(console_reserve(console), a, 1);
    out[0] = '-';
    out[1] = '>';
    end_line(console, put_hex(out + 1 + is_branch, b, 1), ':', count);
}

/* A profile of misses has only the instructions that missed. `reach` is added to the end of each of those. */
static void write_ranges(struct console *console, const struct series *series, enum profile_event event,
                         uint64_t reach)
{
    const struct series none = {0}, *ranges = event == RETIRED ? &series[RANGES] : &none;
    const struct series *lone = &series[event == RETIRED ? LONE : ADDRESSES + event];
    write_count(console, ranges->list.count + lone->list.count);
    ARRAY_EACH (range, ranges->list)
        write_pair(console, range->key.a, false, range->key.b, range->count);
    ARRAY_EACH (sampled, lone->list)
        write_pair(console, sampled->key.a, false, sampled->key.a + reach, sampled->count);
}

/* As simpleperf ends its profiles. */
static void write_identity(struct console *console, const struct binary *binary)
{
    char id[] = "0000000000000000000000000000000000000000";
    if (binary->build_id)
        memcpy(id, binary->build_id, min_u64(strlen(binary->build_id), sizeof id - 1));
    console_print(console, "// build_id: 0x%s\n// ", id);
    struct td_text name = td_text_make(binary->name, strlen(binary->name));
    console_print_name(console, &name);
    console_print(console, "\n\n");
}

void write_autofdo(struct console *console, const struct binary *binary, enum profile_event event)
{
    const struct series *series = binary->counts.series, *branches = &series[BRANCHES + event];
    /* AutoFDO weighs a range by its length, so one that ended where it starts would count for nothing. */
    write_ranges(console, series, event, SAMPLED_INSN_SIZE - 1);
    write_count(console, series[ADDRESSES + event].list.count);
    ARRAY_EACH (sampled, series[ADDRESSES + event].list)
        end_line(console, put_hex(console_reserve(console), sampled->key.a, 1), ':', sampled->count);
    size_t from_here = ARRAY_RANK(branches->list, key.a, ELSEWHERE - 1);
    write_count(console, from_here);
    for (size_t i = 0; i < from_here; i++) {
        const struct counter *branch = &branches->list.items[i];
        write_pair(console, branch->key.a, true, branch->key.b == ELSEWHERE ? 0 : branch->key.b,
                   branch->count);
    }
    write_identity(console, binary);
}

/* llvm-profgen counts a function's entries from the branches to it, so those from other binaries stay. */
void write_profgen(struct console *console, const struct binary *binary, enum profile_event event)
{
    enum { EXTERNAL_ADDRESS = 1 };
    const struct series *branches = &binary->counts.series[BRANCHES + event];
    write_ranges(console, binary->counts.series, event, 0);
    size_t to_here = 0;
    ARRAY_EACH (branch, branches->list)
        to_here += branch->key.b != ELSEWHERE;
    write_count(console, to_here);
    ARRAY_EACH (branch, branches->list)
        if (branch->key.b != ELSEWHERE)
            write_pair(console, branch->key.a == ELSEWHERE ? EXTERNAL_ADDRESS : branch->key.a, true,
                       branch->key.b, branch->count);
}

static inline char *put_bolt_place(char *out, uint64_t address)
{
    *out++ = ' ';
    if (address != ELSEWHERE)
        return put_hex(out, address, 1);
    memcpy(out, "X:0", sizeof "X:0");
    return out + strlen("X:0");
}

static inline char *begin_bolt_line(struct console *console, char type, uint64_t address)
{
    char *out = console_reserve(console);
    *out = type;
    return put_bolt_place(out + 1, address);
}

static void write_fall_throughs(struct console *console, const struct series *series)
{
    ARRAY_EACH (range, series->list)
        if (range->key.a != range->key.b)
            end_line(console, put_bolt_place(begin_bolt_line(console, 'F', range->key.a), range->key.b), ' ',
                     range->count);
}

/* The mispredicted branches are among the others, in the same order. */
static void write_bolt_branches(struct console *console, const struct series *all,
                                const struct series *missed)
{
    size_t next = 0;
    ARRAY_EACH (branch, all->list) {
        bool was_missed = next < missed->list.count &&
                          memcmp(&missed->list.items[next].key, &branch->key, sizeof branch->key) == 0;
        char *out = put_bolt_place(begin_bolt_line(console, 'B', branch->key.a), branch->key.b);
        *out++ = ' ';
        end_line(console, put_decimal(out, branch->count), ' ',
                 was_missed ? missed->list.items[next++].count : 0);
    }
}

void write_bolt(struct console *console, const struct binary *binary, enum profile_event event)
{
    const struct series *series = binary->counts.series;
    /* BOLT takes either edges or plain samples. */
    if (event == RETIRED &&
        series[BRANCHES].list.count + series[RANGES].list.count + series[JOINS].list.count) {
        write_bolt_branches(console, &series[BRANCHES], &series[BRANCHES + BRANCH_MISS]);
        write_fall_throughs(console, &series[RANGES]);
        write_fall_throughs(console, &series[JOINS]);
    } else {
        console_print(console, "E %s\n", profile_event_names[event]);
        ARRAY_EACH (sampled, series[ADDRESSES + event].list)
            end_line(console, begin_bolt_line(console, 'S', sampled->key.a), ' ', sampled->count);
    }
}
