// Laws without parameters. Each has its log-density and log tails at a finite y, with two derivatives in y, and its
// quantiles. Unlike the kernels beside them, they refuse nothing, so they need no scalar twins.
#pragma once

#include "solving.hpp"

namespace {

constexpr double ENDLESS = __builtin_inf(), LOG_2 = 0.6931471805599453;

using Curve = Jet<1>;

// The C library answers for the rows that a vector function has refused.
__attribute__((noinline, cold)) Pack mend(Pack found, const Pack &x, double (*function)(double))
{
    for (int part = 0; part < PARTS; part++)
        for (int lane = 0; lane < LANES; lane++)
            if (found.parts[part][lane] != found.parts[part][lane])
                found.parts[part][lane] = function(x.parts[part][lane]);
    return found;
}

inline Mask is_nan(const Pack &x) { return ~(x == x); }

ROUTINE Pack any_exp(const Pack &x)
{
    Pack found = exp(x);
    return any(is_nan(found)) ? mend(found, x, [](double each) { return __builtin_exp(each); }) : found;
}

ROUTINE Pack any_log(const Pack &x)
{
    Pack found = log(x);
    return any(is_nan(found)) ? mend(found, x, [](double each) { return __builtin_log(each); }) : found;
}

// expm1(x) / x, for |x| <= 1/2.
inline Pack near_exprel(const Pack &x)
{
    static constexpr Series<15> series([](int k) { return 1 / factorial(k + 1); });
    return series(x);
}

// The two tails at a quantile. Of `lower` and `upper`, the smaller is exact.
struct Masses {
    Pack lower, upper;

    Masses(const Target &target)
        : lower(where(target.upper, 1 - target.mass, target.mass)),
          upper(where(target.upper, target.mass, 1 - target.mass))
    {
    }
    Masses(const Pack &lower, const Pack &upper) : lower(lower), upper(upper) {}

    Masses mirrored() const { return {upper, lower}; }
    Pack cumulative_hazard() const { return where(lower < 0.5, lower - (1 - upper), 0) / upper - any_log(upper); }
};

inline Curve mirrored(const Curve &f) { return jet<1>(f.value(), -f.slope(0), f.curvature(0, 0)); }

// The tail whose logarithm keeps its digits even near 0, so that any range can be a difference of two.
enum Tail { NEITHER, LOWER, UPPER };

struct StandardExponential {
    static constexpr Tail EXACT_TAIL = UPPER;
    static constexpr double LEAST = 0;

    static Curve density(const Pack &y) { return jet<1>(-y, -1); }
    static Curve upper(const Pack &y) { return jet<1>(-y, -1); }

    static Curve lower(const Pack &y)
    {
        Pack survival = any_exp(-y), mass = where(y < 0.5, y * near_exprel(-y), 1 - survival), odds = survival / mass;
        return jet<1>(any_log(mass) + where(y < 0.5, 0, (1 - mass) - survival) / mass, odds, -odds * (1 + odds));
    }

    static Pack quantile(const Masses &masses) { return masses.cumulative_hazard(); }
};

struct StandardGumbel {
    static constexpr Tail EXACT_TAIL = LOWER;
    static constexpr double LEAST = -ENDLESS;

    static Curve density(const Pack &y)
    {
        Pack power = any_exp(-y);
        return jet<1>(-y - power, power - 1, -power);
    }

    static Curve lower(const Pack &y)
    {
        Pack power = any_exp(-y);
        return jet<1>(-power, power, -power);
    }

    // Where the power is small, it is taken out of the tail, since it may have underflowed.
    static Curve upper(const Pack &y)
    {
        Pack power = at_most(any_exp(-y), 800), below = any_exp(-power);
        Mask is_small = power < 0.5;
        Pack rest = where(is_small, near_exprel(-power), 1 - below), inverse = 1 / rest;
        Pack hazard = where(is_small, 1, power) * below * inverse;
        return jet<1>(log(rest) + where(is_small, -y, ((1 - rest) - below) * inverse), -hazard,
                      hazard * (1 - hazard - power));
    }

    static Pack quantile(const Masses &masses) { return -any_log(masses.mirrored().cumulative_hazard()); }
};

struct StandardLogistic {
    static constexpr Tail EXACT_TAIL = NEITHER;
    static constexpr double LEAST = -ENDLESS;

    static Curve density(const Pack &y)
    {
        Pack odds = any_exp(-abs(y)), larger = 1 / (1 + odds), slope = (1 - odds) * larger;
        return jet<1>(-abs(y) - 2 * log(1 + odds), where(y < 0, slope, -slope), -2 * odds * larger * larger);
    }

    static Curve lower(const Pack &y)
    {
        Pack odds = any_exp(-abs(y)), larger = 1 / (1 + odds);
        return jet<1>(at_most(y, 0) - log1p(odds), where(y < 0, 1, odds) * larger, -odds * larger * larger);
    }

    static Curve upper(const Pack &y) { return mirrored(lower(-y)); }

    static Pack quantile(const Masses &masses)
    {
        Pack smaller = at_most(masses.lower, masses.upper);
        Pack size = either(
            smaller < 1e-20, [&] { return -any_log(smaller); }, [&] { return log1p((1 - 2 * smaller) / smaller); });
        return where(masses.lower < 0.5, -size, size);
    }
};

struct StandardLaplace {
    static constexpr Tail EXACT_TAIL = NEITHER;
    static constexpr double LEAST = -ENDLESS;

    static Curve density(const Pack &y) { return jet<1>(-abs(y) - LOG_2, where(y < 0, 1, where(y > 0, -1, 0))); }

    static Curve lower(const Pack &y)
    {
        Pack above = 0.5 * any_exp(-abs(y)), odds = above / (1 - above);
        return where(y <= 0, jet<1>(y - LOG_2, 1), jet<1>(log1p(-above), odds, -odds * (1 + odds)));
    }

    static Curve upper(const Pack &y) { return mirrored(lower(-y)); }

    static Pack quantile(const Masses &masses)
    {
        Pack logs = any_log(2 * at_most(masses.lower, masses.upper));
        return where(masses.lower < 0.5, logs, 0 - logs);
    }
};

} // namespace
