#include "core/places/symbol_text.h"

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

Test(places_symbols, a_jit_map_keeps_the_latest_name_and_skips_other_lines)
{
    struct symbols symbols = {0};
    symbols_add_jit_map(&symbols, string_of("1000 20 old\nnonsense\n\n0x1000 0x10 new with spaces\n"
                                            "20zz 10 bad\n3000 10\n4000 A unended"));
    symbols_finish(&symbols);
    expect_symbol(&symbols, 0x1000, "new with spaces");
    expect_symbol(&symbols, 0x1010, "old");
    expect_symbol(&symbols, 0x3000, "");
    expect_symbol(&symbols, 0x4009, "unended");
    cr_expect_eq(symbols.list.count, 3);
    symbols_free(&symbols);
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
