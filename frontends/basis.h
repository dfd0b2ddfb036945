/* What a report rests on: the trace that was lost, the trace that was not decoded, the flow that is assumed,
 * and the filters that were on while recording. It is summed over the report's recordings, and says nothing
 * if all is whole. */
#ifndef FRONTENDS_BASIS_H
#define FRONTENDS_BASIS_H

#include "assumed.h"
#include "breaks.h"
#include "console.h"
#include "problems.h"

struct loss {
    const char *cause;
    uint64_t gaps, bytes; /* only some gaps have a known size */
    uint64_t sized_gaps;
};

struct basis_filter {
    struct table_key key;
    struct td_filter filter;
    uint64_t recordings;
};

/* Zero it to start. */
struct basis {
    uint64_t recordings, trace_bytes, lost_records;
    struct loss losses[TD_GAP_COUNT];
    uint64_t errors, missing_code_errors; /* in the trace */
    uint64_t file_errors;                 /* in what surrounds it */
    struct decoded_bytes bytes;
    struct assumed_flow assumed;
    struct table filters;
    struct arena arena;
};

extern const struct td_kind basis_lost_kind, basis_undecoded_kind, basis_assumed_kind, basis_filter_kind;
#define BASIS_KINDS &basis_lost_kind, &basis_undecoded_kind, &basis_assumed_kind, &basis_filter_kind

/* Adds one recording, after its run. False when memory runs out. */
bool basis_add(struct basis *basis, const struct td_reader *reader, const struct problems *problems,
               struct decoded_bytes bytes);
void basis_free(struct basis *basis);

void basis_print_items(const struct basis *basis, struct console *console);

/* Without a console it goes to standard error. A report on one binary is not affected by the privilege
 * levels that were left out, so it does not name them. */
void basis_print_text(const struct basis *basis, struct console *console, bool is_of_one_binary);

/* As items or as text, to suit the output. CSV has no room for it, so there it goes to standard error. */
void basis_print(const struct basis *basis, struct console *console, bool is_of_one_binary);

#endif
