/* SPDX-License-Identifier: MIT */
/*
 * bench_coroutines [--quick | --check]: a million coroutines each sleep twice, for up to a second.
 * The figure is the process's CPU time for a sleep, with making and ending the coroutine.
 */
#include <lapse/lapse.hpp>

/* Asio 1.22 does not see that clang has coroutines. */
#define ASIO_HAS_CO_AWAIT 1
#define ASIO_HAS_STD_COROUTINE 1
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>

#include <cstdio>
#include <poll.h>

#include "support/detached.hpp"

extern "C" {
#include "measure.h"
#include "support/random.h"
}

constexpr int SLEEPS = 2;

static std::size_t sleepers;
static std::uint64_t longest_us;
static std::atomic<std::size_t> finished; /* by one thread at a time */

static std::chrono::microseconds next_length(std::uint64_t &seed)
{
    return std::chrono::microseconds(1 + random_below(&seed, longest_us));
}

static void finish()
{
    finished.store(finished.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

static detached sleep_on(auto &owner, std::uint64_t seed)
{
    for (int i = 0; i < SLEEPS; i++)
        if (co_await owner.sleep_for(next_length(seed)) != lapse::wake::due)
            measure_fail("a sleep was cancelled");
    finish();
}

static void on_driver()
{
    lapse::driver driver;
    for (std::size_t i = 0; i < sleepers; i++)
        sleep_on(driver, i).resume();
    for (pollfd alarm = {driver.fd(), POLLIN, 0}; driver.count() > 0; driver.run())
        poll(&alarm, 1, -1);
}

static void on_service()
{
    lapse::service service;
    for (std::size_t i = 0; i < sleepers; i++)
        sleep_on(service, i).resume();
    while (finished < sleepers)
        poll(nullptr, 0, 10);
}

static asio::awaitable<void> sleep_in_asio(asio::io_context &context, std::uint64_t seed)
{
    asio::steady_timer timer(context);
    for (int i = 0; i < SLEEPS; i++) {
        timer.expires_after(next_length(seed));
        co_await timer.async_wait(asio::use_awaitable);
    }
    finish();
}

static void on_asio()
{
    asio::io_context context(1);
    for (std::size_t i = 0; i < sleepers; i++)
        asio::co_spawn(context, sleep_in_asio(context, i), asio::detached);
    context.run();
}

/* Asio's timer under the same light coroutine as lapse's. */
class bare_asio
{
  public:
    class sleep : public std::suspend_always
    {
      public:
        sleep(asio::io_context &context, std::chrono::microseconds length) : timer_(context, length)
        {
        }
        void await_suspend(std::coroutine_handle<> waiting)
        {
            timer_.async_wait([waiting](std::error_code) { waiting.resume(); });
        }
        static lapse::wake await_resume() { return lapse::wake::due; }

      private:
        asio::steady_timer timer_;
    };
    sleep sleep_for(std::chrono::microseconds length) { return {context_, length}; }
    void run() { context_.run(); }

  private:
    asio::io_context context_{1};
};

static void on_bare_asio()
{
    bare_asio owner;
    for (std::size_t i = 0; i < sleepers; i++)
        sleep_on(owner, i).resume();
    owner.run();
}

/* NOLINTNEXTLINE(bugprone-exception-escape): one ends the run */
int main(int argc, char **argv)
{
    effort level = measure_effort(argc, argv);
    sleepers = level == EFFORT_CHECK ? 1000 : 1'000'000;
    longest_us = level == EFFORT_CHECK ? 1000 : 1'000'000;
    const std::pair<const char *, void (*)()> subjects[] = {{"driver", on_driver},
                                                            {"service", on_service},
                                                            {"Asio, co_spawn", on_asio},
                                                            {"Asio, bare", on_bare_asio}};
    for (int round = 0; round < (level == EFFORT_FULL ? 3 : 1); round++) {
        for (auto [name, run] : subjects) {
            finished = 0;
            std::uint64_t began = measure_clock(CLOCK_PROCESS_CPUTIME_ID);
            run();
            auto spent = static_cast<double>(measure_clock(CLOCK_PROCESS_CPUTIME_ID) - began);
            if (finished != sleepers)
                measure_fail("%s left coroutines asleep", name);
            std::printf("%-16s %7.0f ns\n", name, spent / static_cast<double>(SLEEPS * sleepers));
        }
    }
}
