// Arithmetic on LANES doubles at once, in the vector extension that GCC and Clang share.
// Everything has internal linkage, or the linker could hand AVX-512 code to an older processor.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace {

typedef double Vector __attribute__((vector_size(8 * LANES)));
typedef uint64_t Bits __attribute__((vector_size(8 * LANES)));

constexpr double TWO_52 = 0x1p52;
constexpr uint64_t TWO_52_BITS = 0x4330000000000000;
constexpr uint64_t ONE_BITS = 0x3ff0000000000000;
constexpr uint64_t FRACTION_BITS = 0x000fffffffffffff;
// The high part ends in 21 zero bits, so its product with an exponent is exact.
constexpr double LN2_HIGH = 0x1.62e42fee00000p-1, LN2_LOW = 0x1.a39ef35793c76p-33;

inline Vector splat(double x) { return x - Vector{}; }

inline Vector lane_numbers()
{
    Vector numbers;
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

// Lanes from `count` on take `fill`.
inline Vector load(const double *source, ptrdiff_t count, double fill)
{
    Vector v = splat(fill);
    if (count == LANES)
        __builtin_memcpy(&v, source, sizeof v);
    else
        for (int lane = 0; lane < LANES - 1; lane++)
            v[lane] = lane < count ? source[lane] : fill;
    return v;
}

inline void store(double *target, ptrdiff_t count, Vector v)
{
    if (count == LANES)
        __builtin_memcpy(target, &v, sizeof v);
    else
        for (int lane = 0; lane < LANES - 1; lane++)
            if (lane < count)
                target[lane] = v[lane];
}

template <class Combine> inline double fold(Vector v, Combine combine)
{
    for (int half = LANES / 2; half > 0; half /= 2)
        for (int lane = 0; lane < half; lane++)
            v[lane] = combine(v[lane], v[lane + half]);
    return v[0];
}

inline double total(Vector v)
{
    return fold(v, [](double a, double b) { return a + b; });
}

inline Vector lesser(Vector a, Vector b) { return a < b ? a : b; }
inline Vector greater(Vector a, Vector b) { return a > b ? a : b; }

// For values below 2**52. AVX2 has no instruction for this.
inline Vector to_double(Bits whole) { return (Vector)(whole | TWO_52_BITS) - TWO_52; }

// For x in [-708, 709].
inline Vector exponential(Vector x)
{
    const double rounder = 0x1.8p52;
    Vector shifted = x * 1.4426950408889634 + rounder;
    Vector k = shifted - rounder;
    Vector r = (x - k * LN2_HIGH) - k * LN2_LOW;
    Vector r2 = r * r;
    // Chebyshev fit of (expm1(r) - r) / r**2 on |r| <= log(2) / 2, in two chains to halve latency.
    Vector even = (((2.7620088445409746e-07 * r2 + 2.4801521295954376e-05) * r2
                    + 0.0013888888917213717) * r2 + 0.04166666666662413) * r2 + 0.5000000000000001;
    Vector odd = (((2.510038549551032e-08 * r2 + 2.7557268459997064e-06) * r2
                   + 0.00019841269863053618) * r2 + 0.008333333333330062) * r2 + 0.16666666666666669;
    Vector near_one = (r2 * (odd * r + even) + r) + 1.0;
    return (Vector)((Bits)near_one + ((Bits)shifted << 52));
}

// A positive number as mantissa * 2**exponent, with the mantissa in [1, 2).
struct Split {
    double mantissa, exponent;

    explicit Split(double x)
    {
        bool subnormal = x < 0x1p-1022;
        x *= subnormal ? 0x1p54 : 1.0;
        uint64_t bits;
        __builtin_memcpy(&bits, &x, sizeof x);
        exponent = (int)(bits >> 52) - 1023 - (subnormal ? 54 : 0);
        bits = (bits & FRACTION_BITS) | ONE_BITS;
        __builtin_memcpy(&mantissa, &bits, sizeof bits);
    }
};

// log(x / reference) = octaves * log(2) + 2 * atanh(s). The numerator of s is exact, which keeps
// the relative accuracy that forming x / reference would lose when the two are close.
struct LogRatio {
    Vector octaves, s, beyond_linear;

    LogRatio(Vector x, const Split &reference, bool known_normal = false)
    {
        auto subnormal = known_normal ? Bits{} != Bits{} : x < 0x1p-1022;
        x = subnormal ? x * 0x1p54 : x;
        const uint64_t bias = uint64_t{1024} << 52;
        Bits lowest = (Bits)splat(reference.mantissa * 0.7071067811865476);
        Bits exponent = ((Bits)x + (bias - lowest)) & ~FRACTION_BITS;
        Vector mantissa = (Vector)((Bits)x + bias - exponent);
        double offset = 1024 + reference.exponent;
        octaves = to_double(exponent >> 52) - (subnormal ? splat(offset + 54) : splat(offset));
        s = (mantissa - reference.mantissa) / (mantissa + reference.mantissa);
        Vector z = s * s, z2 = z * z;
        // Chebyshev fit of 2 * (atanh(s) - s) / s**3 on |s| <= 3 - sqrt(8).
        Vector even = ((0.1461703754879165 * z2 + 0.18182890556695602) * z2
                       + 0.2857142862609589) * z2 + 0.666666666666667;
        Vector odd = (0.1533167403016786 * z2 + 0.2222221111514416) * z2 + 0.3999999999989924;
        beyond_linear = s * z * (odd * z + even);
    }

    Vector value() const { return octaves * LN2_HIGH + ((beyond_linear + octaves * LN2_LOW) + 2.0 * s); }
};

} // namespace
