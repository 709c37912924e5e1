// Log-densities along a linear predictor. They need no chain rule, and one exponential for each row.
#pragma once

#include "elementwise.hpp"

namespace {

// Calls add(place, predictor, weights, sums) over the rows. Spare lanes have weight 0.
template <class Add> inline void each_row(PredictedRows *rows, Add add)
{
    const double *predictor = rows->predictor, *weight = rows->weight;
    Sum sums[3];
    if (weight)
        each_place(0, rows->n, [&](auto at) { add(at, at.load(predictor, 0.0), at.load(weight, 0.0), sums); });
    else
        each_place(0, rows->n, [&](auto at) { add(at, at.load(predictor, 0.0), at.ones(), sums); });
    for (int j = 0; j < 3; j++)
        rows->sums[j] += total(sums[j].lanes);
}

template <int N> inline Group<N> held_exp(const Group<N> &x) { return exponential(clamp(x, -708, 709)); }

KERNEL void poisson_rows(PredictedRows *rows, const double *counts)
{
    double *slope = rows->slope, *curvature = rows->curvature;
    each_row(rows, [&](auto at, auto predictor, auto w, Sum *sums) {
        auto count = w * at.load(counts, 0.0), mean = w * held_exp(predictor);
        sums[0] += count * predictor - mean;
        at.store(slope, count - mean);
        at.store(curvature, 0.0 - mean);
    });
}

// In terms of the less likely outcome, whose probability keeps its digits.
KERNEL void binomial_rows(PredictedRows *rows, const double *counts, Operand trials)
{
    double *slope = rows->slope, *curvature = rows->curvature;
    auto run = [&](auto trials_at, auto add_logs) {
        each_row(rows, [&](auto at, auto predictor, auto w, Sum *sums) {
            auto size = partwise(absolute, predictor), n = trials_at(at), count = at.load(counts, 0.0);
            auto odds = exponential(0.0 - partwise(lesser, size, 708.0)), share = odds / (1.0 + odds);
            auto by_side = [](Vector v, Vector above, Vector below) { return v > 0.0 ? above : below; };
            auto rarer = w * partwise(by_side, predictor, n - count, count), expected = w * n * share;
            sums[0] += 0.0 - rarer * size;
            add_logs(w, n, odds, sums[0]);
            at.store(slope, partwise(by_side, predictor, expected - rarer, rarer - expected));
            at.store(curvature, expected * share - expected);
        });
    };
    auto shared = [n = *trials.data](auto at) { return at.all(n); };
    auto each_log = [](auto w, auto n, auto odds, Sum &sum) { sum += 0.0 - w * n * log1p_of_positive(odds); };
    if (trials.mask)
        return run([&](auto at) { return at.load(trials.data, 0.0); }, each_log);
    if (rows->weight)
        return run(shared, each_log);
    Vector product = splat(1); // of factors up to 2, so one logarithm serves the block
    run(shared, [&](auto w, auto, auto odds, Sum &) {
        for (Vector factor : (1.0 + w * odds).parts)
            product *= factor;
    });
    rows->sums[0] -= *trials.data * __builtin_log(fold(product, [](double a, double b) { return a * b; }));
}

// With t = 1 - 1 / spread, log(spread) = t + t**2 / 2 + t**3 / 3 + ..., which gives forms that hold at dispersion 0.
template <int N> struct NegativeBinomialRow {
    Group<N> shrink, ratio; // 1 and the mean, over the spread
    Group<N> value, slope, curvature; // in the dispersion

    NegativeBinomialRow(const Group<N> &count, const Group<N> &mean, const Group<N> &log_mean, double dispersion)
    {
        auto spread = 1.0 + dispersion * mean;
        shrink = 1.0 / spread, ratio = mean * shrink;
        auto log_spread = LogRatio(spread, Split(1), true).value();
        auto t = dispersion * ratio, t2 = t * t, square = ratio * ratio;
        auto even = (((t2 * (1.0 / 11) + 1.0 / 9) * t2 + 1.0 / 7) * t2 + 1.0 / 5) * t2 + 1.0 / 3;
        auto odd = (((t2 * (1.0 / 12) + 1.0 / 10) * t2 + 1.0 / 8) * t2 + 1.0 / 6) * t2 + 1.0 / 4;
        auto direct = (log_spread - t - 0.5 * t2) * (1 / (dispersion * dispersion * dispersion));
        auto choose = [](Vector v, Vector near, Vector far) { return v < 0.04 ? near : far; };
        auto cubic = partwise(choose, t, square * ratio * (even + t * odd), direct);
        auto gap = 0.5 * square + dispersion * cubic;
        value = count * (log_mean - log_spread) - (ratio + dispersion * gap);
        slope = gap - count * ratio, curvature = count * square - 2.0 * cubic;
    }
};

KERNEL void negative_binomial_rows(PredictedRows *rows, const double *counts, double dispersion)
{
    double *slope = rows->slope, *curvature = rows->curvature, *cross = rows->cross;
    Sum means;
    each_row(rows, [&](auto at, auto predictor, auto w, Sum *sums) {
        auto count = at.load(counts, 0.0), mean = held_exp(predictor);
        NegativeBinomialRow row(count, mean, predictor, dispersion);
        auto score = w * (count - mean) * row.shrink;
        sums[0] += w * row.value, sums[1] += w * row.slope, sums[2] += w * row.curvature, means += mean;
        at.store(slope, score);
        at.store(curvature, w * row.ratio * row.shrink * (-1.0 - dispersion * count));
        at.store(cross, 0.0 - score * row.ratio);
    });
    if (!(total(means.lanes) < 1e60 && dispersion < 1e30)) // the value would not show that they are out of range
        rows->sums[0] = __builtin_nan("");
}

// The deviance form, for a count that is large enough for three terms of Stirling's series.
template <int N> struct LargeNegativeBinomialRow {
    Group<N> value, slope, curvature; // in the dispersion, and without the Stirling remainder of its inverse

    LargeNegativeBinomialRow(const Group<N> &count, const Group<N> &mean, double dispersion)
    {
        auto remainder = [](auto w) { return w * (1.0 / 12 - w * w * (1.0 / 360 - w * w * (1.0 / 1260))); };
        auto spread = 1.0 + dispersion * count, own = 1.0 / spread, shrink = 1.0 / (1.0 + dispersion * mean);
        auto inverse = 1.0 / count, residual = (count - mean) * shrink, square = residual * residual;
        LogGap of_size(dispersion * residual, spread * shrink);
        LogGap of_count(0.0 - residual * inverse, spread * shrink * mean * inverse);
        auto w = dispersion * own; // the inverse of count + size
        auto remainder_slope = 1.0 / 12 - w * w * (1.0 / 120 - w * w * (1.0 / 252));
        auto remainder_curvature = w * (w * w * (1.0 / 63) - 1.0 / 60);
        value = remainder(w) - remainder(inverse) - square * (of_count.scaled * inverse + dispersion * of_size.scaled)
                - 0.5 * LogRatio(6.283185307179586 * count * spread, Split(1), true).value();
        slope = own * (own * remainder_slope - 0.5 * count) + square * of_size.scaled;
        curvature = own * own * (own * own * remainder_curvature + count * (0.5 * count - 2.0 * own * remainder_slope))
                    + square * shrink * (residual * of_size.slope - 2.0 * mean * of_size.scaled);
    }
};

KERNEL void negative_binomial_terms(const double *counts, Operand means, double dispersion, double large, ptrdiff_t n,
                                    double *out, ptrdiff_t stride)
{
    auto choose = [=](Vector count, Vector below, Vector above) { return count < large ? below : above; };
    each_place(0, n, [&](auto at) {
        auto count = at.load(counts, 0.0), mean = means.mask ? at.load(means.data, 1.0) : at.all(*means.data);
        NegativeBinomialRow row(count, mean, LogRatio(mean, Split(1), true).value(), dispersion);
        Bits are_large = {};
        for (Vector each : count.parts)
            are_large |= (Bits)(each >= large);
        if (any_bits(are_large)) {
            LargeNegativeBinomialRow other(partwise(greater, count, large), mean, dispersion);
            row.value = partwise(choose, count, row.value, other.value);
            row.slope = partwise(choose, count, row.slope, other.slope);
            row.curvature = partwise(choose, count, row.curvature, other.curvature);
        }
        at.store(out, row.value);
        if (stride == 0)
            return;
        auto inverse = 1.0 / mean, residual = (count - mean) * row.shrink;
        at.store(out + stride, residual * inverse);
        at.store(out + 2 * stride, row.slope);
        auto bend = dispersion - count * inverse * (inverse + 2 * dispersion);
        at.store(out + 3 * stride, bend * row.shrink * row.shrink);
        at.store(out + 4 * stride, 0.0 - residual * row.shrink);
        at.store(out + 5 * stride, row.curvature);
    });
}

KERNEL void weibull_rows(PredictedRows *rows, const double *logs, const double *events, double origin, double shape)
{
    double *slope = rows->slope, *curvature = rows->curvature, *cross = rows->cross;
    each_row(rows, [&](auto at, auto predictor, auto w, Sum *sums) {
        auto z = shape * (at.load(logs, -origin) - (predictor - origin)), power = w * held_exp(z);
        auto event = events ? w * at.load(events, 0.0) : w, residual = event - power, bent = residual - power * z;
        sums[0] += event * z - power;
        sums[1] += residual * z;
        sums[2] += bent * z;
        at.store(slope, -shape * residual);
        at.store(curvature, -shape * shape * power);
        at.store(cross, -shape * bent);
    });
}

KERNEL void normal_rows(PredictedRows *rows, const double *x, double origin, double sigma)
{
    double *slope = rows->slope, *curvature = rows->curvature, *cross = rows->cross;
    const double precision = 1 / (sigma * sigma);
    each_row(rows, [&](auto at, auto predictor, auto w, Sum *sums) {
        auto residual = at.load(x, -origin) - (predictor - origin), score = w * precision * residual;
        sums[1] += score * residual;
        at.store(slope, score);
        at.store(curvature, -precision * w);
        at.store(cross, -2.0 * score);
    });
}

} // namespace
