// An axis takes x to the variable y of a standard law, and back. It begins with the family's arguments, in their
// order. K is the number of its parameters, or 0 for the value alone.
#pragma once

#include "standard_laws.hpp"

namespace {

template <int K> struct Image {
    Jet<K> y;         // infinite at an end of the axis, and beyond it
    Jet<K> log_slope; // of y in x
    Pack at_end;      // the log-density where y is infinite

    Image(const Jet<K> &y, const Jet<K> &log_slope, const Pack &at_end = -ENDLESS)
        : y(y), log_slope(log_slope), at_end(at_end)
    {
    }
};

// Remembers a logarithm, since rows usually share their scale.
struct LogMemo {
    Pack last = -1, known = 0;

    Pack operator()(const Pack &x)
    {
        if (any(~(x == last)))
            last = x, known = any_log(x);
        return known;
    }
};

// y = (x - mu) / sigma
struct Linear {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack mu, sigma;
    mutable LogMemo log_of;

    template <int K> Image<K> image(const Pack &x) const
    {
        Pack z = (x - mu) / sigma, unit = 1 / sigma, square = unit * unit;
        return {jet<K>(z, -unit, -z * unit, 0, square, 2 * z * square), jet<K>(-log_of(sigma), 0, -unit, 0, 0, square)};
    }

    Pack x_at(const Pack &y) const { return mu + sigma * y; }
};

// y = shape * log(x / scale)
struct Logarithmic {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack shape, scale;
    mutable LogMemo log_of_shape, log_of_scale;

    template <int K> Image<K> image(const Pack &x) const
    {
        Pack ratio = x / scale, unit = 1 / scale, inverse = 1 / shape, constant = log_of_shape(shape);
        Pack logs = either(
            within(ratio, 1e-290, 1e290) & within(x, 1e-280, 1e300),
            [&] { return log(ratio) + residual(x, ratio, scale) / x; },
            [&] { return any_log(at_least(x, 0)) - log_of_scale(scale); });
        constant -= log_of_scale(scale);
        // Towards 0 a density with an exponential tail in y goes as x**(shape - 1).
        Pack at_zero = where(shape == 1, constant, where(shape < 1, ENDLESS, -ENDLESS));
        return {jet<K>(shape * logs, logs, -shape * unit, 0, -unit, shape * unit * unit),
                jet<K>(constant - logs, inverse, 0, -inverse * inverse), where(x == 0, at_zero, -ENDLESS)};
    }

    Pack x_at(const Pack &y) const
    {
        Pack logs = y / shape;
        return either(
            abs(logs) < 600, [&] { return scale * exp(logs); }, [&] { return any_exp(logs + log_of_scale(scale)); });
    }
};

// y = log1p(xi * z) / xi with z = (x - mu) / sigma, which is z at xi = 0. Returns it with log1p(xi * z), in z and xi.
struct Bend {
    Jet<2> y, log_base;
    Pack z, at_end;

    template <int K> static Bend at(const Pack &x, const Pack &mu, const Pack &sigma, const Pack &xi, const Pack &logs)
    {
        Pack gap = x - mu, z = gap / sigma, u = where(xi == 0, 0, xi * z), base = 1 + u, lost = u - (base - 1);
        Pack at_end = -ENDLESS;
        if (any(u < -0.75)) { // near the end of the support, the roundings of z would be all that is left
            Pack of_mu = gap - x, gap_lost = (x - (gap - of_mu)) - (mu + of_mu);
            Mask is_near = within(u, -2, -0.75);
            base = where(is_near, (residual(sigma, -xi, gap) + xi * gap_lost) / sigma, base);
            lost = where(is_near, 0, lost);
            at_end = where((base == 0) & (xi <= -1), where(xi == -1, -logs, ENDLESS), -ENDLESS);
        }
        Pack inverse = 1 / base, log_base = log(base) + lost * inverse, per_xi = 1 / xi;
        if (any(is_nan(log_base))) {
            Pack huge = any_log(abs(xi)) + any_log(abs(gap)) - logs, tiny = any_log(at_least(base, 0));
            log_base = where(is_nan(log_base), where(base > 1, huge, tiny), log_base);
        }
        Pack y = where(abs(u) < 1e-17, z, log_base * per_xi), by_xi = 0, bend = 0, ratio = z * inverse;
        if (K > 0) { // the recurrence for the derivatives in xi cancels near u = 0, unless it runs backwards
            static constexpr Series<13> series([](int k) { return (k + 1.0) * (k + 2) / (k + 3); });
            Mask is_small = abs(u) < 0.05;
            bend = z * z * z * series(-u);
            by_xi = where(is_small, -0.5 * (ratio * ratio + xi * bend), (ratio - y) * per_xi);
            bend = where(is_small, bend, -(ratio * ratio + 2 * by_xi) * per_xi);
        }
        Pack rate = xi * inverse;
        return {jet<2>(y, inverse, by_xi, -rate * inverse, -ratio * inverse, bend),
                jet<2>(log_base, rate, ratio, -rate * rate, inverse * inverse, -ratio * ratio), z, at_end};
    }

    // x - mu, at this y.
    static Pack gap_at(const Pack &y, const Pack &sigma, const Pack &xi)
    {
        Pack u = xi * y;
        return where(abs(u) < 0.5, sigma * (y * near_exprel(u)), sigma * (any_exp(u) - 1) / xi);
    }
};

// From terms in z and a shape to those in mu, sigma and that shape.
template <int K> inline Jet<K> locate(const Jet<2> &f, const Pack &z, const Pack &unit)
{
    Pack slope = f.slope(0) * unit, bend = f.curvature(0, 0) * unit, cross = f.curvature(1, 0) * unit;
    return jet<K>(f.value(), -slope, -z * slope, f.slope(1), bend * unit, (z * bend + slope) * unit,
                  z * (z * bend + 2 * slope) * unit, -cross, -z * cross, f.curvature(1, 1));
}

struct Bent {
    static constexpr int PARAMETERS = 3, ARGUMENTS = 3;
    Pack mu, sigma, xi;
    mutable LogMemo log_of;

    template <int K> Image<K> image(const Pack &x) const
    {
        Pack unit = 1 / sigma, logs = log_of(sigma);
        Bend bend = Bend::at<K>(x, mu, sigma, xi, logs);
        return {locate<K>(bend.y, bend.z, unit),
                jet<K>(-logs, 0, -unit, 0, 0, 0, unit * unit) - locate<K>(bend.log_base, bend.z, unit), bend.at_end};
    }

    Pack x_at(const Pack &y) const { return mu + Bend::gap_at(y, sigma, xi); }
};

// The same, from a known location.
struct BentFromThreshold {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 3;
    Pack sigma, xi, threshold;
    mutable LogMemo log_of;

    template <int K> Image<K> image(const Pack &x) const
    {
        Pack unit = 1 / sigma, logs = log_of(sigma);
        Bend bend = Bend::at<K>(x, threshold, sigma, xi, logs);
        auto without_mu = [&](const Jet<2> &f) {
            Jet<3> all = locate<3>(f, bend.z, unit);
            return jet<K>(all.value(), all.slope(1), all.slope(2), all.curvature(1, 1), all.curvature(2, 1),
                          all.curvature(2, 2));
        };
        return {without_mu(bend.y), jet<K>(-logs, -unit, 0, unit * unit) - without_mu(bend.log_base), bend.at_end};
    }

    Pack x_at(const Pack &y) const { return threshold + Bend::gap_at(y, sigma, xi); }
};

template <int K> inline Jet<K> chain(const Jet<K> &y, const Curve &f)
{
    return chain(y, f.value(), f.slope(0), f.curvature(0, 0));
}

// The terms of the log of a difference, from those of the two logs. It refuses what would cancel.
template <int K> inline Jet<K> log_difference(const Jet<K> &larger, const Jet<K> &smaller, bool are_exact = false)
{
    Jet<K> gap = larger - smaller;
    Pack size = 1 - 0.1 * larger.value();
    Mask is_clear = gap.value() > LEAST_SHARE * (are_exact ? at_most(size, 1e-3 - smaller.value()) : size);
    Jet<K> rest = chain(gap, StandardExponential::lower(at_least(at_most(gap.value(), 600), 1e-100)));
    return where(gap.value() > 600, larger, provided(is_clear, larger + rest));
}

// The family in which y has this law.
template <class Standard, class Axis> struct Along : Axis {
    template <int K> Jet<K> density(const Pack &x) const
    {
        Image<K> image = Axis::template image<K>(x);
        const Pack &y = image.y.value();
        Jet<K> terms = chain(image.y, Standard::density(y)) + image.log_slope;
        terms.value() = where(y < Standard::LEAST, -ENDLESS, where(abs(y) == ENDLESS, image.at_end, terms.value()));
        return terms;
    }

    template <int K> static ROUTINE Jet<K> tail_at(const Jet<K> &y, bool upper)
    {
        Mask is_below = y.value() <= Standard::LEAST, is_above = y.value() == ENDLESS;
        Jet<K> terms = chain(y, upper ? Standard::upper(y.value()) : Standard::lower(y.value()));
        if (any(is_below | is_above))
            terms = where(is_below | is_above, jet<K>(where(upper ? is_below : is_above, 0, -ENDLESS)), terms);
        return terms;
    }

    template <int K> ROUTINE Jet<K> y_at(const Pack &x) const { return Axis::template image<K>(x).y; }
    template <int K> Jet<K> tail(const Pack &x, bool upper) const { return tail_at(y_at<K>(x), upper); }

    template <int K> Jet<K> terms(Range range) const
    {
        if (!(range.above && range.through))
            return tail<K>(range.above ? *range.above : *range.through, range.above);
        Jet<K> start = y_at<K>(*range.above), end = y_at<K>(*range.through);
        if constexpr (Standard::EXACT_TAIL == NEITHER) { // the law is symmetric, so the smaller tails are lower ones
            Mask is_high = start.value() > 0.5;
            return log_difference(tail_at(where(is_high, start * -1, end), false),
                                  tail_at(where(is_high, end * -1, start), false));
        } else if constexpr (Standard::EXACT_TAIL == LOWER) {
            return log_difference(tail_at(end, false), tail_at(start, false), true);
        } else {
            return log_difference(tail_at(start, true), tail_at(end, true), true);
        }
    }

    Pack quantile(const Masses &masses) const { return Axis::x_at(Standard::quantile(masses)); }
};

} // namespace
