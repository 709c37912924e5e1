// The continuous families. Each begins with its arguments in their order, and has the terms of a range and a quantile.
// K is the number of its parameters, or 0 for the value alone.
#pragma once

#include "solving.hpp"

namespace {

struct Normal {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack mu, sigma;

    template <int K> Cdf<K> cdf(const Pack &x) const
    {
        Pack z = (x - mu) / sigma, unit = 1 / sigma, shift = shift_for(-0.5 * z * z);
        return normal_cdf(jet<K>(z, -unit, -z * unit, 0, unit * unit, 2 * z * unit * unit), exp(-0.5 * z * z - shift),
                          shift);
    }

    template <int K> Jet<K> terms(Range range) const
    {
        return from_cdf<K>(range, [&](const Pack &x) { return cdf<K>(x); });
    }

    Pack quantile(const Target &target) const { return mu + sigma * target.normal(); }
};

struct LogNormal {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack mu, sigma;

    // In a narrow distribution the rounding of a mantissa's logarithm would show.
    template <int K> Jet<K> terms(Range range) const
    {
        Normal centred = {0, provided(at_most(abs(mu), 0.35) <= (K > 0 ? 512 : 35) * sigma, sigma)};
        return from_cdf<K>(range, [&](const Pack &x) { return centred.cdf<K>(log_less(x, mu)); });
    }

    Pack quantile(const Target &target) const { return exp(mu) * exp(sigma * target.normal()); }
};

struct Exponential {
    static constexpr int PARAMETERS = 1, ARGUMENTS = 1;
    Pack scale;

    template <int K> Jet<K> terms(Range range) const
    {
        return from_cumulative_hazard<K>(range, [&](const Pack &x) {
            Pack z = x / scale, unit = 1 / scale;
            return jet<K>(z, -z * unit, 2 * z * unit * unit);
        });
    }

    Pack quantile(const Target &target) const { return scale * target.cumulative_hazard(); }
};

struct Weibull {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack shape, scale;

    template <int K> Jet<K> terms(Range range) const
    {
        return from_cumulative_hazard<K>(range, [&](const Pack &x) {
            Pack ratio = x / scale, logs = log(ratio) + residual(x, ratio, scale) / x, z = shape * logs,
                 unit = 1 / scale;
            Pack power = provided((x > 1e-280) & (z < (K > 0 ? 30 : 3)), exp(z)); // it magnifies the rounding of z
            return antilogarithm(power, jet<K>(z, logs, -shape * unit, 0, -unit, shape * unit * unit));
        });
    }

    Pack quantile(const Target &target) const { return scale * exp(log(target.cumulative_hazard()) / shape); }
};

struct Gompertz {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack shape, rate;

    // The cumulative hazard is rate * x * exprel(u). The recurrence for its derivatives runs backwards near 0.
    template <int K> Jet<K> hazard(const Pack &x) const
    {
        static constexpr Series<14> series([](int k) { return 1 / (factorial(k) * (k + 3)); });
        Pack u = shape * x, power = exp(u), inverse = 1 / u;
        Pack near2 = series(u), near1 = 0.5 * (power - u * near2), near0 = power - u * near1;
        Pack far0 = (power - 1) * inverse, far1 = (power - far0) * inverse, far2 = (power - 2 * far1) * inverse;
        Mask is_near = u < 0.5;
        Pack value = where(is_near, near0, far0), slope = x * x * where(is_near, near1, far1);
        Pack exposure = provided(rate * x > 1e-290, rate * x);
        return jet<K>(exposure * value, rate * slope, x * value, exposure * x * x * where(is_near, near2, far2), slope);
    }

    template <int K> Jet<K> terms(Range range) const
    {
        return from_cumulative_hazard<K>(range, [&](const Pack &x) { return hazard<K>(x); });
    }

    Pack quantile(const Target &target) const
    {
        Pack exponential = target.cumulative_hazard() / rate, growth = shape * exponential;
        return where(growth < 1e-17, exponential, log1p(growth) / shape);
    }
};

struct Gamma {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack shape, scale;
    mutable Shape memo;

    template <int K> Jet<K> terms(Range range) const
    {
        return from_cdf<K>(range, [&](const Pack &x) {
            Pack unit = 1 / scale, shortfall = provided(x > 1e-280, -residual(x, shape, scale) * unit);
            auto at = incomplete_gamma<K / 2>(shape, x / scale, shortfall, memo);
            return Cdf<K>{at.cdf.whole, chain(jet<K>(0, 1), jet<K>(0, 0, -unit, 0, 0, unit * unit), at.terms()),
                          at.cdf.shift};
        });
    }

    Pack quantile(const Target &target) const
    {
        // The lower tail is at most x**shape / Gamma(shape + 1), which is close where Wilson and Hilferty fail.
        Pack root = sqrt(shape), below = where(target.upper, 1 - target.mass, target.mass);
        Pack least = shape * exp((log(below * root * SQRT_2PI) + stirling_remainder<0>(shape).value()) / shape - 1);
        Pack start = at_least(least, shape + root * target.rough_skewed(2 / root));
        auto cdf_at = [&](const Pack &x) { return incomplete_gamma<0>(shape, x, shape - x, memo); };
        return scale * solve_for(target, start, cdf_at, [](const Pack &x, const Pack &step) { return x * exp(step); });
    }
};

// a - (a + b) x, without rounding the sum or the product.
inline Pack beta_shortfall(const Pack &a, const Pack &b, const Pack &x)
{
    Pack total = a + b, b_part = total - a;
    return residual(a, total, x) - ((a - (total - b_part)) + (b - b_part)) * x;
}

struct Beta {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack a, b;
    mutable BetaShapes memo;

    template <int K> Jet<K> terms(Range range) const
    {
        return from_cdf<K>(range, [&](const Pack &x) {
            return incomplete_beta<K>(a, b, x, 1 - x, beta_shortfall(a, b, x), memo).cdf;
        });
    }

    // The mean, variance and roughly the third cumulant of the logarithm of a gamma variate.
    static Jet<1> log_gamma_cumulants(const Pack &shape)
    {
        Jet<1> part = front_part<1>(shape);
        Pack variance = 1 / shape - part.curvature(0, 0);
        return jet<1>(log(shape) - part.slope(0), variance, -variance * (shape + 1) / (shape * (shape + 0.5)));
    }

    Pack solved_quantile(const Target &target) const
    {
        Jet<1> of_a = log_gamma_cumulants(a), of_b = log_gamma_cumulants(b), logit = of_a - of_b;
        Pack variance = of_a.slope(0) + of_b.slope(0), spread = sqrt(variance);
        Pack start = exp(logit.value() + spread * target.rough_skewed(logit.curvature(0, 0) / (variance * spread)));
        auto cdf_at = [&](const Pack &odds) {
            Pack y = 1 / (1 + odds);
            return incomplete_beta<0>(a, b, odds * y, y, residual(a, b, odds) * y, memo);
        };
        Pack odds = solve_for(target, start, cdf_at, [](const Pack &x, const Pack &step) { return x * exp(step); });
        return where(odds < 1, odds / (1 + odds), 1 - 1 / (1 + odds));
    }

    // Of the powers, which have a shape of 1, and of the arcsine law.
    Pack closed_quantile(const Target &target) const
    {
        Pack log_lower = log_of_sum(where(target.upper, 1, 0), -target.with_sign(target.mass));
        Pack exponent = where(b == 1, log_lower / a, -target.cumulative_hazard() / b), power = exp(exponent);
        Pack sine = sin_pi(0.5 * target.mass), arcsine = where(target.upper, 1 - sine * sine, sine * sine);
        return where(b == 1, power, where(a == 1, -expm1(exponent, power), arcsine));
    }

    Pack quantile(const Target &target) const
    {
        return either((a == 1) | (b == 1) | ((a == 0.5) & (b == 0.5)), [&] { return closed_quantile(target); },
                      [&] { return solved_quantile(target); });
    }
};

} // namespace
