// The exponential and the logarithm of groups of vectors.
#pragma once

#include "vectors.hpp"

namespace {

constexpr double TWO_52 = 0x1p52, LEAST_NORMAL = 0x1p-1022;
constexpr uint64_t TWO_52_BITS = 0x4330000000000000;
constexpr uint64_t ONE_BITS = 0x3ff0000000000000;
constexpr uint64_t FRACTION_BITS = 0x000fffffffffffff;
// The high part ends in 21 zero bits, so its product with an exponent is exact.
constexpr double LN2_HIGH = 0x1.62e42fee00000p-1, LN2_LOW = 0x1.a39ef35793c76p-33;

// For values below 2**52. AVX2 has no instruction for this.
inline Vector to_double(Bits whole) { return (Vector)(whole | TWO_52_BITS) - TWO_52; }

template <int N> inline Group<N> clamp(const Group<N> &x, double low, double high)
{
    return partwise(lesser, partwise(greater, x, low), high);
}

// For x in [-708, 709].
template <int N> inline Group<N> exponential(const Group<N> &x)
{
    const double rounder = 0x1.8p52;
    auto shifted = x * 1.4426950408889634 + rounder;
    auto k = shifted - rounder;
    auto r = (x - k * LN2_HIGH) - k * LN2_LOW;
    auto r2 = r * r;
    // Chebyshev fit of (expm1(r) - r) / r**2 on |r| <= log(2) / 2, in two chains to halve latency.
    auto even = (((2.7620088445409746e-07 * r2 + 2.4801521295954376e-05) * r2
                  + 0.0013888888917213717) * r2 + 0.04166666666662413) * r2 + 0.5000000000000001;
    auto odd = (((2.510038549551032e-08 * r2 + 2.7557268459997064e-06) * r2
                 + 0.00019841269863053618) * r2 + 0.008333333333330062) * r2 + 0.16666666666666669;
    auto near_one = (r2 * (odd * r + even) + r) + 1.0;
    return partwise([](Vector v, Vector octaves) { return (Vector)((Bits)v + ((Bits)octaves << 52)); }, near_one,
                    shifted);
}

// A positive number as mantissa * 2**exponent, with the mantissa in [1, 2).
struct Split {
    double mantissa, exponent;

    explicit Split(double x)
    {
        bool subnormal = x < LEAST_NORMAL;
        x *= subnormal ? 0x1p54 : 1.0;
        uint64_t bits;
        __builtin_memcpy(&bits, &x, sizeof x);
        exponent = (int)(bits >> 52) - 1023 - (subnormal ? 54 : 0);
        bits = (bits & FRACTION_BITS) | ONE_BITS;
        __builtin_memcpy(&mantissa, &bits, sizeof bits);
    }
};

// 2 * (atanh(s) - s) / s**3, from z = s**2. A Chebyshev fit on |s| <= 3 - sqrt(8).
template <int N> inline Group<N> atanh_excess(const Group<N> &z)
{
    auto z2 = z * z;
    auto even = ((0.1461703754879165 * z2 + 0.18182890556695602) * z2 + 0.2857142862609589) * z2 + 0.666666666666667;
    auto odd = (0.1533167403016786 * z2 + 0.2222221111514416) * z2 + 0.3999999999989924;
    return odd * z + even;
}

// log(x / reference) = octaves * log(2) + 2 * atanh(s). The numerator of s is exact, which keeps
// the relative accuracy that forming x / reference would lose when the two are close.
template <int N> struct LogRatio {
    Group<N> octaves, s, beyond_linear;

    LogRatio(const Group<N> &values, const Split &reference, bool known_normal = false)
    {
        const uint64_t bias = uint64_t{1024} << 52;
        const Bits lowest = (Bits)splat(reference.mantissa * 0.7071067811865476);
        const double offset = 1024 + reference.exponent;
        Group<N> mantissa;
        for (int k = 0; k < N; k++) {
            Vector x = values.parts[k], offsets = splat(offset);
            if (!known_normal) {
                offsets = x < LEAST_NORMAL ? offsets + 54.0 : offsets;
                x = x < LEAST_NORMAL ? x * 0x1p54 : x;
            }
            Bits exponent = ((Bits)x + (bias - lowest)) & ~FRACTION_BITS;
            mantissa.parts[k] = (Vector)((Bits)x + bias - exponent);
            octaves.parts[k] = to_double(exponent >> 52) - offsets;
        }
        s = (mantissa - reference.mantissa) / (mantissa + reference.mantissa);
        beyond_linear = s * (s * s) * atanh_excess(s * s);
    }

    Group<N> value() const { return octaves * LN2_HIGH + ((beyond_linear + octaves * LN2_LOW) + 2.0 * s); }
};

// (t - log1p(t)) / t**2 and its slope. `ratio` is 1 + t, made so that it keeps its digits near 0.
template <int N> struct LogGap {
    Group<N> scaled, slope;

    LogGap(const Group<N> &t, const Group<N> &ratio)
    {
        auto choose = [](Vector s, Vector near, Vector far) { return absolute(s) < 0.17 ? near : far; };
        auto q = 1.0 / (2.0 + t), s = t * q, excess = q * q * atanh_excess(s * s), inverse = 1.0 / t;
        auto direct = (t - LogRatio(ratio, Split(1), true).value()) * inverse * inverse, shrink = 1.0 / ratio;
        scaled = partwise(choose, s, q - s * excess, direct);
        slope = partwise(choose, s, q * (2.0 * excess - shrink), (shrink - 2.0 * direct) * inverse);
    }
};

// For x from 0 to 1. The rounding of 1 + x is small enough to need no division.
template <int N> inline Group<N> log1p_of_positive(const Group<N> &x)
{
    auto sum = 1.0 + x;
    return LogRatio(sum, Split(1), true).value() + (x - (sum - 1.0)) * (1.0 - 0.5 * x);
}

} // namespace
