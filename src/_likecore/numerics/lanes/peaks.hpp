// Other peaks of Firth's criterion, in a regression of counts.
//
// The penalty is convex only along the predictors of rows that are both informative and uncertain. Such a row can prop
// up a peak, so most starts are departures, which move one of them to where it has no information left. Two steepen the
// whole fit. Where a coefficient is held far out, few rows are informative, and arrivals bring in each of the next.
#pragma once

#include "concave_laws.hpp"
#include "pack_algebra.hpp"

namespace {

// How far to move each of the rows that bend the penalty most, in standard errors of its predictor.
constexpr struct {
    int rank;
    double distance;
} DEPARTURES[] = {{0, 4},  {1, 4},  {2, 4},  {3, 4},  {4, 4}, {5, 4}, {6, 4},
                  {0, 10}, {1, 10}, {2, 10}, {3, 10}, {0, 2}, {0, -3}};
constexpr double STEEPENINGS[] = {2, 4};
static_assert(1 + sizeof DEPARTURES / sizeof *DEPARTURES + sizeof STEEPENINGS / sizeof *STEEPENINGS == PEAK_STARTS);

constexpr int MOST_PEAK_STEPS = 30;
constexpr double LONGEST_STEP = 1.5;    // standard errors, so that a climb does not leap its own peak
constexpr double JOINING_SQUARE = 0.3;  // of the distance from the known peak, within which a climb ends there
constexpr double SETTLED_SQUARE = 1e-4; // of a step
constexpr double HOPELESS_LOSS = 12;    // of the criterion, after a step
constexpr double CLEAR_GAIN = 1e-8;

// The information about the free coefficients at the known peak, as Cholesky's factor.
struct Metric {
    const int size;
    double *const factor;

    explicit Metric(const PeakRows &peak) : size(peak.n_free), factor(peak.factor) {}

    bool measure(const PeakRows &peak)
    {
        for (int i = 0; i < size; i++)
            for (int j = 0; j <= i; j++) {
                double sum = 0;
                for (ptrdiff_t row = 0; row < peak.rows; row++)
                    sum += peak.informations[row] * peak.columns[row * peak.count + i] *
                           peak.columns[row * peak.count + j];
                for (int k = 0; k < j; k++)
                    sum -= factor[lower(i, k)] * factor[lower(j, k)];
                if (i == j && !(sum > 0))
                    return false;
                factor[lower(i, j)] = i == j ? __builtin_sqrt(sum) : sum / factor[lower(j, j)];
            }
        return true;
    }

    // Returns the variance of a predictor with these entries.
    double whiten(const double *entries, double *out) const
    {
        double variance = 0;
        for (int i = 0; i < size; i++) {
            double sum = entries[i];
            for (int j = 0; j < i; j++)
                sum -= factor[lower(i, j)] * out[j];
            out[i] = sum / factor[lower(i, i)], variance += out[i] * out[i];
        }
        return variance;
    }

    // Turns what was whitened into a step, of this many times its length.
    void finish(double multiple, double *step) const
    {
        for (int i = 0; i < size; i++)
            step[i] *= multiple;
        for (int i = size - 1; i >= 0; i--) {
            step[i] /= factor[lower(i, i)];
            for (int j = 0; j < i; j++)
                step[j] -= factor[lower(i, j)] * step[i];
        }
    }

    Pack square_of(const Pack *step) const
    {
        Pack square = 0;
        for (int j = 0; j < size; j++) {
            Pack sum = 0;
            for (int i = j; i < size; i++)
                sum += factor[lower(i, j)] * step[i];
            square += sum * sum;
        }
        return square;
    }
};

// The distinct rows with the greatest merit, given the variance of each. If there are too few, the first is repeated.
template <class Merit> void rank_rows(const PeakRows &peak, const Metric &metric, Merit merit_of, ptrdiff_t *ranked)
{
    double merits[PEAK_STARTS];
    int count = 0;
    for (ptrdiff_t row = 0; row < peak.rows; row++) {
        const double *entries = peak.columns + row * peak.count;
        double merit = merit_of(row, metric.whiten(entries, peak.starts));
        int place = count;
        while (place > 0 && merits[place - 1] < merit)
            place--;
        const double *above = peak.columns + ranked[place ? place - 1 : 0] * peak.count;
        if (place == PEAK_STARTS || (place > 0 && !__builtin_memcmp(entries, above, peak.count * sizeof(double))))
            continue;
        count += count < PEAK_STARTS;
        for (int later = count - 1; later > place; later--)
            merits[later] = merits[later - 1], ranked[later] = ranked[later - 1];
        merits[place] = merit, ranked[place] = row;
    }
    while (count < PEAK_STARTS)
        ranked[count++] = ranked[0];
    __builtin_memset(peak.starts, 0, PEAK_STARTS * peak.n_free * sizeof(double));
}

// Each start takes one of the nearest rows to a predictor of 0.
inline void lay_arrivals(const PeakRows &peak, const Metric &metric)
{
    ptrdiff_t ranked[PEAK_STARTS] = {};
    auto nearness = [&](ptrdiff_t row, double variance) {
        return variance / (1e-9 + peak.predictors[row] * peak.predictors[row]);
    };
    rank_rows(peak, metric, nearness, ranked);
    for (int rank = 0; rank < PEAK_STARTS - 1; rank++) {
        double *start = peak.starts + (rank + 1) * peak.n_free;
        double variance = metric.whiten(peak.columns + ranked[rank] * peak.count, start);
        metric.finish(variance > 0 ? -peak.predictors[ranked[rank]] / variance : 0, start);
    }
}

inline void lay_departures(const PeakRows &peak, const Metric &metric)
{
    ptrdiff_t ranked[PEAK_STARTS] = {};
    auto bend = [&](ptrdiff_t row, double variance) { return peak.informations[row] * variance * variance; };
    rank_rows(peak, metric, bend, ranked);
    double *start = peak.starts;
    for (auto [rank, distance] : DEPARTURES) {
        double variance = metric.whiten(peak.columns + ranked[rank] * peak.count, start += peak.n_free);
        bool fades_upwards = peak.is_bounded && peak.predictors[ranked[rank]] > 0;
        metric.finish(variance > 0 ? (fades_upwards ? distance : -distance) / __builtin_sqrt(variance) : 0, start);
    }
    for (double steepening : STEEPENINGS) { // by least squares, as far as the free coefficients can
        start += peak.n_free;
        for (ptrdiff_t row = 0; row < peak.rows; row++)
            for (int a = 0; a < peak.n_free; a++)
                start[a] += peak.informations[row] * peak.predictors[row] * peak.columns[row * peak.count + a];
        metric.whiten(start, start), metric.finish(steepening - 1, start);
    }
}

ROUTINE int lay_peak_starts(const PeakRows *peak, int are_arrivals)
{
    Metric metric(*peak);
    if (!metric.measure(*peak))
        return false;
    are_arrivals ? lay_arrivals(*peak, metric) : lay_departures(*peak, metric);
    return true;
}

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
