"""Derivatives are formed in tau = 1 / df, where nothing cancels as the normal limit nears."""

from libc.math cimport INFINITY, NAN, exp, fabs, hypot, log, log1p, sqrt

from _likecore.centre cimport Centre, find_centre
from _likecore.compose.partition cimport Cloud, cloud_doubles, make_cloud
from _likecore.families.incomplete_beta cimport LARGEST_SHAPE, beta_fraction
from _likecore.family cimport (
    DISCARD, FIXED, FREE, KEEP, MORE_STARTS, NO_MAXIMUM, ON_EDGE, ONLY_START, POSITIVE, POSITIVE_OR_INFINITE, REAL,
    REAL_LINE, Column, Family, Parameters, Review, Sample, Terms, Terrain, Verdict, at, settle, weight_of,
)
from _likecore.numerics.special cimport LOG_SQRT_2PI, Curve, LogGap, log_gamma_curve, log_gap, rising_remainder
from _likecore.numerics.tails cimport Tails, from_one_tail, normal_tails
from _likecore.numerics.variates cimport bitgen_t, draw_gamma, draw_normal


cdef enum:
    DF
    MU
    SIGMA


cdef enum:
    LOCATIONS = 12  # the quantiles that a climb starts from, where the location can have several maxima


cdef inline Curve log_ratio_curve(double u) noexcept nogil:
    """log1p(u) / u, and two derivatives."""
    cdef LogGap gap = log_gap(u, 1 + u, 1)
    if u < 1e-3:
        return Curve(gap.ratio, gap.ratio_slope, 2.0 / 3 - u * (1.5 - u * (2.4 - u * (10.0 / 3))))
    return Curve(gap.ratio, gap.ratio_slope, -(1 / ((1 + u) * (1 + u)) + 2 * gap.ratio_slope) / u)


cdef Curve normaliser_of(double tau, int order) noexcept nogil:
    cdef Curve rising = rising_remainder(0.5, 1, 2 * tau, order), ratio = log_ratio_curve(tau)
    return Curve(
        rising.value + 0.5 * (log1p(tau) + ratio.value - 1) - LOG_SQRT_2PI,
        2 * rising.slope + 0.5 * (1 / (1 + tau) + ratio.slope),
        4 * rising.curvature + 0.5 * (ratio.curvature - 1 / ((1 + tau) * (1 + tau))),
    )


cdef inline double fall_at(double z, double tau) noexcept nogil:
    """How far the log-density is below its peak."""
    cdef double u = tau * z * z
    if u < 1e-16 or tau == 0:
        return 0.5 * z * z * (1 + tau)
    return 0.5 * (1 + tau) / tau * (log1p(u) if u < INFINITY else log(tau) + 2 * log(fabs(z)))


cdef inline void put_slopes(
    Terms out, Py_ssize_t row, double z, double tau, double sigma, Curve normaliser
) noexcept nogil:
    cdef double square = z * z, shrink = 1 / (1 + tau * square), pull = (1 + tau) * shrink
    cdef Curve ratio = log_ratio_curve(tau * square)
    cdef double slope = normaliser.slope - 0.5 * square * (ratio.value + (1 + tau) * square * ratio.slope)
    cdef double curvature = normaliser.curvature - square * square * (
        ratio.slope + 0.5 * (1 + tau) * square * ratio.curvature
    )
    cdef double cross = -tau * tau * (1 - square) * shrink * shrink * z / sigma
    cdef double[9] terms = [
        -tau * tau * slope, pull * z / sigma, (pull * square - 1) / sigma,
        tau * tau * tau * (2 * slope + tau * curvature),
        cross, pull * (1 - 2 * shrink) / sigma / sigma,
        cross * z, -2 * pull * shrink * z / sigma / sigma, (1 - pull * square * (1 + 2 * shrink)) / sigma / sigma,
    ]
    cdef int index
    for index in range(9):
        out.data[(1 + index) * out.stride + row] = terms[index]


cdef double excess_at_normal(const Sample* sample, double mu, double sigma) noexcept nogil:
    """The mean score of tau at 0."""
    cdef double total = 0, square
    cdef Py_ssize_t row
    for row in range(sample.rows):
        square = ((sample.x[row] - mu) / sigma) ** 2
        total += weight_of(sample, row) * (square * (square - 2) - 1)
    return total / sample.nobs / 4


cdef double quantile_in(const Sample* sample, double share) noexcept nogil:
    cdef const Cloud* cloud = <Cloud*>sample.statistics
    cdef double left = share * sample.nobs
    cdef Py_ssize_t index
    for index in range(sample.rows):
        left -= weight_of(sample, cloud.order[index])
        if left < 0:
            break
    return sample.x[cloud.order[index]]


cdef class StudentT(Family):
    def __cinit__(self):
        self.declare(REAL_LINE, (POSITIVE_OR_INFINITE, REAL, POSITIVE), 0)
        self.unbounded = self.may_split = self.needs_moderate_units = True

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Py_ssize_t row
        cdef double tau = NAN, sigma = NAN, log_sigma = 0, z
        cdef Curve normaliser = Curve(0, 0, 0)
        for row in range(rows):
            if 1 / at(arguments[DF], row) != tau:
                tau = 1 / at(arguments[DF], row)
                normaliser = normaliser_of(tau, order)
            if at(arguments[SIGMA], row) != sigma:
                sigma = at(arguments[SIGMA], row)
                log_sigma = log(sigma)
            z = (x[row] - at(arguments[MU], row)) / sigma
            out.data[row] = normaliser.value - log_sigma - fall_at(z, tau)
            if order > 0:
                put_slopes(out, row, z, tau, sigma, normaliser)

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        return sizeof(Cloud) + cloud_doubles(rows, 1) * sizeof(double)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        (<Cloud*>sample.statistics)[0] = make_cloud(sample, 1, False, <double*>(<Cloud*>sample.statistics + 1))

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """First the normal limit, then light tails about the mean, heavy ones about the median, and then others."""
        cdef Centre centre = find_centre(sample)
        cdef double* value = parameters.value
        cdef double df = value[DF] if parameters.role[DF] == FIXED else INFINITY
        cdef double mu = centre.mean if attempt < 2 else quantile_in(sample, 0.5), width = 0
        # With the scale free and df above 1 there is one maximum (Kent and Tyler 1991); small samples prefer less.
        cdef bint scattered = parameters.role[MU] == FREE and (
            parameters.role[SIGMA] == FIXED or (df < 1 if parameters.role[DF] == FIXED else sample.nobs < 30)
        )
        if attempt > 2:
            mu = quantile_in(sample, (attempt - 2.5) / LOCATIONS)
        settle(parameters, MU, FREE, mu)
        if parameters.role[SIGMA] == FREE and sample.low == sample.high == value[MU]:
            return NO_MAXIMUM
        if attempt >= 2:
            width = (quantile_in(sample, 0.75) - quantile_in(sample, 0.25)) / (2 if attempt == 2 else 6)
        settle(parameters, SIGMA, FREE, width if width > 0 else hypot(centre.spread, centre.mean - value[MU]))
        if attempt == 1:
            df = 1 / min(max(excess_at_normal(sample, value[MU], value[SIGMA]) / 1.5, 0.01), 0.25)
        settle(parameters, DF, ON_EDGE if attempt == 0 else FREE, df if attempt < 2 else 2 if attempt == 2 else 0.8)
        if parameters.role[DF] == FIXED and df == INFINITY:
            return ONLY_START
        return MORE_STARTS if attempt < 2 + LOCATIONS * scattered else ONLY_START

    cdef Review review(self, Sample* sample, Parameters* parameters, bint confirmed) noexcept nogil:
        """The normal limit counts only where its score points outwards. Climbs that merely approach it never do."""
        cdef const double* value = parameters.value
        if parameters.role[DF] == ON_EDGE:
            return DISCARD if excess_at_normal(sample, value[MU], value[SIGMA]) * sqrt(sample.nobs) > 1e-5 else KEEP
        if parameters.role[DF] == FREE and value[DF] > 3e5 * sqrt(sample.nobs):
            return DISCARD
        return DISCARD if parameters.role[SIGMA] == FREE and value[SIGMA] < 1e-14 * fabs(value[MU]) else KEEP

    cdef bint moments(self, const double* arguments, double* mean, double* variance, double* scratch) noexcept nogil:
        cdef double df = arguments[DF]
        mean[0] = arguments[MU] if df > 1 else NAN
        variance[0] = arguments[SIGMA] * arguments[SIGMA] / (1 - 2 / df) if df > 2 else INFINITY if df > 1 else NAN
        return True

    cdef Terrain terrain(self, const double* arguments, double x, double* scratch) noexcept nogil:
        cdef double mu = arguments[MU]
        return Terrain(max(arguments[SIGMA] * min(sqrt(arguments[DF]), 1), fabs(x - mu) / 4), mu, mu)

    cdef bint expected_information(self, const double* arguments, double* triangle, double* scratch) noexcept nogil:
        cdef double tau = 1 / arguments[DF], sigma = arguments[SIGMA], wide = 1 + 3 * tau
        if tau < 0.005:  # the exact form cancels
            triangle[0] = tau ** 4 * (3.5 - tau * (13 - tau * (39.5 - tau * (119 - tau * 363.5))))
        else:
            triangle[0] = (
                (log_gamma_curve(0.5 / tau).curvature - log_gamma_curve(0.5 / tau + 0.5).curvature) / 4
                - tau * tau * (1 + 5 * tau) / (2 * (1 + tau) * wide)
            )
        triangle[1] = triangle[4] = 0
        triangle[2] = (1 + tau) / wide / sigma / sigma
        triangle[3] = -2 * tau * tau / ((1 + tau) * wide) / sigma
        triangle[5] = 2 / wide / sigma / sigma
        return True

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, double* scratch) noexcept nogil:
        cdef double df = arguments[DF], z = (x - arguments[MU]) / arguments[SIGMA], u = z * z / df
        if df == INFINITY or z == 0:
            out[0] = normal_tails(z)
            return True
        cdef double front = normaliser_of(1 / df, 0).value - fall_at(z, 1 / df) + log(fabs(z))
        if u * (df + 2) < 3:
            out[0] = from_one_tail(log(0.5 - exp(front) / beta_fraction(0.5, df / 2, u / (1 + u))), z > 0)
        elif df <= LARGEST_SHAPE or u > 1e-3:
            out[0] = from_one_tail(front - log(df * beta_fraction(df / 2, 0.5, 1 / (1 + u))), z > 0)
        else:
            return False
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t row
        cdef double z, half
        for row in range(rows):
            z, half = draw_normal(bits), at(arguments[DF], row) / 2
            if half < 1e40:
                z *= sqrt(half / draw_gamma(bits, half))
            out[row] = at(arguments[MU], row) + at(arguments[SIGMA], row) * z
        return True
