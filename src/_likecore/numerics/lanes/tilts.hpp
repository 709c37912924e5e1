// The rows of a cluster, with a value of its effect to each lane.
// Under a canonical link, an effect only multiplies each row's mean or odds.
#pragma once

#include "../vector_tails/pack.hpp"
#include "lanes.h"

namespace {

constexpr int LONGEST_PRODUCT = 16; // rows, whose factors of up to exp(40) stay in range

inline Group<1> logarithm_of(const Group<1> &x) { return LogRatio(x, Split(1), true).value(); }

template <bool IS_BINOMIAL> ROUTINE void tilt(const Tilts *given)
{
    const Tilts tilts = *given;
    each_vector(0, tilts.n_effects, [&](auto at) {
        const Group<1> shift = tilts.deviation * at.load(tilts.effects, 0.0), factor = exponential(shift);
        Group<1> value = at.all(0), slope = value, curvature = value, product = at.all(1);
        double constant = 0, total_count = 0;
        for (ptrdiff_t index = 0; index < tilts.n_rows; index++) {
            const TiltedRow &row = tilts.rows[index];
            Group<1> tilted = row.exponential * factor, own_slope, own_curvature;
            if constexpr (IS_BINOMIAL) {
                Group<1> sum = 1 + tilted, failure = 1 / sum;
                own_slope = row.weight * (row.count - (row.trials - row.count) * tilted) * failure;
                own_curvature = -row.weight * row.trials * tilted * failure * failure;
                if (row.weight * row.trials == 1)
                    product = product * sum;
                else
                    value = value - row.weight * row.trials * logarithm_of(sum);
                if ((tilts.n_rows - 1 - index) % LONGEST_PRODUCT == 0)
                    value = value - logarithm_of(product), product = at.all(1);
            } else {
                own_slope = row.weight * (row.count - tilted), own_curvature = -row.weight * tilted;
                value = value + own_curvature;
            }
            slope = slope + own_slope, curvature = curvature + own_curvature;
            constant += row.weight * (row.constant + row.count * row.predictor), total_count += row.weight * row.count;
            if (tilts.row_slopes) {
                at.store(tilts.row_slopes + index * tilts.n_effects, own_slope);
                at.store(tilts.row_curvatures + index * tilts.n_effects, own_curvature);
            }
        }
        at.store(tilts.value, value + (constant + total_count * shift));
        at.store(tilts.slope, slope), at.store(tilts.curvature, curvature);
    });
}

} // namespace
