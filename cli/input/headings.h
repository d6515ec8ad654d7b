/* SPDX-License-Identifier: MIT */
/* The words that headings are usually made of, for where the shape of the rows tells nothing. */
#ifndef CLI_INPUT_HEADINGS_H
#define CLI_INPUT_HEADINGS_H

#include "text.h"

/* Is it "id", "Device name", "clientId" or the like? "device-a" is not: it may be a key. */
bool heads_keys(text heading);

/* Has it a word such as "time", "ts" or "at"? */
bool heads_times(text heading);

bool is_capitalised(text heading);

/* Does it say that its column is a time's zone? */
bool heads_a_zone(text heading);

#endif
