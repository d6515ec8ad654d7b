/* SPDX-License-Identifier: MIT */
/* What the classes of lapse.hpp are made of. Programs name nothing here. */
#ifndef LAPSE_DETAIL_SUPPORT_HPP
#define LAPSE_DETAIL_SUPPORT_HPP

#include <lapse/timetable.h>

#include "time.hpp"

#include <cerrno>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <span>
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

/* The ways to take from either timetable. */
template <class Table, auto Take> class takes_due
{
  public:
    /* The ids that are due, in the first part of `room`. */
    [[nodiscard]] std::span<lapse_due> take(lapse_tick now, std::span<lapse_due> room) noexcept
    {
        return room.first(take(now, room.data(), room.size()));
    }
    [[nodiscard]] std::size_t take(lapse_tick now, lapse_due *due, std::size_t most) noexcept
    {
        return Take(static_cast<Table *>(this)->get(), now, due, most);
    }

    /* One id, if any is due: while (auto due = table.take(now)) ... */
    [[nodiscard]] std::optional<lapse_due> take(lapse_tick now) noexcept
    {
        lapse_due due;
        return take(now, &due, 1) ? std::optional(due) : std::nullopt;
    }

  private:
    friend Table;
    takes_due() = default;
};

/* Passes on the result of a set, unless that is an error. */
inline int check_id(int result)
{
    if (result < 0)
        fail<std::out_of_range>("lapse: the id is not below the timetable's size");
    return result;
}

/* ---- Callbacks ---- */

/* It takes nothing, or an `Argument`. */
template <class Callable, class Argument>
concept callback_for = std::invocable<Callable &, Argument &> || std::invocable<Callable &>;

/* std::function and its kin may allocate anyway, so one that does not fit goes on the heap. */
template <class> inline constexpr bool is_wrapper = false;
template <class Signature> inline constexpr bool is_wrapper<std::function<Signature>> = true;
#ifdef __cpp_lib_move_only_function
template <class Signature>
inline constexpr bool is_wrapper<std::move_only_function<Signature>> = true;
#endif

/* Holds any callable that fits. Its caller knows the type, so a call is direct. */
template <std::size_t Room> class callback
{
  public:
    template <class Callable>
        requires(!std::same_as<Callable, callback>)
    explicit callback(Callable callable)
    {
        if constexpr (is_boxed<Callable>)
            hold(std::make_unique<Callable>(std::move(callable)));
        else
            hold(std::move(callable));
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
        constexpr bool takes_it = std::invocable<Callable &, Argument &>;
        constexpr bool is_const = takes_it ? std::invocable<const Callable &, Argument &>
                                           : std::invocable<const Callable &>;
        constexpr bool runs_a_copy = is_const && !std::is_copy_assignable_v<Callable> &&
                                     std::is_nothrow_copy_constructible_v<Callable>;
        std::conditional_t<runs_a_copy, Callable, Callable &> running = target<Callable>();
        if constexpr (takes_it)
            running(argument);
        else
            running();
    }

  private:
    template <class Callable>
    static constexpr bool is_boxed =
        is_wrapper<Callable> &&
        (sizeof(Callable) > Room || alignof(Callable) > alignof(std::uint64_t));

    template <class Held> void hold(Held callable) noexcept
    {
        static_assert(sizeof(Held) <= Room,
                      "lapse: the callback captures too much; capture less, or give the room that "
                      "it needs, as in lapse::basic_timer<64>");
        static_assert(alignof(Held) <= alignof(callback), "lapse: the callback is overaligned");
        static_assert(
            std::is_nothrow_move_constructible_v<Held>,
            "lapse: moving the callback must not throw; capture a const object as [name = name]");
        ::new (static_cast<void *>(bytes_)) Held(std::move(callable));
        relocate_ = [](callback *to, callback *from) noexcept {
            if (to)
                ::new (static_cast<void *>(to->bytes_)) Held(std::move(from->held<Held>()));
            from->held<Held>().~Held();
        };
    }
    template <class Callable> Callable &target() noexcept
    {
        if constexpr (is_boxed<Callable>)
            return *held<std::unique_ptr<Callable>>();
        else
            return held<Callable>();
    }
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

/*
 * Returns `queue`, which was read from a timer that may not be in cache. It is nearly always the
 * one that this thread used last. With that copy behind a branch, the processor goes on meanwhile.
 */
inline lapse_queue *predicted(lapse_queue *queue) noexcept
{
    static constinit thread_local lapse_queue *last;
    lapse_queue *expected = last, *copy = expected;
    asm("" : "+r"(copy)); /* or the compiler would see that it may as well use `queue` */
    if (queue != expected) [[unlikely]]
        copy = last = queue;
    return copy;
}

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
    movable_timer(lapse_queue *queue, Callable callable)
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

    [[nodiscard]] lapse_stop_result stop() noexcept { return lapse_service_stop(service_, get()); }
    lapse_stop_result stop_wait() noexcept { return lapse_service_stop_wait(service_, get()); }
    bool pending() const noexcept { return lapse_service_pending(service_, get()); }
    clock::time_point deadline() const noexcept
    {
        return clock::at(lapse_service_deadline(service_, get()));
    }
    lapse_task *get() noexcept { return reinterpret_cast<lapse_task *>(&task_); }
    const lapse_task *get() const noexcept { return reinterpret_cast<const lapse_task *>(&task_); }

  protected:
    template <class Callable>
    task_base(lapse_service *service, Callable callable)
        : service_(service), callback_(std::move(callable))
    {
    }

    Task task_;
    lapse_service *service_;
    callback<Room> callback_;
};

} // namespace lapse::detail

#endif
