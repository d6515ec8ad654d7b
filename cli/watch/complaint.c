/* SPDX-License-Identifier: MIT */
#include "complaint.h"

#include "calendar.h"

constexpr uint64_t ALWAYS_REPORTED = 10;
constexpr int64_t QUIET_TIME = 10 * SECOND;

bool complaint_due(complaint *trouble, lapse_tick now)
{
    if (++trouble->count > ALWAYS_REPORTED && now < trouble->quiet_until)
        return false;
    trouble->quiet_until = now + QUIET_TIME;
    return true;
}
