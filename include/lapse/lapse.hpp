/* SPDX-License-Identifier: MIT */
/*
 * lapse for C++23. Each class owns the C object that get() returns, and its calls are those of the
 * C headers, which have the details.
 *
 *  - A timer stops when it is destroyed. It can be moved, also while it is pending, and not copied.
 *  - A timer keeps its callback inside itself, and allocates only for a std::function. The callback
 *    takes no argument, or the timer. It may start, stop, move or destroy any timer, its own too.
 *  - An exception from a callback passes through an advance or a run. Other timers stay pending.
 *  - A queue or a driver may be moved, and its timers follow. If it is destroyed first, they are
 *    idle, and may only be stopped, moved, destroyed, or asked whether they are pending.
 *  - Any other object than a timer that was moved from may only be assigned to or destroyed.
 *  - Failures throw: std::bad_alloc, std::out_of_range or std::system_error.
 */
#ifndef LAPSE_LAPSE_HPP
#define LAPSE_LAPSE_HPP

#if __cplusplus <= 202002L
#error "lapse.hpp needs -std=c++23; the C headers work from C++11"
#else

#include <lapse/atomic_timetable.h>
#include <lapse/driver.h>

#include "detail/sleep.hpp"

#include <cassert>

namespace lapse
{

using tick = lapse_tick;
inline constexpr tick never = LAPSE_NEVER;

/* The bytes that a callback may capture, unless its timer asks for more. */
inline constexpr std::size_t default_room = 2 * sizeof(void *);

/* ---- The queue ---- */

template <std::size_t Room> class basic_timer;

class queue
{
  public:
    explicit queue(tick now = 0, lapse_kind kind = LAPSE_WHEEL)
        : queue_(detail::allocated(lapse_queue_new(kind, now)))
    {
    }

    tick now() const noexcept { return lapse_now(get()); }
    tick next() noexcept { return lapse_next(get()); }
    std::size_t count() const noexcept { return lapse_count(get()); }
    std::size_t advance(tick now) { return lapse_advance(get(), now); }
    bool advance_some(tick now, std::size_t budget)
    {
        return lapse_advance_some(get(), now, budget);
    }
    std::size_t clear() noexcept { return lapse_clear(get(), nullptr); }
    lapse_queue *get() const noexcept { return queue_.get(); }

    /*
     * As the timer's own calls, for a timer of this queue. Those expect the queue that the thread
     * used last, so these are faster where it goes to and fro between queues.
     */
    template <std::size_t Room> void start(basic_timer<Room> &timer, tick delay)
    {
        detail::check(lapse_start(get(), own(timer), delay));
    }
    template <std::size_t Room> void postpone(basic_timer<Room> &timer, tick delay)
    {
        detail::check(lapse_postpone(get(), own(timer), delay));
    }
    template <std::size_t Room> bool stop(basic_timer<Room> &timer) noexcept
    {
        return lapse_stop(get(), own(timer));
    }

  private:
    template <std::size_t Room> lapse_timer *own(basic_timer<Room> &timer) const noexcept
    {
        assert(timer.queue_ == get() && "lapse: the timer belongs to another queue");
        return timer.get();
    }
    static void destroy(lapse_queue *queue) noexcept
    {
        lapse_clear(queue, nullptr);
        lapse_queue_free(queue);
    }
    detail::owned<lapse_queue, destroy> queue_;
};

template <std::size_t Room = default_room>
class basic_timer : public detail::movable_timer<basic_timer<Room>, Room>
{
  public:
    template <detail::callback_for<basic_timer> Callback>
    basic_timer(queue &owner, Callback callback)
        : basic_timer::movable_timer(owner.get(), std::move(callback))
    {
    }

    void start(tick delay) { detail::check(lapse_start(owner(), this->get(), delay)); }
    void start_at(tick deadline) { detail::check(lapse_start_at(owner(), this->get(), deadline)); }
    void start(tick delay, tick slack)
    {
        detail::check(lapse_start_slack(owner(), this->get(), delay, slack));
    }
    void postpone(tick delay) { detail::check(lapse_postpone(owner(), this->get(), delay)); }
    void postpone_at(tick deadline)
    {
        detail::check(lapse_postpone_at(owner(), this->get(), deadline));
    }
    bool stop() noexcept { return this->pending() && stop_in(owner(), this->get()); }
    tick deadline() const noexcept { return lapse_deadline(this->get()); }

  private:
    friend class queue;
    friend typename basic_timer::movable_timer;
    lapse_queue *owner() const noexcept { return detail::predicted(this->queue_); }
    static bool stop_in(lapse_queue *queue, lapse_timer *timer) noexcept
    {
        return lapse_stop(queue, timer);
    }
};

using timer = basic_timer<>;

/* ---- The timetable ---- */

class timetable : public detail::takes_due<timetable, lapse_timetable_take>
{
  public:
    explicit timetable(std::size_t size = 0) : table_(detail::allocated(lapse_timetable_new(size)))
    {
    }

    void resize(std::size_t size) { detail::check(lapse_timetable_resize(get(), size)); }
    void set(std::size_t id, tick at) { detail::check_id(lapse_timetable_set(get(), id, at)); }
    void stop(std::size_t id) noexcept { lapse_timetable_stop(get(), id); }
    tick deadline(std::size_t id) const noexcept { return lapse_timetable_get(get(), id); }
    tick next() noexcept { return lapse_timetable_next(get()); }
    lapse_timetable *get() const noexcept { return table_.get(); }

  private:
    detail::owned<lapse_timetable, lapse_timetable_free> table_;
};

#if LAPSE_HAS_ATOMIC_TIMETABLE
/* Any thread may set, extend, stop and ask for a deadline. One at a time takes, and asks `next`. */
class atomic_timetable : public detail::takes_due<atomic_timetable, lapse_atomic_timetable_take>
{
  public:
    explicit atomic_timetable(std::size_t size)
        : table_(detail::allocated(lapse_atomic_timetable_new(size)))
    {
    }

    /* Returns whether the caller has to wake the taker. */
    [[nodiscard]] bool set(std::size_t id, tick at)
    {
        return detail::check_id(lapse_atomic_timetable_set(get(), id, at)) == LAPSE_WAKE;
    }

    /* These return whether the id was pending. */
    [[nodiscard]] bool extend(std::size_t id, tick at) noexcept
    {
        return lapse_atomic_timetable_extend(get(), id, at);
    }
    [[nodiscard]] bool stop(std::size_t id) noexcept
    {
        return lapse_atomic_timetable_stop(get(), id);
    }

    tick deadline(std::size_t id) const noexcept { return lapse_atomic_timetable_get(get(), id); }
    tick next() noexcept { return lapse_atomic_timetable_next(get()); }
    lapse_atomic_timetable *get() const noexcept { return table_.get(); }

  private:
    detail::owned<lapse_atomic_timetable, lapse_atomic_timetable_free> table_;
};
#endif

/* ---- Real time ---- */

/* Any std::chrono duration converts to this, rounded up. A negative one is 0, a huge one never. */
using delay = detail::delay;

/* That of drivers and services. If their options give another, ask them for the present. */
using clock = detail::clock;
using time_point = clock::time_point;

/* A time_point converts to this, and so does one of std::chrono::steady_clock. */
using when = detail::deadline;

/* How a sleep ended: wake::due, or wake::cancelled by a stop request or by its owner's closing. */
using wake = detail::wake;

/* A driver that something else owns, such as an adapter. */
class driver_ref
{
  public:
    driver_ref(lapse_driver *driver) noexcept : driver_(driver) {}

    time_point now() const noexcept { return clock::at(lapse_driver_now(driver_)); }
    int fd() const noexcept { return lapse_driver_fd(driver_); }
    int timeout_ms() const noexcept { return lapse_driver_timeout(driver_); }
    void run() { detail::check(lapse_driver_run(driver_)); }
    std::size_t count() const noexcept { return lapse_driver_count(driver_); }

    /* Stops every timer, and cancels every sleep. */
    std::size_t clear() noexcept
    {
        std::size_t pending = count();
        lapse_driver_clear(driver_, detail::driver_sleep::release_all);
        return pending;
    }

    /*
     * To co_await, which gives a wake. The coroutine resumes in a run. A stop request from another
     * thread than the one that runs the driver takes effect only at the deadline.
     */
    detail::driver_sleep sleep_for(delay length, std::stop_token token = {}) const noexcept
    {
        return {driver_, length.ns, false, std::move(token)};
    }
    detail::driver_sleep sleep_until(when end, std::stop_token token = {}) const noexcept
    {
        return {driver_, end.on(driver_), true, std::move(token)};
    }

    lapse_driver *get() const noexcept { return driver_; }

  private:
    lapse_driver *driver_;
};

class driver : public driver_ref
{
  public:
    explicit driver(lapse_driver_options options = {})
        : driver_ref(detail::made(lapse_driver_new(detail::sized(options)))), owned_(get())
    {
    }
    driver(driver &&) = default;
    driver &operator=(driver &&other) noexcept
    {
        if (this != &other) {
            owned_.reset(); /* first, while its coroutines still find it here */
            driver_ref::operator=(other);
            owned_ = std::move(other.owned_);
        }
        return *this;
    }

  private:
    static void destroy(lapse_driver *driver) noexcept
    {
        /* Not lapse_driver_clear: after a fork, the alarm is the other process's. */
        lapse_clear(lapse_driver_queue(driver), detail::driver_sleep::release_all);
        lapse_driver_free(driver);
    }
    detail::owned<lapse_driver, destroy> owned_;
};

/* Under an adapter, stop or destroy it, or clear the driver, before the adapter is closed. */
template <std::size_t Room = default_room>
class basic_driver_timer : public detail::movable_timer<basic_driver_timer<Room>, Room>
{
  public:
    template <detail::callback_for<basic_driver_timer> Callback>
    basic_driver_timer(const driver_ref &owner, Callback callback)
        : basic_driver_timer::movable_timer(lapse_driver_queue(owner.get()), std::move(callback))
    {
    }

    void start(delay after) { detail::check(lapse_driver_start(owner(), this->get(), after.ns)); }
    void start(delay after, delay slack)
    {
        detail::check(lapse_driver_start_slack(owner(), this->get(), after.ns, slack.ns));
    }
    void start_at(when end)
    {
        detail::check(lapse_driver_start_at(owner(), this->get(), end.on(owner())));
    }
    void postpone(delay after)
    {
        detail::check(lapse_driver_postpone(owner(), this->get(), after.ns));
    }
    bool stop() noexcept { return this->pending() && stop_in(this->queue_, this->get()); }
    time_point deadline() const noexcept
    {
        return clock::at(lapse_driver_deadline(owner(), this->get()));
    }

  private:
    friend typename basic_driver_timer::movable_timer;
    lapse_driver *owner() const noexcept { return lapse_driver_of(this->queue_); }
    static bool stop_in(lapse_queue *timers, lapse_timer *pending) noexcept
    {
        return lapse_driver_stop(lapse_driver_of(timers), pending);
    }
};

using driver_timer = basic_driver_timer<>;

/* A timer that repeats. Its callback takes no argument, or the number of periods that ended. */
template <std::size_t Room = default_room> class basic_driver_periodic
{
  public:
    template <detail::callback_for<std::uint64_t> Callback>
    basic_driver_periodic(const driver_ref &owner, Callback callback)
        : driver_(owner.get()), callback_(std::move(callback))
    {
        lapse_driver_periodic_init(&periodic_, [](lapse_driver *, lapse_driver_periodic *periodic,
                                                  std::uint64_t periods) {
            reinterpret_cast<basic_driver_periodic *>(periodic)->callback_.template call<Callback>(
                periods);
        });
    }
    basic_driver_periodic(basic_driver_periodic &&) = delete;
    ~basic_driver_periodic() { stop(); }

    void start(delay after, delay period)
    {
        detail::check(lapse_driver_start_periodic(driver_, &periodic_, after.ns, period.ns));
    }
    void start_at(when first, delay period)
    {
        detail::check(
            lapse_driver_start_periodic_at(driver_, &periodic_, first.on(driver_), period.ns));
    }
    bool stop() noexcept { return pending() && lapse_driver_stop(driver_, &periodic_.timer); }
    bool pending() const noexcept { return lapse_pending(&periodic_.timer); }
    time_point deadline() const noexcept
    {
        return clock::at(lapse_driver_deadline(driver_, &periodic_.timer));
    }

  private:
    lapse_driver_periodic periodic_;
    lapse_driver *driver_;
    detail::callback<Room> callback_;
};

using driver_periodic = basic_driver_periodic<>;

/* It must outlive its tasks. Its destructor closes it. */
class service
{
  public:
    explicit service(lapse_service_options options = {})
        : service_(detail::made(lapse_service_new(detail::sized(options)))), owned_(service_)
    {
    }
    service(service &&) = default;
    service &operator=(service &&other) noexcept
    {
        if (this != &other) {
            owned_.reset(); /* first, while its coroutines still find it here */
            service_ = other.service_;
            owned_ = std::move(other.owned_);
        }
        return *this;
    }

    time_point now() const noexcept { return clock::at(lapse_service_now(get())); }
    std::size_t count() const noexcept { return lapse_service_count(get()); }
    void flush() noexcept { lapse_service_flush(get()); }
    void shutdown() noexcept { lapse_service_shutdown(get()); }

    /* Shuts down, stops every task, and cancels every sleep. Returns how many there were. */
    std::size_t close() noexcept
    {
        return lapse_service_close(get(), detail::service_sleep::release);
    }

    /*
     * To co_await, which gives a wake. The coroutine resumes on the service's thread, or on the one
     * that closes it. It does not suspend after a shutdown, or if a stop has been requested.
     */
    detail::service_sleep sleep_for(delay length, std::stop_token token = {}) const noexcept
    {
        return {get(), length.ns, false, std::move(token)};
    }
    detail::service_sleep sleep_until(when end, std::stop_token token = {}) const noexcept
    {
        return {get(), end.on(get()), true, std::move(token)};
    }

    lapse_service *get() const noexcept { return service_; }

  private:
    static void destroy(lapse_service *closing) noexcept
    {
        lapse_service_close(closing, detail::service_sleep::release);
        lapse_service_free(closing);
    }
    lapse_service *service_; /* for coroutines that are resumed as `owned_` is destroyed */
    detail::owned<lapse_service, destroy> owned_;
};

/*
 * Its callback runs on the service's thread, and must not throw. Its destructor waits for that, so
 * declare a task after the members that it uses. Another thread may be running it, so it cannot be
 * moved. A start returns false once the service has shut down.
 */
template <std::size_t Room = default_room>
class basic_task : public detail::task_base<lapse_task, Room>
{
  public:
    template <detail::callback_for<basic_task> Callback>
    basic_task(service &owner, Callback callback)
        : basic_task::task_base(owner.get(), std::move(callback))
    {
        /* NOLINTNEXTLINE(bugprone-exception-escape): that is to end the program */
        lapse_task_init(this->get(), [](lapse_service *, lapse_task *task) noexcept {
            auto &self = static_cast<basic_task &>(
                *reinterpret_cast<typename basic_task::task_base *>(task));
            self.callback_.template call<Callback>(self);
        });
    }

    bool start(delay after)
    {
        return detail::started(lapse_service_start(this->service_, this->get(), after.ns));
    }
    bool start(delay after, delay slack)
    {
        return detail::started(
            lapse_service_start_slack(this->service_, this->get(), after.ns, slack.ns));
    }
    bool start_at(when end)
    {
        return detail::started(
            lapse_service_start_at(this->service_, this->get(), end.on(this->service_)));
    }
    bool postpone(delay after)
    {
        return detail::started(lapse_service_postpone(this->service_, this->get(), after.ns));
    }

    /* These return whether the task was pending, and so will not run before then. */
    [[nodiscard]] bool extend(when end) noexcept { return extend_to(end.on(this->service_)); }
    [[nodiscard]] bool extend(delay after) noexcept
    {
        return extend_to(detail::later_by(lapse_service_now(this->service_), after.ns));
    }

  private:
    /* As with a start, a task whose time never comes stays pending. */
    bool extend_to(std::uint64_t ns) noexcept
    {
        return lapse_service_extend(this->service_, this->get(), ns - (ns == never));
    }
};

using task = basic_task<>;

/* A task that repeats. Its callback takes no argument, or the number of periods that ended. */
template <std::size_t Room = default_room>
class basic_periodic_task : public detail::task_base<lapse_periodic_task, Room>
{
  public:
    template <detail::callback_for<std::uint64_t> Callback>
    basic_periodic_task(service &owner, Callback callback)
        : basic_periodic_task::task_base(owner.get(), std::move(callback))
    {
        lapse_periodic_task_init(&this->task_, [](lapse_service *, lapse_periodic_task *periodic,
                                                  std::uint64_t periods) noexcept {
            static_cast<basic_periodic_task &>(
                *reinterpret_cast<typename basic_periodic_task::task_base *>(periodic))
                .callback_.template call<Callback>(periods);
        });
    }

    bool start(delay after, delay period)
    {
        return detail::started(
            lapse_service_start_periodic(this->service_, &this->task_, after.ns, period.ns));
    }
    bool start_at(when first, delay period)
    {
        return detail::started(lapse_service_start_periodic_at(
            this->service_, &this->task_, first.on(this->service_), period.ns));
    }
};

using periodic_task = basic_periodic_task<>;

} // namespace lapse

#endif
#endif
