/* SPDX-License-Identifier: MIT */
/* Coroutines that sleep on a driver or a service. */
#include <lapse/lapse.hpp>

#include <thread>
#include <vector>

#include "support/detached.hpp"

extern "C" {
#include "support/random.h"
#include "support/test.h"
}

using namespace std::chrono_literals;
using lapse::wake;

static std::atomic<std::uint64_t> time_ns{1'000'000'000};

static lapse_driver_options on_test_clock()
{
    lapse_driver_options options{};
    options.clock = [](void *) { return time_ns.load(); };
    return options;
}

static void run_due(lapse::driver &driver)
{
    driver.run();
}

static void run_due(lapse::service &service)
{
    service.flush();
}

struct tally {
    std::atomic<int> due, cancelled;
};

/* The sleep is moved, as a coroutine type's await_transform may do. */
static detached sleep_once(auto sleep, tally &ends)
{
    ++(co_await sleep == wake::due ? ends.due : ends.cancelled);
}

template <class Owner> static void a_sleep_ends_at_its_time_or_at_a_stop_request(void **)
{
    Owner owner(on_test_clock());
    std::stop_source early, late;
    tally ends;
    sleep_once(owner.sleep_for(1s), ends).resume();
    sleep_once(owner.sleep_until(owner.now() + 1s, late.get_token()), ends).resume();
    sleep_once(owner.sleep_for(1s, early.get_token()), ends).resume();
    early.request_stop();
    time_ns += 999'000'000;
    run_due(owner);
    assert_true(ends.due == 0 && ends.cancelled == 1);
    sleep_once(owner.sleep_for(1s, early.get_token()), ends).resume();
    assert_int_equal(ends.cancelled, 2);
    time_ns += 1'000'000;
    run_due(owner);
    late.request_stop();
    run_due(owner);
    assert_true(ends.due == 2 && ends.cancelled == 2 && owner.count() == 0);
}

template <class Owner> static void destroying_a_coroutine_stops_its_timer(void **)
{
    Owner owner(on_test_clock());
    std::stop_source source;
    tally ends;
    detached sleeper = sleep_once(owner.sleep_for(1s, source.get_token()), ends);
    sleeper.resume();
    assert_int_equal(owner.count(), 1);
    sleeper.destroy();
    source.request_stop();
    assert_true(owner.count() == 0 && ends.cancelled == 0);
}

static detached sleep_twice(auto &owner, tally &ends)
{
    for (int i = 0; i < 2; i++)
        ends.cancelled += co_await owner.sleep_for(1h) == wake::cancelled;
}

template <class Owner> static void the_owners_end_cancels_every_sleep(void **)
{
    tally ends;
    {
        Owner owner;
        for (int i = 0; i < 100; i++)
            sleep_twice(owner, ends).resume();
    }
    assert_int_equal(ends.cancelled, 200);

    Owner owner;
    sleep_twice(owner, ends).resume();
    owner = Owner();
    assert_true(ends.cancelled == 202 && owner.count() == 0);
}

template <class Owner> static detached end_owner(std::unique_ptr<Owner> &owner)
{
    co_await owner->sleep_for(0s);
    owner.reset();
}

template <class Owner> static void so_it_does_when_a_coroutine_destroys_the_owner(void **)
{
    static auto owner = std::make_unique<Owner>();
    static tally ends;
    for (int i = 0; i < 100; i++)
        sleep_once(owner->sleep_for(1h), ends).resume();
    end_owner(owner).resume();
    if constexpr (std::same_as<Owner, lapse::driver>)
        lapse::driver_ref(*owner).run();
    for (int waits = 0; waits < 60'000 && ends.cancelled < 100; waits++)
        std::this_thread::sleep_for(1ms);
    assert_true(ends.cancelled == 100 && ends.due == 0);
}

static void clearing_or_closing_cancels_sleeps_and_runs_no_callback(void **)
{
    tally ends;
    lapse::driver driver;
    lapse::service service;
    lapse::driver_timer timer(driver, [&ends] { ends.due++; });
    lapse::task task(service, [&ends] { ends.due++; });
    timer.start(1h);
    task.start(1h);
    sleep_twice(driver, ends).resume();
    sleep_once(service.sleep_until(std::chrono::steady_clock::now() + 1h), ends).resume();
    assert_true(driver.clear() == 2 && service.close() == 2);
    sleep_once(service.sleep_for(1h), ends).resume();
    assert_true(ends.due == 0 && ends.cancelled == 4 && driver.count() == 0);
}

static void another_threads_stop_request_leaves_a_driver_alone_until_the_deadline(void **)
{
    lapse::driver driver(on_test_clock());
    std::stop_source source;
    tally ends;
    sleep_once(driver.sleep_for(1s, source.get_token()), ends).resume();
    std::jthread([&source] { source.request_stop(); }).join();
    assert_int_equal(driver.timeout_ms(), 1000);
    time_ns += 1'000'000'000;
    driver.run();
    assert_int_equal(ends.cancelled, 1);
}

/* The coroutines begin here, another thread runs the driver, and both request stops. */
static void a_driver_that_was_handed_over_heeds_its_new_thread_and_is_safe_from_the_old(void **)
{
    lapse::driver driver;
    std::stop_source from_loop;
    std::vector<std::stop_source> from_here(1000);
    tally ends;
    sleep_once(driver.sleep_for(1h, from_loop.get_token()), ends).resume();
    for (std::stop_source &source : from_here)
        sleep_once(driver.sleep_for(20ms, source.get_token()), ends).resume();
    std::atomic<bool> has_run = false;
    std::jthread loop([&] {
        driver.run();
        has_run = true;
        for (from_loop.request_stop(); driver.count() > 0;)
            driver.run();
    });
    while (!has_run)
        std::this_thread::yield();
    for (std::stop_source &source : from_here)
        source.request_stop();
    loop.join();
    assert_int_equal(ends.due + ends.cancelled, 1 + from_here.size());
}

static std::atomic<std::size_t> allocations;

[[gnu::noinline]] void *operator new(std::size_t size)
{
    allocations++;
    if (void *block = std::malloc(size))
        return block;
    throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void *block) noexcept
{
    std::free(block);
}

[[gnu::noinline]] void operator delete(void *block, std::size_t) noexcept
{
    std::free(block);
}

template <class Owner> static void a_sleep_allocates_nothing(void **)
{
    Owner owner;
    std::stop_source source;
    tally ends;
    std::size_t before = allocations;
    sleep_once(owner.sleep_for(0s, source.get_token()), ends).resume();
    run_due(owner);
    assert_true(ends.due == 1 && allocations <= before + 1); /* the coroutine's frame */
}

/* A second resumption, or a late use of the service, is a use of freed memory. */
static void deadlines_stop_requests_and_the_services_end_race_and_each_resumes_once(void **)
{
    constexpr int SLEEPERS = 32;
    std::uint64_t seed = 1;
    tally ends;
    for (int round = 1; round <= 300; round++) {
        lapse_service_options options{};
        options.resolution_ns = 1000;
        auto service = std::make_unique<lapse::service>(options);
        std::vector<std::stop_source> sources(SLEEPERS);
        std::atomic<int> begun;
        int first_stopped = static_cast<int>(random_below(&seed, SLEEPERS));
        std::jthread stopper([&] {
            for (int i = 0; i < SLEEPERS; i++) {
                while (begun < std::max(i, first_stopped))
                    std::this_thread::yield();
                sources[static_cast<std::size_t>(i)].request_stop();
            }
        });
        for (std::stop_source &source : sources) {
            std::chrono::microseconds length(random_below(&seed, 4) ? random_below(&seed, 20)
                                                                    : 1U << 31);
            begun++;
            sleep_once(service->sleep_for(length, source.get_token()), ends).resume();
        }
        if (round % 2)
            std::this_thread::sleep_for(std::chrono::microseconds(random_below(&seed, 100)));
        service.reset();
        assert_int_equal(ends.due + ends.cancelled, round * SLEEPERS);
    }
    std::printf("%d due, %d cancelled\n", ends.due.load(), ends.cancelled.load());
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a template */
#define ON_BOTH(test) cmocka_unit_test(test<lapse::driver>), cmocka_unit_test(test<lapse::service>)

int main()
{
    const CMUnitTest tests[] = {
        ON_BOTH(a_sleep_ends_at_its_time_or_at_a_stop_request),
        ON_BOTH(destroying_a_coroutine_stops_its_timer),
        ON_BOTH(the_owners_end_cancels_every_sleep),
        ON_BOTH(a_sleep_allocates_nothing),
        cmocka_unit_test(clearing_or_closing_cancels_sleeps_and_runs_no_callback),
        cmocka_unit_test(another_threads_stop_request_leaves_a_driver_alone_until_the_deadline),
        cmocka_unit_test(
            a_driver_that_was_handed_over_heeds_its_new_thread_and_is_safe_from_the_old),
        ON_BOTH(so_it_does_when_a_coroutine_destroys_the_owner),
        cmocka_unit_test(deadlines_stop_requests_and_the_services_end_race_and_each_resumes_once),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
