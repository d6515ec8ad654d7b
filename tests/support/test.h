/* SPDX-License-Identifier: MIT */
/* cmocka, after the headers that it needs. */
#ifndef SUPPORT_TEST_H
#define SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#ifdef WITHOUT_CMOCKA
#include "without_cmocka.h"
#else
#include <cmocka.h>
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
