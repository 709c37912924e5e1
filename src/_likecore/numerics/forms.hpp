// The passes over all the forms that each step of optimize/active_set.pyx makes.
#pragma once

#include "kernels.h"
#include "vectors.hpp"

namespace {

constexpr double NEVER = __builtin_inf();

inline Vector vector_at(const Place<1> &place, const double *source, double fill = 0)
{
    return place.load(source, fill).parts[0];
}

KERNEL int slide_forms(Forms forms, const double *rates, double step, ptrdiff_t held, double *out)
{
    Bits ties = {};
    each_vector(0, forms.n, [&](auto at) {
        const Vector before = vector_at(at, forms.levels), after = before + step * vector_at(at, rates);
        const Vector room = vector_at(at, forms.below) == NEVER ? after : absolute(after);
        const auto is_held = at.indices().parts[0] == double(held);
        ties |= (Bits)((room <= 0) & (before != 0) & ~is_held);
        at.store(out, {is_held ? splat(0) : after});
    });
    return any_bits(ties) != 0;
}

KERNEL double slope_forms(Forms forms, const double *counted, double *slopes)
{
    Vector sum = {};
    each_vector(0, forms.n, [&](auto at) {
        const Vector level = vector_at(at, forms.levels);
        const Vector above = level > 0 ? vector_at(at, forms.above) : splat(0);
        const Vector slope = level < 0 ? vector_at(at, forms.below) : above;
        sum += slope * level * (counted ? vector_at(at, counted) : splat(1));
        at.store(slopes, {slope});
    });
    return total(sum);
}

// The first of the least steps that `step_at` gives.
template <class Step> inline ptrdiff_t earliest(ptrdiff_t n, Step step_at)
{
    Vector least = splat(NEVER), places = splat(-1);
    each_vector(0, n, [&](auto at) {
        const Vector step = step_at(at);
        places = step < least ? at.indices().parts[0] : places, least = lesser(step, least);
    });
    const double found = fold(least, [](double a, double b) { return a < b ? a : b; });
    return fold(least == found ? places : splat(NEVER), [](double a, double b) { return a < b ? a : b; });
}

KERNEL ptrdiff_t cross_forms(Forms forms, const double *rates, double slope, double least_rate, double *steps)
{
    return earliest(forms.n, [&](auto at) {
        const Vector level = vector_at(at, forms.levels), rate = vector_at(at, rates);
        const Vector below = vector_at(at, forms.below), above = vector_at(at, forms.above), step = -level / rate;
        const auto crosses = ((level > 0) != (level + rate > 0)) & (below > above);
        const auto is_slight = (below - above) * absolute(rate) < slope;
        const auto counts = (absolute(rate) > least_rate) | (below < NEVER);
        at.store(steps, {(crosses & is_slight) ? step : splat(NEVER)});
        return (crosses & ~is_slight & counts & (step < 1)) ? step : splat(NEVER);
    });
}

KERNEL ptrdiff_t first_wall(const double *levels, const double *rates, ptrdiff_t n, double least_rate)
{
    return earliest(n, [&](auto at) {
        const Vector rate = vector_at(at, rates);
        return rate < -least_rate ? -vector_at(at, levels) / rate : splat(NEVER);
    });
}

KERNEL void eliminate(const double *pivot, ptrdiff_t n, double factor, double cancelled, double *column)
{
    each_vector(0, n, [&](auto at) {
        const Vector before = vector_at(at, column), after = before - factor * vector_at(at, pivot);
        at.store(column, {absolute(after) > cancelled * absolute(before) ? after : splat(0)});
    });
}

KERNEL void weigh_forms(const double *levels, ptrdiff_t n, double *out)
{
    each_place(0, n, [&](auto at) { at.store(out, 1.0 / (1.0 + at.load(levels, 0.0) * at.load(levels, 0.0))); });
}

KERNEL void log_slopes(const double *levels, const double *weights, ptrdiff_t n, double *slopes, double *bends)
{
    each_place(0, n, [&](auto at) {
        const auto inverse = 1.0 / at.load(levels, 1.0), slope = at.load(weights, 0.0) * inverse;
        at.store(slopes, slope), at.store(bends, slope * inverse);
    });
}

} // namespace
