/* Putting a program together from literals and values. Each output format says only in what order. */
#ifndef CORE_FORMAT_BUILDER_H
#define CORE_FORMAT_BUILDER_H

#include "base/array.h"
#include "base/cursor.h"
#include "core/format/program.h"

struct builder {
    const struct td_kind *kind;
    const struct print_style *style;
    struct arena *arena;
    struct program *program;
    ARRAY(struct directive) directives;
    struct directive next;          /* gathers the literal for the next value */
    size_t uses[TD_MAX_FIELDS + 1]; /* of each field, and of the item's bytes */
    bool failed;
};

/* A field of the kind, or one of the item's own members. */
struct column {
    enum { COLUMN_NONE, COLUMN_FIELD, COLUMN_MEMBER, COLUMN_CONSTANT, COLUMN_BYTES } source;
    unsigned index;
    uint16_t known;
    enum td_field_type type;
    const char *constant;
};

struct column builder_find(const struct builder *builder, struct string name);
struct column builder_field(const struct builder *builder, unsigned index);

void builder_literal(struct builder *builder, const char *text, size_t size);
void builder_string(struct builder *builder, const char *text);

/* Adds a directive that needs nothing, and returns it to be filled in. `size` is the most that it writes. */
struct directive *builder_directive(struct builder *builder, enum operation operation, size_t size);
void builder_require(struct directive *directive, struct column column);

/* Adds a value, after `lead` if it is present. `spelling` is what follows the colon in a template. */
void builder_value(struct builder *builder, struct column column, const char *lead, const char *spelling);

void compile_template(struct builder *builder);

#endif
