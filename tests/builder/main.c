/* tracedump-fixture DESCRIPTION OUTPUT */
#include "fixture_builder.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: tracedump-fixture DESCRIPTION OUTPUT\n"
              "DESCRIPTION is a file, or - for standard input. See docs/fixtures.md.\n",
              stderr);
        return 2;
    }
    FILE *input = strcmp(argv[1], "-") == 0 ? stdin : fopen(argv[1], "r");
    if (!input) {
        perror(argv[1]);
        return 2;
    }
    char *description = NULL;
    size_t capacity = 0;
    bool is_empty = getdelim(&description, &capacity, '\0', input) < 0;
    fclose(input);

    struct fixture_error error;
    bool built = fixture_build(is_empty ? "" : description, dirname(argv[1]), argv[2], &error);
    free(description);
    if (!built)
        fprintf(stderr, "tracedump-fixture: %s\n", error.message);
    return built ? 0 : 1;
}
