from _likecore.families.glms import LogNormalGlm
from _likecore.families.normal import Normal

from libc.math cimport INFINITY, exp, expm1, fabs, ldexp, log

from _likecore.data.centre cimport Centre, find_centre
from _likecore.families.summands cimport log_normal_summands
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    BLOCK, IN_STEPS, Column, CompleteHints, Family, Hints, Parameters, Peaks, Sample, Scratch, Shortcut, Start, Terms,
    Workspace, at, log_of_nothing, put_pair, without_slopes,
)
from _likecore.numerics cimport simd
from _likecore.numerics.extended cimport Extended, extended_exp
from _likecore.numerics.special cimport log_ratio
from _likecore.numerics.tails cimport Tails
from _likecore.numerics.variates cimport bitgen_t


cdef struct Statistics:
    Centre centre  # of the logs, first so that the normal hints can read it
    double log_sum
    double* logs


cdef struct Median:
    double mu
    Extended mantissa
    int exponent


cdef inline double deviation(double x, double log_x, double mu, double sigma, Median* last) noexcept nogil:
    """log(x) - mu. In a narrow distribution the rounding of log(x) would show, so x is compared with the median."""
    if not (64 * sigma < fabs(mu) < 1000 and fabs(log_x - mu) < fabs(mu) / 16):
        return log_x - mu
    if last.mu != mu:
        last.mu, last.mantissa = mu, extended_exp(mu, &last.exponent)
    return log_ratio(ldexp(x, -last.exponent), last.mantissa.high) - last.mantissa.low / last.mantissa.high


cdef inline double centre_on_zero(double x, const double* arguments, double* centred) noexcept nogil:
    """Returns the deviation, and gives the arguments of its normal distribution."""
    cdef Median median = Median(0, Extended(1, 0), 0)
    centred[0], centred[1] = 0, arguments[1]
    return deviation(x, log(x), arguments[0], arguments[1], &median)


cdef class LogNormal(Vectorised):
    """The normal family, on the logarithms."""

    cdef Family normal

    def __init__(self, declaration):
        super().__init__(declaration)
        self.use_law("LogNormal")
        self.quick_summands = log_normal_summands
        self.normal = Normal(declaration)
        self.hints = LogNormalHints(self.normal.hints)

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double logs[BLOCK]
        cdef double deviations[BLOCK]
        cdef double zero = 0
        cdef Column[2] centred = [Column(&zero, 0), arguments[1]]
        cdef Median median = Median(0, Extended(1, 0), 0)
        simd.kernels.log_ratios(x, rows, 1, logs)
        for row in range(rows):
            deviations[row] = deviation(x[row], logs[row], at(arguments[0], row), at(arguments[1], row), &median)
        self.normal.log_density(deviations, rows, centred, order, out)
        for row in range(rows):
            if 0 < x[row] < INFINITY:
                out.data[row] -= logs[row]
            else:
                put_pair(out, row, order, without_slopes(log_of_nothing(x[row])))

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0] = exp(arguments[0] + arguments[1] * arguments[1] / 2)
        variance[0] = mean[0] * expm1(arguments[1] * arguments[1]) * mean[0]
        return True

    cdef Peaks peaks(self, const double* arguments, double x, Scratch* scratch) noexcept nogil:
        cdef double median = exp(arguments[0])
        return Peaks(max(median * arguments[1], fabs(x - median) / 4), median, median)

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        return self.normal.expected_information(arguments, triangle, scratch)

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        cdef double centred[2]
        return self.normal.log_tails(centre_on_zero(x, arguments, centred), centred, out, scratch)

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        cdef double centred[2]
        return self.normal.tail_terms(centre_on_zero(x, arguments, centred), upper, centred, order, out)

    cdef bint quantile(self, double mass, bint upper, const double* arguments, double* out) noexcept nogil:
        self.normal.quantile(mass, upper, arguments, out)
        out[0] = exp(out[0])
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        self.normal.draw(bits, rows, arguments, out, scratch)
        for row in range(rows):
            out[row] = exp(out[row])
        return True


cdef class LogNormalHints(CompleteHints):
    cdef Hints normal

    def __init__(self, Hints normal not None):
        self.normal, self.glm = normal, LogNormalGlm()

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        summary.logs = workspace.doubles(rows)
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        """Logs relative to the largest value keep the spread of data that are close together."""
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double* relative = summary.logs
        cdef Sample logs = sample[0]
        simd.kernels.log_ratios(sample.x, sample.rows, sample.high, relative)
        logs.x, logs.low, logs.high = relative, log_ratio(sample.low, sample.high), 0
        logs.sum = simd.kernels.dot(relative, sample.weight, sample.rows)
        cdef Centre centre = find_centre(&logs)
        cdef double shift = log(sample.high), mean = shift + centre.mean
        summary[0] = Statistics(Centre(mean, (shift - mean) + centre.mean, centre.spread), sample.nobs * mean, relative)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        self.normal.total(sample, parameters, order, out)
        out.data[0] -= (<Statistics*>sample.statistics).log_sum
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Sample logs = sample[0]
        logs.high = log(sample.high)
        logs.low = logs.high if sample.low == sample.high else -INFINITY
        return self.normal.start(&logs, attempt, parameters)
