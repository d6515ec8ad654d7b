/* SPDX-License-Identifier: MIT */
/* From std::chrono to nanoseconds, exactly and rounded up. Programs name nothing here. */
#ifndef LAPSE_DETAIL_TIME_HPP
#define LAPSE_DETAIL_TIME_HPP

#include <lapse/driver.h>

#include <array>
#include <bit>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <limits>
#include <numeric>

namespace lapse::detail
{

inline constexpr std::uint64_t second_ns = 1'000'000'000;

/* ---- Arithmetic ---- */

/* `digits` times 2 to the power of `exponent`. */
struct binary_number {
    std::uint64_t digits;
    int exponent;
};

/* `count` is positive and finite. It is rounded up only if it has over 64 significant bits. */
template <class Count> constexpr binary_number in_binary(Count count) noexcept
{
    int exponent = 0;
    if constexpr (std::chrono::treat_as_floating_point_v<Count>) {
        using widest =
            std::conditional_t<(std::numeric_limits<Count>::digits > 64), Count, long double>;
        auto value = static_cast<widest>(count);
        constexpr auto step = static_cast<widest>(0x1p32F);
        for (; value >= step * step; exponent += 32)
            value /= step;
        for (; value < step; exponent -= 32)
            value *= step;
        int spare = std::countl_zero(static_cast<std::uint64_t>(value));
        value *= static_cast<widest>(std::uint64_t{1} << spare);
        auto digits = static_cast<std::uint64_t>(value);
        if (static_cast<widest>(digits) < value && ++digits == 0)
            return {1, exponent - spare + 64};
        return {digits, exponent - spare};
    } else {
        if constexpr (sizeof(Count) > sizeof(std::uint64_t))
            for (; count > Count{UINT64_MAX}; exponent++)
                count = count / 2 + count % 2;
        return {static_cast<std::uint64_t>(count), exponent};
    }
}

/* Room for the product of a count, a period's numerator and a second; the lowest part first. */
using wide_number = std::array<std::uint32_t, 6>;

constexpr wide_number times(const wide_number &wide, std::uint64_t factor) noexcept
{
    wide_number product{};
    for (std::size_t shift = 0; shift < 2; shift++, factor >>= 32) {
        std::uint64_t carry = 0;
        for (std::size_t i = shift; i < product.size(); i++, carry >>= 32) {
            carry += wide[i - shift] * (factor & UINT32_MAX) + product[i];
            product[i] = static_cast<std::uint32_t>(carry);
        }
    }
    return product;
}

/* The nanoseconds in `count` periods of `num` / `den` seconds, by long division. */
constexpr std::uint64_t exact_ns(binary_number count, std::uint64_t num, std::uint64_t den) noexcept
{
    const wide_number product = times(times({second_ns}, num), count.digits);
    std::uint64_t ns = 0, rest = 0;
    int bit = 32 * static_cast<int>(product.size());
    while (product[static_cast<std::size_t>(bit - 1) / 32] == 0)
        bit -= 32;
    auto next_digit = [&]() -> std::uint64_t {
        return --bit >= 0 && product[static_cast<std::size_t>(bit) / 32] >> bit % 32 & 1;
    };
    while (bit + count.exponent > 0) {
        if (ns > LAPSE_NEVER / 2)
            return LAPSE_NEVER;
        rest = 2 * rest + next_digit();
        ns = 2 * ns + (rest >= den);
        rest -= rest >= den ? den : 0;
    }
    while (rest == 0 && bit > 0)
        rest = next_digit();
    return ns + (rest > 0 && ns < LAPSE_NEVER);
}

/* ---- Delays ---- */

struct delay {
    template <class Count, class Period>
    constexpr delay(std::chrono::duration<Count, Period> length) noexcept
        : ns(ns_in<Period::num, Period::den>(length.count()))
    {
    }
    std::uint64_t ns;

  private:
    template <std::uint64_t Num, std::uint64_t Den, class Count>
    static constexpr std::uint64_t ns_in(Count count) noexcept
    {
        if (count <= Count{})
            return 0;
        constexpr std::uint64_t common = std::gcd(second_ns, Den), up = second_ns / common;
        if constexpr (std::chrono::treat_as_floating_point_v<Count>) {
            if (!(count <= (std::numeric_limits<Count>::max)())) /* infinite, or not a number */
                return LAPSE_NEVER;
        } else if constexpr (sizeof(Count) <= sizeof(std::uint64_t) && Num <= UINT64_MAX / up) {
            constexpr std::uint64_t factor = Num * up, divisor = Den / common;
            if (auto periods = static_cast<std::uint64_t>(count); periods <= UINT64_MAX / factor)
                return (periods * factor - 1) / divisor + 1;
            if constexpr (divisor == 1)
                return LAPSE_NEVER;
        }
        return exact_ns(in_binary(count), Num, Den);
    }
};

constexpr std::uint64_t later_by(std::uint64_t time_ns, std::uint64_t delay_ns) noexcept
{
    return delay_ns < LAPSE_NEVER - time_ns ? time_ns + delay_ns : LAPSE_NEVER;
}

/* ---- Points in time ---- */

struct clock {
    using duration = std::chrono::nanoseconds;
    using rep = duration::rep;
    using period = duration::period;
    using time_point = std::chrono::time_point<clock>;
    static constexpr bool is_steady = true;

    static time_point at(std::uint64_t ns) noexcept
    {
        return ns > INT64_MAX ? (time_point::max)() : time_point(duration(static_cast<rep>(ns)));
    }
    static time_point now() noexcept { return at(lapse_service_now(nullptr)); }
};

class deadline
{
  public:
    template <class Time = clock::time_point>
        requires std::convertible_to<const Time &, clock::time_point>
    constexpr deadline(const Time &time = {}) : deadline(static_cast<clock::time_point>(time))
    {
    }
    template <class Duration>
    constexpr deadline(std::chrono::time_point<clock, Duration> time) noexcept
        : ns_(delay(time.time_since_epoch()).ns), is_steady_(false)
    {
    }
    template <class Duration>
    constexpr deadline(std::chrono::time_point<std::chrono::steady_clock, Duration> time) noexcept
        : ns_(delay(time.time_since_epoch()).ns), is_steady_(true)
    {
    }

    std::uint64_t on(const lapse_service *service) const noexcept
    {
        return on<lapse_service_is_monotonic, lapse_service_now>(service);
    }
    std::uint64_t on(const lapse_driver *driver) const noexcept
    {
        return on<lapse_driver_is_monotonic, lapse_driver_now>(driver);
    }

  private:
    /* On another clock, it is as far from the present. Reading that clock last errs on the late
     * side. */
    template <auto IsMonotonic, auto Now> std::uint64_t on(const auto *owner) const noexcept
    {
        if (!is_steady_ || IsMonotonic(owner))
            return ns_;
        std::uint64_t steady_ns = delay(std::chrono::steady_clock::now().time_since_epoch()).ns;
        std::uint64_t now_ns = Now(owner);
        if (ns_ >= steady_ns)
            return later_by(now_ns, ns_ - steady_ns);
        return steady_ns - ns_ < now_ns ? now_ns - (steady_ns - ns_) : 0;
    }

    std::uint64_t ns_;
    bool is_steady_;
};

} // namespace lapse::detail

#endif
