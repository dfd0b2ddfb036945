/* Reads the current statement's arguments. One that no command reads is an error. */
#ifndef FIXTURE_ARGUMENTS_H
#define FIXTURE_ARGUMENTS_H

#include "builder.h"

bool fx_has(struct fx_builder *builder, const char *key);
uint64_t fx_number(struct fx_builder *builder, const char *key, uint64_t fallback);
/* Fails the build on zero, and then returns one. */
uint64_t fx_positive(struct fx_builder *builder, const char *key, uint64_t fallback);
const char *fx_text(struct fx_builder *builder, const char *key, const char *fallback);
/* `key` alone, or `key=NUMBER`. */
bool fx_flag(struct fx_builder *builder, const char *key, bool fallback);
/* The index of the key's text in `choices`, which ends with NULL; 0 if the key is absent. */
size_t fx_choice(struct fx_builder *builder, const char *key, const char *const *choices);

/* The next bare word that nothing has read, or NULL. Read flags first. */
struct fx_argument *fx_next_word(struct fx_builder *builder);
/* A statement's main argument, whose key may be left out. */
uint64_t fx_operand(struct fx_builder *builder, const char *key, uint64_t fallback);
/* The next bare word, which must be there. */
const char *fx_required_text(struct fx_builder *builder);
uint64_t fx_required_number(struct fx_builder *builder);

void fx_put_hex(struct fx_builder *builder, struct fx_sink *sink, const char *digits);
/* Writes each number of a comma-separated list as 8 bytes. */
void fx_put_list(struct fx_builder *builder, struct fx_sink *sink, const char *list);

#endif
