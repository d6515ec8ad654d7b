/* SPDX-License-Identifier: MIT */
/* Rows that are not beats: comments, titles and headers. */
#ifndef CLI_INPUT_HEADER_H
#define CLI_INPUT_HEADER_H

#include "sample.h"

/* Is it "# text"? Or "#Date: text" or "# 7", which in a table with times can be a beat? */
bool is_remark(const layout *shape, text row);

/* Zeek's "#fields", or the "#Fields:" of a W3C log. */
bool is_fields_line(text row);

/* A header may be written as a comment: the row without the mark of one. */
text uncomment(text row, char separator);

constexpr size_t NO_COLUMN = (size_t)-1;
constexpr size_t TWO_COLUMNS = (size_t)-2;

/* Which field of a header, from 0, is called `name`: exactly, or else in any case. */
size_t find_heading(text header, char separator, text name);

/* Is it a number or a date in digits, or has it a clock? No heading is such. */
bool is_number(text value);

bool has_a_number(text row, char separator);

/* What programs write for a time that they lack, or a spreadsheet for one that it cannot show. */
bool is_placeholder(text value);

/* Has the row no values, and two of the headings of `earlier`, under any separator? */
bool is_later_header(text row, text earlier, char separator);

/* Finds the header that has the options' names, and sets the columns. False if there is none. */
bool header_find_by_names(sample *self);

/* For columns that were given by number, once the time's are fitted. */
void header_find_by_shape(sample *self);

/* Starts the body at any beat that stands above the header, as in a file that was sorted. */
void header_keep_beats_above(sample *self);

/* Has a row that was passed over, above the header, a number or a time? */
bool title_has_values(const sample *self);

/* Is a header that was only guessed in the words of a header, or does a word in it head numbers? */
bool header_is_likely(const sample *self);

/* Empty if there is no header. */
text key_heading(const sample *self);

#endif
