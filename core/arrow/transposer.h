/* Turns items into the rows of a chunk. */
#ifndef CORE_ARROW_TRANSPOSER_H
#define CORE_ARROW_TRANSPOSER_H

#include "core/arrow/layout.h"

#include <tracedump/arrow.h>

struct transposer;

/* The layout must outlast it. NULL when memory runs out. */
struct transposer *transposer_create(const struct layout *layout);
void transposer_free(struct transposer *transposer);

/* Takes a batch's items from `*next` on, until they end or the chunk is full, and moves `*next` past them.
 * False when memory runs out. */
bool transposer_add(struct transposer *transposer, const struct td_batch *batch, size_t *next);

size_t transposer_row_count(const struct transposer *transposer);
bool transposer_is_full(const struct transposer *transposer);

/* Hands over the rows so far, of which there must be some. False when memory runs out. */
bool transposer_export(struct transposer *transposer, struct ArrowArray *array);

#endif
