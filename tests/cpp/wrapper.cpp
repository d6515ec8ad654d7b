/* SPDX-License-Identifier: MIT */
/* lapse.hpp, and exceptions through the C calls. */
#include <lapse/lapse.hpp>

#include <atomic>
#include <thread>
#include <vector>

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
#include "support/test.h"
}

using namespace std::chrono_literals;

static_assert(!std::is_copy_constructible_v<lapse::timer> &&
              std::is_nothrow_move_constructible_v<lapse::timer> &&
              std::is_nothrow_move_assignable_v<lapse::driver_timer>);
static_assert(std::convertible_to<std::atomic<lapse::time_point> &, lapse::when> &&
              std::default_initializable<lapse::when>);
static_assert(sizeof(lapse::timer) <= 64);

/* Wrong callbacks are turned away by the constructor's constraint. */
static_assert(
    std::constructible_from<lapse::timer, lapse::queue &, void (*)(lapse::timer &)> &&
    !std::constructible_from<lapse::timer, lapse::queue &, void (*)(int)> &&
    !std::constructible_from<lapse::task, lapse::service &, int> &&
    !std::constructible_from<lapse::periodic_task, lapse::service &, void (*)(lapse::task &)>);

template <class Error, class Call> static bool throws(Call call)
{
    try {
        call();
    } catch (const Error &) {
        return true;
    }
    return false;
}

template <class Test> static void on_each_kind(Test test)
{
    for (lapse_kind kind : {LAPSE_WHEEL, LAPSE_HEAP, LAPSE_SORTED_LIST, LAPSE_LIST}) {
        lapse::queue queue(0, kind);
        test(queue);
        assert_int_equal(queue.count(), 0);
    }
}

static void timers_in_a_growing_vector_keep_their_order_and_stop_when_erased(void **)
{
    on_each_kind([](lapse::queue &queue) {
        std::vector<lapse::timer> timers;
        std::vector<int> fired;
        for (int i = 0; i < 20000; i++) /* NOLINTNEXTLINE(performance-*): it is meant to grow */
            timers.emplace_back(queue, [&fired, i] { fired.push_back(i); }).start(100);
        timers.erase(timers.begin(), timers.begin() + 10);
        timers.pop_back();
        assert_int_equal(queue.advance(100), 19989);
        for (std::size_t i = 0; i < fired.size(); i++)
            assert_int_equal(fired[i], i + 10);
    });
}

static void a_callback_may_move_or_destroy_its_own_timer(void **)
{
    on_each_kind([](lapse::queue &queue) {
        std::vector<lapse::basic_timer<32>> timers;
        auto count = std::make_shared<int>(0);
        timers.emplace_back(queue, [&, count](auto &self) {
            self.start(1);
            timers.reserve(2 * timers.capacity());
            if (*count == 4)
                timers.clear();
            ++*count;
        });
        timers[0].start(1);
        while (queue.next() != lapse::never)
            queue.advance(queue.next());
        assert_int_equal(*count, 5);
        assert_int_equal(count.use_count(), 1);
    });
}

static void a_callback_may_be_mutable_or_only_movable(void **)
{
    lapse::queue queue;
    int seen = 0;
    lapse::timer first(queue,
                       [&seen, count = std::make_unique<int>(0)]() mutable { seen = ++*count; });
    queue.start(first, 9);
    assert_true(queue.stop(first));
    queue.postpone(first, 1);
    queue.advance(1);
    lapse::timer second(queue, [] {});
    second.start(1);
    first.postpone_at(5);
    second = std::move(first);
    assert_int_equal(second.deadline(), 5);
    assert_int_equal(queue.advance(5), 1);
    assert_int_equal(seen, 2);
} /* NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it loses the lambda in the timer's bytes */

static void a_queue_or_a_driver_may_go_before_its_timers(void **)
{
    auto queue = std::make_unique<lapse::queue>();
    auto driver = std::make_unique<lapse::driver>();
    lapse::timer timer(*queue, [] {});
    lapse::driver_timer real(*driver, [] {});
    lapse::driver_periodic periodic(*driver, [] {});
    timer.start(5, 2);
    real.start(1h, 1s);
    periodic.start(1h, 1h);
    queue.reset();
    driver.reset();
    assert_false(timer.pending() || timer.stop() || real.pending() || periodic.pending());
}

static void throw_at(lapse_queue *, lapse_timer *)
{
    throw std::runtime_error("from a callback");
}

static void an_exception_leaves_the_queue_whole(void **)
{
    on_each_kind([](lapse::queue &queue) {
        lapse_timer timers[4];
        for (lapse_timer &timer : timers) {
            lapse_timer_init(&timer, throw_at);
            lapse_start(queue.get(), &timer, 5);
        }
        assert_true(throws<std::runtime_error>([&] { lapse_advance(queue.get(), 5); }));
        assert_true(throws<std::runtime_error>([&] { queue.advance_some(5, 1); }));
        assert_true(throws<std::runtime_error>([&] { lapse_clear(queue.get(), throw_at); }));
        assert_true(throws<std::runtime_error>([&] { queue.advance(6); }));
        assert_int_equal(queue.next(), lapse::never);
    });
}

static std::atomic<std::uint64_t> time_ns{1000000000};

static lapse_driver_options on_test_clock()
{
    lapse_driver_options options{};
    options.clock = [](void *) { return time_ns.load(); };
    return options;
}

static void a_driver_takes_durations_and_survives_an_exception(void **)
{
    lapse::driver driver(on_test_clock());
    std::uint64_t periods = 0;
    int fired = 0;
    lapse::driver_timer thrower(driver, [] { throw std::runtime_error("from a callback"); });
    lapse::driver_timer timer(driver, [&] { fired++; });
    lapse::driver_periodic periodic(driver, [&](std::uint64_t ended) { periods += ended; });
    thrower.start(-5s);
    timer.start_at(driver.now() - 1ns);
    periodic.start(100ms, 100ms);
    assert_true(throws<std::runtime_error>([&] { driver.run(); }));
    assert_int_equal(driver.timeout_ms(), 0);
    driver.run();
    assert_int_equal(fired, 1);
    assert_int_equal(driver.timeout_ms(), 100);

    timer.postpone(2s);
    lapse::driver_timer moved = std::move(timer);
    assert_true(moved.deadline() == driver.now() + 2s);
    time_ns += 2000000000;
    driver.run();
    assert_int_equal(fired, 2);
    assert_int_equal(periods, 20);
    assert_true(throws<std::system_error>([&] { periodic.start(0s, 0s); }));
}

static void an_exception_that_a_callback_catches_leaves_the_outer_run_under_way(void **)
{
    lapse_driver *driver = lapse_driver_new(nullptr);
    static lapse_timer first, others[2];
    lapse_timer_init(&first, [](lapse_queue *queue, lapse_timer *) {
        lapse_driver *own = lapse_driver_of(queue);
        assert_true(throws<std::runtime_error>([&] { lapse_driver_clear(own, throw_at); }));
        assert_int_equal(lapse_driver_count(own), 1);
        assert_int_equal(lapse_advance(queue, LAPSE_NEVER - 1), 0);
        lapse_driver_free(own);
    });
    for (lapse_timer &timer : others) {
        lapse_timer_init(&timer, throw_at);
        lapse_driver_start(driver, &timer, 3600000000000);
    }
    lapse_driver_start(driver, &first, 0);
    assert_int_equal(lapse_driver_run(driver), 0);
    assert_false(lapse_pending(&first) || lapse_pending(&others[0]) || lapse_pending(&others[1]));
}

static void a_function_object_keeps_its_state_and_an_old_callback_may_own_the_new(void **)
{
    class counter
    {
      public:
        explicit counter(int *seen) : seen_(seen) {}
        void operator()() const { *seen_ = ++count_; }

      private:
        int *seen_;
        mutable int count_ = 0;
    };
    lapse::queue queue;
    int seen = 0;
    auto inner = std::make_unique<lapse::timer>(queue, counter{&seen});
    lapse::timer &owned = *inner;
    lapse::timer timer(queue, [inner = std::move(inner)] {});
    timer = std::move(owned);
    for (lapse::tick now = 1; now <= 3; now++) {
        timer.start(1);
        queue.advance(now);
    }
    assert_int_equal(seen, 3);
}

static void a_forked_child_may_destroy_its_copy_of_a_driver(void **)
{
    auto driver = std::make_unique<lapse::driver>();
    lapse::driver_timer timer(*driver, [] {});
    timer.start(50ms);
    pid_t child = fork();
    if (child == 0) {
        driver.reset();
        _exit(0);
    }
    waitpid(child, nullptr, 0);
    pollfd alarm = {driver->fd(), POLLIN, 0};
    assert_true(alarm.fd < 0 || poll(&alarm, 1, 60000) == 1);
}

static void a_tasks_destructor_waits_for_its_callback(void **)
{
    lapse::service service(on_test_clock());
    std::atomic<int> step{0};
    {
        lapse::task task(service, [&step](lapse::task &self) {
            step = 1;
            std::this_thread::sleep_for(20ms);
            self.start(1h);
            step = 2;
        });
        assert_true(task.start(-1ms));
        while (step == 0)
            std::this_thread::yield();
    }
    assert_int_equal(step, 2);
    assert_int_equal(service.count(), 0);

    lapse::periodic_task periodic(service, [&step](std::uint64_t ended) { step += int(ended); });
    assert_true(periodic.start(1min, 1min) && periodic.deadline() == service.now() + 1min);
    time_ns += 180000000000;
    service.flush();
    assert_int_equal(step, 5);
    service.shutdown();
    assert_false(periodic.start(1min, 1min));
}

static void a_timetable_hands_out_ids_and_refuses_strangers(void **)
{
    lapse::timetable table(10);
    assert_true(throws<std::out_of_range>([&] { table.set(10, 1); }));
    assert_true(throws<std::bad_alloc>([&] { table.resize(SIZE_MAX); }));
    table.resize(11);
    for (std::size_t id = 8; id <= 10; id++)
        table.set(id, 20 - id);
    table.stop(9);
    assert_int_equal(table.take(11).value_or(lapse_due{}).id, 10);
    assert_false(table.take(11).has_value());
    assert_int_equal(table.next(), table.deadline(8));
}

static void an_atomic_timetable_tells_who_won_and_when_to_wake(void **)
{
    lapse::atomic_timetable table(10);
    assert_true(throws<std::out_of_range>([&] { return table.set(10, 1); }));
    assert_true(table.set(3, 5) && table.next() == 5);
    assert_false(table.set(4, 6));
    assert_true(table.extend(4, 9) && table.deadline(4) == 9);
    std::array<lapse_due, 4> room;
    std::span<lapse_due> due = table.take(8, room);
    assert_true(due.size() == 1 && due[0].id == 3);
    assert_true(!table.extend(3, 9) && table.stop(4) && !table.take(lapse::never));
}

static void a_task_can_be_extended_and_closing_stops_it(void **)
{
    lapse::service service(on_test_clock());
    int runs = 0;
    lapse::task task(service, [&runs] { runs++; });
    lapse::periodic_task periodic(service, [&runs] { runs++; });
    assert_false(task.extend(1s));
    assert_true(task.start(1s) && periodic.start_at(service.now() + 1h, 1h));
    assert_true(task.extend(2s) && task.deadline() == service.now() + 2s);
    assert_true(task.extend(service.now() + 3s) && task.deadline() == service.now() + 3s);
    assert_true(task.extend(std::chrono::hours::max()) && task.pending());
    assert_int_equal(service.close(), 2);
    assert_true(runs == 0 && !task.pending() && !task.start(1s));
}

static void a_deadline_may_be_on_the_steady_clock_whatever_the_owners_is(void **)
{
    using steady = std::chrono::steady_clock;
    static_assert(std::chrono::is_clock_v<lapse::clock>);
    for (bool is_own : {false, true}) {
        lapse_driver_options options = is_own ? on_test_clock() : lapse_driver_options{};
        options.resolution_ns = 1;
        lapse::service service(options);
        lapse::driver driver(options);
        lapse::task task(service, [] {});
        lapse::driver_timer timer(driver, [] {});
        steady::time_point began = steady::now();
        lapse::time_point before = is_own ? service.now() : lapse::clock::now();
        task.start_at(began + 1h);
        timer.start_at(std::chrono::ceil<std::chrono::microseconds>(began + 1h));
        auto spent = steady::now() - began + 1us;
        for (lapse::time_point deadline : {task.deadline(), timer.deadline()})
            assert_true(std::chrono::abs(deadline - (before + 1h)) <= spent);
        task.start_at(steady::time_point::max());
        assert_true(task.deadline() > before + 24h * 365 * 200);
        timer.start_at(steady::time_point::min());
        assert_int_equal(driver.timeout_ms(), 0);
    }
}

static void a_callback_may_be_a_function_wrapper(void **)
{
    lapse::queue queue;
    int seen = 0;
    std::vector<lapse::timer> timers;
    timers.emplace_back(queue, std::function<void()>([&seen] { seen += 1; })).start(1);
    timers
        .emplace_back(queue, std::move_only_function<void(lapse::timer &)>(
                                 [&seen](lapse::timer &) { seen += 10; }))
        .start(1);
    timers.reserve(100);
    queue.advance(1);
    assert_int_equal(seen, 11);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(timers_in_a_growing_vector_keep_their_order_and_stop_when_erased),
        cmocka_unit_test(a_callback_may_move_or_destroy_its_own_timer),
        cmocka_unit_test(a_callback_may_be_mutable_or_only_movable),
        cmocka_unit_test(a_queue_or_a_driver_may_go_before_its_timers),
        cmocka_unit_test(an_exception_leaves_the_queue_whole),
        cmocka_unit_test(a_driver_takes_durations_and_survives_an_exception),
        cmocka_unit_test(an_exception_that_a_callback_catches_leaves_the_outer_run_under_way),
        cmocka_unit_test(a_function_object_keeps_its_state_and_an_old_callback_may_own_the_new),
        cmocka_unit_test(a_forked_child_may_destroy_its_copy_of_a_driver),
        cmocka_unit_test(a_tasks_destructor_waits_for_its_callback),
        cmocka_unit_test(a_timetable_hands_out_ids_and_refuses_strangers),
        cmocka_unit_test(an_atomic_timetable_tells_who_won_and_when_to_wake),
        cmocka_unit_test(a_task_can_be_extended_and_closing_stops_it),
        cmocka_unit_test(a_deadline_may_be_on_the_steady_clock_whatever_the_owners_is),
        cmocka_unit_test(a_callback_may_be_a_function_wrapper),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
