/* SPDX-License-Identifier: MIT */
/*
 * Preloaded into a server, so that a test can set its clock. The file that LAPSE_TEST_CLOCK names
 * holds two long longs: the seconds to add; and unless 0, the microseconds at which it stands
 * still.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>

static const volatile long long *shift;

[[gnu::constructor]] static void map_shift(void)
{
    const char *path = getenv("LAPSE_TEST_CLOCK");
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0)
        shift = mmap(nullptr, 2 * sizeof *shift, PROT_READ, MAP_SHARED, file, 0);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
[[gnu::visibility("default")]] int gettimeofday(struct timeval *restrict time, void *restrict)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *time = (struct timeval){now.tv_sec + (shift ? *shift : 0), now.tv_nsec / 1000};
    if (shift && shift[1])
        *time = (struct timeval){shift[1] / 1000000, shift[1] % 1000000};
    return 0;
}
