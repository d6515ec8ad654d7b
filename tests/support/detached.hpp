/* SPDX-License-Identifier: MIT */
/* The least coroutine type: it waits to be begun, and frees itself when it ends. */
#ifndef SUPPORT_DETACHED_HPP
#define SUPPORT_DETACHED_HPP

#include <coroutine>
#include <exception>

struct detached : std::coroutine_handle<> {
    struct promise_type {
        detached get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
    };
};

#endif
