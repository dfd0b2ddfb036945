/* The kinds of --profile, and what their reports share. */
#ifndef PROFILE_KINDS_H
#define PROFILE_KINDS_H

#include "report.h"

/* Those for compilers come first. */
enum profile_kind { AUTOFDO, BOLT, PROFGEN, LCOV, FOLDED, FLAME, PROFILE_KIND_COUNT };

extern const char *const profile_kind_names[PROFILE_KIND_COUNT];
extern const struct report lcov_report, stacks_report;

/* -1 after a complaint. */
int profile_kind_of(const struct options *options);

/* The report for the kind that was asked for. NULL, after a complaint, if the options do not suit it. */
const struct report *profile_report_for(const struct options *options);

/* A profile has no room for what it rests on, so that goes elsewhere. False after a complaint. */
bool profile_print_basis(const struct options *options, const struct basis *basis, bool is_of_one_binary);

bool profile_has_own_file(const struct options *options);

/* Whether -o names a directory that exists, or ends in a slash. */
bool profile_goes_to_directory(const struct options *options);

/* False after a complaint. */
bool profile_make_directory(const struct options *options);

#endif
