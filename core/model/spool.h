/* Bytes that arrive in order and are needed only for a while. They lie in memory in chunks of one size, each
 * of which is given up when nothing refers to it any more. Past a limit, further chunks go to a temporary
 * file. Any number of threads may read while none appends or sweeps. */
#ifndef CORE_MODEL_SPOOL_H
#define CORE_MODEL_SPOOL_H

#include "base/common.h"

/* NULL when memory runs out. */
struct spool *spool_create(void);
void spool_free(struct spool *spool);

/* False with errno set. */
bool spool_append(struct spool *spool, const void *data, size_t size);

/* For bytes that were appended. False if some have been given up. */
bool spool_read(const struct spool *spool, uint64_t offset, void *data, size_t size);

/* A sweep gives up the chunks of which no byte has been kept since the sweep before. */
void spool_keep(struct spool *spool, uint64_t begin, uint64_t end);
void spool_sweep(struct spool *spool);

/* Lowers the limit to a few chunks, for when all that follows will be needed at once. */
void spool_prefer_disk(struct spool *spool);

#endif
