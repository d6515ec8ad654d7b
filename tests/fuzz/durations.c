/* SPDX-License-Identifier: MIT */
/*
 * A duration that is accepted is within the limit, prints back exactly, and adds up by its
 * terms.
 */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../cli/duration.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *string = strndup((const char *)data, size), *twice;
    uint64_t duration, again;
    if (!duration_parse(string, &duration)) {
        assert(duration <= DURATION_MAX);
        assert(!duration_parse(duration_format(duration).string, &again) && again == duration);
        assert(asprintf(&twice, "%s%s", string, string) > 0);
        bool fits = !duration_parse(twice, &again);
        assert(fits == (duration <= DURATION_MAX / 2) && (!fits || again == 2 * duration));
        free(twice);
    }
    free(string);
    if (size == sizeof duration) {
        memcpy(&duration, data, size);
        bool fits = !duration_parse(duration_format(duration).string, &again);
        assert(fits == (duration <= DURATION_MAX) && (!fits || again == duration));
    }
    return 0;
}
