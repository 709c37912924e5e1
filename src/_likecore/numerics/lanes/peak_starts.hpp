// Starts for the other peaks of Firth's criterion, in a regression of counts.
//
// The penalty is convex only along the predictors of rows that are both informative and uncertain. Such a row can prop
// up a peak, so the first set of starts are departures, which move one to where it has no information left.
//
// The determinant is also a sum over subsets of as many rows as there are coefficients (Cauchy and Binet). Where rows
// are heavy, or a coefficient is held far out, one subset dominates at each peak. The later sets of starts fit those.
#pragma once

#include "pack_algebra.hpp"

namespace {

// How far to move each of the rows that bend the penalty most, in standard errors of its predictor.
constexpr struct {
    int rank;
    double distance;
} DEPARTURES[] = {{0, 4},  {1, 4},  {2, 4},  {3, 4},  {4, 4}, {5, 4}, {6, 4},
                  {0, 10}, {1, 10}, {2, 10}, {3, 10}, {0, 2}, {0, -3}};
constexpr double STEEPENINGS[] = {2, 4}; // of all the predictors
static_assert(1 + sizeof DEPARTURES / sizeof *DEPARTURES + sizeof STEEPENINGS / sizeof *STEEPENINGS == PEAK_STARTS);

constexpr int MOST_RANKED = 30;
constexpr int SETS_FOR_HEAVY_ROWS = 12; // of subsets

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

// The distinct rows with the greatest merit. Returns their number, and clears the starts.
template <class Merit> int rank_rows(PeakRows &peak, Merit merit_of, ptrdiff_t *ranked)
{
    double merits[MOST_RANKED];
    int count = 0;
    for (ptrdiff_t row = 0; row < peak.rows; row++) {
        const double *entries = peak.columns + row * peak.count;
        double merit = merit_of(row);
        int place = count;
        while (place > 0 && merits[place - 1] < merit)
            place--;
        const double *above = peak.columns + ranked[place ? place - 1 : 0] * peak.count;
        const bool is_repeat = place > 0 && !__builtin_memcmp(entries, above, peak.count * sizeof(double));
        if ((is_repeat || peak.trials[row] > 1) && peak.subset_sets == 0)
            peak.subset_sets = SETS_FOR_HEAVY_ROWS;
        if (place == MOST_RANKED || is_repeat)
            continue;
        count += count < MOST_RANKED;
        for (int later = count - 1; later > place; later--)
            merits[later] = merits[later - 1], ranked[later] = ranked[later - 1];
        merits[place] = merit, ranked[place] = row;
    }
    __builtin_memset(peak.starts, 0, PEAK_STARTS * peak.n_free * sizeof(double));
    return count;
}

// The predictor at which that row alone would have its peak.
inline double own_peak(const PeakRows &peak, ptrdiff_t row)
{
    const double count = peak.counts[row], trials = peak.trials[row];
    return __builtin_log((count + 0.5) / (peak.is_bounded ? trials - count + 0.5 : trials));
}

// The step that takes as many rows as there are free coefficients to their own peaks. It stays 0 if they are alike.
inline void fit_subset(const PeakRows &peak, const ptrdiff_t *ranked, const int *subset, double *step)
{
    const int size = peak.n_free;
    double system[MOST_PEAK_COLUMNS][MOST_PEAK_COLUMNS + 1];
    for (int i = 0; i < size; i++) {
        const ptrdiff_t row = ranked[subset[i]];
        __builtin_memcpy(system[i], peak.columns + row * peak.count, size * sizeof(double));
        system[i][size] = own_peak(peak, row) - peak.predictors[row];
    }
    int pivots[MOST_PEAK_COLUMNS]; // each row's, by Gauss and Jordan's elimination
    for (int i = 0; i < size; i++) {
        int &pivot = pivots[i] = 0;
        for (int a = 1; a < size; a++)
            pivot = __builtin_fabs(system[i][a]) > __builtin_fabs(system[i][pivot]) ? a : pivot;
        if (system[i][pivot] == 0)
            return;
        for (int other = 0; other < size; other++) {
            const double ratio = other == i ? 0 : system[other][pivot] / system[i][pivot];
            for (int a = 0; a <= size; a++)
                system[other][a] = a == pivot && other != i ? 0 : system[other][a] - ratio * system[i][a];
        }
    }
    for (int i = 0; i < size; i++)
        step[pivots[i]] = system[i][size] / system[i][pivots[i]];
}

// In colexicographic order, so that each row is used up before a later one comes in.
inline void next_subset(int *subset, int size)
{
    int place = 0;
    for (; place + 1 < size && subset[place] + 1 == subset[place + 1]; place++)
        subset[place] = place;
    subset[place]++;
}

// Of the rows that are nearest to their own peaks. False if earlier sets have had them all.
inline bool lay_subsets(PeakRows &peak, int set)
{
    ptrdiff_t ranked[MOST_RANKED] = {};
    auto nearness = [&](ptrdiff_t row) { return -__builtin_fabs(own_peak(peak, row) - peak.predictors[row]); };
    const int count = rank_rows(peak, nearness, ranked), skipped = (set - 1) * (PEAK_STARTS - 1);
    int subset[MOST_PEAK_COLUMNS], number = 0;
    for (int i = 0; i < peak.n_free; i++)
        subset[i] = i;
    for (; number < skipped + PEAK_STARTS - 1 && subset[peak.n_free - 1] < count; number++) {
        if (number >= skipped)
            fit_subset(peak, ranked, subset, peak.starts + (1 + number - skipped) * peak.n_free);
        next_subset(subset, peak.n_free);
    }
    return number > skipped;
}

inline void lay_departures(PeakRows &peak, const Metric &metric)
{
    ptrdiff_t ranked[MOST_RANKED] = {}; // if there are too few, the first row stands in
    auto bend = [&](ptrdiff_t row) {
        double variance = metric.whiten(peak.columns + row * peak.count, peak.starts);
        return peak.informations[row] * variance * variance;
    };
    rank_rows(peak, bend, ranked);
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

ROUTINE int lay_peak_starts(PeakRows *peak, int set)
{
    if (set > 0)
        return set <= peak->subset_sets && peak->n_free <= MOST_PEAK_COLUMNS && lay_subsets(*peak, set);
    Metric metric(*peak);
    if (!metric.measure(*peak))
        return false;
    lay_departures(*peak, metric);
    return true;
}

} // namespace
