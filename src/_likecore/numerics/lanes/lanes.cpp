// The kernels of lanes.h. The build defines LANES and TABLE for each instruction set.
#include "climb.hpp"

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

#define LAW(Law) {#Law, fit<Law>}

const LaneLaw LAWS[] = {
    LAW(Binomial), LAW(Exponential), LAW(FirthBinomial), LAW(FirthPoisson), LAW(LogNormal), LAW(Normal), LAW(Poisson),
    LAW(Weibull), {},
};

} // namespace

extern "C" const LaneKernels TABLE = {PACKED, LAWS, log_distances};
