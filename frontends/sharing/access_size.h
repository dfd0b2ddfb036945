/* An SPE record does not say how many bytes were accessed, but the instruction does. */
#ifndef SHARING_ACCESS_SIZE_H
#define SHARING_ACCESS_SIZE_H

#include <stdint.h>

/* The bytes that an A64 load or store accesses. 0 for any other instruction, and where the size is decided
 * only as it runs, as for SVE, DC ZVA and the memory copy instructions. */
unsigned a64_access_size(uint32_t instruction);

#endif
