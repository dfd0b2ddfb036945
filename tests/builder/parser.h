/* Turns a description into a tree of statements. Knows the punctuation and none of the words. */
#ifndef FIXTURE_PARSER_H
#define FIXTURE_PARSER_H

#include "fixture_builder.h"

#include <stddef.h>
#include <stdint.h>

struct fx_command;

struct fx_argument {
    char *key; /* NULL for a bare word. */
    char *text;
    size_t length; /* Quoted text may hold NULs. */
    bool used;
    bool is_constant; /* Then `value` spares evaluating it again. */
    uint64_t value;
    size_t program_count; /* At that time. A later program can give a symbol another address. */
};

struct fx_block {
    struct fx_statement *statements;
    size_t count;
};

struct fx_statement {
    char *name;
    unsigned line;
    struct fx_argument *arguments;
    size_t argument_count;
    bool has_block;
    bool block_used;
    struct fx_block block;
    const struct fx_command *command;
};

/* The caller frees `block` whatever the result. */
bool fx_parse(const char *description, struct fx_block *block, struct fixture_error *error);
void fx_block_free(struct fx_block *block);

/* The byte that two hex digits spell, or -1. */
int fx_hex_byte(const char *digits);

#endif
