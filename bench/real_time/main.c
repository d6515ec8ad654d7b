/* SPDX-License-Identifier: MIT */
/* bench_real_time [--quick | --check] [SECTION]: timers in real time, beside their peers. */
#include <string.h>

#include "bench.h"

int main(int argc, char **argv)
{
    static const scale scales[] = {
        [EFFORT_CHECK] = {1, 5000, 100, 10 * MILLISECOND},
        [EFFORT_QUICK] = {1, 1000000, 15000, SECOND / 2},
        [EFFORT_FULL] = {3, 1000000, 15000, SECOND},
    };
    static const struct {
        const char *name;
        void (*run)(const scale *size);
    } sections[] = {{"rivals", bench_rivals}, {"sleepers", bench_sleepers},
                    {"chains", bench_chains}, {"lateness", bench_lateness},
                    {"expiry", bench_expiry}, {"idle", bench_idle},
                    {"libuv", bench_libuv},   {"server", bench_server}};

    const char *only = argc > 1 && argv[argc - 1][0] != '-' ? argv[argc - 1] : nullptr;
    bool ran = false;
    setvbuf(stdout, nullptr, _IOLBF, 0);
    for (size_t i = 0; i < sizeof sections / sizeof sections[0]; i++) {
        if (!only || strcmp(only, sections[i].name) == 0) {
            sections[i].run(&scales[measure_effort(argc, argv)]);
            putchar('\n');
            ran = true;
        }
    }
    require(ran,
            "the sections are rivals, sleepers, chains, lateness, expiry, idle, libuv and server");
    return 0;
}
