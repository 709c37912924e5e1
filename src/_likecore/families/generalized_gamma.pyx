"""Prentice's generalised gamma. With w = (log(x) - mu) / sigma and a = 1 / q**2, a * exp(q * w) is a gamma variate."""

from _likecore.families.standard import PiecewiseLaw

from libc.math cimport INFINITY, exp, expm1, fabs, isnan, log, log1p, sqrt

from _likecore.families.standard cimport (
    Placement, Standard, StandardHints, Summary, given, is_run_off, log_gamma_bend, match_moments, summary_of,
)
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, FREE, MONOTONE_LIKELIHOOD, NO_MORE_STARTS, NOTHING_FOUND, Column, Parameters, Peaks, Reason,
    Sample, Scratch, Start, Terms, at, no_maximum, set_if_free, share_columns, term_count, weight_of,
)
from _likecore.numerics.special cimport LOG_SQRT_2PI, LogGap, log_gap, stirling_remainder
from _likecore.numerics.tails cimport Tails, gamma_tails, normal_tails
from _likecore.numerics.variates cimport bitgen_t, draw_log_gamma, draw_normal


cdef enum:
    MU
    SIGMA
    Q


cdef double LEAST_Q = 1e-30  # below it the family is the log-normal, to every digit


cdef inline double shape_at(double q) noexcept nogil:
    return 1 / max(q * q, LEAST_Q * LEAST_Q)


cdef double log_moment(double sigma, double q) noexcept nogil:
    """That of exp(sigma * w), by Stirling's formula, in which nothing cancels as q goes to 0."""
    cdef double v = sigma * q, a = shape_at(q)
    cdef LogGap gap = log_gap(v, 1 + v, 1)
    return sigma * sigma * (gap.ratio - gap.scaled) - log1p(v) / 2 + (
        stirling_remainder(a * (1 + v)) - stirling_remainder(a)
    )


cdef Tails standard_tails(double w, double q) noexcept nogil:
    cdef double a = shape_at(q), variate = a * exp(q * w)
    cdef Tails tails = Tails(0, -INFINITY)
    if fabs(q) < LEAST_Q:
        return normal_tails(w)
    if variate < INFINITY:
        tails = gamma_tails(a, variate, log(a) + q * w, -a * expm1(q * w))
    return tails if q > 0 else Tails(tails.upper, tails.lower)


cdef class GeneralizedGamma(Standard):
    """The kernels refuse far tails. The gamma's own tails stand in."""

    def __cinit__(self):
        self.use_law("GeneralizedGamma")
        self.hints = GeneralizedGammaHints()
        self.piecewise_law = PiecewiseLaw("exponential", (MU,), SIGMA, logged=True, shape=Q, at=INFINITY)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef double sigma = arguments[SIGMA], q = arguments[Q], v = sigma * q, a = shape_at(q)
        mean[0] = exp(arguments[MU] + log_moment(sigma, q)) if v > -1 else INFINITY
        variance[0] = INFINITY
        if v > -0.5:
            log_excess = sigma * sigma * a * log_gamma_bend(a, a * v)
            if fabs(v) > 0.1:
                log_excess = log_moment(2 * sigma, q) - 2 * log_moment(sigma, q)
            variance[0] = mean[0] * expm1(log_excess) * mean[0]
        return True

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        cdef double centre = exp(arguments[MU]), spread = arguments[SIGMA] / max(fabs(arguments[Q]), 1)
        return Peaks(max(centre * min(spread, 1), fabs(x - centre) / 4), centre, centre)

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        out[0] = standard_tails((log(x) - arguments[MU]) / arguments[SIGMA], arguments[Q])
        return True

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        """Where the kernels refuse, the derivatives in q are differences, which have about eight digits."""
        cdef double sigma = arguments[SIGMA], q = arguments[Q], w = (log(x) - arguments[MU]) / sigma
        cdef double around[5]
        cdef double density[10]
        cdef Column columns[3]
        if Standard.tail_terms(self, x, upper, arguments, order, out):
            return True
        cdef double step = 2e-3 * (fabs(q) if q * w < -40 else min(max(fabs(q), 1), 1 / fabs(w)))
        for k in range(5):
            tails = standard_tails(w, q + (k - 2) * step)
            around[k] = tails.upper if upper else tails.lower
        share_columns(arguments, 3, columns)
        self.log_density(&x, 1, columns, 2, Terms(&density[0], 1, out.scratch))
        cdef double by_q = (8 * (around[3] - around[1]) - (around[4] - around[0])) / (12 * step)
        cdef double by_qq = (16 * (around[3] + around[1]) - (around[4] + around[0]) - 30 * around[2]) / 12 / step / step
        cdef double by_mu = (1 if upper else -1) * x * exp(density[0] - around[2])
        cdef double bend = by_mu * (density[1 + MU] - by_mu), cross = by_mu * (density[1 + Q] - by_q)
        if by_mu == 0:
            bend = cross = 0
        cdef double[10] terms = [
            around[2], by_mu, w * by_mu, by_q, bend, w * bend - by_mu / sigma, w * (w * bend - 2 * by_mu / sigma),
            cross, w * cross, by_qq,
        ]
        for term in range(term_count(3, order)):
            out.data[term * out.stride] = terms[term]
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            q = at(arguments[Q], row)
            if fabs(q) < 1e-5:  # the gamma variate would have too few digits, and this errs by only q**2
                w = draw_normal(bits)
                w -= q * (w * w + 2) / 6
            else:
                w = (draw_log_gamma(bits, shape_at(q)) - log(shape_at(q))) / q
            out[row] = exp(at(arguments[MU], row) + at(arguments[SIGMA], row) * w)
        return True


cdef double height_at(const Sample* sample, double location, double sigma, double q) noexcept nogil:
    """The mean log-density of the logarithms, on their axis."""
    cdef const double* logs = summary_of(sample).logs
    cdef double total = 0
    for row in range(sample.rows):
        w = (logs[row] - location) / sigma
        u = q * w
        total += weight_of(sample, row) * w * w * ((expm1(u) - u) / (u * u) if fabs(u) > 1e-5 else 0.5 + u / 6)
    return -log(sigma) - LOG_SQRT_2PI - stirling_remainder(shape_at(q)) - total / sample.nobs


cdef class GeneralizedGammaHints(StandardHints):
    """At a given q there is one maximum. As q runs off, log(x) becomes an exponential that ends at an extreme value."""

    def __cinit__(self):
        self.is_logarithmic, self.proves_existence = True, False

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef const Sample* logs = &summary_of(sample).values
        cdef double origin = log(sample.high), q = self.next_shape(sample, attempt, parameters, Q)
        cdef Placement place = Placement(given(parameters, MU) - origin, given(parameters, SIGMA))
        if isnan(q):
            return NO_MORE_STARTS
        if not match_moments(sample, -q / sqrt(4 + q * q), sqrt(1 + q * q * (1 + q * q) / (2 + q * q)), &place):
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        # At the maximum exp(q * w) averages 1, which bounds it at the extreme value.
        cdef double extreme = logs.high if q > 0 else logs.low, depth = 1 + log1p(sample.nobs)
        if q * (extreme - place.location) > depth * place.scale:
            if parameters.state[MU] == FREE:
                place.location = extreme - depth * place.scale / q
            else:
                place.scale = q * (extreme - place.location) / depth
        set_if_free(parameters, MU, FREE, origin + place.location)
        set_if_free(parameters, SIGMA, FREE, place.scale)
        parameters.value[Q], parameters.unit[MU] = q, place.scale
        return self.close_start(sample, attempt, parameters, Q)

    cdef bint has_maximum(self, const Sample* sample) noexcept nogil:
        return True

    def reviews_each_step(self):
        return True

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        """A climb that runs off, or ends no higher than those limits, has not found the maximum."""
        cdef const Summary* summary = summary_of(sample)
        cdef const double* value = parameters.value
        if parameters.state[Q] != FREE or parameters.state[SIGMA] != FREE:
            return NOTHING_FOUND
        cdef bint has_run_off = is_run_off(value[Q], sample)
        if parameters.is_wrapped or not (stationary or has_run_off):  # a wrapper's limits have other heights
            return MONOTONE_LIKELIHOOD if has_run_off and not stationary else NOTHING_FOUND
        cdef double mean = summary.centre.mean, location = value[MU] - log(sample.high), reach = INFINITY
        if parameters.state[MU] == FREE:
            reach = min(summary.values.high - mean, mean - summary.values.low)
        elif not summary.values.low < location < summary.values.high:
            reach = fabs(location - mean)
        if height_at(sample, location, value[SIGMA], value[Q]) <= -log(reach) - 1 + 1e-9:
            return MONOTONE_LIKELIHOOD
        return NOTHING_FOUND
