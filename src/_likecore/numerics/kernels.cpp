// The kernels of kernels.h. The build defines LANES and TABLE for each instruction set.
#include "design_sums.hpp"
#include "elementwise.hpp"
#include "forms.hpp"
#include "predictor_terms.hpp"

namespace {

// Lanes add up this many values in sequence. Longer sums go pairwise, which bounds their rounding.
constexpr ptrdiff_t RUN = 1024;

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
        Sum partial[N];
        if (weight)
            each_place(begin, end, [&](auto place) { add(place.load(x, fill), place.load(weight, 0.0), partial); });
        else
            each_place(begin, end, [&](auto place) { add(place.load(x, fill), place.ones(), partial); });
        for (int j = 0; j < N; j++)
            out[j] = total(partial[j].lanes);
    });
}

// The N sums that add(indices, tails, partial_sums) builds.
template <int N, class Add> inline void tail_sums(const double *tail, ptrdiff_t n, double *sums, Add add)
{
    Sum partial[N];
    each_place(0, n, [&](auto place) { add(place.indices(), place.load(tail, 0.0), partial); });
    for (int j = 0; j < N; j++)
        sums[j] = total(partial[j].lanes);
}

KERNEL int convert_counts(const int64_t *x, ptrdiff_t n, double *out)
{
    Bits seen = {};
    each_place(0, n, [&](auto place) {
        auto convert = [&](Vector whole) { return seen |= (Bits)whole, to_double((Bits)whole); };
        place.store(out, partwise(convert, place.load(x, int64_t{0})));
    });
    return any_bits(seen) >> 52 == 0;
}

// The halves of small counts compare as 32-bit integers, for which AVX2 has a minimum and a maximum.
KERNEL int scan_counts(const int64_t *x, ptrdiff_t n, Scan *out)
{
    typedef int32_t Halves __attribute__((vector_size(8 * LANES)));
    Bits seen = {}, excess = {}, first = uint64_t(x[0]) - Bits{};
    Halves low = (Halves)first, high = low;
    each_place(0, n, [&](auto place) {
        for (Vector v : place.load(x, x[0]).parts) {
            seen |= (Bits)v;
            excess += (Bits)v - first;
            low = (Halves)v < low ? (Halves)v : low;
            high = (Halves)v > high ? (Halves)v : high;
        }
    });
    out->low = int64_t(fold((Bits)low, [](uint64_t a, uint64_t b) { return a < b ? a : b; }));
    out->high = int64_t(fold((Bits)high, [](uint64_t a, uint64_t b) { return a > b ? a : b; }));
    out->sum = int64_t(total(excess) + first[0] * n);
    out->weight = n, out->has_nan = 0, out->whole = 1;
    return any_bits(seen) >> 20 == 0;
}

// Compares each value with a vector of bins, in bytes, since increments in memory would wait on one another.
template <class Number> inline void tally_bytes(const Number *x, ptrdiff_t n, int64_t low, int bins, int64_t *out)
{
    constexpr int WIDTH = LANES > 2 ? 32 : 16;
    typedef uint8_t Bytes __attribute__((vector_size(WIDTH)));
    for (int first = 0; first < bins; first += WIDTH) {
        Bytes values, counts[2] = {};
        for (int bin = 0; bin < WIDTH; bin++)
            values[bin] = bin;
        values += uint8_t(low + first);
        for (ptrdiff_t i = 0; i + 1 < n; i += 2)
            for (int half = 0; half < 2; half++)
                counts[half] -= (Bytes)(values == uint8_t(int64_t(x[i + half])));
        if (n % 2)
            counts[0] -= (Bytes)(values == uint8_t(int64_t(x[n - 1])));
        uint8_t totals[WIDTH];
        counts[0] += counts[1];
        __builtin_memcpy(totals, counts, WIDTH);
        for (int bin = 0; bin < WIDTH; bin++)
            out[first + bin] = totals[bin];
    }
}

KERNEL void tally(const void *x, int integers, ptrdiff_t n, int64_t low, int bins, int64_t *out)
{
    integers ? tally_bytes((const int64_t *)x, n, low, bins, out) : tally_bytes((const double *)x, n, low, bins, out);
}

KERNEL void scan(const double *x, const double *weight, ptrdiff_t n, Scan *out)
{
    Vector low = splat(x[0]), high = low;
    Bits fractional = {};
    double sums[2];
    weighted_sums<2>(x, weight, n, x[0], sums, [&](auto values, auto w, Sum *partial) {
        for (Vector v : values.parts) {
            low = lesser(v, low);
            high = greater(v, high);
            fractional |= (Bits)((v + TWO_52) - TWO_52 != v);
        }
        partial[0] += w * values;
        if (weight)
            partial[1] += w;
    });
    out->low = fold(low, [](double a, double b) { return a < b ? a : b; });
    out->high = fold(high, [](double a, double b) { return a > b ? a : b; });
    out->sum = sums[0];
    out->weight = weight ? sums[1] : double(n);
    out->has_nan = sums[0] != sums[0];
    out->whole = any_bits(fractional) == 0;
}

KERNEL void scan_intervals(const double *ends, ptrdiff_t n, IntervalScan *out)
{
    const Vector inf = splat(__builtin_inf());
    Vector low = inf, high = -inf, last_start = -inf, first_end = inf, largest = {};
    Bits fractional = {}, disordered = {};
    each_vector(0, n, [&](auto place) {
        auto [start, end] = place.load_pairs(ends);
        low = lesser(start == end ? start : inf, low);
        high = greater(start == end ? start : -inf, high);
        last_start = greater(start == end ? -inf : start, last_start);
        first_end = lesser(start == end ? inf : end, first_end);
        disordered |= ~(Bits)(start <= end);
        for (Vector size : Group<2>{absolute(start), absolute(end)}.parts) {
            largest = greater(size < inf ? size : largest, largest);
            fractional |= (Bits)((size + TWO_52) - TWO_52 != size);
        }
    });
    auto least = [](double a, double b) { return a < b ? a : b; };
    auto most = [](double a, double b) { return a > b ? a : b; };
    *out = {fold(low, least), fold(high, most), fold(last_start, most), fold(first_end, least), fold(largest, most),
            any_bits(disordered) == 0, any_bits(fractional) == 0};
}

KERNEL double split_lifetimes(const double *ends, ptrdiff_t n, double *times, double *events)
{
    const Vector inf = splat(__builtin_inf());
    Vector first_end = inf;
    Bits bounded = {};
    each_vector(0, n, [&](auto place) {
        auto [start, end] = place.load_pairs(ends);
        place.store(times, {start});
        place.store(events, {start == end ? splat(1) : splat(0)});
        first_end = lesser(end, first_end);
        bounded |= (Bits)(start != end) & (Bits)(end != inf);
    });
    return any_bits(bounded) ? __builtin_nan("") : fold(first_end, [](double a, double b) { return a < b ? a : b; });
}

KERNEL void log_ratios(const double *x, ptrdiff_t n, double reference, double *out)
{
    Split split(reference);
    Bits subnormal = {};
    each_place(0, n, [&](auto place) {
        for (Vector v : place.load(x, 1.0).parts)
            subnormal |= (Bits)(v < LEAST_NORMAL);
    });
    auto run = [&](bool known_normal) {
        each_place(0, n, [&](auto place) { place.store(out, LogRatio(place.load(x, 1.0), split, known_normal).value()); });
    };
    any_bits(subnormal) ? run(false) : run(true);
}

KERNEL void exponentials(const double *x, ptrdiff_t n, double rate, double factor, double *out)
{
    each_place(0, n, [&](auto place) {
        place.store(out, factor * exponential(clamp(rate * place.load(x, 0.0), -708, 709)));
    });
}

// Stirling's series at z + 8, less the logarithm of z (z + 1) ... (z + 7).
KERNEL void log_gamma_curves(const double *z, ptrdiff_t n, double *value, double *slope, double *curvature)
{
    constexpr double SERIES[] = {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156};
    each_place(0, n, [&](auto place) {
        auto x = place.load(z, 1.0), far = x + 8.0, pair = x * (x + 7.0);
        auto outer = pair * (pair + 12.0), inner = (pair + 6.0) * (pair + 10.0), product = outer * inner;
        auto reciprocal = 1.0 / (product * far), inverse = reciprocal * product, square = inverse * inverse;
        auto first = ((2.0 * pair + 12.0) * inner + (2.0 * pair + 16.0) * outer) * reciprocal * far;
        auto second = ((12.0 * pair + 168.0) * pair + 504.0) * reciprocal * far, growth = 2.0 * x + 7.0;
        auto series = place.all(0), series_slope = series, series_curvature = series;
        for (int k = 6; k >= 0; k--) {
            series = series * square + SERIES[k];
            series_slope = series_slope * square + SERIES[k] * (2 * k + 1);
            series_curvature = series_curvature * square + SERIES[k] * (2 * k + 1) * (2 * k + 2);
        }
        auto log_far = LogRatio(far, Split(1), true).value(), log_product = LogRatio(product, Split(1), true).value();
        place.store(value, ((far - 0.5) * log_far - far) + (0.91893853320467274178 + inverse * series) - log_product);
        place.store(slope, log_far - inverse * (0.5 + inverse * series_slope) - first * growth);
        place.store(curvature, inverse + square * (0.5 + inverse * series_curvature)
                                   + ((first * first - second) * growth * growth - 2.0 * first));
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
        each_place(begin, end, [&](auto place) {
            for (Vector v : place.load(x, reference).parts) {
                exponents += (Bits)v >> 52;
                product *= (Vector)(((Bits)v & FRACTION_BITS) | ONE_BITS) * inverse;
            }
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
    weighted_sums<2>(x, weight, n, centre, sums, [&](auto v, auto w, Sum *partial) {
        auto d = v * factor - centre * factor;
        partial[0] += w * d;
        partial[1] += w * d * d;
    });
}

KERNEL void log_gap_sums(const double *x, const double *weight, ptrdiff_t n, double reference,
                         double *sums)
{
    Split split(reference);
    weighted_sums<2>(x, weight, n, reference, sums, [&](auto v, auto w, Sum *partial) {
        LogRatio log(v, split);
        auto u = (v - reference) / reference;
        partial[0] += w * u;
        // Within the reference's octave u - 2s = us, which removes the cancellation.
        partial[1] += w * partwise([](Vector octaves, Vector near, Vector far) { return octaves == 0.0 ? near : far; },
                                   log.octaves, u * log.s - log.beyond_linear, u - log.value());
    });
}

KERNEL void tilted_sums(const double *y, const double *weight, ptrdiff_t n, double rate, double *sums)
{
    weighted_sums<6>(y, weight, n, 0, sums, [&](auto v, auto w, Sum *partial) {
        auto term = w * exponential(partwise(greater, rate * v, -708.0));
        for (int j = 0; j < 6; j++, term = term * v)
            partial[j] += term;
    });
}

KERNEL void rising_slopes(const double *tail, ptrdiff_t n, double base, double step, double *sums)
{
    tail_sums<5>(tail, n, sums, [&](auto j, auto g, Sum *partial) {
        auto u = 1.0 / (base + j * step), ju = j * u;
        partial[0] += g * u;
        partial[1] += g * ju;
        partial[2] += g * u * u;
        partial[3] += g * ju * u;
        partial[4] += g * ju * ju;
    });
}

KERNEL void rising_powers(const double *tail, ptrdiff_t n, double step, double *sums)
{
    tail_sums<4>(tail, n, sums, [&](auto j, auto g, Sum *partial) {
        auto share = j * step / (1.0 + j * step), square = share * share;
        partial[0] += g * share;
        partial[1] += g * square;
        partial[2] += g * share * square;
        partial[3] += g * square * square;
    });
}

KERNEL double rising_logs(const double *tail, ptrdiff_t n, double base, double step)
{
    double sum;
    auto run = [&](bool known_normal) {
        tail_sums<1>(tail, n, &sum, [&](auto j, auto g, Sum *partial) {
            partial[0] += g * LogRatio(base + j * step, Split(1), known_normal).value();
        });
    };
    base < LEAST_NORMAL ? run(false) : run(true);
    return sum;
}

KERNEL double dot(const double *x, const double *weight, ptrdiff_t n)
{
    double sum;
    weighted_sums<1>(x, weight, n, 0, &sum, [](auto v, auto w, Sum *partial) { partial[0] += w * v; });
    return sum;
}

KERNEL double triple_dot(const double *x, const double *y, const double *z, ptrdiff_t n)
{
    double sum;
    pairwise<1>(n, &sum, [&](ptrdiff_t begin, ptrdiff_t end, double *out) {
        Sum partial;
        each_place(begin, end, [&](auto at) { partial += at.load(x, 0.0) * at.load(y, 0.0) * at.load(z, 0.0); });
        *out = total(partial.lanes);
    });
    return sum;
}

KERNEL void add_multiple(const double *x, ptrdiff_t n, double centre, double factor, double *out)
{
    each_place(0, n, [&](auto place) { place.store(out, factor * (place.load(x, 0.0) - centre) + place.load(out, 0.0)); });
}

// Each number's rank is a count of comparisons, so there is no branch to mispredict.
KERNEL void sort_few(const double *x, ptrdiff_t n, ptrdiff_t first, ptrdiff_t *order)
{
    each_vector(0, n, [&](auto place) {
        const Vector own = place.load(x, 0.0).parts[0], indices = place.indices().parts[0];
        const ptrdiff_t end = place.first + place.count;
        Bits ranks = {};
        for (ptrdiff_t other = 0; other < place.first; other++)
            ranks = x[other] <= own ? ranks + 1 : ranks;
        for (ptrdiff_t other = place.first; other < end; other++)
            ranks -= (Bits)(x[other] < own) | ((Bits)(x[other] == own) & (Bits)(double(other) < indices));
        for (ptrdiff_t other = end; other < n; other++)
            ranks = x[other] < own ? ranks + 1 : ranks;
        for (int lane = 0; lane < place.count; lane++)
            order[ranks[lane]] = first + place.first + lane;
    });
}

// Fletcher's sums, in eight columns whatever the vectors' width, so that all machines agree.
KERNEL uint64_t checksum(const void *data, ptrdiff_t n)
{
    constexpr int PARTS = 8 / LANES;
    const uint64_t *words = (const uint64_t *)data;
    Bits sums[PARTS] = {}, sums_of_sums[PARTS] = {};
    uint64_t result = 0;
    for (; n >= 8; n -= 8)
        for (int part = 0; part < PARTS; part++, words += LANES) {
            Bits bits;
            __builtin_memcpy(&bits, words, sizeof bits);
            sums[part] += bits ^ (bits >> 32); // a double's low bits are often 0
            sums_of_sums[part] += sums[part];
        }
    for (int part = 0; part < PARTS; part++) {
        Bits column = sums[part] + (sums_of_sums[part] << 9), turn;
        for (int lane = 0; lane < LANES; lane++)
            turn[lane] = 1 + 7 * (part * LANES + lane);
        column = (column << turn) | (column >> (64 - turn));
        for (int lane = 0; lane < LANES; lane++)
            result ^= column[lane];
    }
    for (; n > 0; n--, words++) {
        uint64_t bits;
        __builtin_memcpy(&bits, words, sizeof bits);
        result = ((result << 5) | (result >> 59)) + (bits ^ (bits >> 32));
    }
    return result;
}

} // namespace

extern "C" const Kernels TABLE = {
    convert_counts, scan_counts, tally, scan, log_ratios, exponentials, log_product, deviation_sums,
    log_gap_sums, tilted_sums, rising_slopes, rising_powers, rising_logs, dot, triple_dot, add_multiple, apply,
    checksum, sort_few, scan_intervals, split_lifetimes, log_gamma_curves, combine, add_dots, add_products,
    poisson_rows, binomial_rows, negative_binomial_rows, weibull_rows, normal_rows, negative_binomial_terms,
    slide_forms, slope_forms, cross_forms, first_wall, eliminate, weigh_forms, log_slopes,
};
