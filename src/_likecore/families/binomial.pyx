from _likecore.families.glms import BinomialGlm

from libc.math cimport NAN, fma

from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    BLOCK, FREE, IN_STEPS, LAST_START, ON_EDGE, UNINFORMATIVE_SAMPLE, Column, CompleteHints, Parameters, Sample,
    Scratch, Shortcut, Start, Terms, Workspace, at, log_of_nothing, no_maximum, put_single, redo_rows, set_if_free,
    weight_of,
)
from _likecore.numerics cimport simd
from _likecore.numerics.counts cimport SMALL_COUNTS, binomial_logpmf, proportion
from _likecore.numerics.special cimport LOG_FACTORIAL, deviance, is_count
from _likecore.numerics.tails cimport Recurrence, Tails, recurrent_tails
from _likecore.numerics.variates cimport bitgen_t, draw_binomial


cdef struct Statistics:
    double successes, failures
    double peak  # the log-likelihood at the proportion of successes


cdef inline void put_terms(
    Terms out, Py_ssize_t row, int order, double value, double successes, double failures, double p, double q
) noexcept nogil:
    cdef double slope = 0, curvature = 0
    if successes > 0:
        slope, curvature = successes / p, -successes / p / p
    if failures > 0:
        slope, curvature = slope - failures / q, curvature - failures / q / q
    put_single(out, row, order, value, slope, curvature)


cdef double log_mass(double x, const double* arguments) noexcept nogil:
    return binomial_logpmf(x, arguments[1], arguments[0])


cdef class Binomial(Vectorised):
    def __cinit__(self):
        self.use_law("Binomial")
        self.hints = BinomialHints()
        self.is_symmetric = True

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        for row in range(rows):
            p, trials = at(arguments[0], row), at(arguments[1], row)
            if is_count(x[row]) and x[row] <= trials:
                put_terms(out, row, order, binomial_logpmf(x[row], trials, p), x[row], trials - x[row], p, 1 - p)
            else:
                put_single(out, row, order, log_of_nothing(x[row] + trials), NAN, NAN)

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        """For a regression: the textbook form, with vector logarithms, where the counts are too small to cancel."""
        cdef char unusual[BLOCK]
        cdef double log_q[BLOCK]
        cdef simd.Operand operand = simd.Operand(&log_q[0], -1)
        cdef const double* p = arguments[0].data
        if arguments[0].stride == 0:
            self.log_density(x, rows, arguments, order, out)
            return
        for row in range((rows + 7) // 8 * 8):
            log_q[row] = -p[row] if row < rows else 0
        simd.kernels.apply(simd.LOG1P, operand, operand, operand, rows, log_q)
        simd.kernels.log_ratios(p, rows, 1, out.data)
        for row in range(rows):
            unusual[row] = not (at(arguments[1], row) < SMALL_COUNTS and 1e-100 < p[row] < 1)
            if not unusual[row]:
                failures = at(arguments[1], row) - x[row]
                put_terms(out, row, order, x[row] * out.data[row] + failures * log_q[row] + (
                    LOG_FACTORIAL[<int>(x[row] + failures)] - LOG_FACTORIAL[<int>x[row]] - LOG_FACTORIAL[<int>failures]
                ), x[row], failures, p[row], 1 - p[row])
        redo_rows(self, x, rows, arguments, order, out, unusual)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0] = arguments[1] * arguments[0]
        variance[0] = mean[0] * (1 - arguments[0])
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        triangle[0] = arguments[1] / (arguments[0] * (1 - arguments[0])) if arguments[1] != 0 else 0
        return True

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        cdef double p = arguments[0], trials = arguments[1]
        return recurrent_tails(x, trials * p, Recurrence(p, 0, 1 - p, trials, log_mass, arguments), out)

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            out[row] = draw_binomial(bits, at(arguments[1], row), at(arguments[0], row))
        return True


cdef class BinomialHints(CompleteHints):
    def __cinit__(self):
        self.glm = BinomialGlm()

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.take(1, sizeof(Statistics))

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef double successes = sample.sum, failures = 0, peak = 0
        for row in range(sample.rows):
            failures += weight_of(sample, row) * (at(sample.known[0], row) - sample.x[row])
        # Counting the rarer outcome keeps the digits that a proportion near 1 would lose.
        cdef double rarer = min(successes, failures) / (successes + failures)
        if rarer > 0:
            for row in range(sample.rows):
                trials = at(sample.known[0], row)
                peak += weight_of(sample, row) * binomial_logpmf(
                    sample.x[row] if successes < failures else trials - sample.x[row], trials, rarer
                )
        (<Statistics*>sample.statistics)[0] = Statistics(successes, failures, peak)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double successes = summary.successes, failures = summary.failures, trials = successes + failures
        cdef double p = parameters.value[0], q = 1 - p, value = summary.peak
        if parameters.state[0] == FREE and p == proportion(successes, failures):
            q = failures / trials  # p stands for the exact proportion
        else:
            excess = fma(-trials, p, successes) if p < 0.5 else fma(trials, q, -failures)
            value -= deviance(successes, trials * p, excess) + deviance(failures, trials * q, -excess)
        put_terms(out, 0, order, value, successes, failures, p, q)
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        if parameters.state[0] == FREE and summary.successes + summary.failures == 0:
            return no_maximum(parameters, UNINFORMATIVE_SAMPLE)
        if sample.open_weight == sample.nobs:
            set_if_free(parameters, 0, ON_EDGE, 1)
        cdef bint interior = summary.successes > 0 and summary.failures > 0
        set_if_free(parameters, 0, FREE if interior else ON_EDGE, proportion(summary.successes, summary.failures))
        return LAST_START
