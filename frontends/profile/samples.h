/* From one recording's SPE samples to ranges, so that the instructions of a block all get the same count.
 *
 * A run can be cut into ranges in two ways, and in each a range has exactly one branch to stand for it. So a
 * range's samples are in proportion to how often it ran, provided that the two ways are never mixed.
 *  - From one taken branch to the next. The branch at its end stands for it, if the CPU records the previous
 *    branch target.
 *  - From any branch, taken or not, to the next. The branch before it stands for it, and the code shows where
 *    it ends.
 * Any other sample counts for itself, where no such range runs through it. */
#ifndef PROFILE_SAMPLES_H
#define PROFILE_SAMPLES_H

#include "profile/counts.h"

/* Each uses up RUN_UPS and NOT_TAKEN of sorted counts, and leaves them sorted. False when memory runs out. */
bool samples_settle_by_previous_targets(struct counts *counts);
bool samples_settle_by_code(struct counts *counts, const struct td_image *image);

/* Whether the code of any sampled instruction can be read. */
bool samples_have_code(const struct counts *counts, const struct td_image *image);

#endif
