/* Without a build-id nothing proves that a file is the one that ran, but some things prove that it is not. */
#ifndef PLACES_MISFIT_H
#define PLACES_MISFIT_H

#include "core/places/catalog.h"

/* Keeps, as evidence, one way in which a process mapped the image as code. */
void image_note_mapping(struct image *image, struct segment mapped);

/* Why the file cannot be the image, as words to follow its path. NULL if it can be. */
const char *image_misfit(const struct image *image, const char *path, const struct file_facts *facts);

#endif
