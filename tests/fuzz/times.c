/* SPDX-License-Identifier: MIT */
/*
 * A time that is accepted prints as gmtime would print it and reads back the same, and an order
 * that the user names gives the reading that was offered for that order.
 */
#undef NDEBUG
#include <assert.h>
#include <time.h>

#include "../../cli/calendar.h"
#include "../../cli/input/times.h"

#define AUTOMATIC_TIMES ((time_format){.orders = ANY_ORDER, .now = 1700000000 * SECOND})

static void check_printing(int64_t time)
{
    char ours[TIME_TEXT_MAX], theirs[TIME_TEXT_MAX];
    put_time(ours, time);
    time_t seconds = (time_t)(time / SECOND - (time % SECOND < 0));
    struct tm parts;
    size_t size = strftime(theirs, sizeof theirs, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    assert(size && memcmp(ours, theirs, size) == 0);

    /* An offset can carry a time a day or two past the years that are read. */
    int year = parts.tm_year + 1900;
    time_reading again;
    bool read = !time_read(&AUTOMATIC_TIMES, text_of(ours), &again);
    assert(read == (year >= FIRST_YEAR && year <= LAST_YEAR) && (!read || again.time == time));
    assert(year >= FIRST_YEAR - 1 && year <= LAST_YEAR + 1);
}

static void check_orders(text value, const time_reading *offered)
{
    for (unsigned order = DAY_FIRST; order <= MONTH_FIRST; order++) {
        time_reading named;
        bool read =
            !time_read(&(time_format){.orders = order, .now = AUTOMATIC_TIMES.now}, value, &named);
        assert(read == ((offered->orders & order) != 0));
        int64_t shift = order == MONTH_FIRST ? offered->month_first * DAY : 0;
        assert(!read || named.time == offered->time + shift);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {
        "ymd", "s",  "ms",    "ns",      "excel",
        "%s",  "%f", "%j %Y", "%Z %f%Z", "%Y%m%d %I:%M:%S.%f %p %z"};
    text value = {(const char *)data, size};
    time_reading reading;
    if (!time_read(&AUTOMATIC_TIMES, value, &reading)) {
        check_printing(reading.time);
        check_orders(value, &reading);
    }
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        time_format format = AUTOMATIC_TIMES;
        assert(!time_format_parse(formats[i], &format));
        if (!time_read(&format, value, &reading))
            check_printing(reading.time);
    }
    return 0;
}
