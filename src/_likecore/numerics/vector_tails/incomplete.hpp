// The normal tail, and the incomplete gamma and beta functions with their derivatives in the shapes.
#pragma once

#include "jet.hpp"

namespace {

constexpr double SQRT_2PI = 2.5066282746310007;
constexpr double LEAST_SHAPE = 0.05; // below it, one tail is nearly always the complement of almost 1
constexpr int MOST_STEPS = 1000;

// A distribution function as whole + part * exp(shift). For an upper tail `whole` is 1 and `part` negative, so that it
// keeps its digits. `shift` is 0 but in far tails, which it saves from underflow.
template <int K> struct Cdf {
    Pack whole;
    Jet<K> part;
    Pack shift;

    Cdf(const Pack &whole, const Jet<K> &part, const Pack &shift) : whole(whole), part(part), shift(shift) {}
};

// For a tail whose logarithm is about this.
inline Pack shift_for(const Pack &size) { return at_most(at_least(size, -1e12) + 200, 0); }

template <int K> inline Cdf<K> where(const Mask &mask, const Cdf<K> &yes, const Cdf<K> &no)
{
    return {where(mask, yes.whole, no.whole), where(mask, yes.part, no.part), where(mask, yes.shift, no.shift)};
}

// The normal's upper tail times exp(z**2 / 2), for z in [0, 38]. A rational fit, within 6e-17.
inline Pack scaled_normal_tail(const Pack &z)
{
    static constexpr double top[] = {0.5,
                                     0.7732330871221845,
                                     0.5916520759957629,
                                     0.28761157858976333,
                                     0.09692183746224568,
                                     0.02338322317283364,
                                     0.00403811336474952,
                                     0.0004829471601286422,
                                     3.656844086783242e-05,
                                     1.3547376897160263e-06};
    static constexpr double bottom[] = {1.0,
                                        2.344350735047229,
                                        2.5538254085927754,
                                        1.7066671744228328,
                                        0.7771614450831281,
                                        0.25288572767250916,
                                        0.05981682618324049,
                                        0.010213712611629741,
                                        0.0012139648307542155,
                                        9.166348783602789e-05,
                                        3.395823797762524e-06};
    return polynomial(top, z) / polynomial(bottom, z);
}

// `bell` is exp(-z**2 / 2 - shift).
template <int K> inline Cdf<K> normal_cdf(const Jet<K> &z, const Pack &bell, const Pack &shift)
{
    Mask upper = z.value() > 0;
    Pack size = abs(z.value()), density = bell * (1 / SQRT_2PI), tail = bell * scaled_normal_tail(size);
    if (any(size > 38)) {
        Pack series = polynomial({1.0, -1.0, 3.0, -15.0, 105.0, -945.0, 10395.0}, 1 / (size * size));
        tail = where(size > 38, density * series / size, tail);
    }
    return {where(upper, 1, 0), chain(z, where(upper, -tail, tail), density, -z.value() * density), shift};
}

template <int K, int N> inline Jet<K> polynomial_terms(const double (&coefficients)[N], const Pack &x)
{
    Jet<K> value = jet<K>(coefficients[N - 1]);
#pragma GCC unroll 20
    for (int k = N - 2; k >= 0; k--) {
        value = times_linear<1>(value, x);
        value.value() += coefficients[k];
    }
    return value;
}

// log_gamma(z) - (z - 1/2) log(z) + z - log(sqrt(2 pi)). From 1 on, a rational fit in 1 / z, within 9e-17.
template <int K> ROUTINE Jet<K> stirling_remainder(const Pack &z)
{
    static constexpr double top[] = {0,
                                     0.08333333333333334,
                                     0.4441511284085244,
                                     1.3038551626273585,
                                     2.1875053712991717,
                                     2.2576967139092923,
                                     1.3174744458020777,
                                     0.3742734885105406,
                                     0.022396747086013614,
                                     3.944566794179686e-06};
    static constexpr double bottom[] = {1.0,
                                        5.329813540902381,
                                        15.679595284846949,
                                        26.427724907906565,
                                        27.60548990110599,
                                        16.639858055618717,
                                        5.269269015411198,
                                        0.6098892805446257,
                                        0.01405388457346274};
    Mask is_small = z < 1;
    Pack w = 1 / (z + where(is_small, 1, 0));
    Jet<K> by_w = polynomial_terms<K>(top, w) * reciprocal(polynomial_terms<K>(bottom, w));
    Jet<K> remainder = chain(jet<K>(w, -w * w, 2 * w * w * w), by_w.value(), by_w.slope(0), by_w.curvature(0, 0));
    if (!any(is_small))
        return remainder;
    Pack inverse = 1 / z, growth = log(1 + inverse), both = inverse * w;
    Jet<K> shift = jet<K>((z + 0.5) * growth - 1, growth - (z + 0.5) * both, 0.5 * both * both);
    return where(is_small, remainder + shift, remainder);
}

// What z adds to the logarithm of a density's front: log(z) / 2, whose value is left out, less Stirling's remainder.
template <int K> inline Jet<K> front_part(const Pack &z)
{
    Pack inverse = 1 / z;
    return jet<K>(0, 0.5 * inverse, -0.5 * inverse * inverse) - stirling_remainder<K>(z);
}

// Remembers that part, since rows usually share their shapes. All its callers have the same K.
struct Shape {
    Pack last = -1;
    Jet<1> known = jet<1>(0);

    template <int K> Jet<K> part(const Pack &z)
    {
        if (any(~(z == last))) {
            Jet<K> found = front_part<K>(z);
            last = z, known = jet<1>(found.value(), found.slope(0), found.curvature(0, 0));
        }
        return jet<K>(known.value(), known.slope(0), known.curvature(0, 0));
    }
};

struct BetaShapes {
    Shape a, b, total;
};

// An incomplete function, in its K shapes. Its variable v is log(x) for the gamma, and logit(x) for the beta.
template <int K> struct Incomplete {
    Cdf<K> cdf;
    Pack front;       // the slope in v, with the same shift
    Pack shortfall;   // the slope of log(front) in v: the first shape less what x would make it
    Pack front_slope; // and in the first shape

    // In the first shape and v.
    Jet<2> terms() const
    {
        const Jet<K> &part = cdf.part;
        return jet<2>(part.value(), part.slope(0), front, part.curvature(0, 0), front * front_slope, front * shortfall);
    }
};

// The lower tail over the front. A row's terms stop by themselves, so that its result is not its neighbours' doing.
template <int K> inline Jet<K> gamma_series(const Pack &a, const Pack &x, const Mask &wanted)
{
    Pack inverse = 1 / a, term = where(wanted, inverse, 0);
    Jet<K> logs = jet<K>(0, -inverse, inverse * inverse), sum = antilogarithm(term, logs);
    for (double n = 1; any(term > 0) && n < MOST_STEPS;) {
        for (int turn = 0; turn < 4; turn++, n++) {
            inverse = 1 / (a + n);
            term *= x * inverse;
            logs = logs + jet<K>(0, -inverse, inverse * inverse);
            sum = sum + antilogarithm(term, logs);
        }
        term = where(term > 1e-16 * sum.value(), term, 0);
    }
    return sum;
}

// The upper tail over the front: Legendre's continued fraction, by Steed's method.
template <int K> inline Jet<K> gamma_fraction(const Pack &a, const Pack &shortfall, Mask wanted)
{
    Jet<K> ratio = reciprocal(jet<K>(1 - shortfall, -1)), change = ratio, sum = ratio;
    for (double n = 1; any(wanted) && n < MOST_STEPS;) {
        change = where(wanted, change, jet<K>(0));
        for (int turn = 0; turn < 4; turn++, n++) {
            Jet<K> carried = times_linear<1>(ratio, a - n) * -n;
            ratio = reciprocal(jet<K>(2 * n + 1 - shortfall, -1) - carried);
            change = change * (carried * ratio);
            sum = where(wanted, sum + change, sum);
        }
        wanted = wanted & (abs(change.value()) + 0.01 * abs(change.slope(0)) > 5e-17 * sum.value());
    }
    return provided(~wanted, sum);
}

// The series of eta / (x / a - 1) in eta, whose square is twice the gap.
constexpr double TEMME_SERIES[] = {
    1.0, -0.3333333333333333, 0.08333333333333333, -0.014814814814814815,
    0.0011574074074074073, 0.0003527336860670194, -0.0001787551440329218, 3.919263178522438e-05,
    -2.185448510679992e-06, -1.85406221071516e-06, 8.296711340953087e-07, -1.7665952736826078e-07,
    6.707853543401498e-09, 1.0261809784240309e-08, -4.382036018453353e-09, 9.14769958223679e-10,
    -2.5514193994946248e-11, -5.830772132550426e-11, 2.4361948020667415e-11, -5.0276692801141755e-12,
    1.1004392031956135e-13, 3.371763262400985e-13, -1.392388722418162e-13, 2.8534893807047445e-14,
    -5.139111834242572e-16, -1.9752288294349442e-15, 8.099521156704561e-16, -1.6522531216398162e-16,
};

// Temme's expansion about the normal, summed by the recurrence of Gil, Segura and Temme: for a >= 12, gap <= 1/2.
// It is differentiated at a fixed x / a, and then moved to a fixed x.
template <int K>
inline Cdf<K> gamma_near_normal(const Pack &a, const Pack &gap, const Jet<K> &part, const Incomplete<K> &at)
{
    Pack eta = where(at.shortfall < 0, 1, -1) * sqrt(2 * gap), z = eta * sqrt(a), w = 1 / a;
    Jet<K> by_w = jet<K>(0), next = by_w, after = by_w;
    for (int m = 27; m > 0; m--) {
        Jet<K> coefficient = times_linear<1>(after, w) * (m + 1);
        coefficient.value() += TEMME_SERIES[m];
        by_w = by_w * eta + coefficient;
        after = next, next = coefficient;
    }
    by_w = times_linear<1>(by_w, w);
    Jet<K> sum = chain(jet<K>(w, -w * w, 2 * w * w * w), by_w.value(), by_w.slope(0), by_w.curvature(0, 0));
    Cdf<K> cdf = normal_cdf(jet<K>(z, 0.5 * z * w, -0.25 * z * w * w), exp(-a * gap - at.cdf.shift), at.cdf.shift);
    cdf.part = cdf.part - antilogarithm(at.front, part - jet<K>(0, gap)) * sum -
               jet<K>(0, 1, 2 * at.front_slope + (at.shortfall - 1) * w) * (K > 0 ? at.front * w : Pack(0));
    return cdf;
}

// P(a, x). The caller forms `shortfall`, a - x, without cancellation.
template <int K>
ROUTINE Incomplete<K> incomplete_gamma(const Pack &a, const Pack &x, const Pack &shortfall, Shape &memo)
{
    Pack inverse = 1 / a, root = sqrt(a), excess = -shortfall * inverse, gap = log_gap(excess, x * inverse);
    Jet<K> part = memo.part<K>(a), logs = part + jet<K>(0, excess - gap, -inverse);
    Pack height = part.value() - a * gap, shift = shift_for(height);
    Pack front = provided(within(a, LEAST_SHAPE, 1e15), root * (1 / SQRT_2PI) * exp(height - shift));
    // The fraction is slow near the mean, so the series goes on for as long as its complement has digits to spare.
    Mask upper = -shortfall > (K > 0 ? 1 + 1.8 * root : 0.3 + 0.9 * root);
    Mask is_near_normal = (a >= 12) & (gap <= 0.5), is_summed = (front > 0) & ~is_near_normal;
    Jet<K> rest = gamma_series<K>(a, x, is_summed & ~upper);
    if (any(is_summed & upper))
        rest = where(upper, gamma_fraction<K>(a, shortfall, is_summed & upper) * -1, rest);
    Incomplete<K> result = {
        {where(upper, 1, 0), antilogarithm(front, logs) * rest, shift}, front, shortfall, logs.slope(0)};
    if (any(is_near_normal))
        result.cdf = where(is_near_normal, gamma_near_normal(a, gap, part, result), result.cdf);
    return result;
}

// The front over I_x(a, b), by the contracted fraction of DiDonato and Morris (1992), which does not cancel near
// x = 1. `depth` is how many steps its derivatives need: a whole b ends the fraction early, but not them.
template <int K>
inline Pack beta_fraction(const Pack &a, const Pack &b, const Pack &x, const Pack &y, const Pack &shortfall, int &depth)
{
    Pack inverse = 1 / (a + 1), sum = a * (shortfall + 1) * inverse, ratio = 1, change = -1, bound = 1;
    Pack tolerance = at_least(1e-11 / ((a + b) * (a + b)), 5e-17); // slopes in a large shape are small
    Mask wanted = sum > 0;
    auto step = [&](double m) {
        Pack share = m * x * inverse, carried = (a + (m - 1)) * inverse * ((a + b + (m - 1)) * x) * share * ratio;
        inverse = 1 / (a + (2 * m + 1));
        Pack bottom = m + (b - m) * share + (a + m) * inverse * (shortfall + 1 + m * (1 + y));
        ratio = 1 / (m == 1 ? bottom : bottom + (b - m) * carried);
        change *= (m - b) * carried * ratio;
        bound *= (abs(b - m) + 0.5) * carried * ratio;
        return bottom * ratio;
    };
    depth = 2;
    for (int m = 1; any(wanted) && m < MOST_STEPS; m += 2) {
        step(m);
        Pack first = change;
        sum += first * step(m + 1); // both changes, which alone would nearly cancel
        Mask is_deep = K > 0 ? bound > tolerance * sum : Mask{};
        wanted = is_deep | (abs(change) > 5e-17 * sum);
        change = where(wanted, change, 0);
        depth = K > 0 && any(is_deep) ? m + 3 : depth;
    }
    return provided(~wanted, sum);
}

// The derivatives of that fraction's logarithm. Its plain form has the denominators a + n, and the numerators
// -(a + m) (a + b + m) x for n = 2 m + 1 and m (b - m) x for n = 2 m. Run backwards, it needs no division.
// With K = 1 they are in a alone, or in b where `in_b`.
template <int K>
inline Jet<K> beta_fraction_logs(const Pack &a, const Pack &b, const Pack &x, const Pack &y, const Pack &shortfall,
                                 int depth, const Mask &in_b)
{
    Pack a_slope = where(in_b, 0, 1), b_slope = 1 - a_slope;
    auto times_a = [&](const Jet<K> &f, double shift) {
        return K == 1 ? times_linear(f, a + shift, a_slope) : times_linear<1>(f, a + shift);
    };
    Jet<K> even = jet<K>(1), carried = jet<K>(0);
    for (double m = depth;; m--) {
        // (a + 2 m) (a + 2 m + 1) plus the odd numerator, which nearly cancel.
        Pack rest = shortfall + 1 + m * (1 + y), value = (a + m) * rest + m * (a + (2 * m + 1));
        Pack by_a = rest + (a + m) * y + m, by_b = -(a + m) * x;
        Jet<K> joined =
            K == 1 ? jet<K>(value, where(in_b, by_b, by_a), 2 * y * a_slope) : jet<K>(value, by_a, by_b, 2 * y, -x);
        Jet<K> odd = times_a(even, 2 * m + 1) + carried;
        even = joined * even + times_a(carried, 2 * m);
        if (m == 0)
            return logarithm(0, even.value(), even) - logarithm(0, odd.value(), odd);
        carried = (K == 1 ? times_linear(odd, b - m, b_slope) : times_linear<2>(odd, b - m)) * (m * x);
        if (int(m) % 8 == 0) {
            Pack scale = 1 / even.value();
            even = even * scale, carried = carried * scale;
        }
    }
}

// I_x(a, b). The caller forms y = 1 - x and `shortfall`, a - (a + b) x, without cancellation.
template <int K>
ROUTINE Incomplete<K> incomplete_beta(const Pack &a, const Pack &b, const Pack &x, const Pack &y, const Pack &shortfall,
                                      BetaShapes &memo)
{
    Pack total = a + b, per_a = 1 / a, per_b = 1 / b, per_total = 1 / total;
    Pack a_excess = -shortfall * per_a, a_gap = log_gap(a_excess, total * x * per_a);
    Pack b_excess = shortfall * per_b, b_gap = log_gap(b_excess, total * y * per_b);
    auto of_a = memo.a.part<(K > 0)>(a), of_total = memo.total.part<(K > 0)>(total);
    auto of_b = memo.b.part<(K > 1)>(b);
    Pack value = of_a.value() + of_b.value() - of_total.value() - a * a_gap - b * b_gap;
    Pack by_a = a_excess - a_gap + of_a.slope(0) - of_total.slope(0),
         by_b = b_excess - b_gap + of_b.slope(0) - of_total.slope(0);
    Pack joint = per_total - of_total.curvature(0, 0), bend = joint - per_a + of_a.curvature(0, 0);
    Jet<K> logs = K == 1 ? jet<K>(value, by_a, bend)
                         : jet<K>(value, by_a, by_b, bend, joint, joint - per_b + of_b.curvature(0, 0));
    Mask is_ordinary = (a >= LEAST_SHAPE) & (b >= LEAST_SHAPE) & (total < (K == 0 ? 1e40 : K == 1 ? 1e10 : 1e5));
    Pack shift = shift_for(value);
    Pack front = provided(is_ordinary, sqrt(a * b * per_total) * (1 / SQRT_2PI) * exp(value - shift));

    Mask upper = shortfall < x - y;
    Pack near = provided(front > 0, where(upper, b, a)), far = where(upper, a, b), share = where(upper, y, x);
    Pack rest = where(upper, x, y), lack = where(upper, -shortfall, shortfall);
    int depth;
    Pack fraction = beta_fraction<K>(near, far, share, rest, lack, depth);
    if constexpr (K > 0) {
        Jet<K> own = beta_fraction_logs<K>(near, far, share, rest, lack, depth, upper);
        Jet<K> swapped =
            jet<K>(0, own.slope(1), own.slope(0), own.curvature(1, 1), own.curvature(1, 0), own.curvature(0, 0));
        logs = logs - (K == 1 ? own : where(upper, swapped, own));
    }
    Cdf<K> cdf = {where(upper, 1, 0), antilogarithm(where(upper, -front, front) / fraction, logs), shift};
    return {cdf, front, shortfall, by_a};
}

} // namespace
