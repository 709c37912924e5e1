from _likecore.families.glms import NegativeBinomialGlm

from libc.math cimport INFINITY, NAN, exp, isnan, log
from libc.stdint cimport uint64_t

from _likecore.families.summands cimport lies_within
from _likecore.families.tail_counts cimport (
    Statistics, dispersion_slopes, gather_tails, has_tails, log_likelihood, refine_dispersion, solve_both,
)
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    BLOCK, FREE, IN_STEPS, LAST_START, MONOTONE_LIKELIHOOD, MORE_STARTS, NO_SHORTCUT, ON_EDGE, POSITIVE, SOLVED,
    UNIDENTIFIED, Column, CompleteHints, Pair, Parameters, Sample, Scratch, Shortcut, Start, Terms, Workspace, at,
    complement_terms, log_of_nothing, no_maximum, put_pair, set_if_free, without_slopes,
)
from _likecore.numerics cimport simd
from _likecore.numerics.counts cimport overdispersion
from _likecore.numerics.special cimport (
    LOG_FACTORIAL, MAX_COUNT, Curve, LogGap, deviance, factorial_remainder, is_count, log_gap, remainder_by_inverse,
    rising_from,
)
from _likecore.numerics.tails cimport Recurrence, Tails, from_one_tail, recurrent_tails
from _likecore.numerics.variates cimport bitgen_t, draw_gamma, draw_poisson


cdef enum:
    MU
    DISPERSION


cdef enum:
    REMEMBERED = 63  # small counts recur, even where each row has its own mean
    LONGEST_TABLE = 128  # beyond this count the textbook form cancels by more than 1e-13

# Of the mean. Beyond these, the square of a score or the mass at 0 could underflow.
cdef double SMALLEST_SUMMED = 1e-60, LARGEST_SUMMED = 500
cdef double LONGEST_DECAY = 100  # the counts over which the tail falls by a factor of e


cdef inline void add_mu_terms(Pair* terms, double total, double nobs, double mu, double dispersion) noexcept nogil:
    cdef double shrink = 1 / (1 + dispersion * mu)
    if total == 0:
        terms.d0 = -nobs * shrink
        terms.d00 = nobs * dispersion * shrink * shrink
    else:
        residual = (total / nobs - mu) / mu
        terms.d0 = nobs * residual * shrink
        terms.d00 = -nobs * shrink / mu * (1 + residual * (2 - shrink))
    terms.d01 = -terms.d0 * mu * shrink


cdef inline Curve dispersion_terms(double dispersion, int order) noexcept nogil:
    """The part of a row's terms that involves neither mu nor the count."""
    return remainder_by_inverse(1 / dispersion, order)


cdef inline Curve count_terms(Curve shared, double x, double dispersion, int order) noexcept nogil:
    """The part that does not involve mu."""
    cdef Curve rising = rising_from(shared, x, 1 if dispersion <= 1 else 1 / dispersion, min(dispersion, 1), order)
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


cdef double dispersion_information(double mu, double dispersion) noexcept nogil:
    """The mean square of its score, by recurrences from a count of 0. NaN if the counts reach too far for that."""
    cdef double shrink = 1 / (1 + dispersion * mu), total = 0, count = 0, term, growth
    if not (SMALLEST_SUMMED < mu < LARGEST_SUMMED and dispersion * mu < LONGEST_DECAY):
        return NAN
    cdef Pair at_zero = row_terms(0, mu, dispersion, Curve(0, 0, 0), 2)
    cdef double mass = exp(at_zero.value), score = at_zero.d1
    while True:
        term = mass * score * score
        total += term
        if count > 3 + 2 * mu and mass < 1e-12 and not term > 1e-18 * total:
            return total
        growth = 1 + dispersion * count
        score += (count - mu) * shrink / growth
        count += 1
        mass *= mu * shrink * growth / count


cdef double log_mass(double x, const double* arguments) noexcept nogil:
    cdef double dispersion = arguments[DISPERSION]
    cdef Curve rising = count_terms(dispersion_terms(dispersion, 0), x, dispersion, 0)
    return row_terms(x, arguments[MU], dispersion, rising, 0).value


cdef void add_count_terms(const double* x, Py_ssize_t rows, double dispersion, int order, Terms out) noexcept nogil:
    """What the vector kernel leaves out, from a table. Its last entry is for all the large counts."""
    cdef double logs[LONGEST_TABLE]
    cdef Curve rising[LONGEST_TABLE + 1]
    cdef Curve total = Curve(0, 0, 0)
    cdef int places[BLOCK]
    cdef int top = 0, j
    cdef bint has_large = False
    for row in range(rows):
        places[row] = <int>min(x[row], <double>LONGEST_TABLE)
        top = max(top, places[row] % LONGEST_TABLE)
        has_large |= places[row] == LONGEST_TABLE
    for j in range(top):
        logs[j] = 1 + j * dispersion
    simd.kernels.log_ratios(logs, top, 1, logs)
    rising[0] = total
    for j in range(top):
        ratio = j / (1 + j * dispersion)
        total = Curve(total.value + logs[j], total.slope + ratio, total.curvature - ratio * ratio)
        rising[j + 1] = Curve(total.value - LOG_FACTORIAL[j + 1], total.slope, total.curvature)
    if has_large:
        total = dispersion_terms(dispersion, order)
        rising[<int>LONGEST_TABLE] = Curve(-total.value, -total.slope, -total.curvature)
    for row in range(rows):
        out.data[row] += rising[places[row]].value
        if order > 0:
            out.data[2 * out.stride + row] += rising[places[row]].slope
            out.data[5 * out.stride + row] += rising[places[row]].curvature


cdef inline bint has_long_tail(double x, double mu, double dispersion) noexcept nogil:
    """Then over a third of the mass above 0 is also above x, and a sum over it would take thousands of terms."""
    return x < 32 and dispersion >= 1 and dispersion * mu > 1e3


cdef Pair upper_tail(double x, double mu, double dispersion) noexcept nogil:
    """The mass above 0, less that of each count up to x."""
    cdef Pair tail = row_terms(0, mu, dispersion, Curve(0, 0, 0), 2), share
    cdef double* tail_terms = <double*>&tail
    cdef double* share_terms = <double*>&share
    cdef Curve shared = dispersion_terms(dispersion, 2) if x > 0 else Curve(0, 0, 0)
    complement_terms(2, 2, tail_terms)
    for count in range(1, <int>x + 1):
        share = row_terms(count, mu, dispersion, count_terms(shared, count, dispersion, 2), 2)
        for index in range(6):
            share_terms[index] -= tail_terms[index]
        complement_terms(2, 2, share_terms)
        for index in range(6):
            tail_terms[index] += share_terms[index]
    return tail


cdef Start start_with_open_class(const Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
    """The class hides the excess that decides the edge, so Newton climbs from it and from a heavy tail."""
    cdef bint both_free = parameters.state[MU] == FREE and parameters.state[DISPERSION] == FREE
    if (parameters.state[MU] == FREE and sample.rows == 1) or (both_free and sample.rows == 2 and sample.low == 0):
        return no_maximum(parameters, MONOTONE_LIKELIHOOD)
    set_if_free(parameters, MU, FREE, sample.sum / sample.nobs)
    if parameters.state[MU] == FREE:
        parameters.ranges[MU] = POSITIVE  # a large open class can put the mean at any order of magnitude
    set_if_free(parameters, DISPERSION, FREE, 2 * attempt)
    return MORE_STARTS if attempt == 0 and parameters.state[DISPERSION] == FREE else LAST_START


cdef class NegativeBinomial(Vectorised):
    def __cinit__(self):
        self.use_law("NegativeBinomial")
        self.hints = NegativeBinomialHints()

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef double last = NAN
        cdef Curve shared = Curve(0, 0, 0)
        cdef Curve remembered[REMEMBERED + 1]
        cdef uint64_t seen = 0
        for row in range(rows):
            mu, dispersion = at(arguments[MU], row), at(arguments[DISPERSION], row)
            if is_count(x[row]) and (mu > 0 or x[row] == 0):
                slot = <int>x[row] if x[row] < REMEMBERED and arguments[DISPERSION].stride == 0 else REMEMBERED
                if slot == REMEMBERED or not seen >> slot & 1:
                    if dispersion != last:
                        shared, last = dispersion_terms(dispersion, order), dispersion
                    remembered[slot] = count_terms(shared, x[row], dispersion, order)
                    seen |= <uint64_t>1 << slot
                put_pair(out, row, order, row_terms(x[row], mu, dispersion, remembered[slot], order))
            else:
                put_pair(out, row, order, without_slopes(log_of_nothing(x[row])))

    cdef void summands(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Column means = arguments[MU]
        cdef double dispersion = arguments[DISPERSION].data[0]
        if arguments[DISPERSION].stride or not (dispersion < 1e30 and lies_within(means, rows, 1e-50, 1e50)):
            self.log_density(x, rows, arguments, order, out)
            return
        simd.kernels.negative_binomial_terms(
            x, simd.Operand(means.data, -means.stride), dispersion, LONGEST_TABLE, rows, out.data,
            out.stride if order > 0 else 0,
        )
        add_count_terms(x, rows, dispersion, order, out)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0] = arguments[MU]
        variance[0] = arguments[MU] * (1 + arguments[DISPERSION] * arguments[MU])
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef double mu = arguments[MU], dispersion = arguments[DISPERSION]
        triangle[0], triangle[1], triangle[2] = 1 / mu / (1 + dispersion * mu), 0, mu * mu / 2
        if mu > 0 and dispersion > 0:
            triangle[2] = dispersion_information(mu, dispersion)
        return not isnan(triangle[2])

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        cdef double mu = arguments[MU], dispersion = arguments[DISPERSION]
        cdef Recurrence ratio = Recurrence(1, dispersion, mu / (1 + dispersion * mu), INFINITY, log_mass, arguments)
        cdef double upper = upper_tail(x, mu, dispersion).value if has_long_tail(x, mu, dispersion) else 0
        if upper < -1:
            out[0] = from_one_tail(upper, True)
            return True
        if not (mu > 0 and x < MAX_COUNT and (mu * (1 + dispersion * mu) < 1e6 or x < 1000)):
            return False
        return recurrent_tails(x, mu, ratio, out)

    cdef bint tail_terms(self, double x, bint upper, const double* arguments, int order, Terms out) noexcept nogil:
        """Only at 0, where truncation usually is, and where a sum over a long tail would be slow."""
        cdef double mu = arguments[MU], dispersion = arguments[DISPERSION]
        if mu == 0 or not (x == 0 or (upper and has_long_tail(x, mu, dispersion))):
            return False
        if upper:
            put_pair(out, 0, order, upper_tail(x, mu, dispersion))
        else:
            put_pair(out, 0, order, row_terms(0, mu, dispersion, Curve(0, 0, 0), order))
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        for row in range(rows):
            rate, dispersion = at(arguments[MU], row), at(arguments[DISPERSION], row)
            if dispersion > 1e-40:  # below that, the gamma factor rounds to 1
                rate *= dispersion * draw_gamma(bits, 1 / dispersion)
            out[row] = draw_poisson(bits, rate)
        return True


cdef class NegativeBinomialHints(CompleteHints):
    def __cinit__(self):
        self.glm = NegativeBinomialGlm()

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.take(1, sizeof(Statistics))

    cdef void reduce(self, Sample* sample) noexcept nogil:
        gather_tails(sample)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef double mu = parameters.value[MU], dispersion = parameters.value[DISPERSION]
        if not (has_tails(sample, mu) and dispersion < 1e50):
            return NO_SHORTCUT
        cdef Pair terms
        cdef Curve slopes
        terms.value = log_likelihood(sample, mu, dispersion)
        if order > 0:
            slopes = dispersion_slopes(sample, mu, dispersion)
            terms.d1, terms.d11 = slopes.slope, slopes.curvature
            add_mu_terms(&terms, sample.sum, sample.nobs, mu, dispersion)
        put_pair(out, 0, order, terms)
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        if sample.open_weight > 0:
            return start_with_open_class(sample, attempt, parameters)
        if parameters.state[MU] == FREE == parameters.state[DISPERSION] and solve_both(sample, parameters.value):
            return SOLVED
        set_if_free(parameters, MU, FREE if sample.high > 0 else ON_EDGE, sample.sum / sample.nobs)
        cdef double mu = parameters.value[MU]
        cdef double sums[2]
        if mu == 0:
            set_if_free(parameters, DISPERSION, UNIDENTIFIED, 0)
        if parameters.state[DISPERSION] != FREE:
            return LAST_START
        if sample.high == 0:
            return no_maximum(parameters, MONOTONE_LIKELIHOOD)
        # The score at dispersion 0 is half this excess, and changes sign at most once.
        simd.kernels.deviation_sums(sample.x, sample.weight, sample.rows, mu, 1, sums)
        cdef double excess = overdispersion(sums[1], sample.sum, sample.rows)
        cdef double dispersion = excess / sample.nobs / mu / mu
        if mu > 1e100:  # the squares overflow
            excess, dispersion = 1, log(mu)
        if excess > 0 and has_tails(sample, mu):
            dispersion = refine_dispersion(sample, mu, dispersion)
        set_if_free(parameters, DISPERSION, FREE if excess > 0 else ON_EDGE, dispersion)
        return LAST_START

    cdef void covariance(self, const Sample* sample, const Parameters* parameters, double* out) noexcept nogil:
        cdef double mu = parameters.value[MU]
        out[0] = mu * (1 + parameters.value[DISPERSION] * mu) / sample.nobs
        out[1] = out[2] = 0
        out[3] = (<Statistics*>sample.statistics).variance
