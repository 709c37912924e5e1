// The families of counts, laid out as the continuous ones. A step is the ratio P(j + 1) / P(j), with the derivatives
// of its logarithm.
#pragma once

#include "continuous.hpp"

namespace {

constexpr double SHORT_SUM = 64; // of more counts, an incomplete function is the faster

// Rounds the ends down, and refuses those that are not from 0 to just short of `last`.
struct Counts {
    Pack above, through;
    Range range;

    Counts(Range given, const Pack &last) : range{given.above ? &above : nullptr, given.through ? &through : nullptr}
    {
        auto count = [&](const Pack &x) { return provided(within(x, 0, 1e14) & (x < last), floor(x)); };
        above = given.above ? count(*given.above) : Pack(-1);
        through = given.through ? count(*given.through) : last;
    }
};

// Adds up the masses from 0, where the counts are at most `longest`. An upper tail is the complement.
template <int K, class Law> inline Jet<K> from_sums(const Law &law, const Counts &counts, const Pack &longest)
{
    bool is_upper = !counts.range.through;
    Pack before = is_upper ? Pack(-1) : counts.above, last = is_upper ? counts.above : counts.through;
    last = provided(last <= longest, last);
    if (!any(last >= 0))
        return jet<K>(last);
    Jet<K> logs = law.log_of_none(), sum = jet<K>(0);
    Pack mass = exp(logs.value());
    for (double j = 0; any(j <= last); j++) {
        sum = sum + antilogarithm(where((j > before) & (j <= last), mass, 0), logs);
        Jet<K> step = law.template step<K>(j);
        mass *= step.value();
        logs = logs + step;
    }
    if (!is_upper) // near 1, the slopes would be lost in their rounding
        return provided(sum.value() < 0.9999, log_mass(0, sum));
    return provided(1 - sum.value() > LEAST_SHARE * (1 + 0.05 * last), log_mass(1, sum * -1));
}

// The sums are the faster, but not exact enough for a distribution function.
template <int K, class Law> inline Jet<K> count_terms(const Law &law, const Counts &counts, const Pack &longest)
{
    Jet<K> summed = jet<K>(__builtin_nan(""));
    if constexpr (K > 0)
        summed = from_sums<K>(law, counts, longest);
    Mask is_done = summed.value() == summed.value();
    if (!any(~is_done))
        return summed;
    auto cdf_at = [&](const Pack &count) { return law.template cdf<K>(provided(~is_done, count)).cdf; };
    return where(is_done, summed, from_cdf<K>(counts.range, cdf_at));
}

template <int K> struct AtCount {
    Cdf<K> cdf;
    Pack mass;
};

// `lean` is the third cumulant over the variance.
template <class Law>
inline Pack count_quantile(const Law &law, const Target &target, const Pack &mean, const Pack &variance,
                           const Pack &lean, const Pack &last)
{
    Pack spread = sqrt(variance), start = mean + spread * target.rough_skewed(lean / spread) + 0.5;
    start = floor(provided(start < 1e14, at_least(at_most(start, last - 1), 0)));
    AtCount<0> at = law.template cdf<0>(start);
    return walk_to(target, start, at.cdf, at.mass, [&](const Pack &j) { return law.template step<0>(j).value(); });
}

struct Poisson {
    static constexpr int PARAMETERS = 1, ARGUMENTS = 1;
    Pack mu;
    mutable Shape memo;

    Jet<1> log_of_none() const { return jet<1>(-mu, -1); }

    template <int K> Jet<K> step(const Pack &j) const { return jet<K>(mu * (1 / (j + 1)), 1 / mu, -1 / (mu * mu)); }

    template <int K> AtCount<K> cdf(const Pack &count) const
    {
        Incomplete<0> at = incomplete_gamma<0>(count + 1, mu, count + 1 - mu, memo);
        Pack mass = at.front / mu;
        return {{1 - at.cdf.whole, jet<K>(-at.cdf.part.value(), -mass, mass * (mu - count) / mu), at.cdf.shift}, mass};
    }

    template <int K> Jet<K> terms(Range range) const { return count_terms<K>(*this, Counts(range, 1e300), SHORT_SUM); }

    Pack quantile(const Target &target) const { return count_quantile(*this, target, mu, mu, 1, 1e300); }
};

struct Binomial {
    static constexpr int PARAMETERS = 1, ARGUMENTS = 2;
    Pack p, trials;
    mutable BetaShapes memo;

    Jet<1> log_of_none() const { return jet<1>(log1p(-p), -1 / (1 - p), -1 / ((1 - p) * (1 - p))) * trials; }

    template <int K> Jet<K> step(const Pack &j) const
    {
        Pack per_p = 1 / p, per_q = 1 / (1 - p);
        return jet<K>((trials - j) * (1 / (j + 1)) * (p * per_q), per_p + per_q, per_q * per_q - per_p * per_p);
    }

    template <int K> AtCount<K> cdf(const Pack &count) const
    {
        Pack a = count + 1, b = trials - count, q = 1 - p;
        Incomplete<0> at = incomplete_beta<0>(a, b, p, q, beta_shortfall(a, b, p), memo);
        Pack density = at.front / (p * q), bend = (at.shortfall + p - q) / (p * q);
        return {{1 - at.cdf.whole, jet<K>(at.cdf.part.value(), density, density * bend) * -1, at.cdf.shift},
                at.front / (b * p)};
    }

    template <int K> Jet<K> terms(Range range) const { return count_terms<K>(*this, Counts(range, trials), SHORT_SUM); }

    Pack quantile(const Target &target) const
    {
        return count_quantile(*this, target, trials * p, trials * p * (1 - p), 1 - 2 * p, trials);
    }
};

struct NegativeBinomial {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack mu, dispersion;
    mutable BetaShapes memo;

    // -log1p(u) / dispersion, with u = dispersion * mu. In t = u / (1 + u), log1p(u) is t + t**2 / 2 + t**3 * cubic.
    Jet<2> log_of_none() const
    {
        static constexpr Series<15> series([](int k) { return 1.0 / (k + 3); });
        Pack u = dispersion * mu, shrink = 1 / (1 + u), t = u * shrink, mean = mu * shrink;
        Pack cubic = where(t < 0.1, series(t), (log1p(u) - t - 0.5 * t * t) / (t * t * t)), square = 0.5 + t * cubic;
        return jet<2>(-mean * (1 + t * square), -shrink, mean * mean * square, dispersion * shrink * shrink,
                      mean * shrink, -2 * mean * mean * mean * cubic);
    }

    template <int K> Jet<K> step(const Pack &j) const
    {
        Pack shrink = 1 / (1 + dispersion * mu), mean = mu * shrink, pull = dispersion * shrink;
        Pack rise = 1 + j * dispersion, share = j / rise;
        return jet<K>(rise * (1 / (j + 1)) * mean, shrink / mu, share - mean, pull * pull - 1 / (mu * mu),
                      -shrink * shrink, mean * mean - share * share);
    }

    // There the slopes of the incomplete beta function in the dispersion cancel.
    Mask is_near_poisson() const { return (dispersion * mu < 0.05) | (dispersion < 1e-4); }

    template <int K> AtCount<K> cdf(const Pack &count) const
    {
        Pack size = 1 / at_least(dispersion, 1e-35), inverse = 1 / (size + mu), x = size * inverse, y = mu * inverse;
        Pack b = K > 0 ? provided(~is_near_poisson(), count + 1) : count + 1;
        auto at = incomplete_beta<K / 2>(size, b, x, y, (mu - b) * x, memo);
        Jet<K> shape = jet<K>(size, 0, -size * size, 0, 0, 2 * size * size * size);
        Jet<K> logit = jet<K>(0, -1 / mu, -size, 1 / (mu * mu), 0, size * size);
        return {{at.cdf.whole, chain(shape, logit, at.terms()), at.cdf.shift}, at.front / ((size + count) * y)};
    }

    template <int K> Jet<K> terms(Range range) const
    {
        return count_terms<K>(*this, Counts(range, 1e300), where(is_near_poisson(), 1000, 2 * SHORT_SUM));
    }

    Pack quantile(const Target &target) const
    {
        return count_quantile(*this, target, mu, mu * (1 + dispersion * mu), 1 + 2 * dispersion * mu, 1e300);
    }
};

// Its masses are added up over the whole support, as multiples of the first.
struct BetaBinomial {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 3;
    Pack p, rho, trials;

    template <int K> Jet<K> step(const Pack &j) const
    {
        Pack rest = 1 - rho, left = at_least(trials - 1 - j, 0), q = 1 - p;
        Pack top = p * rest + j * rho, bottom = q * rest + left * rho;
        Jet<K> logs =
            logarithm(0, top, jet<K>(0, rest, j - p, 0, -1)) - logarithm(0, bottom, jet<K>(0, -rest, left - q, 0, 1));
        logs.value() = (trials - j) * top / ((j + 1) * bottom);
        return logs;
    }

    // The sums inside and outside the range, if there are at most `longest` trials.
    template <int K> void add_up(const Counts &counts, double longest, Jet<K> &inside, Jet<K> &outside) const
    {
        Pack last = provided((trials <= longest) & (counts.above < counts.through), trials), mass = 1;
        Jet<K> logs = inside = outside = jet<K>(0);
        for (double j = 0; any(j <= last); j++) {
            Jet<K> term = antilogarithm(where(j <= last, mass, 0), logs);
            Mask is_inside = (j > counts.above) & (j <= counts.through);
            inside = inside + where(is_inside, term, jet<K>(0));
            outside = outside + where(is_inside, jet<K>(0), term);
            Jet<K> next = step<K>(j);
            mass *= next.value();
            logs = logs + next;
        }
    }

    template <int K> Jet<K> terms(Range range) const
    {
        Jet<K> inside, outside;
        add_up(Counts(range, trials), K > 0 ? 2000 : 256, inside, outside); // the steps' rounding builds up
        Mask is_likely = inside.value() > outside.value();
        Jet<K> smaller = where(is_likely, outside * -1, inside), total = inside + outside;
        Jet<K> part = smaller * reciprocal(total);
        return provided((abs(part.value()) > 1e-280) & (total.value() < 1e200), log_mass(where(is_likely, 1, 0), part));
    }

    Pack quantile(const Target &target) const
    {
        Jet<0> total, none;
        add_up(Counts({}, trials), 2000, total, none);
        Pack first = provided(within(total.value(), 1, 1e280), 1 / total.value());
        return walk_to(target, 0, {0, jet<0>(first), 0}, first, [&](const Pack &j) { return step<0>(j).value(); });
    }
};

} // namespace
