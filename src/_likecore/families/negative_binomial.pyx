from libc.math cimport INFINITY, fabs, log
from libc.stdint cimport uint64_t
from libc.string cimport memset

from _likecore.distribution cimport complement_terms
from _likecore.family cimport (
    COUNTS, FREE, IN_STEPS, MORE_STARTS, NO_MAXIMUM, NONNEGATIVE, NO_SHORTCUT, ON_EDGE, ONLY_START, POSITIVE,
    UNIDENTIFIED, Column, Family, Pair, Parameters, Sample, Shortcut, Terms, Verdict, at, log_of_nothing, put_pair,
    settle, weight_of, without_slopes,
)
from _likecore.numerics cimport simd
from _likecore.numerics.bracket cimport Bracket, narrow
from _likecore.numerics.counts cimport accumulate_tails, overdispersion
from _likecore.numerics.special cimport (
    LOG_FACTORIAL, MAX_COUNT, TABULATED, Curve, LogGap, deviance, factorial_remainder, is_count, log_gap,
    rising_remainder,
)
from _likecore.numerics.tails cimport Recurrence, Tails, recurrent_tails
from _likecore.numerics.variates cimport bitgen_t, draw_gamma, draw_poisson


cdef enum:
    MU
    DISPERSION


cdef enum:
    REMEMBERED = 63  # small counts recur, even where each row has its own mean


cdef struct Statistics:
    Py_ssize_t length  # of the tails; 0 when the sample is summed by row
    double log_factorials
    double mass[TABULATED + 8]  # from index 1: the tails, the weight of counts above 0, 1, ...


cdef inline void add_mu_terms(Pair* terms, double total, double nobs, double mu, double dispersion) noexcept nogil:
    cdef double shrink = 1 / (1 + dispersion * mu), residual
    if total == 0:
        terms.d0 = -nobs * shrink
        terms.d00 = nobs * dispersion * shrink * shrink
    else:
        residual = (total / nobs - mu) / mu
        terms.d0 = nobs * residual * shrink
        terms.d00 = -nobs * shrink / mu * (1 + residual * (2 - shrink))
    terms.d01 = -terms.d0 * mu * shrink


cdef inline Curve count_terms(double x, double dispersion, int order) noexcept nogil:
    """The part of a row's terms that does not involve mu."""
    cdef Curve rising = rising_remainder(x, 1 if dispersion <= 1 else 1 / dispersion, min(dispersion, 1), order)
    rising.value -= factorial_remainder(x)
    return rising


cdef inline Pair row_terms(double x, double mu, double dispersion, Curve rising, int order) noexcept nogil:
    """The deviance form, which has no cancellation at large counts or as the dispersion goes to 0."""
    # dispersion = step / base, with neither above 1, so that no product overflows.
    cdef double base = 1 if dispersion <= 1 else 1 / dispersion, step = min(dispersion, 1)
    cdef double at_mean = base + step * mu, at_x = base + step * x
    cdef double scaled = (x - mu) / at_mean, residual = base * scaled
    cdef LogGap gap = log_gap(step * scaled, at_x, at_mean)
    cdef Pair terms
    terms.value = rising.value - deviance(x, at_x * (mu / at_mean), residual) - residual * gap.relative
    if order > 0:
        add_mu_terms(&terms, x, 1, mu, dispersion)
        terms.d1 = rising.slope + residual * residual * gap.scaled
        terms.d11 = (
            rising.curvature + residual * residual * (residual * gap.slope - 2 * mu * gap.scaled) * (base / at_mean)
        )
    return terms


cdef uint64_t put_ordinary_rows(
    const double* x, Py_ssize_t rows, const double* means, double dispersion, Terms out
) noexcept nogil:
    """For up to 64 rows of a regression: the textbook form, with vector logarithms, wherever it does not cancel.

    Returns a bit for each row that it has done.
    """
    cdef double logs[3][64]
    cdef Curve rising[REMEMBERED]
    cdef uint64_t done = 0
    cdef int row, j, top = 0
    cdef double mu, shrink, ratio, gap, inverse, size = 1 / dispersion
    for row in range(rows):
        if 0 <= x[row] < REMEMBERED and x[row] == <int>x[row] and 0.02 < dispersion * means[row] < 1e4:
            done, top = done | <uint64_t>1 << row, max(top, <int>x[row])
            logs[0][row], logs[1][row] = means[row], 1 + dispersion * means[row]
        else:
            logs[0][row] = logs[1][row] = 1
    for j in range(top):
        logs[2][j] = 1 + j * dispersion
    for j in range(3):
        simd.kernels.log_ratios(logs[j], rows if j < 2 else top, 1, logs[j])
    rising[0] = Curve(0, 0, 0)
    for j in range(top):
        ratio = j / (1 + j * dispersion)
        rising[j + 1] = Curve(rising[j].value + logs[2][j], rising[j].slope + ratio, rising[j].curvature - ratio ** 2)
    for row in range(rows):
        if done >> row & 1:
            mu, j = means[row], <int>x[row]
            shrink, inverse = 1 / (1 + dispersion * mu), 1 / mu
            ratio = mu * shrink
            gap = (logs[1][row] * size - ratio) * size
            put_pair(out, row, 2, Pair(
                rising[j].value - LOG_FACTORIAL[j] + j * (logs[0][row] - logs[1][row]) - logs[1][row] * size,
                (j - mu) * shrink * inverse,
                rising[j].slope - j * ratio + gap,
                (1 + dispersion * j) * dispersion * shrink * shrink - j * inverse * inverse,
                (mu - j) * shrink * shrink,
                rising[j].curvature + j * ratio * ratio + (ratio * ratio - 2 * gap) * size,
            ))
    return done


cdef inline Curve dispersion_slopes(const Sample* sample, double mu, double dispersion) noexcept nogil:
    """The derivatives in the dispersion, from the tails. `value` is the term -nobs log1p(d mu) / d."""
    cdef Statistics* known = <Statistics*>sample.statistics
    cdef double sums[5]
    simd.kernels.rising_slopes(known.mass + 1, known.length, 1, dispersion, sums)
    cdef double spread = 1 + dispersion * mu, expected = sample.nobs * mu, shrunk = mu / spread
    cdef LogGap gap = log_gap(dispersion * mu, spread, 1)
    cdef double bent = gap.ratio * spread - 1
    if spread > 2:  # the form below would cancel, by a factor of mu over the sample's mean
        return Curve(
            -expected * gap.ratio,
            sums[1] - sample.sum * shrunk + sample.nobs * shrunk * bent / dispersion,
            -sums[4] + sample.sum * shrunk * shrunk
            + sample.nobs * shrunk * (shrunk - 2 * bent / dispersion) / dispersion,
        )
    return Curve(
        -expected * gap.ratio,
        sums[1] - expected * mu * gap.scaled + (expected - sample.sum) * shrunk,
        -sums[4] - expected * mu * mu * gap.slope - (expected - sample.sum) * shrunk * shrunk,
    )


cdef double refine_dispersion(const Sample* sample, double mu, double dispersion) noexcept nogil:
    """Newton's steps on score * (1 + dispersion * mu)**2, which is close to linear. They need no value."""
    cdef Bracket bracket = Bracket(0, INFINITY)
    cdef Curve slopes
    cdef double step
    for _ in range(12):
        slopes = dispersion_slopes(sample, mu, dispersion)
        step = -slopes.slope / (slopes.curvature + 2 * slopes.slope * mu / (1 + dispersion * mu))
        if fabs(step) * mu < 3e-5 * (1 + dispersion * mu) and fabs(step) < 1e-3 * dispersion:
            return dispersion + step
        if slopes.slope * slopes.slope < -1e-20 * min(sample.nobs, 1) * slopes.curvature:
            break
        dispersion = narrow(&bracket, dispersion, slopes.slope, dispersion + step)
    return dispersion


cdef Verdict start_with_open_class(const Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
    """The class hides the excess that decides the edge, so Newton climbs from it and from a heavy tail."""
    cdef bint both_free = parameters.role[MU] == FREE and parameters.role[DISPERSION] == FREE
    if (parameters.role[MU] == FREE and sample.rows == 1) or (both_free and sample.rows == 2 and sample.low == 0):
        return NO_MAXIMUM
    settle(parameters, MU, FREE, sample.sum / sample.nobs)
    if parameters.role[MU] == FREE:
        parameters.ranges[MU] = POSITIVE  # a large open class can put the mean at any order of magnitude
    settle(parameters, DISPERSION, FREE, 2 * attempt)
    return MORE_STARTS if attempt == 0 and parameters.role[DISPERSION] == FREE else ONLY_START


cdef class NegativeBinomial(Family):
    def __cinit__(self):
        self.declare(COUNTS, (NONNEGATIVE, NONNEGATIVE), 0)

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Py_ssize_t row
        cdef double mu, dispersion
        cdef Curve remembered[REMEMBERED + 1]
        cdef uint64_t seen = 0, done = 0
        cdef int slot
        cdef bint varying_mean = order > 0 and arguments[MU].stride == 1 and arguments[DISPERSION].stride == 0
        for row in range(rows):
            mu, dispersion = at(arguments[MU], row), at(arguments[DISPERSION], row)
            if varying_mean and row % 64 == 0 and 0.01 < dispersion < 100:
                done = put_ordinary_rows(
                    x + row, min(rows - row, 64), arguments[MU].data + row, dispersion,
                    Terms(out.data + row, out.stride, NULL),
                )
            if done >> row % 64 & 1:
                continue
            if is_count(x[row]) and (mu > 0 or x[row] == 0):
                slot = <int>x[row] if x[row] < REMEMBERED and arguments[DISPERSION].stride == 0 else REMEMBERED
                if slot == REMEMBERED or not seen >> slot & 1:
                    remembered[slot] = count_terms(x[row], dispersion, order)
                    seen |= <uint64_t>1 << slot
                put_pair(out, row, order, row_terms(x[row], mu, dispersion, remembered[slot], order))
            else:
                put_pair(out, row, order, without_slopes(log_of_nothing(x[row])))

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        return sizeof(Statistics)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* known = <Statistics*>sample.statistics
        cdef Py_ssize_t row, count
        cdef double log_factorials = 0
        known.length = 0
        # The tails' score errs by about 1e-16 * high * sqrt(nobs) standard errors.
        if sample.high >= TABULATED or sample.high * sample.high * sample.nobs > 1e14:
            return
        known.length = (<Py_ssize_t>sample.high + 7) // 8 * 8  # whole vectors
        memset(known.mass, 0, (known.length + 1) * sizeof(double))
        for row in range(sample.rows):
            count = <Py_ssize_t>sample.x[row]
            known.mass[count] += weight_of(sample, row)
            log_factorials += weight_of(sample, row) * LOG_FACTORIAL[count]
        known.log_factorials = log_factorials
        accumulate_tails(known.mass + 1, <Py_ssize_t>sample.high)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* known = <Statistics*>sample.statistics
        cdef double mu = parameters.value[MU], dispersion = parameters.value[DISPERSION]
        if known.length == 0 or not (1e-50 < mu < 1e50 and dispersion < 1e50):
            return NO_SHORTCUT
        cdef Curve slopes = dispersion_slopes(sample, mu, dispersion)
        cdef Pair terms
        terms.value = (
            simd.kernels.rising_logs(known.mass + 1, known.length, 1, dispersion)
            + sample.sum * log(mu / (1 + dispersion * mu)) + slopes.value - known.log_factorials
        )
        terms.d1, terms.d11 = slopes.slope, slopes.curvature
        add_mu_terms(&terms, sample.sum, sample.nobs, mu, dispersion)
        put_pair(out, 0, order, terms)
        return IN_STEPS

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        if sample.open_weight > 0:
            return start_with_open_class(sample, attempt, parameters)
        settle(parameters, MU, FREE if sample.high > 0 else ON_EDGE, sample.sum / sample.nobs)
        cdef double mu = parameters.value[MU]
        cdef double sums[2]
        if mu == 0:
            settle(parameters, DISPERSION, UNIDENTIFIED, 0)
        if parameters.role[DISPERSION] != FREE:
            return ONLY_START
        if sample.high == 0:
            return NO_MAXIMUM
        # The score at dispersion 0 is half this excess, and changes sign at most once.
        simd.kernels.deviation_sums(sample.x, sample.weight, sample.rows, mu, 1, sums)
        cdef double excess = overdispersion(sums[1], sample.sum, sample.rows)
        cdef double dispersion = excess / sample.nobs / mu / mu
        if mu > 1e100:  # the squares overflow
            excess, dispersion = 1, log(mu)
        if excess > 0 and (<Statistics*>sample.statistics).length > 0 and 1e-50 < mu < 1e50:
            dispersion = refine_dispersion(sample, mu, dispersion)
        settle(parameters, DISPERSION, FREE if excess > 0 else ON_EDGE, dispersion)
        return ONLY_START

    cdef bint moments(self, const double* arguments, double* mean, double* variance, double* scratch) noexcept nogil:
        mean[0] = arguments[MU]
        variance[0] = arguments[MU] * (1 + arguments[DISPERSION] * arguments[MU])
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, double* scratch) noexcept nogil:
        cdef double mu = arguments[MU]
        triangle[0], triangle[1], triangle[2] = 1 / mu, 0, mu * mu / 2
        return mu == 0 or arguments[DISPERSION] == 0

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, double* scratch) noexcept nogil:
        cdef double mu = arguments[MU], dispersion = arguments[DISPERSION]
        cdef Recurrence ratio = Recurrence(1, dispersion, mu / (1 + dispersion * mu), INFINITY)
        if not (mu > 0 and x < MAX_COUNT and (mu * (1 + dispersion * mu) < 1e6 or x < 1000)):
            return False
        return recurrent_tails(x, row_terms(x, mu, dispersion, count_terms(x, dispersion, 0), 0).value, mu, ratio, out)

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        """Only at 0, where truncation usually is, and where a sum over a heavy tail would be slow."""
        if x != 0 or arguments[MU] == 0:
            return False
        put_pair(out, 0, order, row_terms(0, arguments[MU], arguments[DISPERSION], Curve(0, 0, 0), order))
        if upper:
            complement_terms(2, order, out.data)
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t row
        cdef double rate, dispersion
        for row in range(rows):
            rate, dispersion = at(arguments[MU], row), at(arguments[DISPERSION], row)
            if dispersion > 1e-40:  # below that, the gamma factor rounds to 1
                rate *= dispersion * draw_gamma(bits, 1 / dispersion)
            out[row] = draw_poisson(bits, rate)
        return True
