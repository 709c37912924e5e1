"""The laws of block maxima, and of excesses over a threshold."""

from _likecore.families.standard import PiecewiseLaw

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, M_PI, NAN, exp, expm1, fabs, isnan, log1p, sqrt

from _likecore.families.standard cimport (
    Placement, Standard, StandardHints, given, log_gamma_bend, log_gamma_slope, match_moments, summary_of,
)
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, FIXED, FREE, NO_MORE_STARTS, NOTHING_FOUND, SPIKE, Ends, Parameters, Reason, Sample,
    Scratch, Start, at, no_maximum, set_if_free, weight_of,
)
from _likecore.numerics.special cimport log_gamma, log_gamma_curve


cdef enum:
    MU
    SIGMA
    XI

cdef enum:
    EXCESS_SIGMA
    EXCESS_XI
    THRESHOLD


cdef double EULER = 0.5772156649015329, GUMBEL_VARIANCE = M_PI * M_PI / 6
cdef double LEAST_BASE = 1e-11  # of 1 + xi * z. A regular maximum keeps it above about 1 / n


cdef inline double exprel(double x) noexcept nogil:
    return expm1(x) / x if x != 0 else 1


cdef inline Ends ends_of(double mu, double sigma, double xi) noexcept nogil:
    return Ends(mu - sigma / xi if xi > 0 else -INFINITY, mu - sigma / xi if xi < 0 else INFINITY)


cdef inline bint meets_end(double x, double mu, double sigma, double xi) noexcept nogil:
    """Whether the support ends at x, as far as doubles can tell, or short of it."""
    return sigma + xi * (x - mu) < LEAST_BASE * sigma + 4 * DBL_EPSILON * fabs(xi * mu)


cdef bint place_gumbel(const Sample* sample, Placement* place) noexcept nogil:
    """At the maximum exp(-z) averages 1, so a low outlier bounds the location and the scale."""
    cdef bint is_location_free = isnan(place.location), is_scale_free = isnan(place.scale)
    if not match_moments(sample, EULER, sqrt(GUMBEL_VARIANCE), place):
        return False
    cdef double depth = 1 + log1p(sample.nobs)
    if is_location_free:
        place.location = min(place.location, sample.low + depth * place.scale)
    elif is_scale_free:
        place.scale = max(place.scale, (place.location - sample.low) / depth)
    return True


cdef class Gumbel(Standard):
    def __cinit__(self):
        self.use_law("Gumbel")
        self.hints = GumbelHints()

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0] = arguments[MU] + EULER * arguments[SIGMA]
        variance[0] = GUMBEL_VARIANCE * arguments[SIGMA] * arguments[SIGMA]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        triangle[0] = 1 / arguments[SIGMA] / arguments[SIGMA]
        triangle[1] = (EULER - 1) * triangle[0]
        triangle[2] = (GUMBEL_VARIANCE + (1 - EULER) * (1 - EULER)) * triangle[0]
        return True


cdef class GumbelHints(StandardHints):
    """The log-likelihood is concave in mu / sigma and 1 / sigma."""

    cdef bint locate(self, const Sample* sample, Placement* place) noexcept nogil:
        return place_gumbel(sample, place)


cdef class GEV(Standard):
    def __cinit__(self):
        self.use_law("GEV")
        self.hints = GEVHints()
        self.piecewise_law = PiecewiseLaw("exponential", (MU,), SIGMA, sign=-1, offset=1, shape=XI, at=-1)

    cdef int declare(self, declaration) except -1:
        Standard.declare(self, declaration)
        self.has_moving_support = True
        return 0

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        return ends_of(arguments[MU], arguments[SIGMA], arguments[XI])

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        """(1 + xi * z) has the moments gamma(1 - k * xi)."""
        cdef double sigma = arguments[SIGMA], xi = arguments[XI]
        mean[0] = variance[0] = INFINITY
        if xi < 1:
            rate = -log_gamma_slope(1, -xi)
            mean[0] = arguments[MU] + sigma * rate * exprel(rate * xi)
            if xi < 0.5:
                bend, spread = log_gamma_bend(1, -xi), sigma * exp(rate * xi)
                variance[0] = spread * bend * exprel(bend * xi * xi) * spread
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        """Prescott and Walden (1980). Near xi = 0 their formulas cancel, so there it is integrated."""
        cdef double sigma = arguments[SIGMA], xi = arguments[XI]
        if xi <= -0.5:  # the score has no variance
            for entry in range(6):
                triangle[entry] = NAN
            return True
        if fabs(xi) < 0.1:
            return False
        cdef double p = (1 + xi) * (1 + xi) * exp(log_gamma(1 + 2 * xi)), g = exp(log_gamma(2 + xi))
        cdef double q = g * (log_gamma_curve(1 + xi).slope + (1 + xi) / xi), level = 1 - EULER + 1 / xi
        triangle[0] = p / sigma / sigma
        triangle[1] = (g - p) / xi / sigma / sigma
        triangle[2] = (1 - 2 * g + p) / (xi * xi) / sigma / sigma
        triangle[3] = (p / xi - q) / xi / sigma
        triangle[4] = (q + (g - p) / xi - level) / (xi * xi) / sigma
        triangle[5] = (GUMBEL_VARIANCE + level * level + (p / xi - 2 * q) / xi) / (xi * xi)
        return True


cdef class GEVHints(StandardHints):
    """The likelihood is unbounded where an end of the support meets the data (Smith 1985), so only a peak counts."""

    def __cinit__(self):
        self.has_spikes = True

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """From the Gumbel's start, moved so that the support holds the data with room to spare."""
        cdef Placement place = Placement(given(parameters, MU), given(parameters, SIGMA))
        cdef double xi = self.next_shape(sample, attempt, parameters, XI)
        if isnan(xi) or (parameters.state[XI] == FREE and xi < -1):
            return NO_MORE_STARTS
        if not place_gumbel(sample, &place):
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        cdef double nearest = sample.low if xi > 0 else sample.high, need = 1.5 * xi * (place.location - nearest)
        if need > place.scale:
            if parameters.state[MU] == FREE and (xi > 0 or parameters.state[SIGMA] != FREE):
                place.location = nearest + place.scale / (1.5 * xi)
            elif parameters.state[SIGMA] == FREE:
                place.scale = need
            elif parameters.state[XI] == FREE:
                xi *= place.scale / need
        parameters.value[MU], parameters.value[SIGMA], parameters.value[XI] = place.location, place.scale, xi
        parameters.unit[MU] = place.scale
        return self.close_start(sample, attempt, parameters, XI)

    def reviews_each_step(self):
        return True

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        cdef const double* value = parameters.value
        if parameters.state[MU] == parameters.state[SIGMA] == parameters.state[XI] == FIXED:
            return NOTHING_FOUND
        if parameters.state[MU] == parameters.state[SIGMA] == FREE:  # at such a shape nothing is stationary
            if not -1 < value[XI] < max(sample.nobs, sample.rows):
                return SPIKE
        cdef double nearest = sample.low if value[XI] > 0 else sample.high
        return SPIKE if meets_end(nearest, value[MU], value[SIGMA], value[XI]) else NOTHING_FOUND


cdef class GeneralizedPareto(Standard):
    def __cinit__(self):
        self.use_law("GeneralizedPareto")
        self.hints = GeneralizedParetoHints()
        self.piecewise_law = PiecewiseLaw(
            "exponential", (EXCESS_SIGMA,), sign=-1, logged=True, origin=0, shape=EXCESS_XI, at=-1
        )

    cdef int declare(self, declaration) except -1:
        Standard.declare(self, declaration)
        self.has_moving_support = True
        return 0

    cdef Ends moving_ends(self, const double* arguments, Scratch* scratch) noexcept nogil:
        return Ends(-INFINITY, ends_of(arguments[THRESHOLD], arguments[EXCESS_SIGMA], arguments[EXCESS_XI]).greatest)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef double xi = arguments[EXCESS_XI], excess = arguments[EXCESS_SIGMA] / (1 - xi)
        mean[0] = arguments[THRESHOLD] + excess if xi < 1 else INFINITY
        variance[0] = excess / (1 - 2 * xi) * excess if xi < 0.5 else INFINITY
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef double sigma = arguments[EXCESS_SIGMA], xi = arguments[EXCESS_XI]
        cdef double common = 1 / (1 + 2 * xi) if xi > -0.5 else NAN
        triangle[0] = common / sigma / sigma
        triangle[1] = common / (1 + xi) / sigma
        triangle[2] = 2 * common / (1 + xi)
        return True


cdef class GeneralizedParetoHints(StandardHints):
    """As for the GEV, only a peak counts. Values at the threshold also give a spike, as sigma goes to 0."""

    def __cinit__(self):
        self.has_spikes = True

    cdef void reduce(self, Sample* sample) noexcept nogil:
        """Its axis is the excess, of which it needs only the sum and the greatest."""
        cdef double total = 0, greatest = 0
        for row in range(sample.rows):
            excess = sample.x[row] - at(sample.known[0], row)
            total, greatest = total + weight_of(sample, row) * excess, max(greatest, excess)
        summary_of(sample).values.sum, summary_of(sample).values.high = total, greatest

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef double mean = summary_of(sample).values.sum / sample.nobs, greatest = summary_of(sample).values.high
        cdef double xi = self.next_shape(sample, attempt, parameters, EXCESS_XI)
        if isnan(xi) or (parameters.state[EXCESS_XI] == FREE and xi < -1):
            return NO_MORE_STARTS
        if parameters.state[EXCESS_SIGMA] == FREE and greatest == 0:
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        set_if_free(parameters, EXCESS_SIGMA, FREE, max(mean / (1 + fabs(xi)), -1.5 * xi * greatest))
        set_if_free(parameters, EXCESS_XI, FREE, max(xi, -parameters.value[EXCESS_SIGMA] / (1.5 * greatest)))
        return self.close_start(sample, attempt, parameters, EXCESS_XI)

    def reviews_each_step(self):
        return True

    cdef Reason review(self, Sample* sample, Parameters* parameters, bint stationary) noexcept nogil:
        cdef double sigma = parameters.value[EXCESS_SIGMA], xi = parameters.value[EXCESS_XI]
        if xi >= 0 or parameters.state[EXCESS_SIGMA] == parameters.state[EXCESS_XI] == FIXED:
            return NOTHING_FOUND
        if xi <= -1 and parameters.state[EXCESS_SIGMA] == FREE:  # the likelihood rises as sigma shrinks
            return SPIKE
        return SPIKE if meets_end(summary_of(sample).values.high, 0, sigma, xi) else NOTHING_FOUND
