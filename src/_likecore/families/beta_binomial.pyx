from libc.math cimport INFINITY, fabs, fma, log, log1p, pow
from libc.string cimport memset

from _likecore.families.beta_binomial_terms cimport odds_to_rho, row_terms
from _likecore.families.summands cimport beta_binomial_summands
from _likecore.families.vectorised cimport Vectorised
from _likecore.model.interface cimport (
    FIXED, FREE, IN_STEPS, LAST_START, MORE_STARTS, NO_SHORTCUT, ON_EDGE, UNIDENTIFIED, UNINFORMATIVE_SAMPLE, Column,
    CompleteHints, Pair, Parameters, Sample, Scratch, Shortcut, Start, Terms, Workspace, at, log_of_nothing, no_maximum,
    put_pair, set_if_free, weight_of, without_slopes,
)
from _likecore.numerics cimport simd
from _likecore.numerics.counts cimport accumulate_tails, overdispersion, proportion
from _likecore.numerics.special cimport LOG_FACTORIAL, TABULATED, is_count
from _likecore.numerics.tails cimport Recurrence, Tails, recurrent_tails
from _likecore.numerics.variates cimport bitgen_t, draw_beta, draw_binomial


cdef enum:
    P
    RHO
    TRIALS


cdef struct Statistics:
    double failures, most_trials
    double least_trials  # of the rows that say anything about rho
    bint mixed  # some row has both outcomes
    bint equal_trials
    Py_ssize_t length  # of the tails; 0 when the sample is summed by row
    double log_coefficients
    double mass[3][TABULATED]  # from index 1: the tails of successes, failures and trials


cdef double pooled_proportion(const Sample* sample, double rho) noexcept nogil:
    """Weights each row by its precision, which is the estimate itself at rho 0 and 1."""
    cdef double successes = 0, failures = 0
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
    if mirrored and parameters.state[P] == FREE:
        rarer = failures / (failures + sample.sum)
    cdef double squares = 0, expected = 0, pairs = 0
    for row in range(sample.rows):
        trials, weight = at(sample.known[0], row), weight_of(sample, row)
        count = trials - sample.x[row] if mirrored else sample.x[row]
        excess = fma(-trials, rarer, count)
        squares += weight * excess * excess
        expected += weight * (count * (1 - 2 * rarer) + trials * rarer * rarer)
        pairs += weight * trials * (trials - 1)
    return min(overdispersion(squares, expected, sample.rows) / (pairs * rarer * (1 - rarer)), 0.9)


cdef double log_mass(double x, const double* arguments) noexcept nogil:
    return row_terms(x, arguments[TRIALS], arguments[P], arguments[RHO], 0).value


cdef class BetaBinomial(Vectorised):
    def __cinit__(self):
        self.use_law("BetaBinomial")
        self.quick_summands = beta_binomial_summands
        self.hints = BetaBinomialHints()
        self.is_symmetric = True

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef Pair terms
        for row in range(rows):
            trials = at(arguments[TRIALS], row)
            if is_count(x[row]) and x[row] <= trials:
                terms = row_terms(x[row], trials, at(arguments[P], row), at(arguments[RHO], row), order)
            else:
                terms = without_slopes(log_of_nothing(x[row] + trials))
            put_pair(out, row, order, terms)

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        mean[0] = arguments[TRIALS] * arguments[P]
        variance[0] = mean[0] * (1 - arguments[P]) * (1 + (arguments[TRIALS] - 1) * arguments[RHO])
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        cdef double p = arguments[P], rho = arguments[RHO], trials = arguments[TRIALS], variance = p * (1 - p)
        triangle[0], triangle[1], triangle[2] = trials / variance if trials > 0 else 0, 0, 0
        if trials <= 1 or variance == 0:
            return True
        if rho == 1:  # outcomes of probability 0 have infinite scores
            triangle[0], triangle[2] = 1 / variance, INFINITY
        else:
            triangle[2] = trials * (trials - 1) / 2
        return rho == 0 or rho == 1

    cdef bint log_tails(self, double x, const double* arguments, Tails* out, Scratch* scratch) noexcept nogil:
        cdef double p = arguments[P], rho = arguments[RHO], trials = arguments[TRIALS]
        if rho == 1:
            out[0] = Tails(log1p(-p), log(p))
            return True
        cdef Recurrence ratio = Recurrence(p, rho / (1 - rho), 1 - p, trials, log_mass, arguments)
        return recurrent_tails(x, trials * p, ratio, out)

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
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


cdef class BetaBinomialHints(CompleteHints):
    def __cinit__(self):
        self.may_split = True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        return workspace.take(1, sizeof(Statistics))

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        summary.failures = summary.most_trials = summary.log_coefficients = 0
        summary.least_trials = INFINITY
        summary.mixed, summary.equal_trials, summary.length = False, True, 0
        for row in range(sample.rows):
            trials = at(sample.known[0], row)
            summary.failures += weight_of(sample, row) * (trials - sample.x[row])
            summary.most_trials = max(summary.most_trials, trials)
            summary.least_trials = min(summary.least_trials, trials if trials > 1 else INFINITY)
            summary.mixed |= 0 < sample.x[row] < min(trials, sample.open_from)
            summary.equal_trials &= trials == at(sample.known[0], 0)
        if summary.most_trials >= min(TABULATED, 64 * sample.rows):
            return
        summary.length = <Py_ssize_t>summary.most_trials
        for part in range(3):
            memset(summary.mass[part], 0, (summary.length + 1) * sizeof(double))
        for row in range(sample.rows):
            successes, size = <Py_ssize_t>sample.x[row], <Py_ssize_t>at(sample.known[0], row)
            weight = weight_of(sample, row)
            summary.mass[0][successes] += weight
            summary.mass[1][size - successes] += weight
            summary.mass[2][size] -= weight
            summary.log_coefficients += weight * (
                LOG_FACTORIAL[size] - LOG_FACTORIAL[successes] - LOG_FACTORIAL[size - successes]
            )
        for part in range(3):
            accumulate_tails(summary.mass[part] + 1, summary.length)

    cdef Shortcut total(self, Sample* sample, const Parameters* parameters, int order, Terms out) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef double p = parameters.value[P], rho = parameters.value[RHO]
        if summary.length == 0 or not (1e-6 < p < 1 - 1e-6 and rho < 0.999):
            return NO_SHORTCUT
        cdef double odds = rho / (1 - rho), sign, size = sample.sum + summary.failures, slopes = 0
        cdef double sums[5]
        cdef Pair terms = Pair(summary.log_coefficients, 0, 0, 0, 0, 0)
        for part in range(3):
            sign = 1 if part == 0 else -1 if part == 1 else 0
            share = p if part == 0 else 1 - p if part == 1 else 1
            logs = simd.kernels.rising_logs(summary.mass[part] + 1, summary.length, share, odds)
            terms.value += logs
            size += fabs(logs)
            if order > 0:
                simd.kernels.rising_slopes(summary.mass[part] + 1, summary.length, share, odds, sums)
                terms.d0 += sign * sums[0]
                terms.d1 += sums[1]
                terms.d00 -= sign * sign * sums[2]
                terms.d01 -= sign * sums[3]
                terms.d11 -= sums[4]
                slopes += fabs(sums[1])
        # The three parts cancel. Give up where their rounding would show in the value or in the estimate.
        if size + summary.log_coefficients > 5e3 * fabs(terms.value) or slopes * slopes > 1e14 * fabs(terms.d11):
            return NO_SHORTCUT
        odds_to_rho(&terms, odds)
        put_pair(out, 0, order, terms)
        return IN_STEPS

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        if summary.most_trials == 0 and parameters.state[P] == FREE:
            return no_maximum(parameters, UNINFORMATIVE_SAMPLE)
        cdef bint is_open = sample.open_weight > 0
        cdef bint has_two_classes = is_open and sample.rows > 1 and sample.open_from == 1
        if has_two_classes and parameters.state[P] == parameters.state[RHO] == FREE:
            return no_maximum(parameters, UNINFORMATIVE_SAMPLE)
        if sample.high == 0 or summary.failures == 0 or sample.open_weight == sample.nobs:
            set_if_free(parameters, P, ON_EDGE, 0 if sample.high == 0 else 1)
        if summary.most_trials <= 1 or (
            parameters.state[P] != FREE and (parameters.value[P] == 0 or parameters.value[P] == 1)
        ):
            set_if_free(parameters, RHO, UNIDENTIFIED, 0)
        if not summary.mixed and not (is_open and parameters.state[P] == FIXED):
            set_if_free(parameters, RHO, ON_EDGE, 1)
        if parameters.state[RHO] != FREE:
            set_if_free(parameters, P, FREE, pooled_proportion(sample, parameters.value[RHO]))
            return LAST_START
        if attempt == 0:
            set_if_free(parameters, P, FREE, proportion(sample.sum, summary.failures))
            rho = moment_rho(sample, parameters)
            set_if_free(parameters, RHO, FREE if rho > 0 or is_open else ON_EDGE, rho)
            return LAST_START if summary.equal_trials and not is_open else MORE_STARTS
        # Rows of each size can hold a maximum of their own, so climb from every order of magnitude.
        odds = 0.1 * pow(6, attempt) / summary.most_trials
        set_if_free(parameters, RHO, FREE, odds / (1 + odds))
        set_if_free(parameters, P, FREE, pooled_proportion(sample, odds / (1 + odds)))
        return MORE_STARTS if odds * summary.least_trials < 3 else LAST_START
