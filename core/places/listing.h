/* What a listing of a binary needs, beside its instructions. listing.c also has the public calls that give
 * its functions and lines. */
#ifndef PLACES_LISTING_H
#define PLACES_LISTING_H

#include "core/places/images.h"

/* The letter of the Arm mapping symbol in force, such as 'd' for data and 't' for Thumb, or 0. Lowers `reach`
 * to the number of bytes for which that holds. */
int image_arm_marker(struct image *image, uint64_t offset, uint64_t *reach);

/* As td_instruction has it. */
uint64_t image_listed_address(struct image *image, uint64_t offset);

/* As td_image_read, but a module's code is as its file has it, with no holes. */
size_t image_read_unrelocated(struct image *image, uint64_t offset, void *code, size_t size);

#endif
