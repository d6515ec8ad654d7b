/* SPDX-License-Identifier: MIT */
/*
 * A row with more fields than usual holds a separator inside some field. The row is bad unless
 * something shows that this neither moved nor cut its key or its time.
 */
#ifndef CLI_INPUT_WIDTH_H
#define CLI_INPUT_WIDTH_H

#include "sample.h"

/* Sets the layout's `width` and `any_width`. */
void width_fit(sample *self);

/* The quick half of is_too_wide. `rest` is what follows the first `taken` fields. */
static inline bool may_be_too_wide(const layout *shape, splitter rest, size_t taken)
{
    if (shape->separator == BLANKS)
        return !shape->any_width;
    size_t count = taken + 1;
    for (const char *at = rest.at; at < rest.end; at++)
        count += *at == shape->separator;
    if (count <= shape->width)
        return false;
    for (field next; split_next(&rest, &next);)
        taken++;
    return taken > shape->width;
}

bool is_too_wide(const line_parser *parser, text row, const line_fields *found);

#endif
