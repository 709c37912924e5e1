// The kernels of kernels.h. The build defines LANES and TABLE for each instruction set.
#include "kernels.h"
#include "vector_math.hpp"

#define KERNEL __attribute__((flatten))

namespace {

// Lanes add up this many values in sequence. Longer sums go pairwise, which bounds their rounding.
constexpr ptrdiff_t RUN = 1024;

// Calls step(position, count) for whole vectors, then for the remainder.
template <class Step> inline void each_vector(ptrdiff_t begin, ptrdiff_t end, Step step)
{
    for (; begin + LANES <= end; begin += LANES)
        step(begin, LANES);
    if (begin < end)
        step(begin, end - begin);
}

// Adds up the N sums that run(begin, end, sums) gives for each run of values.
template <int N, class Run> inline void pairwise(ptrdiff_t n, double *sums, Run run)
{
    if (n <= RUN)
        return run(0, n, sums);
    double pending[64][N];
    int depth = 0;
    for (ptrdiff_t done = 0; done * RUN < n; done++) {
        ptrdiff_t begin = done * RUN, end = n - begin > RUN ? begin + RUN : n;
        run(begin, end, pending[depth++]);
        for (ptrdiff_t carry = done; depth > 1 && (carry & 1 || end == n); carry >>= 1, depth--)
            for (int j = 0; j < N; j++)
                pending[depth - 2][j] += pending[depth - 1][j];
    }
    for (int j = 0; j < N; j++)
        sums[j] = pending[0][j];
}

// The N sums that add(values, weights, partial_sums) builds. Spare lanes hold `fill` at weight 0.
template <int N, class Add>
inline void weighted_sums(const double *x, const double *weight, ptrdiff_t n, double fill,
                          double *sums, Add add)
{
    pairwise<N>(n, sums, [&](ptrdiff_t begin, ptrdiff_t end, double *out) {
        Vector partial[N] = {};
        if (weight)
            each_vector(begin, end, [&](ptrdiff_t i, ptrdiff_t count) {
                add(load(x + i, count, fill), load(weight + i, count, 0), partial);
            });
        else
            each_vector(begin, end, [&](ptrdiff_t i, ptrdiff_t count) {
                Vector ones = count == LANES ? splat(1)
                                             : (lane_numbers() < double(count) ? splat(1) : splat(0));
                add(load(x + i, count, fill), ones, partial);
            });
        for (int j = 0; j < N; j++)
            out[j] = total(partial[j]);
    });
}

KERNEL int convert_counts(const int64_t *x, ptrdiff_t n, double *out)
{
    Bits seen = {};
    each_vector(0, n, [&](ptrdiff_t i, ptrdiff_t count) {
        Bits whole = {};
        if (count == LANES)
            __builtin_memcpy(&whole, x + i, sizeof whole);
        else
            for (int lane = 0; lane < LANES - 1; lane++)
                whole[lane] = lane < count ? x[i + lane] : 0;
        seen |= whole;
        store(out + i, count, to_double(whole));
    });
    uint64_t any = 0;
    for (int lane = 0; lane < LANES; lane++)
        any |= seen[lane];
    return any >> 52 == 0;
}

KERNEL void scan(const double *x, const double *weight, ptrdiff_t n, Scan *out)
{
    Vector low = splat(x[0]), high = low;
    Bits fractional = {};
    double sums[2];
    weighted_sums<2>(x, weight, n, x[0], sums, [&](Vector v, Vector w, Vector *partial) {
        low = lesser(v, low);
        high = greater(v, high);
        fractional |= (Bits)((v + TWO_52) - TWO_52 != v);
        partial[0] += w * v;
        if (weight)
            partial[1] += w;
    });
    out->low = fold(low, [](double a, double b) { return a < b ? a : b; });
    out->high = fold(high, [](double a, double b) { return a > b ? a : b; });
    out->sum = sums[0];
    out->weight = weight ? sums[1] : double(n);
    out->has_nan = sums[0] != sums[0];
    out->whole = 1;
    for (int lane = 0; lane < LANES; lane++)
        out->whole &= fractional[lane] == 0;
}

KERNEL void log_ratios(const double *x, ptrdiff_t n, double reference, double *out)
{
    Split split(reference);
    each_vector(0, n, [&](ptrdiff_t i, ptrdiff_t count) {
        store(out + i, count, LogRatio(load(x + i, count, 1), split).value());
    });
}

KERNEL void exponentials(const double *x, ptrdiff_t n, double rate, double factor, double *out)
{
    each_vector(0, n, [&](ptrdiff_t i, ptrdiff_t count) {
        Vector power = lesser(greater(rate * load(x + i, count, 0), splat(-708)), splat(709));
        store(out + i, count, factor * exponential(power));
    });
}

// Multiplies mantissas and adds exponents, so that a whole run needs one logarithm.
KERNEL double log_product(const double *x, ptrdiff_t n, double reference)
{
    Split split(reference);
    double sum, inverse = 1 / split.mantissa;
    pairwise<1>(n, &sum, [&](ptrdiff_t begin, ptrdiff_t end, double *out) {
        Vector product = splat(1);
        Bits exponents = {};
        each_vector(begin, end, [&](ptrdiff_t i, ptrdiff_t count) {
            Bits bits = (Bits)load(x + i, count, reference);
            exponents += bits >> 52;
            product *= (Vector)((bits & FRACTION_BITS) | ONE_BITS) * inverse;
        });
        // Each factor is between 1/2 and 2, so no lane has overflowed; their product could.
        exponents += (Bits)product >> 52;
        product = (Vector)(((Bits)product & FRACTION_BITS) | ONE_BITS);
        double factors = double((end - begin + LANES - 1) / LANES * LANES);
        double octaves = total(to_double(exponents)) - 1023 * LANES - factors * (1023 + split.exponent);
        double mantissa = fold(product, [](double a, double b) { return a * b; });
        *out = octaves * LN2_HIGH + (__builtin_log(mantissa) + octaves * LN2_LOW);
    });
    return sum;
}

KERNEL void deviation_sums(const double *x, const double *weight, ptrdiff_t n, double centre,
                           double factor, double *sums)
{
    weighted_sums<2>(x, weight, n, centre, sums, [&](Vector v, Vector w, Vector *partial) {
        Vector d = v * factor - centre * factor;
        partial[0] += w * d;
        partial[1] += w * d * d;
    });
}

KERNEL void log_gap_sums(const double *x, const double *weight, ptrdiff_t n, double reference,
                         double *sums)
{
    Split split(reference);
    weighted_sums<2>(x, weight, n, reference, sums, [&](Vector v, Vector w, Vector *partial) {
        LogRatio log(v, split);
        Vector u = (v - reference) / reference;
        partial[0] += w * u;
        // Within the reference's octave u - 2s = us, which removes the cancellation.
        partial[1] += w * (log.octaves == 0.0 ? u * log.s - log.beyond_linear : u - log.value());
    });
}

KERNEL void tilted_sums(const double *y, const double *weight, ptrdiff_t n, double rate, double *sums)
{
    weighted_sums<6>(y, weight, n, 0, sums, [&](Vector v, Vector w, Vector *partial) {
        Vector term = w * exponential(greater(rate * v, splat(-708)));
        Vector square = v * v, term2 = term * square, term4 = term2 * square;
        partial[0] += term;
        partial[1] += term * v;
        partial[2] += term2;
        partial[3] += term2 * v;
        partial[4] += term4;
        partial[5] += term4 * v;
    });
}

KERNEL void rising_slopes(const double *tail, ptrdiff_t n, double base, double step, double *sums)
{
    Vector j = lane_numbers(), partial[5] = {};
    each_vector(0, n, [&](ptrdiff_t i, ptrdiff_t count) {
        Vector u = 1.0 / (base + j * step), ju = j * u, g = load(tail + i, count, 0);
        partial[0] += g * u;
        partial[1] += g * ju;
        partial[2] += g * u * u;
        partial[3] += g * ju * u;
        partial[4] += g * ju * ju;
        j += double(LANES);
    });
    for (int k = 0; k < 5; k++)
        sums[k] = total(partial[k]);
}

KERNEL double rising_logs(const double *tail, ptrdiff_t n, double base, double step)
{
    Vector j = lane_numbers(), partial = {};
    Split one(1);
    each_vector(0, n, [&](ptrdiff_t i, ptrdiff_t count) {
        partial += load(tail + i, count, 0) * LogRatio(base + j * step, one).value();
        j += double(LANES);
    });
    return total(partial);
}

inline Vector any_log(Vector x)
{
    const double inf = __builtin_inf();
    Vector regular = LogRatio(x, Split(1)).value();
    return x > 0.0 ? (x < inf ? regular : x) : (x == 0.0 ? splat(-inf) : splat(__builtin_nan("")));
}

inline Vector any_log1p(Vector x)
{
    Vector sum = 1.0 + x, log = any_log(sum);
    return (sum > 0.0) & (sum < 0x1p53) ? log + (x - (sum - 1.0)) / sum : log;
}

// Shifting the extremes by 2**64 lets one multiplication overflow or underflow for them.
inline Vector any_exp(Vector x)
{
    Vector shift = x > 700.0 ? splat(64) : (x < -700.0 ? splat(-64) : splat(0));
    Vector factor = x > 700.0 ? splat(0x1p64) : (x < -700.0 ? splat(0x1p-64) : splat(1));
    Vector within = (lesser(greater(x, splat(-750)), splat(750)) - shift * LN2_HIGH) - shift * LN2_LOW;
    return x == x ? factor * exponential(within) : x;
}

KERNEL void apply(int operation, Operand a, Operand b, Operand c, ptrdiff_t n, double *out)
{
    auto each = [&](auto compute) {
        for (ptrdiff_t i = 0; i < n; i += 8)
            for (int lane = 0; lane < 8; lane += LANES) {
                auto get = [=](Operand operand) { return load(operand.data + (i & operand.mask) + lane, LANES, 0); };
                store(out + i + lane, LANES, compute(get(a), get(b), get(c)));
            }
    };
    // One quick pass usually shows that no value needs the special cases, which cost a third of the time.
    auto all_within = [&](double low, double high) {
        Bits inside = ~Bits{};
        for (ptrdiff_t i = 0; i < ((n + 7) & ~ptrdiff_t{7}); i += LANES) {
            Vector x = load(a.data + (i & a.mask), LANES, 0);
            inside &= (Bits)(x >= low) & (Bits)(x <= high);
        }
        return fold((Vector)(inside & ONE_BITS), [](double x, double y) { return x * y; }) != 0;
    };
    if (operation == LOG && all_within(0x1p-1022, 1e308))
        return each([&](Vector x, Vector, Vector) { return LogRatio(x, Split(1), true).value(); });
    if (operation == EXP && all_within(-700, 700))
        return each([&](Vector x, Vector, Vector) { return exponential(x); });
    const Vector zero = splat(0), one = splat(1);
    switch (operation) {
    case ADD: return each([&](Vector x, Vector y, Vector) { return x + y; });
    case SUBTRACT: return each([&](Vector x, Vector y, Vector) { return x - y; });
    case TIMES: return each([&](Vector x, Vector y, Vector) { return x * y; });
    case TIMES_OR_ZERO: return each([&](Vector x, Vector y, Vector) { return x == zero ? zero : x * y; });
    case TIMES_ADD: return each([&](Vector x, Vector y, Vector z) { return x * y + z; });
    case DIVIDE: return each([&](Vector x, Vector y, Vector) { return x / y; });
    case ABSOLUTE: return each([&](Vector x, Vector, Vector) { return (Vector)((Bits)x << 1 >> 1); });
    case MINIMUM: return each([&](Vector x, Vector y, Vector) { return x == x ? lesser(x, y) : x; });
    case MAXIMUM: return each([&](Vector x, Vector y, Vector) { return x == x ? greater(x, y) : x; });
    case LESS: return each([&](Vector x, Vector y, Vector) { return x < y ? one : zero; });
    case AT_MOST: return each([&](Vector x, Vector y, Vector) { return x <= y ? one : zero; });
    case EQUAL: return each([&](Vector x, Vector y, Vector) { return x == y ? one : zero; });
    case WHERE: return each([&](Vector x, Vector y, Vector z) { return x == zero ? z : y; });
    case LOG: return each([&](Vector x, Vector, Vector) { return any_log(x); });
    case LOG1P: return each([&](Vector x, Vector, Vector) { return any_log1p(x); });
    case EXP: return each([&](Vector x, Vector, Vector) { return any_exp(x); });
    }
}

KERNEL double dot(const double *x, const double *weight, ptrdiff_t n)
{
    double sum;
    weighted_sums<1>(x, weight, n, 0, &sum, [](Vector v, Vector w, Vector *partial) { partial[0] += w * v; });
    return sum;
}

} // namespace

extern "C" const Kernels TABLE = {
    convert_counts, scan, log_ratios, exponentials, log_product,
    deviation_sums, log_gap_sums, tilted_sums, rising_slopes, rising_logs, apply, dot,
};
