/* SPDX-License-Identifier: MIT */
/*
 * Keys are any bytes. These write one so that it stays text, cannot drive a terminal, and differs
 * from every other key. Each returns the end of what it wrote.
 */
#ifndef CLI_ESCAPE_H
#define CLI_ESCAPE_H

#include "text.h"

/* The most that any of them writes for one byte. */
constexpr size_t ESCAPED_MAX = 6;

/* Writes \t, \n, \\ or \xHH for the backslash and each byte of a control: at most 4 bytes each. */
char *put_key(char *out, text key);

/* The inside of a JSON string. A byte that is not UTF-8 becomes U+FFFD and two hex digits. */
char *put_json_key(char *out, text key);

/* The inside of a Prometheus label: as in JSON, but controls other than \n count as stray bytes. */
char *put_label_key(char *out, text key);

#endif
