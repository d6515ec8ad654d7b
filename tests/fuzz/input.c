/* SPDX-License-Identifier: MIT */
/*
 * Rows split as libcsv splits them, however they arrive. A whole file loads with --skip-bad if it
 * loads without, and to the same beats. A stream's key is never empty. Two bytes pick the options.
 */
#undef NDEBUG
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../cli/replay/load.h"
#include "../input/csv_oracle.h"
#include "../input/stream.h"

static input_options options_of(bool timed, unsigned bits)
{
    static const char *const columns[] = {"1", "2", "k", "t.t"};
    static const char *const formats[] = {nullptr, nullptr, "s", "%b %d %T.%f %Z"};
    input_options options = input_options_new(timed);
    input_option(&options, OPTION_KEY, columns[bits & 3]);
    options.header = (header_choice)((bits >> 8 & 3) % 3);
    if ((bits >> 10 & 7) == 7)
        options = input_options_new(timed), options.pattern = "(?<key>k\\w*).*@(?<time>.*)";
    if (!timed)
        return options;
    for (unsigned i = 0; !options.pattern && i <= ((bits >> 10 & 7) == 6); i++)
        input_option(&options, OPTION_TIME, columns[((bits >> 2) + i) & 3]);
    if (formats[bits >> 13 & 3])
        input_option(&options, OPTION_TIME_FORMAT, formats[bits >> 13 & 3]);
    if (bits >> 15)
        input_option(&options, OPTION_ZONE, "Europe/Berlin");
    return options;
}

static bool load_from(int file, const input_options *options, bool skip_bad, loader *into)
{
    *into = (loader){.bad.skip = skip_bad};
    assert(loader_open(into, options, 1, LAPSE_MAX_KEYS) == 0 && lseek(file, 0, SEEK_SET) == 0);
    return load(into, file, "input") == 0 && loader_finish(into) == 0;
}

static void check_loading(text input, unsigned bits)
{
    int file = memfd_create("input", 0);
    assert(write(file, input.data, input.size) == (ssize_t)input.size);
    input_options options = options_of(true, bits);
    loader strict, lenient;
    bool clean = load_from(file, &options, false, &strict);
    bool loaded = load_from(file, &options, true, &lenient);
    assert(clean == (loaded && !lenient.bad.skipped));
    assert(!clean ||
           (strict.past.count == lenient.past.count &&
            memcmp(strict.past.beats, lenient.past.beats, strict.past.count * sizeof(beat)) == 0));
    loader_close(&strict);
    loader_close(&lenient);
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Most inputs are refused with a message. The fuzzer has its own handle on standard error. */
    static FILE *quiet;
    if (!quiet)
        stderr = quiet = fopen("/dev/null", "w");
    if (size < 2)
        return 0;
    unsigned bits = data[0] | (unsigned)data[1] << 8;
    text input = {(const char *)data + 2, size - 2};
    size_t step = 1 + (size_t)(data[0] >> 6) + size / 16;
    assert(compare_with_libcsv(input, SEPARATORS[data[0] >> 4 & 3], step) != CSV_DIFFERENT);
    check_loading(input, bits);
    input_options options = options_of(false, bits);
    free(stream_keys(&options, input, step));
    return 0;
}
