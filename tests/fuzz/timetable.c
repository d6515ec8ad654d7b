/* SPDX-License-Identifier: MIT */
/* Timetable operations against the model. Two bytes pick the variant and the number of ids. */
#include "timetable/model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size >= 2)
        timetable_model_run((gather_variant)(data[0] % (GATHER_PLAIN + 1)), (size_t)3 * data[1],
                            data + 2, size - 2);
    return 0;
}
