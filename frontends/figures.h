/* The figures that reports work out, and putting them in items. */
#ifndef FRONTENDS_FIGURES_H
#define FRONTENDS_FIGURES_H

#include "base/fields.h"

#include <math.h>

static inline double percentage(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline double rounded(double value)
{
    return round(value * 100) / 100;
}

static inline void item_set_rounded(struct td_item *item, unsigned field, double value)
{
    item->values[field].real = rounded(value);
    item->present |= BIT(field);
}

/* A part of nothing leaves the field absent. */
static inline void item_set_percentage(struct td_item *item, unsigned field, uint64_t part, uint64_t whole)
{
    if (whole)
        item_set_rounded(item, field, percentage(part, whole));
}

/* So does NULL. */
static inline void item_set_image(struct td_item *item, unsigned field, const struct td_image *image)
{
    item->values[field].image = image;
    item->present |= image ? BIT(field) : 0;
}

#endif
