// From a distribution function to the log-probability of a range, and to a quantile.
#pragma once

#include "incomplete.hpp"

namespace {

// The least share of its operands that a difference may be: for sums of terms, and for what must be nearly exact.
constexpr double LEAST_SHARE = 0.005, LEAST_EXACT_SHARE = 0.075;

// Either end may be null, where the rows are tails.
struct Range {
    const Pack *above, *through;
};

template <int K> inline Jet<K> log_mass(const Pack &whole, const Jet<K> &part)
{
    Pack size = whole + part.value();
    Jet<K> logs = logarithm(log_of_sum(whole, part.value()), size, part);
    return provided(size > (K > 0 ? 1e-120 : 1e-290), logs); // the derivatives underflow first
}

// Whether neither tail has cancelled. A logarithm near 0 needs the other tail's digits.
inline Mask is_exact(const Pack &whole, const Pack &part)
{
    Pack least = LEAST_EXACT_SHARE * abs(part);
    return (whole + part > least) & ((1 - whole) - part >= least);
}

template <int K, class Function> inline Jet<K> from_cdf(Range range, Function cdf_at)
{
    Cdf<K> ends[2] = {{0, jet<K>(0), -1e300}, {1, jet<K>(0), -1e300}};
    Mask is_far = {};
    int count = range.through ? 2 : 1;
#pragma GCC unroll 1
    for (int end = range.above ? 0 : 1; end < count; end++) {
        ends[end] = cdf_at(end ? *range.through : *range.above);
        is_far = is_far | (ends[end].shift < 0);
    }
    Pack whole = ends[1].whole - ends[0].whole, shift = 0;
    if (any(is_far)) {
        shift = where(whole == 0, at_least(ends[0].shift, ends[1].shift), 0);
        for (Cdf<K> &end : ends)
            end.part = end.part * where(end.shift - shift < -660, 0, exp(end.shift - shift));
        shift = K > 0 ? provided(shift > -1e5, shift) : shift; // beyond that, the Hessian cancels
    }
    Jet<K> part = ends[1].part - ends[0].part, logs = log_mass(whole, part);
    logs.value() += shift;
    if (K == 0 && !(range.above && range.through))
        return provided(is_exact(whole, part.value()), logs);
    return provided(whole + part.value() > LEAST_SHARE * (abs(ends[0].part.value()) + abs(ends[1].part.value())), logs);
}

template <int K, class Function> inline Jet<K> from_cumulative_hazard(Range range, Function hazard_at)
{
    auto checked = [&](const Pack &x) {
        Jet<K> hazard = hazard_at(x);
        return provided(hazard.value() > 1e-290, hazard);
    };
    Jet<K> before = range.above ? checked(*range.above) : jet<K>(0);
    if (!range.through)
        return before * -1;
    Jet<K> during = checked(*range.through) - before;
    Pack survival = where(during.value() > 750, 0, exp(-during.value()));
    Mask is_likely = survival < 0.5;
    Pack part = where(is_likely, -survival, -expm1(-during.value(), survival));
    Jet<K> logs = log_mass(where(is_likely, 1, 0), chain(during, part, survival, -survival));
    return provided(during.value() > LEAST_SHARE * before.value(), logs - before);
}

// The smaller tail at a quantile.
struct Target {
    Pack mass;
    Mask is_complement, upper;

    Target(const Pack &given, bool is_upper)
    {
        is_complement = given > 0.5, upper = is_upper ? ~is_complement : is_complement;
        mass = where(is_complement, 1 - given, given);
        mass = provided(mass > 1e-280, mass);
    }

    Pack with_sign(const Pack &size) const { return where(upper, size, -size); }

    // Of the normal's upper tail, within 5e-4 (Hastings).
    static Pack rough_size(const Pack &log_mass)
    {
        Pack t = sqrt(-2 * log_mass);
        return t - polynomial({2.515517, 0.802853, 0.010328}, t) / polynomial({1.0, 1.432788, 0.189269, 0.001308}, t);
    }

    Pack rough_normal() const { return with_sign(rough_size(log(mass))); }

    Pack normal() const
    {
        Pack target = log(mass), z = rough_size(target);
        for (int turn = 0; turn < 2; turn++) { // Halley's method on the log tail
            Pack scaled = scaled_normal_tail(z), miss = log(scaled) - 0.5 * z * z - target, run = scaled * SQRT_2PI;
            z += miss * run / (1 + 0.5 * miss * (1 - z * run));
        }
        return where(mass == 0.5, 0, with_sign(z));
    }

    // In standard deviations from the mean, for a law of this skewness (Wilson and Hilferty).
    Pack rough_skewed(const Pack &skewness) const
    {
        Pack sixth = skewness * (1.0 / 6), z = rough_normal() - sixth;
        z = where(sixth * z < -1, -1 / sixth, z);
        Pack lean = sixth * z;
        return z * (1 + lean * (1 + lean * (1.0 / 3)));
    }

    Pack cumulative_hazard() const { return 0 - log_of_sum(where(upper, 0, 1), with_sign(mass)); }
};

// Halley's method on the log tail, in a variable v in which the density is log-concave, so that any start will do.
// cdf_at(x) is an Incomplete, and moved(x, step) is the x that is a step further in v.
template <class Function, class Move> inline Pack solve_for(const Target &target, Pack x, Function cdf_at, Move moved)
{
    Mask wanted = ~Mask{};
    for (int turn = 0; turn < 10 && any(wanted); turn++) {
        Incomplete<0> at = cdf_at(x);
        Pack part = provided(at.cdf.shift == 0, at.cdf.part.value()),
             tail = where(target.upper, (1 - at.cdf.whole) - part, at.cdf.whole + part);
        Pack miss = log(tail / target.mass), slope = -target.with_sign(at.front) / tail, step = -miss / slope;
        step /= at_most(at_least(1 + 0.5 * step * (at.shortfall - slope), 0.5), 4);
        Mask is_far = abs(miss) + abs(step) * (1 + abs(at.shortfall)) > 5e-6;
        x = where(wanted, provided(is_far | is_exact(at.cdf.whole, part), moved(x, step)), x);
        wanted = wanted & is_far;
    }
    return provided(~wanted, x);
}

// From a count, with its distribution function and its mass, one count at a time. ratio(j) is P(j + 1) / P(j).
// A mass that rounding could put on either side of a step is refused.
template <class Ratio> inline Pack walk_to(const Target &target, Pack count, const Cdf<0> &cdf, Pack mass, Ratio ratio)
{
    Pack wholes = provided(cdf.shift == 0, cdf.whole - where(target.upper, 1, 0));
    Pack surplus = wholes + cdf.part.value() + target.with_sign(target.mass);
    Pack margin = 1e-11 * (abs(wholes) + abs(cdf.part.value()) + target.mass) + where(target.is_complement, 2e-16, 0);
    Mask rises = surplus < 0;
    for (int steps = 0; steps < 4 * MOST_STEPS; steps++) {
        Mask up = rises & (surplus < 0), down = ~rises & (surplus >= mass) & (count > 0);
        if (!any(up | down))
            break;
        count -= where(down, 1, 0);
        surplus -= where(down, mass, 0);
        Pack growth = ratio(count);
        mass = where(up, mass * growth, where(down, mass / growth, mass));
        count += where(up, 1, 0);
        surplus += where(up, mass, 0);
    }
    return provided((surplus > margin) & ((mass - surplus > margin) | (count == 0)), count);
}

} // namespace
