"""One beta-binomial row's log-probability and derivatives, over the closed square of p and rho."""

from libc.math cimport INFINITY, fma, log, log1p

from _likecore.model.interface cimport without_slopes
from _likecore.numerics.counts cimport choice_remainder
from _likecore.numerics.special cimport Curve, LogGap, deviance, log_gamma_curve, log_gap, rising_remainder


cdef void add_outcome(
    Pair* terms, double count, double share, double excess, double trials, double odds, double sign, int order
) noexcept nogil:
    """Adds what the successes (sign 1) or the failures (sign -1) contribute, with derivatives in the odds."""
    cdef double inflation = 1 + trials * odds, posterior = share + odds * count
    cdef double residual = excess / inflation, relative = residual / share if count > 0 else -trials / inflation
    cdef LogGap gap = log_gap(odds * relative, posterior / inflation if count > 0 else 1 / inflation,
                              share if count > 0 else 1)
    cdef Curve rising = rising_remainder(count, share, odds, order)
    terms.value += rising.value - deviance(count, trials * (posterior / inflation), residual) - residual * gap.relative
    if order == 0:
        return
    terms.d0 += sign * relative * gap.ratio
    terms.d1 += residual * relative * gap.scaled
    terms.d01 += sign * relative * (relative * gap.ratio_slope - trials * gap.ratio) / inflation
    terms.d11 += residual * relative * (relative * gap.slope - 2 * trials * gap.scaled) / inflation
    if count == 0:
        return
    cdef double step = odds / share
    terms.d0 -= sign * step * rising.slope / share
    terms.d1 += rising.slope / share
    terms.d00 += (step * (step * rising.curvature + 2 * rising.slope) / share - count / posterior) / share
    terms.d01 -= sign * (rising.slope + step * rising.curvature) / share / share
    terms.d11 += rising.curvature / share / share


cdef Pair deviance_form(double x, double trials, double p, double rho, int order) noexcept nogil:
    """For rho < 1. Nothing cancels at large counts, or as rho goes to 0."""
    cdef double odds = rho / (1 - rho), excess = fma(-trials, p, x)
    cdef Curve rising = rising_remainder(trials, 1, odds, order)
    cdef Pair terms = Pair(choice_remainder(x, trials) - rising.value, 0, -rising.slope, 0, 0, -rising.curvature)
    add_outcome(&terms, x, p, excess, trials, odds, 1, order)
    add_outcome(&terms, trials - x, 1 - p, -excess, trials, odds, -1, order)
    odds_to_rho(&terms, odds)
    return terms


cdef void add_gamma_ratio(
    Pair* terms, double count, double share, double size, double direction, double sign
) noexcept nogil:
    """Adds the derivatives of sign * log(share * Gamma(z + count) / Gamma(z + 1)), z = share * size."""
    if count == 0:
        return
    cdef Curve top = log_gamma_curve(share * size + count), bottom = log_gamma_curve(share * size + 1)
    cdef double slope = sign * (top.slope - bottom.slope), curvature = sign * (top.curvature - bottom.curvature)
    terms.d0 += direction * (1 / share + size * slope)
    terms.d1 += share * slope
    terms.d00 += direction * direction * (size * size * curvature - 1 / share / share)
    terms.d01 += direction * (slope + share * size * curvature)
    terms.d11 += share * share * curvature


cdef Pair digamma_form(double value, double x, double trials, double p, double rho) noexcept nogil:
    """Derivatives through size = a + b, which stay accurate up to rho = 1."""
    cdef double size = (1 - rho) / rho
    cdef Pair terms = Pair(value, 0, 0, 0, 0, 0)
    if 0 < x < trials:
        terms.d1, terms.d11 = 1 / size, -1 / (size * size)
    add_gamma_ratio(&terms, x, p, size, 1, 1)
    add_gamma_ratio(&terms, trials - x, 1 - p, size, -1, 1)
    add_gamma_ratio(&terms, trials, 1, size, 0, -1)
    size_to_rho(&terms, rho)
    return terms


cdef Pair direct_terms(double x, double trials, double p, double rho, int order) noexcept nogil:
    if rho <= 0.5:
        return deviance_form(x, trials, p, rho, order)
    if rho < 1:
        value = deviance_form(x, trials, p, rho, 0).value
    else:
        value = log1p(-p) if x == 0 else log(p) if x == trials else -INFINITY
    if order == 0 or value == -INFINITY:
        return without_slopes(value)
    return digamma_form(value, x, trials, p, rho)


cdef Pair nearly_certain_zero(double trials, double p, double rho, int order) noexcept nogil:
    """At x = 0 the value and its rho derivatives vanish with p, and a big table multiplies their rounding.

    So they are integrated from p = 0, by Gauss's two-point rule.
    """
    cdef Pair first = direct_terms(0, trials, p * 0.21132486540518713, rho, 2)
    cdef Pair second = direct_terms(0, trials, p * 0.7886751345948129, rho, 2)
    cdef Pair terms = direct_terms(0, trials, p, rho, order)
    terms.value = p * (first.d0 + second.d0) / 2 + 0.0
    terms.d1 = p * (first.d01 + second.d01) / 2
    if order > 0 and p < 1e-5:  # no third derivative is at hand, so d11 / p is extrapolated
        first, second = direct_terms(0, trials, 1e-5, rho, 2), direct_terms(0, trials, 2e-5, rho, 2)
        terms.d11 = p / 1e-5 * (first.d11 + (second.d11 / 2 - first.d11) * (p / 1e-5 - 1))
    return terms


cdef Pair row_terms(double x, double trials, double p, double rho, int order) noexcept nogil:
    """For a whole x in [0, trials]."""
    cdef Pair terms
    if trials == 0:
        return Pair(0, 0, 0, 0, 0, 0)
    if (p == 0 and x > 0) or (p == 1 and x < trials):
        return without_slopes(-INFINITY)
    if x == 0 and p < 1e-3:
        return nearly_certain_zero(trials, p, rho, order)
    if x == trials and 1 - p < 1e-3:
        terms = nearly_certain_zero(trials, 1 - p, rho, order)
        terms.d0, terms.d01 = -terms.d0, -terms.d01
        return terms
    return direct_terms(x, trials, p, rho, order)
