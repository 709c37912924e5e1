// Prentice's generalised gamma. With w = (log(x) - mu) / sigma and a = 1 / q**2, a * exp(q * w) is a gamma variate.
#pragma once

#include "axes.hpp"

namespace {

constexpr double LOG_SQRT_2PI = 0.9189385332046727;

struct GeneralizedGamma {
    static constexpr int PARAMETERS = 3, ARGUMENTS = 3;
    static constexpr double FARTHEST = 25; // log of the gamma variate. A range that lies wholly beyond it is refused
    Pack mu, sigma, q;
    mutable LogMemo log_of;
    mutable Shape memo, gamma_memo;

    // (exp(u) - 1 - u) / u**2, whose recurrence for the derivatives cancels near 0.
    template <int K> static Curve excess(const Pack &u)
    {
        static constexpr Series<18> series([](int k) { return 1 / factorial(k + 2); });
        Jet<(K > 0)> near = polynomial_terms<(K > 0)>(series.coefficients, u);
        Curve result = jet<1>(near.value(), near.slope(0), near.curvature(0, 0));
        if (!any(abs(u) > 1))
            return result;
        Pack power = any_exp(u), inverse = 1 / u, first = (power - 1) * inverse, value = (first - 1) * inverse;
        Pack slope = (first - 2 * value) * inverse, bend = ((power - first) * inverse - 3 * slope) * inverse;
        return where(abs(u) > 1, jet<1>(value, slope, bend), result);
    }

    // The terms below are in w and q, for K = 2.
    template <int K> Jet<K> shape() const
    {
        Pack inverse = 1 / where(abs(q) < 1e-20, 1e-20, q), a = inverse * inverse;
        return jet<K>(a, 0, -2 * a * inverse, 0, 0, 6 * a * a);
    }

    // Stirling's remainder at the shape.
    template <int K> Jet<K> remainder() const
    {
        Jet<K> a = shape<K>();
        if (any(~(a.value() == memo.last)))
            memo.last = a.value(), memo.known = stirling_remainder<1>(a.value());
        return chain(a, memo.known);
    }

    template <int K> Jet<K> excess_at(const Pack &w) const
    {
        return chain(jet<K>(q * w, q, w, 0, 1), excess<K>(q * w));
    }

    template <int K> Jet<K> standard_density(const Pack &w, const Jet<K> &excess) const
    {
        Jet<K> terms = jet<K>(-LOG_SQRT_2PI) - remainder<K>() - times_linear<1>(times_linear<1>(excess, w), w);
        if constexpr (K > 0)
            terms.terms[3] = -any_exp(q * w); // the curvature in w, which cancels in the long tail
        return terms;
    }

    // Temme's expansion as in `gamma_near_normal`, but in q, in which it is smooth through 0.
    template <int K> Cdf<K> near_normal(const Pack &w, const Jet<K> &excess, const Jet<K> &log_density) const
    {
        Pack root = sqrt(2 * excess.value()), inverse = 1 / root, shift = shift_for(log_density.value());
        Jet<K> z = times_linear<1>(chain(excess, root, inverse, -inverse * inverse * inverse), w);
        Pack eta = q * z.value(), square = q * q;
        Jet<K> sum = jet<K>(0), next = sum, after = sum; // in eta and the square
        for (int m = 27; m > 0; m--) {
            Jet<K> coefficient = times_linear<2>(after, square) * (m + 1);
            coefficient.value() += TEMME_SERIES[m];
            sum = times_linear<1>(sum, eta) + coefficient;
            after = next, next = coefficient;
        }
        if constexpr (K > 0)
            sum = chain(times_linear<2>(z, q), jet<K>(square, 0, 2 * q, 0, 0, 2), sum);
        Cdf<K> cdf = normal_cdf(z, exp(-w * w * excess.value() - shift), shift);
        cdf.part = cdf.part - antilogarithm(exp(log_density.value() - shift), log_density) * times_linear<2>(sum, q);
        return cdf;
    }

    // P(a, exp(v)) for a shape below LEAST_SHAPE. Its logarithm is a multiple of the shape, so both tails keep their
    // digits, and exp(v) may underflow.
    template <int K> static ROUTINE Incomplete<K> small_gamma(const Pack &a, const Pack &v, const Mask &wanted)
    {
        static constexpr double log_factorial[] = {
            0.0, -0.5772156649015329, 0.8224670334241132, -0.40068563438653143,
            0.27058080842778454, -0.207385551028674, 0.16955717699740822, -0.14404989676884614,
            0.12550966952474304, -0.11133426586956469, 0.10009945751278179, -0.09095401714582904,
            0.083353840546109, -0.0769325164113522, 0.07143294629536134, -0.06666870588242046};
        Pack x = exp(at_least(v, -600)), term = 1;
        Mask upper = x > 1.5;
        Jet<K> power = jet<K>(a * v, v) - polynomial_terms<K>(log_factorial, a), sum = jet<K>(0);
        for (double n = 1; any(wanted & ~upper & (abs(term) > 1e-18)); n++) {
            term = where(abs(term) > 1e-18, term * x * (-1 / n), 0);
            sum = sum + reciprocal(jet<K>(a + n, 1)) * term;
        }
        sum = times_linear<1>(sum, a);
        Pack inverse = 1 / (1 + sum.value()), shift = shift_for(power.value() - x);
        Jet<K> logs = power + chain(sum, log1p(sum.value()), inverse, -inverse * inverse);
        Pack front = exp(power.value() - x - shift), mass = exp(logs.value() - shift);
        Mask is_high = logs.value() > -0.5;
        Jet<K> part = antilogarithm(mass, logs);
        part.value() = where(is_high, logs.value() * near_exprel(logs.value()), mass);
        if (any(wanted & upper)) {
            Jet<K> fraction = times_linear<1>(gamma_fraction<K>(a, a - x, wanted & upper), a);
            part = where(upper, antilogarithm(front, power) * fraction * -1, part);
        }
        return {{where(upper | is_high, 1, 0), part, shift}, a * front, a - x, power.slope(0) + 1 / a};
    }

    template <int K> Cdf<K> through_gamma(const Pack &w, const Mask &wanted) const
    {
        Jet<K> a = shape<K>();
        Pack u = q * w, power = provided(wanted, exp(u)), inverse = 1 / q;
        auto in_w = [&](const Incomplete<K / 2> &at) {
            Jet<K> part = chain(a, jet<K>(0, q, w - 2 * inverse, 0, 1, 2 * a.value()), at.terms());
            return Cdf<K>{where(q > 0, at.cdf.whole, 1 - at.cdf.whole), part * where(q > 0, 1, -1), at.cdf.shift};
        };
        Mask is_small = a.value() < LEAST_SHAPE;
        auto small = [&] {
            Pack v = log(a.value()) + u;
            return in_w(small_gamma<K / 2>(a.value(), where(v > FARTHEST, FARTHEST, v), wanted & is_small));
        };
        if (!any(~is_small))
            return small();
        Cdf<K> cdf =
            in_w(incomplete_gamma<K / 2>(a.value(), a.value() * power, -a.value() * expm1(u, power), gamma_memo));
        return any(is_small) ? where(is_small, small(), cdf) : cdf;
    }

    template <int K> ROUTINE Cdf<K> standard_cdf(const Pack &w) const
    {
        Jet<K> excess = excess_at<K>(w);
        Mask is_near = (q * q <= 1.0 / 12) & (q * w * q * w * excess.value() <= 0.5);
        if (!any(is_near))
            return through_gamma<K>(w, ~is_near);
        Cdf<K> near = near_normal(w, excess, standard_density(w, excess));
        return any(~is_near) ? where(is_near, near, through_gamma<K>(w, ~is_near)) : near;
    }

    template <int K> Jet<K> in_parameters(const Jet<(K > 0 ? 2 : 0)> &f, const Pack &w) const
    {
        if constexpr (K > 0)
            return locate<K>(f, w, 1 / sigma);
        else
            return f;
    }

    Pack centred_log(const Pack &x) const
    {
        Pack found = log_less(x, mu);
        return any(is_nan(found)) ? where(is_nan(found), any_log(at_least(x, 0)) - mu, found) : found;
    }

    template <int K> Jet<K> density(const Pack &x) const
    {
        Pack logs = centred_log(x), w = logs / sigma, unit = 1 / sigma, constant = -log_of(sigma) - mu;
        Jet<K> terms = in_parameters<K>(standard_density(w, excess_at<(K > 0 ? 2 : 0)>(w)), w) +
                       jet<K>(constant - logs, 0, -unit, 0, 0, 0, unit * unit);
        if (any(~(abs(w) < ENDLESS))) { // for q > 0, the density starts as x**(1 / (q * sigma) - 1)
            Pack level = constant - LOG_SQRT_2PI - remainder<0>().value() + shape<0>().value();
            Pack at_zero = where(q * sigma == 1, level, where(q * sigma > 1, ENDLESS, -ENDLESS));
            terms.value() = where(x == 0, at_zero, where(abs(w) == ENDLESS, -ENDLESS, terms.value()));
        }
        return terms;
    }

    template <int K> Jet<K> terms(Range range) const
    {
        Jet<K> terms = from_cdf<K>(range, [&](const Pack &x) {
            Pack w = centred_log(x) / sigma;
            auto cdf = standard_cdf<(K > 0 ? 2 : 0)>(w);
            return Cdf<K>{cdf.whole, in_parameters<K>(cdf.part, w), cdf.shift};
        });
        return provided(terms.value() > -1e10, terms);
    }

    template <int K> Jet<K> tail(const Pack &x, bool upper) const
    {
        return terms<K>({upper ? &x : nullptr, upper ? nullptr : &x});
    }

    // The start is Wilson and Hilferty's, or where that fails the bound from the gamma's lower tail.
    Pack quantile(const Target &target) const
    {
        Pack z = target.rough_normal() - q * (1.0 / 3), size = abs(q);
        Masses masses(target);
        Pack least = q * q * (log(where(q > 0, masses.lower, masses.upper) * SQRT_2PI / size) + remainder<0>().value());
        Pack u = at_least(3 * log(at_least(1 + q * z * (1.0 / 3), 1e-200)), least - 1);
        Pack start = provided(q * q * LEAST_SHAPE <= 1, where(size < 1e-6, z, u / q));
        auto cdf_at = [&](const Pack &w) {
            Jet<0> excess = excess_at<0>(w);
            Pack density = exp(standard_density(w, excess).value());
            return Incomplete<0>{standard_cdf<0>(w), density, -w * (1 + q * w * excess.value()), 0};
        };
        auto moved = [](const Pack &w, const Pack &step) { return w + step; };
        return exp(mu) * exp(sigma * solve_for(target, start, cdf_at, moved));
    }
};

} // namespace
