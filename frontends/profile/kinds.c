#include "profile/kinds.h"

#include "base/os.h"

#include <errno.h>

const char *const profile_kind_names[PROFILE_KIND_COUNT] = {"autofdo", "bolt",   "profgen",
                                                            "lcov",    "folded", "flame"};

int profile_kind_of(const struct options *options)
{
    return choose("kind of profile", options->profile, profile_kind_names, PROFILE_KIND_COUNT);
}

static const char *misuse(const struct options *options, enum profile_kind kind)
{
    if (options->style.format != FORMAT_TEXT &&
        !(options->style.format == FORMAT_JSONL && profile_has_own_file(options)))
        return "a profile has a format of its own: leave out --format, or add -o FILE to --format jsonl, "
               "which then prints what the profile rests on";
    if (options->event && kind > PROFGEN)
        return "--event goes with the profiles for compilers: autofdo, bolt and profgen";
    return NULL;
}

const struct report *profile_report_for(const struct options *options)
{
    int kind = profile_kind_of(options);
    const char *message = kind < 0 ? NULL : misuse(options, (enum profile_kind)kind);
    if (message)
        complain("%s", message);
    if (kind < 0 || message)
        return NULL;
    return kind > LCOV ? &stacks_report : kind == LCOV ? &lcov_report : &profile_report;
}

bool profile_print_basis(const struct options *options, const struct basis *basis, bool is_of_one_binary)
{
    if (options->style.format == FORMAT_TEXT) {
        basis_print_text(basis, NULL, is_of_one_binary);
        return true;
    }
    struct options to_standard_output = *options;
    to_standard_output.output = NULL;
    struct console *console = console_create(&to_standard_output, false);
    if (console)
        basis_print_items(basis, console);
    return console && console_close(console, true);
}

bool profile_has_own_file(const struct options *options)
{
    return options->output && strcmp(options->output, "-") != 0;
}

bool profile_goes_to_directory(const struct options *options)
{
    return profile_has_own_file(options) &&
           (os_path_status(options->output).type == OS_DIRECTORY || !*os_file_name(options->output));
}

bool profile_make_directory(const struct options *options)
{
    if (os_make_directory(options->output))
        return true;
    complain("cannot make the directory %s: %s", options->output, strerror(errno));
    return false;
}
