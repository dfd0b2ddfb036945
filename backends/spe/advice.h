#ifndef SPE_ADVICE_H
#define SPE_ADVICE_H

#include "core/model/recording.h"

void spe_advise(struct recording *recording, struct advice *advice);

#endif
