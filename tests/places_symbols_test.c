#include "core/places/jit_map.h"
#include "core/places/symbol_text.h"
#include "support/random.h"

#include <criterion/criterion.h>
#include <stdio.h>

static struct string string_of(const char *text)
{
    return (struct string){text, strlen(text)};
}

static void expect_symbol(const struct symbols *symbols, uint64_t address, const char *name)
{
    const struct symbol *symbol = symbols_find(symbols, address);
    cr_expect_str_eq(symbol ? symbol->name : "", name, "at 0x%x", (unsigned)address);
}

Test(places_symbols, a_function_goes_on_after_what_lies_within_it)
{
    struct symbols symbols = {0};
    symbols_add(&symbols, string_of("inner"), 0x120, 0x10, 0, STRENGTH_LOCAL);
    symbols_add(&symbols, string_of("loop"), 0x140, 0, 0x1000, STRENGTH_LOCAL);
    symbols_add(&symbols, string_of("outer"), 0x100, 0x100, 0, STRENGTH_GLOBAL);
    symbols_finish(&symbols);
    expect_symbol(&symbols, 0xff, "");
    expect_symbol(&symbols, 0x12f, "inner");
    expect_symbol(&symbols, 0x130, "outer");
    expect_symbol(&symbols, 0x1ff, "outer");
    expect_symbol(&symbols, 0x200, "");
    symbols_free(&symbols);
}

Test(places_symbols, a_label_ends_at_the_next_symbol_or_with_its_section)
{
    struct symbols symbols = {0};
    symbols_add(&symbols, string_of("first"), 0x100, 0, 0x400, STRENGTH_LOCAL);
    symbols_add(&symbols, string_of("sized"), 0x200, 0x10, 0, STRENGTH_LOCAL);
    symbols_add(&symbols, string_of("last"), 0x300, 0, 0x400, STRENGTH_LOCAL);
    symbols_finish(&symbols);
    expect_symbol(&symbols, 0x1ff, "first");
    expect_symbol(&symbols, 0x210, "");
    expect_symbol(&symbols, 0x3ff, "last");
    expect_symbol(&symbols, 0x400, "");
    symbols_free(&symbols);
}

Test(places_symbols, the_public_name_of_an_address_wins)
{
    struct symbols symbols = {0};
    symbols_add(&symbols, string_of("weak_read"), 0x100, 8, 0, STRENGTH_WEAK);
    symbols_add(&symbols, string_of("__read"), 0x100, 8, 0, STRENGTH_GLOBAL);
    symbols_add(&symbols, string_of("read"), 0x100, 8, 0, STRENGTH_GLOBAL);
    symbols_add(&symbols, string_of("section_start"), 0x100, 0, 0x200, STRENGTH_GLOBAL);
    symbols_finish(&symbols);
    expect_symbol(&symbols, 0x104, "read");
    symbols_free(&symbols);
}

Test(places_symbols, a_jit_map_skips_other_lines)
{
    struct symbols symbols = {0};
    symbols_add_jit_map(&symbols, string_of("nonsense\n\n0x1000 0x10 with spaces\n1008 0 empty\n"
                                            "20zz 10 bad\n3000 10\n4000 A unended"));
    symbols_finish(&symbols);
    expect_symbol(&symbols, 0x1008, "with spaces");
    expect_symbol(&symbols, 0x3000, "");
    expect_symbol(&symbols, 0x4009, "unended");
    cr_expect_eq(symbols.list.count, 2);
    symbols_free(&symbols);
}

Test(places_symbols, a_jit_address_has_a_name_only_if_all_its_lines_agree)
{
    enum { LINES = 12, REACH = 64 };
    const char *const names[] = {"a", "b"};
    for (uint64_t seed = 1; seed < 2000; seed++) {
        struct symbols symbols = {0};
        struct symbol lines[LINES];
        uint64_t state = seed, count = 1 + seed % LINES;
        for (size_t i = 0; i < count; i++) {
            uint64_t start = 4 * random_below(&state, 12), size = 1 + random_below(&state, 12);
            lines[i] = (struct symbol){
                .address = start, .end = start + size, .name = names[random_below(&state, 2)]};
            symbols_add(&symbols, string_of(lines[i].name), start, size, 0, STRENGTH_GLOBAL);
        }
        jit_separate_overlaps(&symbols);
        symbols_finish(&symbols);
        for (uint64_t address = 0; address < REACH; address++) {
            const struct symbol *expected = NULL, *found = symbols_find(&symbols, address);
            bool is_ambiguous = false;
            for (const struct symbol *line = lines; line < lines + count; line++) {
                if (address < line->address || address >= line->end)
                    continue;
                is_ambiguous |=
                    expected && (expected->address != line->address || expected->name != line->name);
                expected = line;
            }
            bool is_right = found && expected
                                ? found->is_ambiguous == is_ambiguous &&
                                      (is_ambiguous || (symbol_start(found) == expected->address &&
                                                        !strcmp(found->name, expected->name)))
                                : !found && !expected;
            if (!is_right)
                cr_assert_fail("seed %u, address %u", (unsigned)seed, (unsigned)address);
        }
        symbols_free(&symbols);
    }
}

Test(places_symbols, symbols_are_found_in_any_order_and_however_they_cluster)
{
    enum { COUNT = 3001 };
    const uint64_t clusters[] = {0, 0x400000, 0x7f0000000000, UINT64_MAX - 0x100000};
    for (size_t cluster_count = 1; cluster_count <= COUNT_OF(clusters); cluster_count++) {
        struct symbols symbols = {0};
        for (uint64_t i = 0, place = 0; i < COUNT; i++, place = i * 1237 % COUNT)
            symbols_add_lasting(&symbols, "f", clusters[place % cluster_count] + 16 * place, 9, 0,
                                STRENGTH_LOCAL);
        symbols_finish(&symbols);
        size_t right = 0;
        for (uint64_t place = 0; place < COUNT; place++) {
            uint64_t start = clusters[place % cluster_count] + 16 * place;
            const struct symbol *found = symbols_find(&symbols, start);
            right += found && found->address == start && symbols_find(&symbols, start + 8) == found &&
                     !symbols_find(&symbols, start + 9);
        }
        cr_expect_eq(right, COUNT);
        symbols_free(&symbols);
    }
}

/* Each parameter is a pair of the one before. */
static char *demangle_pairs(int depth)
{
    char name[512] = "_Z1f1PIiiE";
    for (int i = 0; i < depth; i++) {
        char id = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
        snprintf(name + strlen(name), 16, "S_IS%c_S%c_E", id, id);
    }
    return demangle(name);
}

Test(places_symbols, a_name_that_would_spell_out_to_gigabytes_stays_mangled)
{
    char *small = demangle_pairs(1);
    cr_expect_str_eq(small, "f(P<int, int>, P<P<int, int>, P<int, int> >)");
    free(small);
    cr_expect_null(demangle_pairs(36));
}
