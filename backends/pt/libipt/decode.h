/* The parts of the backend that need libipt. */
#ifndef PT_DECODE_H
#define PT_DECODE_H

#include "core/model/backend.h"

void pt_describe_library(char *text, size_t size);
void pt_decode_piece(struct job *job, const struct piece *piece);
void pt_finish(struct job *job);
void pt_free_decoder(void *decoder);

#endif
