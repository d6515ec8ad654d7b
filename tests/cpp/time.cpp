/* SPDX-License-Identifier: MIT */
/* Durations of every ratio and representation, against GMP's exact fractions. */
#include <lapse/lapse.hpp>

#include <cmath>
#if __has_include(<stdfloat>)
#include <stdfloat>
#endif

#include <gmp.h>

extern "C" {
#include "support/random.h"
#include "support/test.h"
}

using namespace std::chrono_literals;
using std::ratio;
using std::chrono::duration;

static_assert(lapse::delay(-1s).ns == 0 && lapse::delay(std::chrono::hours::min()).ns == 0 &&
              lapse::delay(std::chrono::hours::max()).ns == lapse::never &&
              lapse::delay(1.5ns).ns == 2 && lapse::delay(20ms).ns == 20'000'000);
static_assert(lapse::delay(duration<float>(3600)).ns == 3'600'000'000'000);
static_assert(lapse::delay(duration<std::int64_t, ratio<1, 1LL << 32>>(2200LL << 32)).ns ==
              2'200'000'000'000);
static_assert(lapse::delay(duration<double>(INFINITY)).ns == lapse::never &&
              lapse::delay(duration<double>(-INFINITY)).ns == 0 &&
              lapse::delay(duration<double>(std::numeric_limits<double>::denorm_min())).ns == 1);

#ifdef __SIZEOF_INT128__
__extension__ using wide_count = __int128;
static_assert(lapse::delay(duration<wide_count, std::atto>((wide_count{1} << 80) + 1)).ns ==
              1'208'925'819'614'630);
#endif
#ifdef __STDCPP_FLOAT128_T__
using quad = duration<std::float128_t>;
static_assert(lapse::delay(quad::max()).ns == lapse::never &&
              lapse::delay(quad(1 + 0x1p-100F128)).ns == 1'000'000'001);
#endif

static std::uint64_t expected_ns(std::uint64_t digits, int exponent, std::intmax_t num,
                                 std::intmax_t den)
{
    mpz_t top, bottom;
    mpz_init_set_ui(top, digits);
    mpz_init_set_si(bottom, den);
    mpz_mul_si(top, top, num);
    mpz_mul_ui(top, top, 1'000'000'000);
    mpz_ptr scaled = exponent < 0 ? bottom : top;
    mpz_mul_2exp(scaled, scaled, static_cast<unsigned>(std::abs(exponent)));
    mpz_cdiv_q(top, top, bottom);
    std::uint64_t ns = mpz_fits_ulong_p(top) ? mpz_get_ui(top) : lapse::never;
    mpz_clears(top, bottom, nullptr);
    return ns;
}

template <class Count, class Period> static void check_counts(std::uint64_t &seed)
{
    using limits = std::numeric_limits<Count>;
    constexpr int bits = std::min(limits::digits, 64);
    for (int i = 0; i < 2000; i++) {
        std::uint64_t digits = (i % 8 ? random_next(&seed) : UINT64_MAX) >> (64 - bits);
        digits >>= i % 2 ? random_below(&seed, bits) : 0;
        int exponent = 0;
        auto count = static_cast<Count>(digits);
        if constexpr (!limits::is_integer) {
            exponent = static_cast<int>(random_below(&seed, 200)) - 120;
            count = std::ldexp(count, exponent);
        }
        assert_int_equal(lapse::delay(duration<Count, Period>(count)).ns,
                         expected_ns(digits, exponent, Period::num, Period::den));
        if constexpr (limits::is_signed)
            assert_int_equal(lapse::delay(duration<Count, Period>(static_cast<Count>(-count))).ns,
                             0);
    }
}

template <class... Periods> static void check_periods(std::uint64_t seed)
{
    (check_counts<std::int8_t, Periods>(seed), ...);
    (check_counts<std::uint32_t, Periods>(seed), ...);
    (check_counts<std::int64_t, Periods>(seed), ...);
    (check_counts<std::uint64_t, Periods>(seed), ...);
    (check_counts<float, Periods>(seed), ...);
    (check_counts<double, Periods>(seed), ...);
    (check_counts<long double, Periods>(seed), ...);
}

static void every_duration_is_rounded_up_to_the_nanosecond_or_saturates(void **)
{
    check_periods<std::atto, std::pico, std::nano, std::milli, ratio<1>, ratio<3600>, std::exa,
                  ratio<1, 60>, ratio<1001, 30000>, ratio<1, 1LL << 32>, ratio<1, INT64_MAX>,
                  ratio<INT64_MAX>, ratio<INT64_MAX, INT64_MAX - 1>>(1);
}

static void so_is_a_duration_of_any_ratio(void **)
{
    std::uint64_t seed = 2;
    auto any_size = [&seed] { return (random_next(&seed) >> (1 + random_below(&seed, 63))) | 1; };
    for (int i = 0; i < 100000; i++) {
        std::uint64_t digits = any_size(), num = any_size(), den = any_size();
        int exponent = static_cast<int>(random_below(&seed, 200)) - 150;
        assert_int_equal(lapse::detail::exact_ns({digits, exponent}, num, den),
                         expected_ns(digits, exponent, static_cast<std::intmax_t>(num),
                                     static_cast<std::intmax_t>(den)));
    }
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(every_duration_is_rounded_up_to_the_nanosecond_or_saturates),
        cmocka_unit_test(so_is_a_duration_of_any_ratio),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
