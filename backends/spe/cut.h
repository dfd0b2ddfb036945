/* Finding a record's end in the middle of a stream. */
#ifndef SPE_CUT_H
#define SPE_CUT_H

#include "core/model/backend.h"

bool spe_find_cut(const struct cut_search *search, struct cut *cut);

#endif
