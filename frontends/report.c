#include "report.h"

int choose_sort_field(const struct options *options, const struct td_kind *kind, unsigned count, int usual)
{
    const char *names[TD_MAX_FIELDS];
    for (unsigned i = 0; i < count; i++)
        names[i] = kind->fields[i].name;
    return options->sort ? choose("column for --sort", options->sort, names, count) : usual;
}

void tell_of_rest(struct console *console, const struct options *options, size_t shown, size_t all,
                  const char *things)
{
    if (shown < all && !options->has_limit)
        console_print(console, "%zu of %zu %s; --limit 0 shows all\n", shown, all, things);
}
