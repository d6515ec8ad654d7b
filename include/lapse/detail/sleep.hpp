/* SPDX-License-Identifier: MIT */
/*
 * What a coroutine awaits. Programs name nothing here.
 *
 * A sleep is resumed in one place only: by its timer, when that fires or is handed back. A stop
 * request merely makes the timer due. So it is resumed once, and its owner cannot go while a stop
 * request is still using it.
 */
#ifndef LAPSE_DETAIL_SLEEP_HPP
#define LAPSE_DETAIL_SLEEP_HPP

#include "support.hpp"

#include <atomic>
#include <coroutine>
#include <mutex>
#include <stop_token>

namespace lapse::detail
{

enum class wake : std::uint8_t { due, cancelled };

/* `Timer` is the C timer, which comes first so that it has this object's address. */
template <class Sleep, class Timer, class Owner> class sleep_base
{
  public:
    sleep_base(Owner *owner, std::uint64_t ns, bool is_deadline, std::stop_token token) noexcept
        : owner_(owner), ns_(ns), is_deadline_(is_deadline), token_(std::move(token))
    {
    }

    /* Until it is awaited. */
    sleep_base(sleep_base &&other) noexcept
        : sleep_base(other.owner_, other.ns_, other.is_deadline_, std::move(other.token_))
    {
    }

    bool await_ready() noexcept
    {
        bool is_stopped = token_.stop_requested();
        is_cancelled_.store(is_stopped, std::memory_order_relaxed);
        return is_stopped;
    }
    wake await_resume() const noexcept { return is_cancelled_ ? wake::cancelled : wake::due; }

  protected:
    static Sleep &of(Timer *timer) noexcept
    {
        return static_cast<Sleep &>(*reinterpret_cast<sleep_base *>(timer));
    }
    void listen() noexcept { on_stop_.emplace(token_, canceller{static_cast<Sleep *>(this)}); }

    struct canceller {
        Sleep *sleep;
        void operator()() const noexcept
        {
            sleep->is_cancelled_ = true;
            sleep->make_due();
        }
    };

    Timer timer_{};
    std::coroutine_handle<> waiting_;
    Owner *owner_;
    std::uint64_t ns_;
    bool is_deadline_;
    std::atomic<bool> is_cancelled_ = false;
    std::stop_token token_;
    std::optional<std::stop_callback<canceller>> on_stop_; /* a reset waits for a call of it */
};

class [[nodiscard]] driver_sleep : public sleep_base<driver_sleep, lapse_timer, lapse_driver>
{
  public:
    using sleep_base::sleep_base;
    driver_sleep(driver_sleep &&other) noexcept : sleep_base(std::move(other)) {}
    ~driver_sleep()
    {
        on_stop_.reset();
        if (waiting_ && lapse_pending(&timer_))
            lapse_driver_stop(owner_, &timer_);
    }

    void await_suspend(std::coroutine_handle<> waiting)
    {
        lapse_timer_init(&timer_, fire);
        check((is_deadline_ ? lapse_driver_start_at : lapse_driver_start)(owner_, &timer_, ns_));
        waiting_ = waiting;
        if (token_.stop_possible())
            listen();
    }

    /* For the first timer of a clear. It clears the rest, and what goes to sleep again. */
    static void release_all(lapse_queue *queue, lapse_timer *timer) noexcept
    {
        release(queue, timer);
        while (lapse_clear(queue, release) > 0)
            continue;
    }

  private:
    friend sleep_base;

    static void release(lapse_queue *queue, lapse_timer *timer) noexcept
    {
        if (timer->callback != fire)
            return;
        of(timer).is_cancelled_ = true;
        fire(queue, timer);
    }

    /* Visible, so that it has one address in a program and the libraries that it links. */
    LAPSE_API static void fire(lapse_queue *, lapse_timer *timer)
    {
        driver_sleep &self = of(timer);
        self.on_stop_.reset();
        std::exchange(self.waiting_, nullptr).resume();
    }

    /* No other thread may touch the driver. */
    void make_due() noexcept
    {
        if (lapse_driver_runs_here(owner_) && lapse_pending(&timer_))
            lapse_driver_start(owner_, &timer_, 0);
    }
};

class [[nodiscard]] service_sleep : public sleep_base<service_sleep, lapse_task, lapse_service>
{
  public:
    using sleep_base::sleep_base;
    service_sleep(service_sleep &&other) noexcept : sleep_base(std::move(other)) {}
    ~service_sleep()
    {
        on_stop_.reset();
        if (waiting_)
            lapse_service_stop_wait(owner_, &timer_);
    }

    /* Once the task has started and `arming_` is free, this object may be gone. */
    bool await_suspend(std::coroutine_handle<> waiting)
    {
        std::unique_lock lock(arming_, std::defer_lock);
        is_listening_ = token_.stop_possible();
        if (is_listening_)
            lock.lock();
        lapse_task_init(&timer_, fire);
        waiting_ = waiting;
        int error =
            (is_deadline_ ? lapse_service_start_at : lapse_service_start)(owner_, &timer_, ns_);
        if (error != 0) {
            waiting_ = nullptr;
            is_cancelled_ = true;
        } else if (lock.owns_lock()) {
            listen();
        }
        return started(error);
    }

    /* For each task of a service that closes. A task's timer keeps its callback. */
    static void release(lapse_service *service, lapse_task *task) noexcept
    {
        using any_callback = void();
        if (reinterpret_cast<any_callback *>(task->timer.callback) !=
            reinterpret_cast<any_callback *>(fire))
            return;
        of(task).is_cancelled_ = true;
        fire(service, task);
    }

  private:
    friend sleep_base;

    LAPSE_API static void fire(lapse_service *service, lapse_task *task) noexcept
    {
        service_sleep &self = of(task);
        if (self.is_listening_) {
            std::lock_guard lock(self.arming_);
            self.on_stop_.reset();
            lapse_service_stop(service, task); /* a stop request may just have started it again */
        }
        std::exchange(self.waiting_, nullptr).resume();
    }

    void make_due() noexcept { lapse_service_start(owner_, &timer_, 0); }

    std::mutex arming_;
    bool is_listening_ = false;
};

} // namespace lapse::detail

#endif
