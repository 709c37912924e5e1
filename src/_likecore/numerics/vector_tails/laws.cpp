// The laws of laws.h. The build defines LANES and TABLE for each instruction set.
#include "laws.h"

#include "discrete.hpp"
#include "inverse_gaussian.hpp"
#include "rows.hpp"
#include "student_t.hpp"

#define LAW(Family) {#Family, ranges<Family>, quantiles<Family>}

extern "C" const Law TABLE[] = {
    LAW(Beta),   LAW(BetaBinomial), LAW(Binomial),  LAW(Exponential),
    LAW(Gamma),  LAW(Gompertz),     LAW(LogNormal), LAW(NegativeBinomial),
    LAW(Normal), LAW(Poisson),      LAW(StudentT),  LAW(Weibull),
    LAW(InverseGaussian),
    {},
};
