"""The negative binomial likelihood of a whole sample, from its tails: the weight of the counts above 0, 1, ..."""

from libc.math cimport INFINITY, fabs, log, log1p
from libc.string cimport memset

from _likecore.model.interface cimport Sample, weight_of
from _likecore.numerics cimport simd
from _likecore.numerics.bracket cimport Bracket, narrow
from _likecore.numerics.counts cimport accumulate_tails
from _likecore.numerics.special cimport LOG_FACTORIAL, TABULATED, Curve, LogGap, log_gap


cdef struct Statistics:
    Py_ssize_t length  # of the tails; 0 when the sample is summed by row
    double log_factorials, squares
    double variance  # of the dispersion that `solve_both` found
    double mass[TABULATED + 12]  # the tails begin at index 1


cdef inline void gather_tails(const Sample* sample) noexcept nogil:
    cdef Statistics* summary = <Statistics*>sample.statistics
    cdef double log_factorials = 0, squares = 0
    summary.length = 0
    # The tails' score errs by about 1e-16 * high * sqrt(nobs) standard errors.
    if sample.high >= TABULATED or sample.high * sample.high * sample.nobs > 1e14:
        return
    summary.length = (<unsigned int>sample.high + 11) // 12 * 12  # whole groups of vectors
    memset(summary.mass, 0, (summary.length + 1) * sizeof(double))
    for row in range(sample.rows):
        count, weight = <Py_ssize_t>sample.x[row], weight_of(sample, row)
        summary.mass[count] += weight
        log_factorials += weight * LOG_FACTORIAL[count]
        squares += weight * (sample.x[row] * sample.x[row])
    summary.log_factorials, summary.squares = log_factorials, squares
    accumulate_tails(summary.mass + 1, <Py_ssize_t>sample.high)


cdef inline bint has_tails(const Sample* sample, double mu) noexcept nogil:
    return (<Statistics*>sample.statistics).length > 0 and 1e-50 < mu < 1e50


cdef inline double log_likelihood(const Sample* sample, double mu, double dispersion) noexcept nogil:
    cdef Statistics* summary = <Statistics*>sample.statistics
    cdef double excess = dispersion * mu, log_spread = log(1 + excess) if excess > 0.5 else log1p(excess)
    return (
        sample.sum * log(mu / (1 + excess)) - sample.nobs * (log_spread / dispersion if excess > 1e-17 else mu)
        + simd.kernels.rising_logs(summary.mass + 1, summary.length, 1, dispersion) - summary.log_factorials
    )


cdef inline Curve rising_terms(const Sample* sample, double dispersion) noexcept nogil:
    """The part of the log-likelihood that lacks mu, with its derivatives in the dispersion."""
    cdef Statistics* summary = <Statistics*>sample.statistics
    cdef double sums[5]
    simd.kernels.rising_slopes(summary.mass + 1, summary.length, 1, dispersion, sums)
    cdef double logs = simd.kernels.rising_logs(summary.mass + 1, summary.length, 1, dispersion)
    return Curve(logs - summary.log_factorials, sums[1], -sums[4])


cdef inline Curve dispersion_slopes(const Sample* sample, double mu, double dispersion) noexcept nogil:
    """`value` is not set."""
    cdef Statistics* summary = <Statistics*>sample.statistics
    cdef double sums[5]
    simd.kernels.rising_slopes(summary.mass + 1, summary.length, 1, dispersion, sums)
    cdef double spread = 1 + dispersion * mu, expected = sample.nobs * mu, shrunk = mu / spread
    cdef LogGap gap = log_gap(dispersion * mu, spread, 1)
    cdef double bent = gap.ratio * spread - 1
    if spread > 2:  # the form below would cancel, by a factor of mu over the sample's mean
        return Curve(
            0,
            sums[1] - sample.sum * shrunk + sample.nobs * shrunk * bent / dispersion,
            -sums[4] + sample.sum * shrunk * shrunk
            + sample.nobs * shrunk * (shrunk - 2 * bent / dispersion) / dispersion,
        )
    return Curve(
        0,
        sums[1] - expected * mu * gap.scaled + (expected - sample.sum) * shrunk,
        -sums[4] - expected * mu * mu * gap.slope - (expected - sample.sum) * shrunk * shrunk,
    )


cdef inline double refine_dispersion(const Sample* sample, double mu, double dispersion) noexcept nogil:
    """Newton's steps on score * (1 + dispersion * mu)**2, which is close to linear. They need no value."""
    cdef Bracket bracket = Bracket(0, INFINITY)
    cdef Curve slopes
    for _ in range(12):
        slopes = dispersion_slopes(sample, mu, dispersion)
        step = -slopes.slope / (slopes.curvature + 2 * slopes.slope * mu / (1 + dispersion * mu))
        if fabs(step) * mu < 3e-5 * (1 + dispersion * mu) and fabs(step) < 1e-3 * dispersion:
            return dispersion + step
        if slopes.slope * slopes.slope < -1e-20 * min(sample.nobs, 1) * slopes.curvature:
            break
        dispersion = narrow(&bracket, dispersion, slopes.slope, dispersion + step)
    return dispersion


cdef inline void expand_score(const Sample* sample, double dispersion, double excess, double* series) noexcept nogil:
    """Four terms in t of dispersion * score(dispersion * (1 + t)), with mu at the mean. `excess` is dispersion * mu."""
    cdef Statistics* summary = <Statistics*>sample.statistics
    cdef double size = sample.nobs / dispersion, share = excess / (1 + excess)
    # log1p(excess * (1 + t)) - excess * (1 + t), which the score divides by (1 + t)**2.
    cdef double l0 = log(1 + excess) - excess, l1 = -excess * share, l2 = -0.5 * share * share
    cdef double l3 = share * share * share * (1.0 / 3)
    simd.kernels.rising_powers(summary.mass + 1, summary.length, dispersion, series)
    series[0] = size * l0 + series[0]
    series[1] = size * (l1 - 2 * l0) - series[1]
    series[2] = size * (l2 - 2 * l1 + 3 * l0) + series[2]
    series[3] = size * (l3 - 2 * l2 + 3 * l1 - 4 * l0) - series[3]


cdef inline bint solve_both(const Sample* sample, double* estimates) noexcept nogil:
    """The estimates of a clearly overdispersed sample, whose score has one root. Two passes over the tails are usual.

    Each step inverts the series of score * (1 + dispersion * mu)**2. After a last one below 3e-4, the root is right
    to 1e-14 and the curvature to 1e-10. False where those series would cancel, or do not settle.
    """
    cdef Statistics* summary = <Statistics*>sample.statistics
    cdef double mu = sample.sum / sample.nobs
    cdef double s[4]
    if not (has_tails(sample, mu) and sample.nobs <= 1e6):
        return False
    cdef double dispersion = ((summary.squares - sample.sum) / (sample.sum * mu)) - 1
    for _ in range(5):
        excess = dispersion * mu
        if not (dispersion > 1e-3 and dispersion * excess * excess > 1e-4 and excess < 1e4):
            return False
        share = excess / (1 + excess)
        expand_score(sample, dispersion, excess, s)
        f1 = 1 / (s[1] + 2 * share * s[0])
        f2 = (s[2] + share * (2 * s[1] + share * s[0])) * f1
        f3 = (s[3] + share * (2 * s[2] + share * s[1])) * f1
        newton = -s[0] * f1
        if not (f1 < 0 and -0.8 < newton < 2):
            return False
        step = newton * (1 - newton * (f2 - newton * (2 * f2 * f2 - f3))) if fabs(newton) < 0.5 else newton
        if fabs(newton) < 3e-4:
            estimates[0], estimates[1] = mu, dispersion + dispersion * step
            summary.variance = -dispersion * dispersion / (s[1] + step * (2 * s[2] + 3 * step * s[3]))
            return True
        dispersion += dispersion * step
    return False
