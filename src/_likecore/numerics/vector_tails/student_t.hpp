// Student's t, laid out as the families of continuous.hpp.
#pragma once

#include "solving.hpp"

namespace {

struct StudentT {
    static constexpr int PARAMETERS = 3, ARGUMENTS = 3;
    Pack df, mu, sigma;
    mutable BetaShapes memo;

    // Both tails beyond |z| together.
    template <int K> Incomplete<K> both_tails(const Pack &z) const
    {
        Pack freedom = at_most(df, 1e30), inverse = 1 / (freedom + z * z), x = freedom * inverse;
        return incomplete_beta<K>(0.5 * freedom, 0.5, x, z * z * inverse, 0.5 * (z - 1) * (z + 1) * x, memo);
    }

    // The distribution function of z, as terms in df and z. `by_df` is the slope of the log-density.
    Cdf<2> standard_cdf(const Pack &z, const Cdf<1> &in_df, const Pack &density, const Pack &by_df) const
    {
        Pack tau = 1 / df, by_z = -(1 + tau) * z / (1 + tau * z * z);
        const Jet<1> &part = in_df.part;
        return {in_df.whole,
                jet<2>(part.value(), part.slope(0), density, part.curvature(0, 0), density * by_df, density * by_z),
                in_df.shift};
    }

    template <int K> Cdf<2> heavy_cdf(const Pack &z) const
    {
        Incomplete<K> tails = both_tails<K>(z);
        Pack tau = 1 / df, side = where(z > 0, -0.5, 0.5);
        Jet<1> part = chain(jet<1>(0, 0.5), jet<1>(0, tau, -tau * tau), tails.terms()) * side;
        Cdf<1> in_df = {where(z > 0, 1, 0) + side * tails.cdf.whole, part, tails.cdf.shift};
        return standard_cdf(z, in_df, tails.front / abs(z), 0.5 * tails.front_slope + tails.shortfall * tau);
    }

    // Near the normal those slopes in df cancel. Fisher's (1925) series in tau = 1 / df is then good to 1e-13.
    Cdf<2> near_normal_cdf(const Pack &z) const
    {
        Pack tau = 1 / df, s = z * z, shift = shift_for(-0.5 * s), bell = exp(-0.5 * s - shift);
        Pack c1 = (s + 1) * 0.25, c2 = polynomial({-3.0, -5.0, -7.0, 3.0}, s) * (1.0 / 96);
        Pack c3 = polynomial({-15.0, -3.0, 6.0, 14.0, -11.0, 1.0}, s) * (1.0 / 384);
        Pack c4 = polynomial({945.0, 915.0, -213.0, -939.0, -2141.0, 2225.0, -375.0, 15.0}, s) * (1.0 / 92160);
        Jet<1> excess =
            chain(jet<1>(0, -tau * tau, 2 * tau * tau * tau), tau * (c1 + tau * (c2 + tau * (c3 + tau * c4))),
                  c1 + tau * (2 * c2 + tau * (3 * c3 + 4 * tau * c4)), 2 * c2 + tau * (6 * c3 + 12 * tau * c4));
        Cdf<1> in_df = normal_cdf(jet<1>(z), bell, shift);
        in_df.part = in_df.part - excess * (z * bell * (1 / SQRT_2PI));

        static constexpr Series<7> log1p_ratio([](int k) { return (k % 2 ? -1.0 : 1.0) / (k + 1); });
        Jet<1> ratio = polynomial_terms<1>(log1p_ratio.coefficients, tau * s);
        Pack height = tau * polynomial({-0.25, 0.0, 1.0 / 24, 0.0, -0.05}, tau) - 0.5 * (1 + tau) * s * ratio.value();
        Pack by_tau = tau * tau * 0.125 - 0.25 - 0.5 * s * (ratio.value() + (1 + tau) * s * ratio.slope(0));
        return standard_cdf(z, in_df, exp(height - shift) * (1 / SQRT_2PI), -tau * tau * by_tau);
    }

    template <int K> Cdf<K> cdf(const Pack &x) const
    {
        Pack z = (x - mu) / sigma, unit = 1 / sigma;
        z = K > 0 ? provided(abs(z) < 1e50, z) : z; // beyond that, its derivatives underflow
        Mask is_near_normal = 1 + z * z * z * z < (K > 0 ? 0.004 : 1e-4) * df;
        Cdf<2> standard = {0, jet<2>(0), 0};
        if (any(~is_near_normal))
            standard = heavy_cdf<(K > 0)>(provided(~is_near_normal, z));
        if (any(is_near_normal))
            standard = where(is_near_normal, near_normal_cdf(z), standard);
        Jet<K> in_parameters = jet<K>(z, 0, -unit, -z * unit, 0, 0, 0, 0, unit * unit, 2 * z * unit * unit);
        return {standard.whole, chain(jet<K>(0, 1), in_parameters, standard.part), standard.shift};
    }

    template <int K> Jet<K> terms(Range range) const
    {
        return from_cdf<K>(range, [&](const Pack &x) { return cdf<K>(x); });
    }

    // z**2 / df at a quantile, by Hill's (1970) two series, in his letters. From a df of 3, one step then suffices.
    Pack rough_ratio(const Target &target) const
    {
        Pack n = at_most(df, 1e30), a = 1 / at_least(n - 0.5, 0.3), b = 48 / (a * a), x = abs(target.normal()),
             s = x * x;
        Pack c = ((20700 * a / b - 98) * a - 16) * a + 96.36 + where(n < 5, 0.3 * (n - 4.5) * (0.6 - x), 0);
        Pack d = ((94.5 / (b + c) - 3) / b + 1) * sqrt(a * 1.5707963267948966) * n;
        c += b + x * (2 + x * (x * (5 + 0.05 * d * x) - 7));
        Pack y = ((polynomial({94.5, 36.0, 6.3, 0.4}, s) / c - s - 3) / b + 1) * x, growth = a * y * y;
        Pack w = exp(at_least(2 / n * log(2 * d * target.mass), -600));
        Pack bend = 1 / (((n + 6) / (n * w) - 0.089 * d - 0.822) * (n + 2) * 3) + 0.5 / (n + 4);
        Pack far = (bend * w - 1) * (n + 1) / (n + 2) + 1 / w;
        return where(w > 0.05 + a, expm1(growth, exp(growth)), far);
    }

    // The density is log-concave in v = asinh(z / sqrt(df)).
    Pack solved_quantile(const Target &target) const
    {
        Pack freedom = at_most(df, 1e30);
        auto cdf_at = [&](const Pack &z) {
            Incomplete<0> at = both_tails<0>(z);
            Pack side = where(z > 0, -0.5, 0.5), reach = sqrt(freedom + z * z);
            Cdf<0> cdf = {where(z > 0, 1, 0) + side * at.cdf.whole, at.cdf.part * side, at.cdf.shift};
            return Incomplete<0>{cdf, at.front * reach / abs(z), -freedom * z / reach, 0};
        };
        auto moved = [&](const Pack &z, const Pack &step) {
            Pack power = exp(step), rise = expm1(step, power), half = 0.5 * rise / power;
            return z + half * (z * rise + sqrt(freedom + z * z) * (power + 1));
        };
        Pack start = target.with_sign(sqrt(freedom * rough_ratio(target)));
        return where(target.mass == 0.5, 0, solve_for(target, start, cdf_at, moved));
    }

    // For a df of 1 or 2.
    Pack closed_quantile(const Target &target) const
    {
        Pack mass = target.mass, cauchy = sin_pi(0.5 - mass) / sin_pi(mass);
        return target.with_sign(where(df == 1, cauchy, (1 - 2 * mass) / sqrt(2 * mass * (1 - mass))));
    }

    // For a df of 4, the tail is a cubic in x = z / sqrt(4 + z**2). With y = 1 - x, 4 * mass = y**2 * (3 - y).
    static Pack cubic_quantile(const Target &target)
    {
        Pack root = sqrt(target.mass), y = root * (1.1547 + root * (0.2 + 0.2346 * root));
        for (int turn = 0; turn < 3; turn++)
            y -= (y * (3 - y) - 4 * target.mass / y) / (6 - 3 * y);
        Pack x = (2 - 4 * target.mass) / (2 + y * (2 - y)); // which 1 - y would lose near the median
        return target.with_sign(2 * x / sqrt(y * (2 - y)));
    }

    Pack quantile(const Target &target) const
    {
        auto closed = [&] {
            return either(df == 4, [&] { return cubic_quantile(target); }, [&] { return closed_quantile(target); });
        };
        return mu + sigma * either((df == 1) | (df == 2) | (df == 4), closed, [&] { return solved_quantile(target); });
    }
};

} // namespace
