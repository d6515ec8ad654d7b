/* SPDX-License-Identifier: MIT */
/* What the classes of lapse.hpp are made of. Programs name nothing here. */
#ifndef LAPSE_DETAIL_SUPPORT_HPP
#define LAPSE_DETAIL_SUPPORT_HPP

#include <lapse/service.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <type_traits>
#include <utility>

namespace lapse::detail
{

/* ---- Errors and ownership ---- */

/* Without exceptions it aborts, as the standard library does. */
template <class Error, class... Arguments>
[[noreturn]] void fail([[maybe_unused]] const Arguments &...arguments)
{
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    throw Error(arguments...);
#else
    std::abort();
#endif
}

[[noreturn]] inline void fail_with(int error)
{
    if (error == LAPSE_ENOMEM)
        fail<std::bad_alloc>();
    fail<std::system_error>(error == LAPSE_ESYSTEM ? errno : EINVAL, std::generic_category(),
                            lapse_strerror(error));
}

inline void check(int error)
{
    if (error != 0)
        fail_with(error);
}

inline bool started(int error)
{
    if (error != LAPSE_ESHUTDOWN)
        check(error);
    return error == 0;
}

template <class Object> Object *allocated(Object *object)
{
    check(object ? 0 : LAPSE_ENOMEM);
    return object;
}

/* For the calls that set errno. */
template <class Object> Object *made(Object *object)
{
    check(object ? 0 : errno == ENOMEM ? LAPSE_ENOMEM : LAPSE_ESYSTEM);
    return object;
}

template <auto Free> struct deleter {
    template <class Object> void operator()(Object *object) const noexcept { Free(object); }
};

template <class Object, auto Free> using owned = std::unique_ptr<Object, deleter<Free>>;

inline const lapse_service_options *sized(lapse_service_options &options) noexcept
{
    options.size = sizeof options;
    return &options;
}

/* ---- Times ---- */

struct delay {
    template <class Count, class Period>
    constexpr delay(std::chrono::duration<Count, Period> length) noexcept
    {
        /* In floating point, so that no conversion overflows. The limit is 285 years. */
        if (!(std::chrono::duration<double>(length).count() < 9e9))
            ns = LAPSE_NEVER;
        else if (length.count() > 0)
            ns = static_cast<std::uint64_t>(
                std::chrono::ceil<std::chrono::nanoseconds>(length).count());
    }
    std::uint64_t ns = 0;
};

struct clock {
    using duration = std::chrono::nanoseconds;
};

using time_point = std::chrono::time_point<clock>;

inline time_point time_of(std::uint64_t ns) noexcept
{
    return ns > INT64_MAX ? (time_point::max)()
                          : time_point(clock::duration(static_cast<std::int64_t>(ns)));
}

inline std::uint64_t ns_of(time_point time) noexcept
{
    return delay(time.time_since_epoch()).ns;
}

/* ---- Callbacks ---- */

/* Holds any callable that fits. Its caller knows the type, so a call is direct. */
template <std::size_t Room> class callback
{
  public:
    template <class Callable, class = std::enable_if_t<!std::is_same_v<Callable, callback>>>
    explicit callback(Callable callable) noexcept
    {
        static_assert(sizeof(Callable) <= Room,
                      "lapse: the callback captures too much; capture less, or give the room that "
                      "it needs, as in lapse::basic_timer<64>");
        static_assert(alignof(Callable) <= alignof(callback), "lapse: the callback is overaligned");
        static_assert(
            std::is_nothrow_move_constructible_v<Callable>,
            "lapse: moving the callback must not throw; capture a const object as [name = name]");
        ::new (static_cast<void *>(bytes_)) Callable(std::move(callable));
        relocate_ = [](callback *to, callback *from) noexcept {
            if (to)
                ::new (static_cast<void *>(to->bytes_)) Callable(std::move(from->held<Callable>()));
            from->held<Callable>().~Callable();
        };
    }
    callback(callback &&other) noexcept { take(other); }
    callback &operator=(callback &&other) noexcept
    {
        reset();
        take(other);
        return *this;
    }
    ~callback() { reset(); }

    /*
     * It may move or destroy its own timer, as by growing a vector, so a copy runs where that loses
     * no state: for a lambda, which cannot be assigned, unless it is mutable. Others run in place.
     */
    template <class Callable, class Argument> void call(Argument &argument)
    {
        constexpr bool takes_it = std::is_invocable_v<Callable &, Argument &>;
        static_assert(
            takes_it || std::is_invocable_v<Callable &>,
            "lapse: a callback takes nothing, or its timer's own type, or a periodic one's count");
        constexpr bool is_const = takes_it ? std::is_invocable_v<const Callable &, Argument &>
                                           : std::is_invocable_v<const Callable &>;
        constexpr bool runs_a_copy = is_const && !std::is_copy_assignable_v<Callable> &&
                                     std::is_nothrow_copy_constructible_v<Callable>;
        std::conditional_t<runs_a_copy, Callable, Callable &> running = held<Callable>();
        if constexpr (takes_it)
            running(argument);
        else
            running();
    }

  private:
    template <class Callable> Callable &held() noexcept
    {
        return *std::launder(reinterpret_cast<Callable *>(bytes_));
    }
    void reset() noexcept
    {
        if (auto relocate = std::exchange(relocate_, nullptr))
            relocate(nullptr, this);
    }
    void take(callback &other) noexcept
    {
        if ((relocate_ = std::exchange(other.relocate_, nullptr)))
            relocate_(this, &other);
    }

    void (*relocate_)(callback *to, callback *from) noexcept = nullptr;
    alignas(std::uint64_t) unsigned char bytes_[Room];
};

/* A lapse_timer that follows its object. Once moved from, its callback does nothing. */
template <class Timer, std::size_t Room> class movable_timer
{
  public:
    movable_timer(movable_timer &&other) noexcept
        : queue_(other.queue_), callback_(std::move(other.callback_))
    {
        take(other);
    }
    movable_timer &operator=(movable_timer &&other) noexcept
    {
        if (this != &other) {
            callback<Room> old = std::move(callback_); /* goes last: it may own either timer */
            end();
            queue_ = other.queue_;
            callback_ = std::move(other.callback_);
            take(other);
        }
        return *this;
    }
    ~movable_timer() { end(); }

    /* As lapse_pending, without the call. */
    bool pending() const noexcept { return timer_.deadline != 0 || timer_.place.link.next; }
    lapse_timer *get() noexcept { return &timer_; }
    const lapse_timer *get() const noexcept { return &timer_; }

  protected:
    template <class Callable>
    movable_timer(lapse_queue *queue, Callable callable) noexcept
        : queue_(queue), callback_(std::move(callable))
    {
        lapse_timer_init(&timer_, [](lapse_queue *, lapse_timer *timer) {
            auto *self = reinterpret_cast<movable_timer *>(timer);
            self->callback_.template call<Callable>(static_cast<Timer &>(*self));
        });
    }

    lapse_timer timer_;
    lapse_queue *queue_;
    callback<Room> callback_;

  private:
    void take(movable_timer &other) noexcept
    {
        lapse_move(queue_, &timer_, &other.timer_);
        lapse_timer_init(&other.timer_, nullptr);
    }
    void end() noexcept
    {
        if (pending())
            Timer::stop_in(queue_, &timer_);
    }
};

/* Task is lapse_task, or lapse_periodic_task, which begins with one. */
template <class Task, std::size_t Room> class task_base
{
  public:
    task_base(task_base &&) = delete;
    ~task_base() { stop_wait(); }

    lapse_stop_result stop() noexcept { return lapse_service_stop(service_, get()); }
    lapse_stop_result stop_wait() noexcept { return lapse_service_stop_wait(service_, get()); }
    bool pending() const noexcept { return lapse_service_pending(service_, get()); }
    time_point deadline() const noexcept
    {
        return time_of(lapse_service_deadline(service_, get()));
    }
    lapse_task *get() noexcept { return reinterpret_cast<lapse_task *>(&task_); }
    const lapse_task *get() const noexcept { return reinterpret_cast<const lapse_task *>(&task_); }

  protected:
    template <class Callable>
    task_base(lapse_service *service, Callable callable) noexcept
        : service_(service), callback_(std::move(callable))
    {
    }

    Task task_;
    lapse_service *service_;
    callback<Room> callback_;
};

} // namespace lapse::detail

#endif
