/* SPDX-License-Identifier: MIT */
/* Coroutines that sleep on a driver or a service. */
#include <lapse/lapse.hpp>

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
    while (ends.cancelled < 100)
        std::this_thread::yield();
    assert_int_equal(ends.due, 0);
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
    sleep_once(driver.sleep_for(1h), ends).resume();
    sleep_once(service.sleep_until(std::chrono::steady_clock::now() + 1h), ends).resume();
    assert_true(driver.clear() == 2 && service.close() == 2);
    sleep_once(service.sleep_for(1h), ends).resume();
    assert_true(ends.due == 0 && ends.cancelled == 3);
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

static std::atomic<std::size_t> allocations;

void *operator new(std::size_t size)
{
    allocations++;
    return lapse::detail::allocated(std::malloc(size));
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
    assert_true(ends.cancelled > 0);
}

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
        ON_BOTH(so_it_does_when_a_coroutine_destroys_the_owner),
        cmocka_unit_test(deadlines_stop_requests_and_the_services_end_race_and_each_resumes_once),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
