#ifndef ETM_ADVICE_H
#define ETM_ADVICE_H

#include "core/model/recording.h"

void etm_advise(struct recording *recording, struct advice *advice);

#endif
