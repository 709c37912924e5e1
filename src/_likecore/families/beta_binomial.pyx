from libc.math cimport INFINITY, fma, pow
from libc.string cimport memset

from _likecore.families.beta_binomial_terms cimport odds_to_rho, row_terms
from _likecore.family cimport (
    COUNTS, FREE, MORE_STARTS, NO_MAXIMUM, ON_EDGE, ONLY_START, UNIDENTIFIED, UNIT, Column, Family, Pair,
    Parameters, Sample, Terms, Verdict, at, log_of_nothing, put_pair, settle, weight_of, without_slopes,
)
from _likecore.numerics cimport simd
from _likecore.numerics.counts cimport accumulate_tails, overdispersion, proportion
from _likecore.numerics.special cimport LOG_FACTORIAL, is_count
from _likecore.numerics.variates cimport bitgen_t, draw_beta, draw_binomial
from _likecore.summation cimport information_by_summation


cdef enum:
    P
    RHO
    TRIALS


cdef enum:
    MOST_TABULATED = 256


cdef struct Statistics:
    double failures, most_trials
    bint mixed  # some row has both outcomes
    bint equal_trials
    Py_ssize_t length  # of the tails; 0 when the sample is summed by row
    double log_coefficients
    double mass[3][MOST_TABULATED + 1]  # from index 1: the tails of successes, failures and trials


cdef double pooled_proportion(const Sample* sample, double rho) noexcept nogil:
    """Weights each row by its precision, which is the estimate itself at rho 0 and 1."""
    cdef double successes = 0, failures = 0, trials, weight
    cdef Py_ssize_t row
    for row in range(sample.rows):
        trials = at(sample.known[0], row)
        if trials > 0:
            weight = weight_of(sample, row) / (1 + (trials - 1) * rho)
            successes += weight * sample.x[row]
            failures += weight * (trials - sample.x[row])
    return proportion(successes, failures)


cdef double moment_rho(const Sample* sample, const Parameters* parameters) noexcept nogil:
    """Positive exactly when the score at rho = 0 is."""
    cdef double failures = (<Statistics*>sample.statistics).failures, p = parameters.value[P]
    cdef bint mirrored = p > 0.5
    cdef double rarer = 1 - p if mirrored else p
    if mirrored and parameters.role[P] == FREE:
        rarer = failures / (failures + sample.sum)
    cdef double squares = 0, expected = 0, pairs = 0, trials, count, excess, weight
    cdef Py_ssize_t row
    for row in range(sample.rows):
        trials, weight = at(sample.known[0], row), weight_of(sample, row)
        count = trials - sample.x[row] if mirrored else sample.x[row]
        excess = fma(-trials, rarer, count)
        squares += weight * excess * excess
        expected += weight * (count * (1 - 2 * rarer) + trials * rarer * rarer)
        pairs += weight * trials * (trials - 1)
    return min(overdispersion(squares, expected, sample.rows) / (pairs * rarer * (1 - rarer)), 0.9)


cdef class BetaBinomial(Family):
    def __cinit__(self):
        self.declare(COUNTS, (UNIT, UNIT), 1)

    cdef double greatest(self, const Column* known, Py_ssize_t row) noexcept nogil:
        return at(known[0], row)

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Py_ssize_t row
        cdef double trials
        cdef Pair terms
        for row in range(rows):
            trials = at(arguments[TRIALS], row)
            if is_count(x[row]) and x[row] <= trials:
                terms = row_terms(x[row], trials, at(arguments[P], row), at(arguments[RHO], row), order)
            else:
                terms = without_slopes(log_of_nothing(x[row] + trials))
            put_pair(out, row, order, terms)

    cdef size_t statistics_size(self, Py_ssize_t rows) noexcept nogil:
        return sizeof(Statistics)

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* known = <Statistics*>sample.statistics
        cdef Py_ssize_t row, part, successes, size
        cdef double trials, weight
        known.failures = known.most_trials = known.log_coefficients = 0
        known.mixed, known.equal_trials, known.length = False, True, 0
        for row in range(sample.rows):
            trials = at(sample.known[0], row)
            known.failures += weight_of(sample, row) * (trials - sample.x[row])
            known.most_trials = max(known.most_trials, trials)
            known.mixed |= 0 < sample.x[row] < trials
            known.equal_trials &= trials == at(sample.known[0], 0)
        if known.most_trials > MOST_TABULATED or sample.nobs > 1e8:  # the tails would cancel too far
            return
        known.length = <Py_ssize_t>known.most_trials
        for part in range(3):
            memset(known.mass[part], 0, (known.length + 1) * sizeof(double))
        for row in range(sample.rows):
            successes, size = <Py_ssize_t>sample.x[row], <Py_ssize_t>at(sample.known[0], row)
            weight = weight_of(sample, row)
            known.mass[0][successes] += weight
            known.mass[1][size - successes] += weight
            known.mass[2][size] -= weight
            known.log_coefficients += weight * (
                LOG_FACTORIAL[size] - LOG_FACTORIAL[successes] - LOG_FACTORIAL[size - successes]
            )
        for part in range(3):
            accumulate_tails(known.mass[part] + 1, known.length)

    cdef bint total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* known = <Statistics*>sample.statistics
        cdef double p = parameters.value[P], rho = parameters.value[RHO]
        if known.length == 0 or not (0.01 < p < 0.99 and rho < 0.9):  # nearer those edges they cancel too
            return False
        cdef double odds = rho / (1 - rho), share, sign
        cdef double sums[5]
        cdef Pair terms = Pair(known.log_coefficients, 0, 0, 0, 0, 0)
        cdef int part
        for part in range(3):
            sign = 1 if part == 0 else -1 if part == 1 else 0
            share = p if part == 0 else 1 - p if part == 1 else 1
            terms.value += simd.kernels.rising_logs(known.mass[part] + 1, known.length, share, odds)
            if order > 0:
                simd.kernels.rising_slopes(known.mass[part] + 1, known.length, share, odds, sums)
                terms.d0 += sign * sums[0]
                terms.d1 += sums[1]
                terms.d00 -= sign * sign * sums[2]
                terms.d01 -= sign * sums[3]
                terms.d11 -= sums[4]
        odds_to_rho(&terms, odds)
        put_pair(out, 0, order, terms)
        return True

    cdef Verdict start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* known = <Statistics*>sample.statistics
        cdef double odds, rho
        if known.most_trials == 0 and parameters.role[P] == FREE:
            return NO_MAXIMUM
        if sample.high == 0 or known.failures == 0:
            settle(parameters, P, ON_EDGE, 0 if sample.high == 0 else 1)
        if known.most_trials <= 1 or (
            parameters.role[P] != FREE and (parameters.value[P] == 0 or parameters.value[P] == 1)
        ):
            settle(parameters, RHO, UNIDENTIFIED, 0)
        if not known.mixed:
            settle(parameters, RHO, ON_EDGE, 1)
        if parameters.role[RHO] != FREE:
            settle(parameters, P, FREE, pooled_proportion(sample, parameters.value[RHO]))
            return ONLY_START
        if attempt == 0:
            settle(parameters, P, FREE, proportion(sample.sum, known.failures))
            rho = moment_rho(sample, parameters)
            settle(parameters, RHO, FREE if rho > 0 else ON_EDGE, rho)
            return ONLY_START if known.equal_trials else MORE_STARTS
        # Rows of each size can hold a maximum of their own, so climb from every order of magnitude.
        odds = 0.1 * pow(5, attempt) / known.most_trials
        settle(parameters, RHO, FREE, odds / (1 + odds))
        settle(parameters, P, FREE, pooled_proportion(sample, odds / (1 + odds)))
        return MORE_STARTS if odds < 2 else ONLY_START

    cdef bint moments(self, const double* arguments, double* mean, double* variance) noexcept nogil:
        mean[0] = arguments[TRIALS] * arguments[P]
        variance[0] = mean[0] * (1 - arguments[P]) * (1 + (arguments[TRIALS] - 1) * arguments[RHO])
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle) noexcept nogil:
        information_by_summation(self, arguments, triangle)
        # On these edges, outcomes of probability 0 have infinite scores.
        if arguments[P] == 0 or arguments[P] == 1:
            triangle[0] = INFINITY if arguments[TRIALS] > 0 else 0
        elif arguments[RHO] == 1 and arguments[TRIALS] > 1:
            triangle[2] = INFINITY
        if arguments[TRIALS] == 1:
            triangle[1] = triangle[2] = 0
        return True

    cdef bint draw(self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out) noexcept nogil:
        cdef Py_ssize_t row
        cdef double p, q, rho, trials
        for row in range(rows):
            p, rho, trials = at(arguments[P], row), at(arguments[RHO], row), at(arguments[TRIALS], row)
            q = 1 - p
            if rho == 1:
                out[row] = trials * draw_binomial(bits, 1, p)
                continue
            if rho > 1e-60 and 0 < p < 1:  # below that, the mixing is lost in rounding
                p = draw_beta(bits, p * (1 - rho) / rho, q * (1 - rho) / rho, &q)
            out[row] = draw_binomial(bits, trials, p) if p < q else trials - draw_binomial(bits, trials, q)
        return True
