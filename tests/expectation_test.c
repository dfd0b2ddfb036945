/* Every case file relies on its expectation lines being able to fail. */
#include "base/common.h"
#include "support/expectation.h"

#include <criterion/criterion.h>

Test(expectation, each_sign_passes_only_what_the_manual_says)
{
    static const struct {
        const char *output, *lines[3];
        bool passes;
    } rows[] = {
        {"a\nb\n", {"= a", "= b"}, true},
        {"a\nb\n", {"= a"}, false},
        {"a\n", {"= a", "= b"}, false},
        {"ab\n", {"= a"}, false},
        {"a", {"= a"}, false},
        {"xay\nb\n", {"> a", "> b"}, true},
        {"b\na\n", {"> a", "> b"}, false},
        {"ab\n", {"> a", "> b"}, false},
        {"a-b\n", {"> a...b"}, true},
        {"a\nb\n", {"> a...b"}, false},
        {"a\n", {"> "}, false},
        {"a\n", {"! b"}, true},
        {"a\nb\n", {"! b"}, false},
        {"aa\nb\na\n", {"* 2 a"}, true},
        {"aa\nb\na\n", {"* 1 a"}, false},
        {"aa\nb\na\n", {"* 3 a"}, false},
        {"", {"* 0"}, true},
        {"\n", {"* 0"}, false},
        {"a\n", {"* a"}, false},
        {"a\n", {"< a"}, false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct checked_output output = checked_output_start(rows[i].output);
        bool passes = true;
        for (const char *const *line = rows[i].lines; *line; line++)
            passes &= !checked_output_expect(&output, **line, *line + 2);
        cr_expect_eq(passes && !checked_output_finish(&output), rows[i].passes, "row %zu", i);
    }
}
