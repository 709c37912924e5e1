// Climbs towards the other peaks of Firth's criterion, from the starts of peak_starts.hpp.
#pragma once

#include "concave_laws.hpp"
#include "peak_starts.hpp"

namespace {

constexpr int MOST_PEAK_STEPS = 30;
constexpr double LONGEST_STEP = 1.5;    // standard errors, so that a climb does not leap its own peak
constexpr double JOINING_SQUARE = 0.3;  // of the distance from the known peak, within which a climb ends there
constexpr double SETTLED_SQUARE = 1e-4; // of a step
constexpr double HOPELESS_LOSS = 12;    // of the criterion, after a step
constexpr double CLEAR_GAIN = 1e-8;

// A start to each lane, under a canonical link. It steps by the bound of criteria/volume.pyx for the Hessian.
template <bool IS_BINOMIAL> struct PeakClimb {
    static constexpr int MOST_PAIRS = lower(MOST_PEAK_COLUMNS, 0);
    const PeakRows peak;
    const int count = peak.count, n_free = peak.n_free, pairs = lower(count, 0), band = band_at(0);
    // Over a band of rows.
    Pack *const slopes = (Pack *)peak.room, *const informations = slopes + band;
    Pack *const changes = informations + band; // the slope of an information's logarithm
    double *const columns = (double *)(changes + band), *const products = columns + band * padded(n_free);
    ptrdiff_t tabulated = -1; // the first row of those tables
    double known = __builtin_nan(""); // the criterion at the known peak, which is the first start
    Pack point[MOST_PEAK_COLUMNS], score[MOST_PEAK_COLUMNS], matrix[MOST_PAIRS];

    explicit PeakClimb(const PeakRows &rows) : peak(rows) {}

    void tabulate(ptrdiff_t first, int rows)
    {
        for (int row = 0; row < rows && first != tabulated; row++) {
            const double *entries = peak.columns + (first + row) * count;
            double *product = products + row * padded(pairs);
            for (int a = 0; a < padded(n_free); a++)
                columns[row * padded(n_free) + a] = a < n_free ? entries[a] : 0;
            for (int a = 0; a < count; a++)
                for (int b = 0; b <= a; b++)
                    *product++ = entries[a] * entries[b];
            for (int spare = pairs; spare < padded(pairs); spare++)
                *product++ = 0;
        }
        tabulated = first;
    }

    // Returns the band's log-likelihood, less a constant.
    Pack put_rows(ptrdiff_t first, int rows)
    {
        Pack *const predictors = slopes, *const powers = informations; // each is read before it is replaced
        Pack value = 0, product = 1;
        tabulate(first, rows);
        for (int row = 0; row < rows; row++) {
            Pack u = combination(columns + row * padded(n_free), point, n_free, peak.predictors[first + row]);
            predictors[row] = u, powers[row] = at_least(IS_BINOMIAL ? -abs(u) : at_most(u, 300), -700);
        }
        exponentiate(powers, rows);
        for (int row = 0; row < rows; row++) {
            const double successes = peak.counts[first + row], trials = peak.trials[first + row];
            const Pack u = predictors[row], power = powers[row];
            if constexpr (IS_BINOMIAL) {
                Pack share = power / (1 + power), rarer = where(u > 0, trials - successes, successes);
                Pack side = where(u > 0, -1, 1);
                value -= rarer * abs(u);
                if (trials == 1)
                    product *= 1 + power;
                else
                    value -= trials * log1p(power);
                slopes[row] = side * (rarer - trials * share), informations[row] = trials * (share - share * share);
                changes[row] = side * (1 - 2 * share);
            } else {
                value += provided(u < 300, successes * u - trials * power);
                slopes[row] = successes - trials * power, informations[row] = trials * power, changes[row] = 1;
            }
        }
        return value - log(product);
    }

    static void add_sums(const double *table, int width, int wanted, const Pack *weights, int rows, Pack *totals)
    {
        Pack sums[MOST_PAIRS + LANE_TILE];
        weigh_columns(table, width, weights, rows, sums);
        for (int a = 0; a < wanted; a++)
            totals[a] += sums[a];
    }

    // Returns the criterion, and fills the score and the matrix of the free coefficients.
    Pack evaluate()
    {
        Pack value = 0, factors[MOST_PAIRS];
        for (int entry = 0; entry < pairs; entry++)
            factors[entry] = 0, matrix[entry] = 0;
        for (int a = 0; a < n_free; a++)
            score[a] = 0;
        for (ptrdiff_t first = 0; first < peak.rows; first += PEAK_BAND) {
            value += put_rows(first, band_at(first));
            add_sums(products, pairs, pairs, informations, band_at(first), factors);
        }
        Pack determinant = sweep<MOST_PEAK_COLUMNS>(count, factors);
        for (int i = 0; i < count; i++)
            factors[lower(i, i)] *= 0.5;
        for (ptrdiff_t first = 0; first < peak.rows; first += PEAK_BAND) {
            const int rows = band_at(first);
            if (peak.rows > PEAK_BAND)
                put_rows(first, rows);
            for (int row = 0; row < rows; row++) {
                Pack share = -informations[row] * combination(products + row * padded(pairs), factors, pairs, 0);
                slopes[row] += share * changes[row];
                informations[row] += 0.5 * share * (1 - changes[row] * changes[row]);
            }
            add_sums(columns, n_free, n_free, slopes, rows, score);
            add_sums(products, pairs, lower(n_free, 0), informations, rows, matrix);
        }
        return value + 0.5 * log(provided(within(determinant, 1e-300, 1e300), determinant));
    }

    int band_at(ptrdiff_t first) const { return peak.rows - first < PEAK_BAND ? peak.rows - first : PEAK_BAND; }

    // Returns the criterion where each lane has ended.
    Pack run()
    {
        const Metric metric(peak);
        Mask is_climbing = ~Mask{};
        for (int turn = 0;; turn++) {
            Pack height = evaluate(), step[MOST_PEAK_COLUMNS], square = 0;
            sweep<MOST_PEAK_COLUMNS>(n_free, matrix);
            for (int i = 0; i < n_free; i++) {
                step[i] = 0;
                for (int j = 0; j < n_free; j++)
                    step[i] -= matrix[lower(i, j)] * score[j];
                square += step[i] * score[i];
            }
            Pack length = LONGEST_STEP / at_least(sqrt(square), LONGEST_STEP);
            for (int i = 0; i < n_free; i++)
                step[i] = point[i] + length * step[i];
            is_climbing = is_climbing & (square > SETTLED_SQUARE) & (metric.square_of(step) > JOINING_SQUARE);
            if (known != known)
                known = height.parts[0][0];
            if (turn > 0)
                is_climbing = is_climbing & (height > known - HOPELESS_LOSS);
            if (!any(is_climbing) || turn == MOST_PEAK_STEPS || *peak.interrupted)
                return height;
            for (int i = 0; i < n_free; i++)
                point[i] = where(is_climbing, step[i], point[i]);
        }
    }
};

template <bool IS_BINOMIAL> int climb_to_peaks(const PeakRows &peak)
{
    PeakClimb<IS_BINOMIAL> climb(peak);
    double heights[PEAK_STARTS], entries[PACKED];
    int highest = 0;
    for (int first = 0; first < PEAK_STARTS; first += PACKED) {
        double *starts = peak.starts + first * peak.n_free;
        for (int a = 0; a < peak.n_free; a++) {
            for (int lane = 0; lane < PACKED; lane++)
                entries[lane] = starts[lane * peak.n_free + a];
            climb.point[a] = load(entries);
        }
        store(heights + first, climb.run());
        for (int a = 0; a < peak.n_free; a++) {
            store(entries, climb.point[a]);
            for (int lane = 0; lane < PACKED; lane++)
                starts[lane * peak.n_free + a] = entries[lane];
        }
    }
    for (int start = 1; start < PEAK_STARTS; start++)
        highest = heights[start] > heights[highest] + CLEAR_GAIN ? start : highest;
    return highest;
}

ROUTINE int highest_peak(const PeakRows *peak)
{
    return peak->is_bounded ? climb_to_peaks<true>(*peak) : climb_to_peaks<false>(*peak);
}

} // namespace
