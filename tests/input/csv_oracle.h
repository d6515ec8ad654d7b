/* SPDX-License-Identifier: MIT */
/* Compares our reading of rows and fields with libcsv's. */
#ifndef TESTS_CSV_ORACLE_H
#define TESTS_CSV_ORACLE_H

#include "text.h"

typedef enum : uint8_t { CSV_SAME, CSV_DIFFERENT, CSV_MALFORMED } csv_verdict;

/*
 * Ours is read twice: whole, and arriving `step` bytes at a time. Those two must always agree, line
 * numbers included. libcsv is the judge only of what its strict mode accepts.
 */
csv_verdict compare_with_libcsv(text input, char separator, size_t step);

#endif
