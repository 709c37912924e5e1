"""The families that regressions use most, along their linear predictors. numerics/predictor_terms.hpp has the rows."""

from libc.math cimport M_PI, NAN, copysign, fabs, isnan, log, pow, sqrt

from _likecore.data.lifetimes cimport count_events, sum_over_events
from _likecore.families.tail_counts cimport gather_tails, has_tails, rising_terms
from _likecore.model.interface cimport BLOCK, Column, Glm, GlmSample, GlmStart, LeastSquares, Sample, at, weight_of
from _likecore.numerics cimport simd
from _likecore.numerics.lane_kernels cimport lane_kernels
from _likecore.numerics.special cimport LOG_FACTORIAL, LOG_SQRT_2PI, TABULATED, Curve


cdef double LARGEST_MEAN_COUNT = 128  # beyond this, count * log(mean) and log(count!) cancel by more than 1e-13
cdef double EULER = 0.5772156649015329


cdef inline double sum_log_factorials(GlmSample* data) noexcept nogil:
    for row in range(data.sample.rows):
        data.room[row] = LOG_FACTORIAL[<int>data.sample.x[row]]
    return simd.kernels.dot(data.room, data.sample.weight, data.sample.rows)


cdef inline bint has_small_counts(const Sample* sample) noexcept nogil:
    return sample.high < TABULATED and sample.sum < LARGEST_MEAN_COUNT * sample.nobs


cdef inline GlmStart start_log_mean(LeastSquares fit, double shared) noexcept nogil:
    """Consistent where the covariates are normal (Stein's lemma). A steep fit is flattened, as its noise is large."""
    cdef double variance = fit.explained / (fit.mean * fit.mean), gain = 1 / sqrt(max(variance, 1))
    return GlmStart(log(fit.mean) - min(variance, 1) / 2, gain / fit.mean, shared)


cdef inline void take_logs(GlmSample* data) noexcept nogil:
    """Relative to the largest value, which keeps the spread of data that are close together."""
    simd.kernels.log_ratios(data.sample.x, data.sample.rows, data.sample.high, data.room)
    data.sample.x, data.origin = data.room, log(data.sample.high)
    data.events, data.event_sum = count_events(&data.sample), sum_over_events(&data.sample, data.room)
    data.constant = -data.event_sum - data.events * data.origin


cdef class CountGlm(Glm):
    """Its expected information has a closed form."""

    cdef void weigh(
        self, const double* predictor, const Column* known, Py_ssize_t first, Py_ssize_t rows, double shared,
        Weights out,
    ) noexcept nogil:
        """For a log link and the variance mean + shared * mean**2."""
        simd.kernels.exponentials(predictor, rows, 1, 1, out.value)
        for row in range(rows):
            out.slope[row] = 1 / (1 + shared * out.value[row])
            out.curvature[row] = out.slope[row] * (out.slope[row] - 1)
            out.value[row] *= out.slope[row]


cdef class CanonicalGlm(CountGlm):
    """Of a family with one parameter, under its canonical link."""

    def __cinit__(self):
        self.is_self_concordant = True

    cdef TiltedRow row_to_tilt(self, const GlmSample* data, Py_ssize_t row) noexcept nogil:
        """Required. All but its predictor."""

    cdef void tilt(self, const Tilts* tilts) noexcept nogil:
        """Required."""


cdef class PoissonGlm(CanonicalGlm):
    cdef TiltedRow row_to_tilt(self, const GlmSample* data, Py_ssize_t row) noexcept nogil:
        return TiltedRow(data.sample.x[row], NAN, weight_of(&data.sample, row), -data.room[row], NAN, NAN)

    cdef void tilt(self, const Tilts* tilts) noexcept nogil:
        lane_kernels.tilt_poisson(tilts)

    cdef bint read(self, GlmSample* data) noexcept nogil:
        if not has_small_counts(&data.sample):
            return False
        data.constant = -sum_log_factorials(data)
        return True

    cdef void add_rows(
        self, const GlmSample* data, Py_ssize_t first, double shared, simd.PredictedRows* rows
    ) noexcept nogil:
        simd.kernels.poisson_rows(rows, data.sample.x + first)

    cdef GlmStart start(self, const GlmSample* data, LeastSquares fit, double shared) noexcept nogil:
        return start_log_mean(fit, shared)


cdef class NegativeBinomialGlm(CountGlm):
    cdef bint read(self, GlmSample* data) noexcept nogil:
        gather_tails(&data.sample)
        return has_small_counts(&data.sample) and has_tails(&data.sample, 1)

    cdef void add_rows(
        self, const GlmSample* data, Py_ssize_t first, double shared, simd.PredictedRows* rows
    ) noexcept nogil:
        simd.kernels.negative_binomial_rows(rows, data.sample.x + first, shared)

    cdef void add_rest(self, const GlmSample* data, double shared, double* sums) noexcept nogil:
        cdef Curve rising = rising_terms(&data.sample, shared)
        sums[0], sums[1], sums[2] = sums[0] + rising.value, sums[1] + rising.slope, sums[2] + rising.curvature

    cdef GlmStart start(self, const GlmSample* data, LeastSquares fit, double shared) noexcept nogil:
        return start_log_mean(fit, max(fit.residual - fit.mean, 0) / (fit.mean * fit.mean + 2 * fit.explained))


cdef class BinomialGlm(CanonicalGlm):
    cdef TiltedRow row_to_tilt(self, const GlmSample* data, Py_ssize_t row) noexcept nogil:
        cdef double trials = at(data.sample.known[0], row), ways = data.room[row] if trials > 1 else 0
        return TiltedRow(data.sample.x[row], trials, weight_of(&data.sample, row), ways, NAN, NAN)

    cdef void tilt(self, const Tilts* tilts) noexcept nogil:
        lane_kernels.tilt_binomial(tilts)

    cdef bint read(self, GlmSample* data) noexcept nogil:
        cdef Sample* sample = &data.sample
        data.constant = 0
        if sample.known[0].stride == 0 and sample.known[0].data[0] == 1:
            return True
        for row in range(sample.rows):
            trials, count = at(sample.known[0], row), sample.x[row]
            if trials >= TABULATED:
                return False
            ways = LOG_FACTORIAL[<int>trials] - LOG_FACTORIAL[<int>count] - LOG_FACTORIAL[<int>(trials - count)]
            data.room[row] = ways
        data.constant = simd.kernels.dot(data.room, sample.weight, sample.rows)
        return True

    cdef void add_rows(
        self, const GlmSample* data, Py_ssize_t first, double shared, simd.PredictedRows* rows
    ) noexcept nogil:
        cdef Column trials = data.sample.known[0]
        simd.kernels.binomial_rows(
            rows, data.sample.x + first, simd.Operand(trials.data + first * trials.stride, -trials.stride)
        )

    cdef void weigh(
        self, const double* predictor, const Column* known, Py_ssize_t first, Py_ssize_t rows, double shared,
        Weights out,
    ) noexcept nogil:
        cdef Column trials = known[0]
        for row in range(rows):
            out.value[row] = fabs(predictor[row])
        simd.kernels.exponentials(out.value, rows, -1, 1, out.value)
        for row in range(rows):
            larger = 1 / (1 + out.value[row])
            out.curvature[row] = -2 * out.value[row] * larger * larger
            out.slope[row] = copysign(2 * larger - 1, -predictor[row])
        for row in range(rows):
            out.value[row] = -0.5 * out.curvature[row] * at(trials, first + row)

    cdef GlmStart start(self, const GlmSample* data, LeastSquares fit, double shared) noexcept nogil:
        """Fisher's discriminant, which is consistent where the covariates are normal within each outcome."""
        cdef Column column = data.sample.known[0]
        if column.stride != 0:
            return GlmStart(NAN, NAN, NAN)
        cdef double trials = column.data[0], p = fit.mean / trials, variance = p * (1 - p)
        cdef double explained = min(fit.explained / (trials * trials * variance), 0.7)
        cdef double gain = 1 / (variance * (1 - explained)), separation = min(explained * gain, 4)
        return GlmStart(log(p / (1 - p)) - (0.5 - p) * separation, gain / trials, NAN)


cdef class WeibullGlm(Glm):
    def __cinit__(self):
        self.index, self.is_self_concordant = 1, True

    cdef bint read(self, GlmSample* data) noexcept nogil:
        if data.sample.low == 0:
            return False
        take_logs(data)
        return True

    cdef void add_rows(
        self, const GlmSample* data, Py_ssize_t first, double shared, simd.PredictedRows* rows
    ) noexcept nogil:
        cdef const double* events = data.sample.event + first if data.sample.event != NULL else NULL
        simd.kernels.weibull_rows(rows, data.sample.x + first, events, data.origin, shared)

    cdef void add_rest(self, const GlmSample* data, double shared, double* sums) noexcept nogil:
        sums[0] += data.constant + data.events * log(shared)
        sums[1] += data.events

    cdef GlmStart start(self, const GlmSample* data, LeastSquares fit, double shared) noexcept nogil:
        """By the moments of log(x). Censored rows do not follow the covariates, and so flatten the fit."""
        cdef double shape = M_PI / sqrt(6 * fit.residual) if isnan(shared) else shared
        cdef double rows_each = data.sample.nobs / data.events
        return GlmStart(data.origin + fit.mean + (EULER + log(rows_each)) / shape, min(rows_each, 2), shape)


cdef class ExponentialGlm(WeibullGlm):
    """With no parameter to share, `shared` is 1."""

    def __cinit__(self):
        self.index = 0


cdef class NormalGlm(Glm):
    def __cinit__(self):
        self.is_self_concordant = True

    cdef bint read(self, GlmSample* data) noexcept nogil:
        data.origin, data.constant, data.events = 0, 0, count_events(&data.sample)
        return True

    cdef void add_rows(
        self, const GlmSample* data, Py_ssize_t first, double shared, simd.PredictedRows* rows
    ) noexcept nogil:
        cdef const double* weight = rows.weight
        cdef double exact[BLOCK]
        cdef double slope = rows.sums[1]
        if data.sample.event != NULL:
            rows.weight = data.sample.event + first
            if weight != NULL:
                for row in range(rows.n):
                    exact[row] = weight[row] * rows.weight[row]
                rows.weight = exact
        rows.sums[1] = 0
        simd.kernels.normal_rows(rows, data.sample.x + first, data.origin, shared)
        cdef double squares = rows.sums[1]
        rows.sums[0], rows.sums[1] = rows.sums[0] - squares / 2, slope + squares
        rows.sums[2], rows.weight = rows.sums[2] - 2 * squares, weight
        if data.sample.event != NULL:
            lane_kernels.censored_normal_rows(
                rows, data.sample.x + first, data.sample.event + first, data.origin, shared
            )

    cdef void add_rest(self, const GlmSample* data, double shared, double* sums) noexcept nogil:
        sums[0] += data.constant - data.events * (LOG_SQRT_2PI + log(shared))
        sums[1] -= data.events

    cdef GlmStart start(self, const GlmSample* data, LeastSquares fit, double shared) noexcept nogil:
        """Censoring lowers, narrows and flattens the values. Without any, these are the estimates.

        The two constants approximate the moments of a normal that is censored at one point, from 10% to 99% of it.
        """
        cdef double rows_each = data.sample.nobs / data.events, sigma = sqrt(fit.residual) * pow(rows_each, 0.7)
        return GlmStart(data.origin + fit.mean + 0.6 * sigma * log(rows_each), min(rows_each, 2), sigma)


cdef class LogNormalGlm(NormalGlm):
    cdef bint read(self, GlmSample* data) noexcept nogil:
        take_logs(data)
        return True
