// The inverse Gaussian, whose distribution function is Phi(a) + exp(2 k) Phi(-b). families/inverse_gaussian.pyx has the
// notation, and does the rows in which the two parts cancel.
#pragma once

#include "solving.hpp"

namespace {

struct InverseGaussian {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack mu, dispersion;

    template <int K> Incomplete<K> at(const Pack &x) const
    {
        Pack by_mu = 1 / mu, by_dispersion = 1 / dispersion, k = by_mu * by_dispersion;
        Pack s = sqrt(provided(x > 1e-280, by_dispersion / x)), a = (x - mu) * by_mu * s, b = a + 2 * s;
        Pack shift = shift_for(-0.5 * a * a), bell = exp(-0.5 * a * a - shift), n = bell * (1 / SQRT_2PI);
        Cdf<0> plain = normal_cdf(jet<0>(a), bell, shift);
        Pack mirrored = normal_cdf(jet<0>(-b), bell, shift).part.value(), part = plain.part.value() + mirrored;
        Mask is_accurate = abs(part) > (K > 0 ? LEAST_SHARE : LEAST_EXACT_SHARE) * mirrored;
        // The derivatives in the logarithms of the parameters.
        Pack d0 = -2 * k * mirrored, d1 = d0 + n * s, shared = -d0 * (1 + 2 * k);
        Pack d00 = shared - k * n * (a + b), d01 = shared - k * n * b, d11 = d01 + 0.5 * n * s * (a * a - 1);
        Jet<K> terms = jet<K>(part, d0 * by_mu, d1 * by_dispersion, (d00 - d0) * by_mu * by_mu, d01 * k,
                              (d11 - d1) * by_dispersion * by_dispersion);
        terms = provided(K > 0 ? is_accurate & (k < 1e4) : is_accurate, terms);
        return {{plain.whole, terms, shift}, n * s, -0.5 - 0.5 * a * b, 0};
    }

    template <int K> Jet<K> terms(Range range) const
    {
        return from_cdf<K>(range, [&](const Pack &x) { return at<K>(x).cdf; });
    }

    // It starts where a is the normal's quantile.
    Pack quantile(const Target &target) const
    {
        Pack w = 0.5 * target.rough_normal() * sqrt(mu * dispersion), root = abs(w) + sqrt(1 + w * w);
        Pack start = mu * where(w > 0, root * root, 1 / (root * root));
        return solve_for(target, start, [&](const Pack &x) { return at<0>(x); },
                         [](const Pack &x, const Pack &step) { return x * exp(step); });
    }
};

} // namespace
