// The laws of standard.h. The build defines LANES and TABLE for each instruction set.
#include "standard.h"

#include "generalized_gamma.hpp"
#include "rows.hpp"

namespace {

using Gumbel = Along<StandardGumbel, Linear>;
using GEV = Along<StandardGumbel, Bent>;
using GeneralizedPareto = Along<StandardExponential, BentFromThreshold>;
using Logistic = Along<StandardLogistic, Linear>;
using LogLogistic = Along<StandardLogistic, Logarithmic>;
using Pareto = Along<StandardExponential, Logarithmic>;

// No quadrature could cross its kink, so an interval that holds mu is the sum of its two sides.
struct Laplace : Along<StandardLaplace, Linear> {
    template <int K> Jet<K> terms(Range range) const
    {
        Jet<K> plain = Along::terms<K>(range);
        if (!(range.above && range.through))
            return plain;
        auto side = [&](const Jet<K> &distance) {
            Pack beyond = any_exp(-distance.value());
            return chain(distance, -expm1(-distance.value(), beyond), beyond, -beyond) * 0.5;
        };
        Jet<K> mass = side(y_at<K>(*range.above) * -1) + side(y_at<K>(*range.through));
        Mask holds_mu = (*range.above <= mu) & (mu <= *range.through) & (mass.value() < 0.5);
        return where(holds_mu, logarithm(log(mass.value()), mass.value(), mass), plain);
    }
};

struct Uniform {
    static constexpr int PARAMETERS = 2, ARGUMENTS = 2;
    Pack low, high;
    mutable LogMemo log_of;

    // The terms of the log of a length, whose slopes in `low` and `high` are -a and b.
    template <int K> static Jet<K> log_length(const Pack &value, const Pack &length, const Pack &a, const Pack &b)
    {
        return logarithm(value, length, jet<K>(0, -a, b));
    }

    template <int K> Jet<K> density(const Pack &x) const
    {
        Pack value = where((x < low) | (x > high) | (high <= low), ENDLESS, provided(x == x, log_of(high - low)));
        return jet<K>(0) - log_length<K>(value, high - low, 1, 1);
    }

    template <int K> Jet<K> terms(Range range) const
    {
        Pack start = range.above ? at_least(*range.above, low) : low;
        Pack end = range.through ? at_most(*range.through, high) : high;
        Pack width = high - low, inside = at_least(end - start, 0), outside = (start - low) + (high - end);
        Mask is_small = inside < outside;
        Pack smaller = at_most(inside, outside) / width, share = where(is_small, smaller, 1 - smaller);
        Pack value = where(width <= 0, -ENDLESS, any_log(share) + where(is_small, 0, (1 - share) - smaller));
        return log_length<K>(value, end - start, where(start == low, 1, 0), where(end == high, 1, 0)) -
               log_length<K>(0, width, 1, 1);
    }

    template <int K> Jet<K> tail(const Pack &x, bool upper) const
    {
        return terms<K>({upper ? &x : nullptr, upper ? nullptr : &x});
    }

    Pack quantile(const Masses &masses) const
    {
        return where(masses.lower < 0.5, low + (high - low) * masses.lower, high - (high - low) * masses.upper);
    }
};

// Stores `terms_at(family, x)` for each pack of rows.
template <class Family, int K, class Function>
ROUTINE void put_terms(const double *x, ptrdiff_t rows, const Argument *arguments, double *out, ptrdiff_t stride,
                       Function terms_at)
{
    Family family;
    for (ptrdiff_t first = 0; first < rows; first += PACKED) {
        Rows some = {first, rows - first};
        Jet<K> terms = terms_at(some.load(arguments, family), some.load(x));
        for (int t = 0; t < Jet<K>::SIZE; t++)
            some.store(out + t * stride, terms.terms[t]);
    }
}

template <class Family, int K = Family::PARAMETERS>
void densities(const double *x, ptrdiff_t rows, const Argument *arguments, int order, double *out, ptrdiff_t stride)
{
    if (K > 0 && order == 0)
        return densities<Family, 0>(x, rows, arguments, order, out, stride);
    put_terms<Family, K>(x, rows, arguments, out, stride,
                         [](const Family &family, const Pack &at) { return family.template density<K>(at); });
}

template <class Family, int K = Family::PARAMETERS>
void tails(const double *x, ptrdiff_t rows, int upper, const Argument *arguments, int order, double *out,
           ptrdiff_t stride)
{
    if (K > 0 && order == 0)
        return tails<Family, 0>(x, rows, upper, arguments, order, out, stride);
    put_terms<Family, K>(x, rows, arguments, out, stride,
                         [=](const Family &family, const Pack &at) { return family.template tail<K>(at, upper); });
}

// Unlike a `Target`, which refuses the least masses, `Masses` can hold any.
template <class Family>
ROUTINE void closed_quantiles(const double *mass, ptrdiff_t rows, int upper, const Argument *arguments, double *out)
{
    Family family;
    for (ptrdiff_t first = 0; first < rows; first += PACKED) {
        Rows some = {first, rows - first};
        Pack given = some.load(mass);
        Masses masses(given, 1 - given);
        Pack found = some.load(arguments, family).quantile(upper ? masses.mirrored() : masses);
        some.store(out, provided((given > 0) & (given < 1), found));
    }
}

} // namespace

#define LAW(Family, quantiles) {{#Family, ranges<Family>, quantiles<Family>}, densities<Family>, tails<Family>}

extern "C" const StandardLaw TABLE[] = {
    LAW(GEV, closed_quantiles),      LAW(GeneralizedGamma, quantiles), LAW(GeneralizedPareto, closed_quantiles),
    LAW(Gumbel, closed_quantiles),   LAW(Laplace, closed_quantiles),   LAW(LogLogistic, closed_quantiles),
    LAW(Logistic, closed_quantiles), LAW(Pareto, closed_quantiles),    LAW(Uniform, closed_quantiles),
    {},
};
