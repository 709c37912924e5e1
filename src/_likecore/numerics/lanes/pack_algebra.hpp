// Linear algebra in which each entry is a Pack, so that each lane has a matrix of its own.
#pragma once

#include "../vector_tails/pack.hpp"
#include "lanes.h"

namespace {

constexpr int lower(int i, int j) { return i > j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i; }
constexpr int padded(int count) { return (count + LANE_TILE - 1) / LANE_TILE * LANE_TILE; }

inline Pack load(const double *source) { return Place<PARTS>{0, LANES}.load(source, 0.0); }
inline void store(double *target, const Pack &values) { Place<PARTS>{0, LANES}.store(target, values); }

inline Pack combination(const double *factors, const Pack *values, int count, Pack sum)
{
    for (int a = 0; a < count; a++)
        sum += factors[a] * values[a];
    return sum;
}

// Several at a time, since each is a long chain of operations. A value beyond 700 in size gives nonsense.
ROUTINE void exponentiate(Pack *values, ptrdiff_t rows)
{
    double *data = (double *)values;
    each_place(0, rows * PACKED, [&](auto at) { at.store(data, exponential(at.load(data, 0.0))); });
}

// Of positive, normal numbers.
ROUTINE void take_logs(Pack *values, ptrdiff_t rows)
{
    double *data = (double *)values;
    each_place(0, rows * PACKED, [&](auto at) {
        at.store(data, LogRatio(at.load(data, 1.0), Split(1), true).value());
    });
}

// The sum of each of a table's columns times the weights. It writes whole tiles.
ROUTINE void weigh_columns(const double *table, int count, const Pack *weights, ptrdiff_t rows, Pack *out)
{
    const int stride = padded(count);
    for (int first = 0; first < count; first += LANE_TILE) {
        Pack sums[LANE_TILE] = {0, 0, 0};
        for (ptrdiff_t row = 0; row < rows; row++)
            for (int a = 0; a < LANE_TILE; a++)
                sums[a] += table[row * stride + first + a] * weights[row];
        for (int a = 0; a < LANE_TILE; a++)
            out[first + a] = sums[a];
    }
}

// The symmetric sweep, which leaves minus the inverse in a lower triangle. NaN unless that is positive definite.
// Returns the determinant.
template <int MOST> inline Pack sweep(int size, Pack *triangle)
{
    Pack pivots[MOST], determinant = 1;
    for (int k = 0; k < size; k++) {
        for (int i = 0; i < size; i++)
            pivots[i] = triangle[lower(i, k)];
        Pack reciprocal = provided(pivots[k] > 0, 1 / pivots[k]), *entry = triangle;
        determinant *= pivots[k];
        for (int i = 0; i < size; i++) {
            Pack ratio = pivots[i] * reciprocal;
            for (int j = 0; j <= i; j++)
                *entry++ -= ratio * pivots[j];
        }
        for (int i = 0; i < size; i++)
            triangle[lower(i, k)] = i == k ? -reciprocal : pivots[i] * reciprocal;
    }
    return determinant;
}

} // namespace
