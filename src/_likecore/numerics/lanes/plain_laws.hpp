// Plain samples whose mean is one estimate, which leaves one equation for the other. It has at most one root.
// Each sample is summed on its own, and then the equations are solved with a sample to each lane.
#pragma once

#include "../vector_tails/incomplete.hpp"
#include "pack_algebra.hpp"

namespace {

constexpr int MOST_ROOT_STEPS = 12;
constexpr double LAST_ROOT_STEP = 1e-10; // relative, so that the errors before it are as good as those after

// Newton's method on a positive root, where `step_at` gives a relative step. NaN for a lane that does not get there.
template <class Step> inline Pack find_root(Pack root, Step step_at)
{
    for (int turn = 0;; turn++) { // a lane that has arrived stays put, so its neighbours do not matter
        Pack step = step_at(root), next = root * (1 + at_most(at_least(step, -0.5), 1));
        Mask is_far = abs(step) > LAST_ROOT_STEP;
        if (!any(is_far) || turn == MOST_ROOT_STEPS)
            return provided(~is_far, next);
        root = where(is_far, next, root);
    }
}

inline void report_pair(const Pack &loglik, const Pack (&estimates)[2], const Pack (&triangle)[3], LaneFits *out)
{
    store(out->loglik, loglik), store(out->iterations, 0);
    for (int i = 0; i < 2; i++) {
        store(out->estimates[i], estimates[i]), store(out->errors[i], sqrt(triangle[lower(i, i)]));
        for (int j = 0; j <= i; j++)
            store(out->covariance[i][j], triangle[lower(i, j)]);
    }
}

// Calls read(lane, values, rows) for each sample that has a suitable number of rows, and returns those numbers.
template <class Read> inline Pack each_sample(const LaneProblem &problem, const void *x, int samples, Read read)
{
    double sizes[PACKED] = {};
    auto read_all = [&](auto values) {
        for (int lane = 0; lane < samples; lane++) {
            const ptrdiff_t rows = problem.bounds ? problem.bounds[lane + 1] - problem.bounds[lane] : problem.rows;
            if (1 < rows && rows <= MOST_LANE_ROWS) {
                for (ptrdiff_t row = 0; row < rows; row += 8) // for the next call
                    __builtin_prefetch((const void *)(uintptr_t(values + row) + PACKED * rows * 8), 0, 2);
                read(lane, values, rows), sizes[lane] = rows;
            }
            values += rows;
        }
    };
    problem.integers ? read_all((const int64_t *)x) : read_all((const double *)x);
    return load(sizes);
}

struct Means {
    double arithmetic, ratio_product; // the second is of each value over the first, or NaN unless all are positive
};

// No part of that product can exceed exp(rows / e), so if the whole is in range, every part was.
inline Means means_of(const double *x, ptrdiff_t rows)
{
    Vector sum = {}, least = splat(1), product = splat(1);
    each_vector(0, rows, [&](auto at) {
        sum += at.load(x, 0.0).parts[0], least = lesser(at.load(x, 1.0).parts[0], least);
    });
    const double mean = total(sum) / rows, unit = 1 / mean;
    each_vector(0, rows, [&](auto at) { product *= at.load(x, mean).parts[0] * unit; });
    const bool is_positive = fold(least, [](double a, double b) { return a < b ? a : b; }) > 0;
    return {mean, is_positive ? fold(product, [](double a, double b) { return a * b; }) : __builtin_nan("")};
}

inline Means means_of(const int64_t *x, ptrdiff_t rows)
{
    double values[MOST_LANE_ROWS];
    for (ptrdiff_t row = 0; row < rows; row++)
        values[row] = x[row];
    return means_of(values, rows);
}

// The shape solves log(shape) - digamma(shape) = gap, which is nearly linear in 1 / shape (Minka 2002).
ROUTINE void fit_gamma(const LaneProblem *problem, const void *x, int samples, LaneFits *out)
{
    constexpr double LEAST_GAP = 1e-3; // its error is absolute, near 1e-16
    double means[PACKED] = {}, products[PACKED] = {};
    const Pack n = each_sample(*problem, x, samples, [&](int lane, auto values, ptrdiff_t rows) {
        Means found = means_of(values, rows);
        means[lane] = found.arithmetic, products[lane] = found.ratio_product;
    });
    Pack mean = load(means), product = load(products), gap = log(product) / -n;
    gap = provided(within(mean, 1e-90, 1e90) & (product > 1e-250) & (gap > LEAST_GAP), gap);
    Pack information; // of each row, about log(shape) at a fixed mean
    Pack shape = 1 / find_root(12 * gap / (3 - gap + sqrt(9 + gap * (18 + gap))), [&](const Pack &inverse) {
        Pack trial = 1 / inverse;
        Jet<1> remainder = stirling_remainder<1>(trial);
        information = 0.5 + trial * trial * remainder.curvature(0, 0);
        return (trial * (gap + remainder.slope(0)) - 0.5) / information;
    });
    Pack scale = mean / shape, variance = 1 / (n * information);
    Pack loglik = log(sqrt(shape) / (SQRT_2PI * mean)) - stirling_remainder<0>(shape).value() - (shape - 1) * gap;
    Pack of_scale = scale * scale * (variance + 1 / (n * shape));
    report_pair(n * loglik, {shape, scale}, {shape * shape * variance, -mean * variance, of_scale}, out);
}

constexpr int BINS = 128;
constexpr double LEAST_EXCESS = 0.02; // of the variance over the mean, as a share. The score cancels as it nears 0

// At least BINS for anything but a count below that.
inline uint64_t bin_of(int64_t x) { return x; }
inline uint64_t bin_of(double x) { return x >= 0 && x < BINS && x == int(x) ? int(x) : BINS; }

// For each lane, how many counts exceed 0, 1, 2 and so on.
struct TailCounts {
    Pack tails[BINS], rows; // `rows` is NaN for a lane that has anything but small counts
    int length = 0;

    TailCounts(const LaneProblem &problem, const void *x, int samples)
    {
        uint16_t tally[BINS][PACKED] = {};
        double faults[PACKED] = {};
        uint64_t ceiling = 0;
        rows = each_sample(problem, x, samples, [&](int lane, auto values, ptrdiff_t size) {
            uint64_t bits = 0;
            for (ptrdiff_t row = 0; row < size; row++) {
                const uint64_t bin = bin_of(values[row]);
                bits |= bin, tally[bin % BINS][lane]++;
            }
            faults[lane] = bits >= BINS, ceiling |= bits < BINS ? bits : 0;
        });
        const Mask are_valid = load(faults) == 0;
        Pack beyond = 0;
        for (int bin = ceiling; bin > 0; bin--) {
            double frequencies[PACKED];
            for (int lane = 0; lane < PACKED; lane++)
                frequencies[lane] = tally[bin][lane];
            beyond += load(frequencies), tails[bin - 1] = beyond;
            length = length == 0 && any(are_valid & (beyond > 0)) ? bin : length;
        }
        rows = provided(are_valid, rows);
    }
};

// The score of the dispersion changes sign at most once (Aragon, Eberly and Eberly 1992).
ROUTINE void fit_negative_binomial(const LaneProblem *problem, const void *x, int samples, LaneFits *out)
{
    const TailCounts counts(*problem, x, samples);
    const Pack n = counts.rows;
    Pack sum = 0, pairs = 0, curvature;
    for (int j = 0; j < counts.length; j++)
        sum += counts.tails[j], pairs += j * counts.tails[j];
    Pack mean = sum / n, excess = 2 * pairs / sum - mean;
    Pack start = provided(excess > LEAST_EXCESS, excess / mean);
    Pack dispersion = find_root(start, [&](const Pack &trial) {
        Pack inverse = 1 / trial, u = trial * mean, gap = n * inverse * log_gap(u, 1 + u), slope = -gap;
        curvature = 2 * gap - sum * u / (1 + u);
        for (int j = 1; j < counts.length; j++) {
            Pack share = j / (inverse + j), term = counts.tails[j] * share;
            slope += term, curvature -= term * share;
        }
        return where(curvature < 0, slope / -curvature, where(slope > 0, 1, provided(slope < 0, -1)));
    });
    Pack u = dispersion * mean, loglik = sum * log(mean) - (sum + n / dispersion) * log1p(u);
    for (int j = 1; j < counts.length; j++)
        loglik += counts.tails[j] * log((1 + j * dispersion) / (j + 1));
    Pack triangle[] = {mean * (1 + u) / n, 0, -dispersion * dispersion / curvature};
    report_pair(provided(u > LEAST_EXCESS, loglik), {mean, dispersion}, triangle, out);
}

} // namespace
