/* SPDX-License-Identifier: MIT */
/* The gather, built once for each set of instructions. */
#ifndef LAPSE_TIMETABLE_GATHER_H
#define LAPSE_TIMETABLE_GATHER_H

#include "tree.h"

typedef enum : uint8_t { GATHER_AVX512, GATHER_AVX2, GATHER_NEON, GATHER_PLAIN } gather_variant;

/* NULL if this processor cannot run it. */
gather_function *lapse_gather_variant(gather_variant variant);

gather_function *lapse_gather_fastest(void);

#endif
