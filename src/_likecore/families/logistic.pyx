"""Symmetric laws with exponential tails: the logistic, of x or of log(x), and Laplace's."""

from _likecore.families.standard import PiecewiseLaw

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, M_PI, exp, expm1, fabs, isnan, sqrt

from _likecore.data.sorted_sample cimport SortedSample, new_sorted_sample, sort_sample
from _likecore.families.standard cimport (
    Placement, Standard, StandardHints, Summary, given, log_gamma_bend, log_gamma_slope, match_moments, summary_of,
)
from _likecore.model.interface cimport (
    DEGENERATE_SAMPLE, FREE, LAST_START, ON_EDGE, Parameters, Sample, Scratch, Start, Workspace, no_maximum,
    set_if_free, weight_of,
)
from _likecore.numerics.special cimport log_ratio


cdef enum:
    MU
    SIGMA

cdef enum:
    SHAPE
    SCALE


cdef double LOGISTIC_VARIANCE = M_PI * M_PI / 3, SCALE_INFORMATION = (3 + M_PI * M_PI) / 9


cdef double median_of(const Sample* sample) noexcept nogil:
    """On the family's axis. Where it is not unique, the midpoint."""
    cdef const Sample* values = &summary_of(sample).values
    cdef SortedSample* ordered = <SortedSample*>summary_of(sample).own
    cdef double below = 0, half = sample.nobs / 2, rounding = 0
    if sample.weight != NULL:
        rounding = DBL_EPSILON * sample.rows * half
    sort_sample(values, False, ordered)
    for rank in range(sample.rows - 1):
        below += weight_of(sample, ordered.order[rank])
        if below > half + rounding:
            return values.x[ordered.order[rank]]
        if below >= half - rounding:
            return values.x[ordered.order[rank]] / 2 + values.x[ordered.order[rank + 1]] / 2
    return values.high


cdef bint place_logistic(const Sample* sample, Placement* place) noexcept nogil:
    """Under a scale that is given, and may be small, the likelihood is nearly Laplace's."""
    if isnan(place.location) and not isnan(place.scale):
        place.location = median_of(sample)
    return match_moments(sample, 0, sqrt(LOGISTIC_VARIANCE), place)


cdef class MedianHints(StandardHints):
    """Each log-likelihood here is concave in location / scale and 1 / scale."""

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Summary* summary = <Summary*>StandardHints.allocate(self, workspace, rows)
        summary.own = new_sorted_sample(workspace, rows, 1)
        return summary


cdef class Logistic(Standard):
    def __cinit__(self):
        self.use_law("Logistic")
        self.hints = LogisticHints()

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0], variance[0] = arguments[MU], LOGISTIC_VARIANCE * arguments[SIGMA] * arguments[SIGMA]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef double precision = 1 / arguments[SIGMA] / arguments[SIGMA]
        triangle[0], triangle[1], triangle[2] = precision / 3, 0, precision * SCALE_INFORMATION
        return True


cdef class LogisticHints(MedianHints):
    cdef bint locate(self, const Sample* sample, Placement* place) noexcept nogil:
        return place_logistic(sample, place)


cdef class LogLogistic(Standard):
    def __cinit__(self):
        self.use_law("LogLogistic")
        self.hints = LogLogisticHints()

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        """x / scale has the moments gamma(1 + k / shape) * gamma(1 - k / shape)."""
        cdef double h = 1 / arguments[SHAPE]
        mean[0] = variance[0] = INFINITY
        if h < 1:
            mean[0] = arguments[SCALE] * exp(h * (log_gamma_slope(1, h) - log_gamma_slope(1, -h)))
        if h < 0.5:
            variance[0] = mean[0] * expm1(h * h * (log_gamma_bend(1, h) + log_gamma_bend(1, -h))) * mean[0]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef double shape = arguments[SHAPE], rate = shape / arguments[SCALE]
        triangle[0], triangle[1], triangle[2] = SCALE_INFORMATION / shape / shape, 0, rate * rate / 3
        return True


cdef class LogLogisticHints(MedianHints):
    def __cinit__(self):
        self.is_logarithmic = True

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Placement place = Placement(log_ratio(given(parameters, SCALE), sample.high), 1 / given(parameters, SHAPE))
        if not place_logistic(sample, &place):
            return no_maximum(parameters, DEGENERATE_SAMPLE)
        set_if_free(parameters, SHAPE, FREE, 1 / place.scale)
        set_if_free(parameters, SCALE, FREE, sample.high * exp(place.location / 2) * exp(place.location / 2))
        return LAST_START


cdef class Laplace(Standard):
    def __cinit__(self):
        self.use_law("Laplace")
        self.hints, self.may_have_kinks = LaplaceHints(), True
        self.piecewise_law = PiecewiseLaw("laplace", (MU,), SIGMA)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0], variance[0] = arguments[MU], 2 * arguments[SIGMA] * arguments[SIGMA]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        triangle[0] = triangle[2] = 1 / arguments[SIGMA] / arguments[SIGMA]
        triangle[1] = 0
        return True


cdef class LaplaceHints(MedianHints):
    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        """The estimates: the median, which is at a kink, and the mean distance from it."""
        cdef double total = 0
        if parameters.state[MU] == FREE:
            set_if_free(parameters, MU, ON_EDGE, median_of(sample))
        if parameters.state[SIGMA] == FREE:
            for row in range(sample.rows):
                total += weight_of(sample, row) * fabs(sample.x[row] - parameters.value[MU])
            if total == 0:
                return no_maximum(parameters, DEGENERATE_SAMPLE)
            parameters.value[SIGMA] = total / sample.nobs
        parameters.unit[MU] = parameters.value[SIGMA]
        return LAST_START
