/* Telling bare SPE trace from anything else. */
#ifndef SPE_RECOGNISE_H
#define SPE_RECOGNISE_H

#include "base/common.h"

/* A backend's `recognises`. */
bool spe_recognises(const uint8_t *bytes, size_t size);

#endif
