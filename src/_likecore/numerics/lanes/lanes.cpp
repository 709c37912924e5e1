// The kernels of lanes.h. The build defines LANES and TABLE for each instruction set.
#include "climb.hpp"
#include "dispersed.hpp"
#include "plain_laws.hpp"
#include "tilts.hpp"

namespace {

// Multiplies mantissas and adds exponents, so that all the rows need one logarithm.
ROUTINE void log_distances(const double *const *columns, int count, const double *steps, const double *residuals,
                           ptrdiff_t rows, double close, double *out)
{
    constexpr int RUN = 8; // rows, whose product stays in range unless the fit is absurd
    const double unit = 1 / close;
    Pack product = 1, octaves = 0;
    for (ptrdiff_t first = 0; first < rows; first += RUN) {
        for (ptrdiff_t row = first; row < first + RUN && row < rows; row++) {
            Pack distance = residuals[row];
            for (int a = 0; a < count; a++)
                distance -= columns[a][row] * load(steps + a * MOST_LANES);
            product *= 1 + unit * abs(distance);
        }
        Pack exponent = partwise([](Vector v) { return to_double((Bits)v >> 52) - 1023; }, product);
        octaves += provided(product < 1e308, exponent);
        product = partwise([](Vector v) { return (Vector)(((Bits)v & FRACTION_BITS) | ONE_BITS); }, product);
    }
    store(out, log(product) + (LN2_HIGH + LN2_LOW) * octaves + rows * __builtin_log(close));
}

// The censored rows are gathered, so that no lane is spent on an exact one.
ROUTINE void censored_normal_rows(PredictedRows *rows, const double *x, const double *events, double origin,
                                  double sigma)
{
    constexpr int ROOM = 256 + PACKED;
    constexpr double FARTHEST = 36; // sigmas. The bell is still in range there, and below it a row adds nothing
    alignas(64) double residuals[ROOM], weights[ROOM], bells[ROOM], slopes[ROOM], curvatures[ROOM], crosses[ROOM];
    ptrdiff_t places[ROOM], count = 0;
    const double unit = 1 / sigma;
    for (ptrdiff_t row = 0, end = rows->n; row < end; row++)
        places[count] = row, count += events[row] < 1;
    store(residuals + count, 0), store(weights + count, 0);
    for (int i = 0; i < count; i++) {
        residuals[i] = x[places[i]] - (rows->predictor[places[i]] - origin);
        weights[i] = rows->weight ? rows->weight[places[i]] : 1;
    }
    auto standardised = [&](int i) { return at_least(unit * load(residuals + i), -FARTHEST); };
    for (int i = 0; i < count; i += PACKED)
        store(bells + i, Normal::exponent(standardised(i)));
    exponentiate((Pack *)bells, (count + PACKED - 1) / PACKED);
    Pack sums[3] = {0, 0, 0};
    for (int i = 0; i < count; i += PACKED) {
        Pack u = standardised(i), bell = load(bells + i), w = load(weights + i), scaled = scaled_normal_tail(abs(u));
        Mask is_above = u > 0;
        Pack below = bell * scaled, tail = where(is_above, scaled, 1 - below), inverse = 1 / tail;
        Pack hazard = where(is_above, 1, bell) * (inverse * (1 / SQRT_2PI));
        Pack slope = w * hazard, information = slope * (hazard - u), bent = slope + information * u;
        Pack rest = where(is_above, Normal::exponent(u), ((1 - tail) - below) * inverse); // what `tail` rounds away
        sums[0] += provided(u < FARTHEST, w * rest), sums[1] += slope * u, sums[2] -= bent * u;
        store(slopes + i, unit * slope), store(curvatures + i, -unit * unit * information);
        store(crosses + i, -unit * bent), store(bells + i, tail);
    }
    take_logs((Pack *)bells, (count + PACKED - 1) / PACKED);
    for (int i = 0; i < count; i += PACKED)
        sums[0] += load(weights + i) * load(bells + i);
    for (int i = 0; i < count; i++) {
        ptrdiff_t row = places[i];
        rows->slope[row] = slopes[i], rows->curvature[row] = curvatures[i], rows->cross[row] = crosses[i];
    }
    for (int j = 0; j < 3; j++)
        rows->sums[j] += total(sums[j].parts[0] + sums[j].parts[1]);
}

#define LAW(Law) {#Law, fit<Law>}

const LaneLaw LAWS[] = {
    LAW(Binomial), LAW(Exponential), LAW(FirthBinomial), LAW(FirthPoisson), LAW(LogNormal), LAW(Normal), LAW(Poisson),
    LAW(Weibull), {"NegativeBinomial", fit_dispersed}, {"PlainGamma", fit_gamma},
    {"PlainNegativeBinomial", fit_negative_binomial}, {},
};

} // namespace

extern "C" const LaneKernels TABLE = {
    PACKED, LAWS, log_distances, censored_normal_rows, tilt<false>, tilt<true>, lay_peak_starts, highest_peak,
};
