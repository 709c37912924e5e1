// A few vectors of rows, written like one number. NaN marks a row that is refused, and every function passes it on.
#pragma once

#include "../vector_math.hpp"

// Compiled once, with all that it calls inside it.
#define ROUTINE __attribute__((noinline, flatten))

namespace {

constexpr int PARTS = 2, PACKED = PARTS * LANES;

struct Pack : Group<PARTS> {
    Pack() = default;
    Pack(double shared) : Pack(splat(shared), splat(shared)) {}
    Pack(Vector first, Vector second) { parts[0] = first, parts[1] = second; }
    // GCC would copy in narrower pieces, and the next load would stall on them.
    Pack(const Group<PARTS> &group) : Pack(group.parts[0], group.parts[1]) {}
    Pack(const Pack &other) : Pack(other.parts[0], other.parts[1]) {}
    void operator=(const Pack &other) { parts[0] = other.parts[0], parts[1] = other.parts[1]; }
};

struct Mask {
    Bits parts[PARTS];
};

#define BINARY(Result, Operand, sign, Cast)                                              \
    inline Result operator sign(const Operand &a, const Operand &b)                      \
    {                                                                                    \
        return {(Cast)(a.parts[0] sign b.parts[0]), (Cast)(a.parts[1] sign b.parts[1])}; \
    }
// The mixed forms outrank those of Group.
#define ARITHMETIC(sign)                                                          \
    BINARY(Pack, Pack, sign, Vector)                                              \
    inline Pack operator sign(const Pack &a, double b) { return a sign Pack(b); } \
    inline Pack operator sign(const Pack &a, int b) { return a sign Pack(b); }    \
    inline Pack operator sign(double a, const Pack &b) { return Pack(a) sign b; } \
    inline void operator sign## = (Pack & a, const Pack &b) { a = a sign b; }
ARITHMETIC(+)
ARITHMETIC(-)
ARITHMETIC(*)
ARITHMETIC(/)
BINARY(Mask, Pack, <, Bits)
BINARY(Mask, Pack, <=, Bits)
BINARY(Mask, Pack, >, Bits)
BINARY(Mask, Pack, >=, Bits)
BINARY(Mask, Pack, ==, Bits)
BINARY(Mask, Mask, &, Bits)
BINARY(Mask, Mask, |, Bits)
#undef ARITHMETIC
#undef BINARY

inline Pack operator-(const Pack &x) { return {-x.parts[0], -x.parts[1]}; }
inline Pack abs(const Pack &x) { return {absolute(x.parts[0]), absolute(x.parts[1])}; }
inline Mask operator~(const Mask &mask) { return {~mask.parts[0], ~mask.parts[1]}; }
inline Mask bits_of(const Pack &x) { return {(Bits)x.parts[0], (Bits)x.parts[1]}; }
inline Pack from_bits(const Mask &bits) { return {(Vector)bits.parts[0], (Vector)bits.parts[1]}; }

inline bool any(const Mask &mask)
{
    Bits either = mask.parts[0] | mask.parts[1];
#if LANES == 4
    return __builtin_ia32_movmskpd256((Vector)either) != 0;
#else
    return any_bits(either) != 0;
#endif
}

inline Pack where(const Mask &mask, const Pack &yes, const Pack &no)
{
    return from_bits((mask & bits_of(yes)) | (~mask & bits_of(no)));
}

// As `where`, but it computes only what some row needs.
template <class Yes, class No> inline Pack either(const Mask &mask, Yes yes, No no)
{
    return where(mask, any(mask) ? yes() : Pack(0), any(~mask) ? no() : Pack(0));
}

// x where the condition holds, and otherwise NaN.
inline Pack provided(const Mask &condition, const Pack &x) { return from_bits(bits_of(x) | ~condition); }

inline Mask within(const Pack &x, double low, double high) { return (x >= low) & (x <= high); }
inline Pack at_least(const Pack &x, const Pack &bound) { return where(x < bound, bound, x); }
inline Pack at_most(const Pack &x, const Pack &bound) { return where(x > bound, bound, x); }

inline Pack sqrt(Pack x)
{
    for (Vector &each : x.parts)
        for (int lane = 0; lane < LANES; lane++)
            each[lane] = __builtin_sqrt(each[lane]);
    return x;
}

// For x in [0, 2**52).
inline Pack floor(const Pack &x)
{
    Pack nearest = (x + TWO_52) - TWO_52;
    return nearest - where(nearest > x, 1, 0);
}

// c - a * b, without the rounding of the product. The products of the halves are exact.
inline Pack residual(const Pack &c, const Pack &a, const Pack &b)
{
    auto high_half = [](Vector v) { return (Vector)((Bits)v & ~uint64_t{0} << 27); };
    Pack a_high = partwise(high_half, a), b_high = partwise(high_half, b), a_low = a - a_high, b_low = b - b_high;
    return c - a_high * b_high - a_high * b_low - a_low * b_high - a_low * b_low;
}

// The coefficients start with the constant.
template <int N> inline Pack polynomial(const double (&coefficients)[N], const Pack &x)
{
    Pack value = coefficients[N - 1];
#pragma GCC unroll 20
    for (int k = N - 2; k >= 0; k--)
        value = value * x + coefficients[k];
    return value;
}

template <int N> struct Series {
    double coefficients[N] = {};

    template <class Coefficient> constexpr Series(Coefficient coefficient)
    {
        for (int k = 0; k < N; k++)
            coefficients[k] = coefficient(k);
    }

    Pack operator()(const Pack &x) const { return polynomial(coefficients, x); }
};

constexpr double factorial(int n) { return n > 1 ? n * factorial(n - 1) : 1; }

// It refuses well short of underflow, so that its multiples keep their digits too.
ROUTINE Pack exp(const Pack &x) { return provided(within(x, -660, 700), exponential<PARTS>(x)); }

ROUTINE Pack log(const Pack &x)
{
    return provided(within(x, 1e-300, 1e300), LogRatio<PARTS>(x, Split(1), true).value());
}

// log(x) - mu, without first rounding log(x).
inline Pack log_less(const Pack &x, const Pack &mu)
{
    LogRatio<PARTS> log(x, Split(1), true);
    Pack octaves = log.octaves, near = Pack(log.beyond_linear) + octaves * LN2_LOW;
    return provided(within(x, 1e-300, 1e300), (octaves * LN2_HIGH - mu) + 2 * Pack(log.s) + near);
}

// log(whole + part), with the digits that the sum rounds away.
inline Pack log_of_sum(const Pack &whole, const Pack &part)
{
    Pack sum = whole + part;
    return log(sum) + (part - (sum - whole)) / sum;
}

inline Pack log1p(const Pack &x) { return log_of_sum(1, x); }

// `power` is exp(x).
inline Pack expm1(const Pack &x, const Pack &power)
{
    static constexpr Series<14> series([](int k) { return 1 / factorial(k + 1); });
    return where(abs(x) < 0.5, x * series(x), power - 1);
}

// sin(pi x), for x in [0, 1/2].
inline Pack sin_pi(const Pack &x)
{
    static constexpr Series<11> series([](int k) { return (k % 2 ? -1 : 1) / factorial(2 * k + 1); });
    Pack angle = 3.141592653589793 * x;
    return angle * series(angle * angle);
}

// u - log1p(u). 1 + u comes as `ratio`, since u may be almost -1.
ROUTINE Pack log_gap(const Pack &u, const Pack &ratio)
{
    static constexpr Series<12> series([](int k) { return 2.0 / (2 * k + 3); });
    Pack s = u / (2 + u), near = s * (u - s * s * series(s * s));
    Mask is_near = abs(s) < 0.22;
    return any(~is_near) ? where(is_near, near, u - log(ratio)) : near;
}

} // namespace
