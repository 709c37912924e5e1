from _likecore.families.glms import PoissonGlm

from libc.math cimport NAN, log

from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    BLOCK, FREE, IN_STEPS, LAST_START, MONOTONE_LIKELIHOOD, ON_EDGE, Column, CompleteHints, Parameters, Sample, Scratch,
    Shortcut, Start, Terms, Workspace, at, complement_terms, log_of_nothing, no_maximum, put_single, redo_rows,
    set_if_free, weight_of,
)
from _likecore.numerics cimport simd
from _likecore.numerics.counts cimport SMALL_COUNTS, poisson_logpmf
from _likecore.numerics.special cimport LOG_FACTORIAL, deviance, is_count
from _likecore.numerics.tails cimport Tails, gamma_tails
from _likecore.numerics.variates cimport bitgen_t, draw_poisson


cdef struct Statistics:
    double mean
    double peak  # the log-likelihood at the mean


cdef inline void put_terms(
    Terms out, Py_ssize_t row, int order, double value, double x, double mu, double nobs
) noexcept nogil:
    if x == 0:
        put_single(out, row, order, value, -nobs, 0)
    else:
        put_single(out, row, order, value, nobs * ((x - mu) / mu), -nobs * (x / mu) / mu)


cdef class Poisson(Vectorised):
    def __cinit__(self):
        self.use_law("Poisson")
        self.hints = PoissonHints()

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        for row in range(rows):
            mu = at(arguments[0], row)
            if is_count(x[row]):
                put_terms(out, row, order, poisson_logpmf(x[row], mu), x[row], mu, 1)
            else:
                put_single(out, row, order, log_of_nothing(x[row]), NAN, NAN)

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """For a regression: the textbook form, with vector logarithms, where the counts are too small to cancel."""
        cdef char unusual[BLOCK]
        cdef const double* means = arguments[0].data
        cdef double* value = out.data
        if arguments[0].stride == 0:
            self.log_density(x, rows, arguments, order, out)
            return
        simd.kernels.log_ratios(means, rows, 1, value)
        for row in range(rows):
            unusual[row] = (x[row] >= SMALL_COUNTS) | (not 1e-100 < means[row]) | (not means[row] < 1e100)
            value[row] = x[row] * value[row] - LOG_FACTORIAL[<int>min(x[row], SMALL_COUNTS)] - means[row]
        if order > 0:
            for row in range(rows):
                inverse = 1 / means[row]
                value[out.stride + row] = (x[row] - means[row]) * inverse
                value[2 * out.stride + row] = -x[row] * inverse * inverse
        redo_rows(self, x, rows, arguments, order, out, unusual)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0] = variance[0] = arguments[0]
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        triangle[0] = 1 / arguments[0]
        return True

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        cdef double mu = arguments[0]
        if mu == 0:
            return False
        cdef Tails waiting = gamma_tails(x + 1, mu, log(mu), x - mu + 1)  # for event number x + 1
        out[0] = Tails(waiting.upper, waiting.lower)
        return True

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        """Only at 0, where truncation usually is, and where the density's own curvature may all but cancel this."""
        if x != 0 or arguments[0] == 0:
            return False
        put_single(out, 0, order, -arguments[0], -1, 0)
        if upper:
            complement_terms(1, order, out.data)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            out[row] = draw_poisson(bits, at(arguments[0], row))
        return True


cdef class PoissonHints(CompleteHints):
    def __cinit__(self):
        self.glm = PoissonGlm()

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.take(1, sizeof(Statistics))

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef double mean = sample.sum / sample.nobs, peak = 0
        for row in range(sample.rows):
            peak += weight_of(sample, row) * poisson_logpmf(sample.x[row], mean)
        (<Statistics*>sample.statistics)[0] = Statistics(mean, peak)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double mu = parameters.value[0]
        cdef double value = summary.peak - sample.nobs * deviance(summary.mean, mu, summary.mean - mu)
        put_terms(out, 0, order, value, summary.mean, mu, sample.nobs)
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        if parameters.state[0] == FREE and sample.open_weight == sample.nobs:
            return no_maximum(parameters, MONOTONE_LIKELIHOOD)
        set_if_free(parameters, 0, FREE if sample.high > 0 else ON_EDGE, sample.sum / sample.nobs)
        return LAST_START
