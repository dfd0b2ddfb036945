/* The values that options take. Each call is false after a complaint. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "options.h"

bool parse_count(const char *option, const char *text, uint64_t least, uint64_t *count);

/* "2.5us" in nanoseconds, or "500" with no unit of time. */
bool parse_length(const char *option, const char *text, uint64_t *length, bool *is_time);

/* "1,3-5" */
bool parse_set(struct arena *arena, const char *option, const char *text, struct td_set *set);

/* "A-B" in bytes, and "A,B" in seconds or, with no point, nanoseconds. Either end may be left out. */
bool parse_offsets(struct arena *arena, const char *text, struct td_set *set);
bool parse_times(struct arena *arena, const char *text, struct td_set *set);

/* Adds the levels of "raw,packet", out of those that `format` has; NULL stands for any. */
bool parse_levels(struct arena *arena, const char *format, const char *text, uint32_t *levels);

/* Adds the td_fast_path bits of "packets,paths". */
bool parse_fast_paths(struct arena *arena, const char *text, uint32_t *fast_paths);

/* Appends to a list that ends in NULL: one word, or each of "a,b". */
bool list_append(struct arena *arena, const char *const **list, const char *word);
bool list_append_words(struct arena *arena, const char *const **list, const char *text);

#endif
