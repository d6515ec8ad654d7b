/* SPDX-License-Identifier: MIT */
/*
 * Timers with no allocator and no operating system, fed by a 32-bit counter that wraps.
 *
 * The queue's time is 64 bits wide and never wraps. Each reading adds to it the counter's distance
 * from the last, which is right as long as the counter is read at least once per wrap.
 *
 * The counter here is a variable, so that the example runs anywhere. On a chip, read a timer
 * peripheral instead, and sleep until its compare interrupt. Call the queue from the main loop
 * only, never from an interrupt.
 */
#include <lapse/lapse.h>

constexpr lapse_tick TICKS_PER_SECOND = 1'000'000; /* so the counter wraps every 72 minutes */

static volatile uint32_t counter = UINT32_MAX - 1234;

static void sleep_until(uint32_t compare)
{
    counter = compare;
}

/* The counter, widened. The low half of the queue's time is the last reading. */
static lapse_tick read_clock(const lapse_queue *queue)
{
    return lapse_now(queue) + (uint32_t)(counter - (uint32_t)lapse_now(queue));
}

static lapse_periodic sampling;
static lapse_timer shutdown;
static uint64_t samples;

static void take_sample(lapse_queue *, lapse_periodic *, uint64_t periods)
{
    samples += periods;
}

static void shut_down(lapse_queue *queue, lapse_timer *)
{
    lapse_stop(queue, &sampling.timer);
}

int main(void)
{
    /* Room for a heap of 8 timers. With LAPSE_SMALL_WHEEL, 8 KiB holds a wheel of any number. */
    static char memory[1024];
    lapse_queue *queue = lapse_queue_init(memory, sizeof memory, LAPSE_HEAP, counter);
    if (!queue)
        return 1;

    const lapse_tick hour = 3600 * TICKS_PER_SECOND;
    lapse_periodic_init(&sampling, take_sample);
    lapse_timer_init(&shutdown, shut_down);
    if (lapse_periodic_start(queue, &sampling, 2 * hour, 2 * hour) != 0 ||
        lapse_start(queue, &shutdown, 25 * hour) != 0)
        return 1;

    while (lapse_count(queue) > 0) {
        /* Wake at least twice per wrap, however far off the next timer is. */
        lapse_tick wait = lapse_next(queue) - lapse_now(queue);
        sleep_until((uint32_t)(lapse_now(queue) + (wait < INT32_MAX ? wait : INT32_MAX)));
        lapse_advance(queue, read_clock(queue));
    }
    return samples == 12 ? 0 : 1;
}
