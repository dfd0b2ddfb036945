#include "column_rules.h"

#include "base/common.h"
#include "base/utf8.h"
#include "rule.h"

#include <string.h>

static bool is_null(const struct ArrowArray *array, int64_t row)
{
    const uint8_t *validity = array->buffers[0];
    return validity && !(validity[row / 8] >> row % 8 & 1);
}

static void check_elements(const struct ArrowSchema *schema, const struct ArrowArray *array)
{
    const int32_t *offsets = array->buffers[1];
    for (int64_t row = 0; row < array->length; row++) {
        RULE(offsets[row] >= 0 && offsets[row] <= offsets[row + 1], "%s", schema->name);
        RULE(!array->n_children || offsets[row + 1] <= array->children[0]->length, "%s", schema->name);
        for (size_t at = (size_t)offsets[row], end = (size_t)offsets[row + 1];
             *schema->format == 'u' && at < end;) {
            uint32_t code;
            size_t size = utf8_character_at((const uint8_t *)array->buffers[2] + at, end - at, &code);
            RULE(size, "%s", schema->name);
            at += size;
        }
    }
}

/* Reads every value of a fixed size, so that a sanitizer sees a buffer that is too short. */
static void read_values(const struct ArrowSchema *schema, const struct ArrowArray *array)
{
    static const struct {
        const char *formats;
        int64_t bits;
    } widths[] = {{"b", 1}, {"cC", 8}, {"sS", 16}, {"iIf", 32}, {"lLgt", 64}};
    for (size_t i = 0; i < COUNT_OF(widths); i++) {
        int64_t size =
            strchr(widths[i].formats, *schema->format) ? (array->length * widths[i].bits + 7) / 8 : 0;
        for (int64_t at = 0; at < size; at++)
            (void)((const volatile uint8_t *)array->buffers[1])[at];
    }
}

void column_rules_check(const struct ArrowSchema *schema, const struct ArrowArray *array)
{
    RULE(!array->offset && array->n_children == schema->n_children &&
             !array->dictionary == !schema->dictionary,
         "%s", schema->name);
    int64_t nulls = 0;
    for (int64_t row = 0; row < array->length; row++) {
        nulls += is_null(array, row);
        if (array->dictionary && !is_null(array, row)) {
            int32_t index = ((const int32_t *)array->buffers[1])[row];
            RULE(index >= 0 && index < array->dictionary->length, "%s", schema->name);
        }
    }
    RULE(array->null_count == nulls || array->null_count == -1, "%s", schema->name);
    read_values(schema, array);
    if (strchr("uz", *schema->format) || strcmp(schema->format, "+l") == 0)
        check_elements(schema, array);
    if (array->dictionary)
        column_rules_check(schema->dictionary, array->dictionary);
    for (int64_t i = 0; i < array->n_children; i++) {
        RULE(strcmp(schema->format, "+s") != 0 || array->children[i]->length == array->length, "%s",
             schema->children[i]->name);
        column_rules_check(schema->children[i], array->children[i]);
    }
}
