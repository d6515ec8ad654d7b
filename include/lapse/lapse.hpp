/* SPDX-License-Identifier: MIT */
/*
 * lapse for C++17. Each class owns the C object that get() returns, and its calls are those of the
 * C headers, which have the details.
 *
 *  - A timer stops when it is destroyed. It can be moved, also while it is pending, and not copied.
 *  - A timer keeps its callback inside itself, and never allocates. The callback takes no argument,
 *    or the timer. It may start, stop, move or destroy any timer, its own too.
 *  - An exception from a callback passes through an advance or a run. Other timers stay pending.
 *  - A queue or a driver may be moved, and its timers follow. If it is destroyed first, they are
 *    idle, and may only be stopped, moved, destroyed, or asked whether they are pending.
 *  - Any other object than a timer that was moved from may only be assigned to or destroyed.
 *  - Failures throw: std::bad_alloc, std::out_of_range or std::system_error.
 */
#ifndef LAPSE_LAPSE_HPP
#define LAPSE_LAPSE_HPP

#include <lapse/driver.h>
#include <lapse/timetable.h>

#include "detail/support.hpp"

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
     * As the timer's own calls, for a timer of this queue. Those first read the queue's address
     * from the timer, so these are faster, most of all when the timer is not in cache.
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
    template <class Callback>
    basic_timer(queue &owner, Callback callback)
        : basic_timer::movable_timer(owner.get(), std::move(callback))
    {
    }

    void start(tick delay) { detail::check(lapse_start(this->queue_, this->get(), delay)); }
    void start_at(tick deadline)
    {
        detail::check(lapse_start_at(this->queue_, this->get(), deadline));
    }
    void start(tick delay, tick slack)
    {
        detail::check(lapse_start_slack(this->queue_, this->get(), delay, slack));
    }
    void postpone(tick delay) { detail::check(lapse_postpone(this->queue_, this->get(), delay)); }
    void postpone_at(tick deadline)
    {
        detail::check(lapse_postpone_at(this->queue_, this->get(), deadline));
    }
    bool stop() noexcept { return this->pending() && stop_in(this->queue_, this->get()); }
    tick deadline() const noexcept { return lapse_deadline(this->get()); }

  private:
    friend class queue;
    friend typename basic_timer::movable_timer;
    static bool stop_in(lapse_queue *queue, lapse_timer *timer) noexcept
    {
        return lapse_stop(queue, timer);
    }
};

using timer = basic_timer<>;

/* ---- The timetable ---- */

class timetable
{
  public:
    explicit timetable(std::size_t size = 0) : table_(detail::allocated(lapse_timetable_new(size)))
    {
    }

    void resize(std::size_t size) { detail::check(lapse_timetable_resize(get(), size)); }
    void set(std::size_t id, tick deadline)
    {
        if (lapse_timetable_set(get(), id, deadline) != 0)
            detail::fail<std::out_of_range>("lapse: the id is not below the timetable's size");
    }
    void stop(std::size_t id) noexcept { lapse_timetable_stop(get(), id); }
    tick deadline(std::size_t id) const noexcept { return lapse_timetable_get(get(), id); }
    tick next() noexcept { return lapse_timetable_next(get()); }
    std::size_t take(tick now, lapse_due *due, std::size_t most) noexcept
    {
        return lapse_timetable_take(get(), now, due, most);
    }

    /* One id, if any is due: while (auto due = table.take(now)) ... */
    std::optional<lapse_due> take(tick now) noexcept
    {
        lapse_due due;
        return take(now, &due, 1) ? std::optional(due) : std::nullopt;
    }
    lapse_timetable *get() const noexcept { return table_.get(); }

  private:
    detail::owned<lapse_timetable, lapse_timetable_free> table_;
};

/* ---- Real time ---- */

/* Any std::chrono duration converts to this. It rounds up; a negative one is 0, a huge one never.
 */
using delay = detail::delay;

/* A time on the clock of a driver or a service. Ask them for the present. */
using time_point = detail::time_point;

/* A driver that something else owns, such as an adapter. */
class driver_ref
{
  public:
    driver_ref(lapse_driver *driver) noexcept : driver_(driver) {}

    time_point now() const noexcept { return detail::time_of(lapse_driver_now(driver_)); }
    int fd() const noexcept { return lapse_driver_fd(driver_); }
    int timeout_ms() const noexcept { return lapse_driver_timeout(driver_); }
    void run() { detail::check(lapse_driver_run(driver_)); }
    std::size_t count() const noexcept { return lapse_driver_count(driver_); }
    std::size_t clear() noexcept { return lapse_driver_clear(driver_, nullptr); }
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

  private:
    static void destroy(lapse_driver *driver) noexcept
    {
        /* Not lapse_driver_clear: after a fork, the alarm is the other process's. */
        lapse_clear(lapse_driver_queue(driver), nullptr);
        lapse_driver_free(driver);
    }
    detail::owned<lapse_driver, destroy> owned_;
};

/* Under an adapter, stop or destroy it, or clear the driver, before the adapter is closed. */
template <std::size_t Room = default_room>
class basic_driver_timer : public detail::movable_timer<basic_driver_timer<Room>, Room>
{
  public:
    template <class Callback>
    basic_driver_timer(const driver_ref &owner, Callback callback)
        : basic_driver_timer::movable_timer(lapse_driver_queue(owner.get()), std::move(callback))
    {
    }

    void start(delay after) { detail::check(lapse_driver_start(owner(), this->get(), after.ns)); }
    void start(delay after, delay slack)
    {
        detail::check(lapse_driver_start_slack(owner(), this->get(), after.ns, slack.ns));
    }
    void start_at(time_point deadline)
    {
        detail::check(lapse_driver_start_at(owner(), this->get(), detail::ns_of(deadline)));
    }
    void postpone(delay after)
    {
        detail::check(lapse_driver_postpone(owner(), this->get(), after.ns));
    }
    bool stop() noexcept { return this->pending() && stop_in(this->queue_, this->get()); }
    time_point deadline() const noexcept
    {
        return detail::time_of(lapse_driver_deadline(owner(), this->get()));
    }

  private:
    friend typename basic_driver_timer::movable_timer;
    lapse_driver *owner() const noexcept { return lapse_driver_of(this->queue_); }
    static bool stop_in(lapse_queue *queue, lapse_timer *timer) noexcept
    {
        return lapse_driver_stop(lapse_driver_of(queue), timer);
    }
};

using driver_timer = basic_driver_timer<>;

/* A timer that repeats. Its callback takes no argument, or the number of periods that ended. */
template <std::size_t Room = default_room> class basic_driver_periodic
{
  public:
    template <class Callback>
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
    bool stop() noexcept { return pending() && lapse_driver_stop(driver_, &periodic_.timer); }
    bool pending() const noexcept { return lapse_pending(&periodic_.timer); }
    time_point deadline() const noexcept
    {
        return detail::time_of(lapse_driver_deadline(driver_, &periodic_.timer));
    }

  private:
    lapse_driver_periodic periodic_;
    lapse_driver *driver_;
    detail::callback<Room> callback_;
};

using driver_periodic = basic_driver_periodic<>;

/* It must outlive its tasks. */
class service
{
  public:
    explicit service(lapse_service_options options = {})
        : service_(detail::made(lapse_service_new(detail::sized(options))))
    {
    }

    time_point now() const noexcept { return detail::time_of(lapse_service_now(get())); }
    std::size_t count() const noexcept { return lapse_service_count(get()); }
    void flush() noexcept { lapse_service_flush(get()); }
    void shutdown() noexcept { lapse_service_shutdown(get()); }
    lapse_service *get() const noexcept { return service_.get(); }

  private:
    detail::owned<lapse_service, lapse_service_free> service_;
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
    template <class Callback>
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
    bool start_at(time_point deadline)
    {
        return detail::started(
            lapse_service_start_at(this->service_, this->get(), detail::ns_of(deadline)));
    }
    bool postpone(delay after)
    {
        return detail::started(lapse_service_postpone(this->service_, this->get(), after.ns));
    }
};

using task = basic_task<>;

/* A task that repeats. Its callback takes no argument, or the number of periods that ended. */
template <std::size_t Room = default_room>
class basic_periodic_task : public detail::task_base<lapse_periodic_task, Room>
{
  public:
    template <class Callback>
    basic_periodic_task(service &owner, Callback callback)
        : basic_periodic_task::task_base(owner.get(), std::move(callback))
    {
        lapse_periodic_task_init(&this->task_, [](lapse_service *, lapse_periodic_task *task,
                                                  std::uint64_t periods) noexcept {
            static_cast<basic_periodic_task &>(
                *reinterpret_cast<typename basic_periodic_task::task_base *>(task))
                .callback_.template call<Callback>(periods);
        });
    }

    bool start(delay after, delay period)
    {
        return detail::started(
            lapse_service_start_periodic(this->service_, &this->task_, after.ns, period.ns));
    }
};

using periodic_task = basic_periodic_task<>;

} // namespace lapse

#endif
