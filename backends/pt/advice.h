#ifndef PT_ADVICE_H
#define PT_ADVICE_H

#include "core/model/recording.h"

void pt_advise(struct recording *recording, struct advice *advice);

#endif
