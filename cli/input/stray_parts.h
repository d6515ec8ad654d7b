/* SPDX-License-Identifier: MIT */
/* Finds parts of the time that stand too far from it to be joined without a word from the user. */
#ifndef CLI_INPUT_STRAY_PARTS_H
#define CLI_INPUT_STRAY_PARTS_H

#include "sample.h"

/* Asks, if the beats have a clock, an AM/PM or an offset in a field that their time leaves out. */
void stray_parts_check(sample *self);

#endif
