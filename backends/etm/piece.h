/* Decoding one piece of a stream: its frames, and through the library whatever they carry.
 *
 * A piece has the frames that end inside it, and every item that a serial decode makes while it takes in
 * those frames. Such an item's offset can lie before the piece, as when a packet starts in an earlier frame.
 * So the items of all pieces, laid end to end, are those of a serial decode wherever the cuts lie. */
#ifndef ETM_PIECE_H
#define ETM_PIECE_H

#include "core/job/job.h"

extern const struct td_kind frame_kind;

bool etm_find_cut(const struct cut_search *search, struct cut *cut);
void etm_decode(struct job *job, const struct piece *piece);
void etm_finish(struct job *job);
void etm_free_decoder(void *decoder);

#endif
