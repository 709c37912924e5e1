"""Each cell adds what an outcome adds to a beta-binomial's terms.

Derivatives in the cells are right along the simplex, which is all that the parameter map reads.
"""

from libc.math cimport INFINITY, NAN, exp, fma, log, pow
from libc.string cimport memset

from _likecore.families.beta_binomial_terms cimport add_gamma_ratio, add_outcome, odds_to_rho, row_terms, size_to_rho
from _likecore.model.interface cimport (
    FREE, LAST_START, MORE_STARTS, ON_EDGE, UNIDENTIFIED, UNINFORMATIVE_SAMPLE, Column, CompleteHints, Family, Pair,
    Parameters, Sample, Scratch, Start, Terms, Workspace, at, log_of_nothing, lower, no_maximum, set_if_free, weight_of,
)
from _likecore.numerics.special cimport MAX_COUNT, Curve, factorial_remainder, is_count, rising_remainder
from _likecore.numerics.variates cimport bitgen_t, draw_beta, draw_binomial


cdef double MOST_SUMMED_TRIALS = 1e6  # for the expected information


cdef struct Statistics:
    double least_trials, most_trials  # of the rows that say anything about rho
    bint is_mixed  # some row has counts in two cells
    double* counts  # scratch, for each cell


cdef Pair cell_terms(double count, double trials, double p, double rho, int order) noexcept nogil:
    """With derivatives in its own p and in rho. Near rho = 1 they are accurate only through the sum of the alphas."""
    cdef Pair terms = Pair(-factorial_remainder(count), 0, 0, 0, 0, 0)
    cdef double odds = rho / (1 - rho), size = (1 - rho) / rho
    if rho < 1:
        add_outcome(&terms, count, p, fma(-trials, p, count), trials, odds, 1, order if rho <= 0.5 else 0)
    else:
        terms.value = 0 if count == 0 else log(p) if count == trials else -INFINITY
    if order > 0 and rho <= 0.5:
        odds_to_rho(&terms, odds)
    elif order > 0:
        if 0 < count < trials:
            terms.d1, terms.d11 = 1 / size, -1 / (size * size)
        add_gamma_ratio(&terms, count, p, size, 1, 1)
        size_to_rho(&terms, rho)
    return terms


cdef Pair total_terms(double trials, bint is_mixed, double rho, int order) noexcept nogil:
    """What a row adds once."""
    cdef Pair terms = Pair(0, 0, 0, 0, 0, 0)
    cdef double odds = rho / (1 - rho), size = (1 - rho) / rho
    cdef Curve rising
    if rho < 1:
        rising = rising_remainder(trials, 1, odds, order)
        terms = Pair(factorial_remainder(trials) - rising.value, 0, -rising.slope, 0, 0, -rising.curvature)
        odds_to_rho(&terms, odds)
    if order > 0 and rho > 0.5:
        terms.d1, terms.d11 = (-1 / size, 1 / (size * size)) if is_mixed else (0.0, 0.0)
        add_gamma_ratio(&terms, trials, 1, size, 0, -1)
        size_to_rho(&terms, rho)
    return terms


cdef class DirichletMultinomial(Family):
    """The parameters are the cells' probabilities and then rho. The known constant is the total."""

    def __init__(self, declaration):
        super().__init__(declaration)
        self.hints = DirichletMultinomialHints(self.width)

    cdef void* allocate(self, Workspace workspace) except? NULL:
        return workspace.doubles(self.width)

    cdef bint admits(self, const double* x, const Column* known, Py_ssize_t row) noexcept nogil:
        cdef double left = at(known[0], row)
        for cell in range(self.width):
            if not (is_count(x[cell]) and left <= MAX_COUNT):
                return False
            left -= x[cell]
        return left == 0

    cdef void log_density(
        self, const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
    ) noexcept nogil:
        cdef int k = self.width
        cdef double* hessian = out.data + (2 + k) * out.stride
        cdef bint is_mixed
        cdef Pair whole, each
        if order > 0:
            for term in range(self.n_terms):
                memset(out.data + term * out.stride, 0, rows * sizeof(double))
        for row in range(rows):
            counts, trials, rho = x + row * k, at(arguments[k + 1], row), at(arguments[k], row)
            if not self.admits(counts, arguments + k + 1, row):
                out.data[row] = log_of_nothing(trials)
                for cell in range(k):
                    out.data[row] += log_of_nothing(counts[cell])
                continue
            is_mixed = False
            for cell in range(k):
                is_mixed |= 0 < counts[cell] < trials
            whole = total_terms(trials, is_mixed, rho, order)
            if trials > 0:
                for cell in range(k):
                    p = at(arguments[cell], row)
                    each = cell_terms(counts[cell], trials, p, rho, order)
                    whole.value += each.value if p > 0 or counts[cell] == 0 else -INFINITY
                    whole.d1, whole.d11 = whole.d1 + each.d1, whole.d11 + each.d11
                    if order > 0:
                        out.data[(1 + cell) * out.stride + row] = each.d0
                        hessian[lower(cell, cell) * out.stride + row] = each.d00
                        hessian[lower(k, cell) * out.stride + row] = each.d01
            out.data[row] = whole.value
            if order > 0:
                out.data[(1 + k) * out.stride + row], hessian[lower(k, k) * out.stride + row] = whole.d1, whole.d11

    cdef bint moments(self, const double* arguments, double* mean, double* variance, Scratch* scratch) noexcept nogil:
        cdef double rho = arguments[self.width], trials = arguments[self.width + 1]
        mean[0] = trials * arguments[0]
        variance[0] = mean[0] * (1 - arguments[0]) * (1 + (trials - 1) * rho)
        return True

    cdef bint expected_information(self, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil:
        """Each cell's curvatures are summed over its own beta-binomial law."""
        cdef int k = self.width, used = 0
        cdef double rho = arguments[k], trials = arguments[k + 1], pure = 0
        cdef Pair each
        memset(triangle, 0, lower(k + 1, 0) * sizeof(double))
        if trials <= 1 or rho == 0 or rho == 1:
            if trials > 0:
                for cell in range(k):
                    triangle[lower(cell, cell)] = (trials if rho == 0 else 1) / arguments[cell]
                    used += arguments[cell] > 0
            if trials > 1 and used > 1:
                triangle[lower(k, k)] = (used - 1) * trials * (trials - 1) / 2 if rho == 0 else INFINITY
            return True
        if trials > MOST_SUMMED_TRIALS:
            return False
        for cell in range(k):
            if arguments[cell] == 0:
                triangle[lower(cell, cell)], triangle[lower(k, cell)] = INFINITY, NAN
                continue
            for count in range(<Py_ssize_t>trials + 1):
                mass = exp(row_terms(count, trials, arguments[cell], rho, 0).value)
                each = cell_terms(count, trials, arguments[cell], rho, 2)
                triangle[lower(cell, cell)] -= mass * each.d00
                triangle[lower(k, cell)] -= mass * each.d01
                triangle[lower(k, k)] -= mass * each.d11
            pure += mass
        triangle[lower(k, k)] -= (
            pure * total_terms(trials, False, rho, 2).d11 + (1 - pure) * total_terms(trials, True, rho, 2).d11
        )
        return True

    cdef bint draw(
        self, bitgen_t* bits, Py_ssize_t rows, const Column* arguments, double* out, Scratch* scratch
    ) noexcept nogil:
        """Each cell takes a beta-binomial part of what the earlier ones left."""
        cdef double* later = <double*>scratch.own  # the probability of the cells after each
        cdef double rest, beyond
        for row in range(rows):
            rho, left, beyond = at(arguments[self.width], row), at(arguments[self.width + 1], row), 0
            for cell in range(self.width - 1, -1, -1):
                later[cell] = beyond
                beyond += at(arguments[cell], row)
            for cell in range(self.width):
                p, beyond = at(arguments[cell], row), later[cell]
                if left == 0 or p == 0 or beyond == 0:
                    out[cell] = left if p > 0 else 0
                elif rho == 1:
                    out[cell] = left * draw_binomial(bits, 1, p / (p + beyond))
                else:
                    share, rest = p / (p + beyond), beyond / (p + beyond)
                    if rho > 1e-60:  # below that, the mixing is lost in rounding
                        share = draw_beta(bits, p * (1 - rho) / rho, beyond * (1 - rho) / rho, &rest)
                    drawn = draw_binomial(bits, left, min(share, rest))
                    out[cell] = drawn if share < rest else left - drawn
                left -= out[cell]
            out += self.width
        return True


cdef class DirichletMultinomialHints(CompleteHints):
    cdef int cells

    def __init__(self, int cells):
        self.cells, self.may_split = cells, True

    cdef void* allocate(self, Workspace workspace, Py_ssize_t rows) except? NULL:
        cdef Statistics* summary = <Statistics*>workspace.take(1, sizeof(Statistics))
        summary.counts = workspace.doubles(self.cells)
        return summary

    cdef void reduce(self, Sample* sample) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        summary.least_trials, summary.most_trials, summary.is_mixed = INFINITY, 0, False
        sample.size = 0  # it counts trials, as the multinomial's does, so that their fits can be compared
        for row in range(sample.rows):
            trials = at(sample.known[0], row)
            sample.size += weight_of(sample, row) * trials
            summary.most_trials = max(summary.most_trials, trials)
            summary.least_trials = min(summary.least_trials, trials if trials > 0 else INFINITY)
            for cell in range(self.cells):
                summary.is_mixed |= 0 < sample.x[row * self.cells + cell] < trials

    cdef void share_out(self, const Sample* sample, double rho, Parameters* parameters) noexcept nogil:
        """What the fixed cells leave goes by the counts. Each row is weighted by its precision at this rho."""
        cdef double* counts = (<Statistics*>sample.statistics).counts
        cdef double left = 1, seen = 0
        cdef int n_free = 0
        memset(counts, 0, self.cells * sizeof(double))
        for row in range(sample.rows):
            weight = weight_of(sample, row) / (1 + max(at(sample.known[0], row) - 1, 0) * rho)
            for cell in range(self.cells):
                counts[cell] += weight * sample.x[row * self.cells + cell]
        for cell in range(self.cells):
            if parameters.state[cell] == FREE:
                seen, n_free = seen + counts[cell], n_free + 1
            else:
                left = max(left - parameters.value[cell], 0)
        for cell in range(self.cells):
            share = left * (counts[cell] / seen) if seen > 0 else left / n_free
            if seen == 0 and n_free > 1 and left > 0:
                set_if_free(parameters, cell, UNIDENTIFIED, share)
            else:
                set_if_free(parameters, cell, FREE if 0 < share < 1 or 0 < counts[cell] < seen else ON_EDGE, share)

    cdef double moment_rho(self, const Sample* sample, const double* p) noexcept nogil:
        """Positive exactly when the score at rho = 0 is. NaN if only one cell can have counts."""
        cdef double excess = 0, pairs = 0
        cdef int used = 0
        for cell in range(self.cells):
            used += p[cell] > 0
        for row in range(sample.rows):
            trials, weight = at(sample.known[0], row), weight_of(sample, row)
            excess, pairs = excess + weight * trials, pairs + weight * trials * (trials - 1)
            for cell in range(self.cells):
                count = sample.x[row * self.cells + cell]
                excess += weight * (fma(-trials, p[cell], count) ** 2 - count) / p[cell] if p[cell] > 0 else 0
        return min(excess / (pairs * (used - 1)), 0.9) if used > 1 and pairs > 0 else NAN

    cdef Start start(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil:
        cdef Statistics* summary = <Statistics*>sample.statistics
        cdef int k = self.cells
        if summary.most_trials == 0 and parameters.state[0] == FREE:
            return no_maximum(parameters, UNINFORMATIVE_SAMPLE)
        if parameters.state[k] != FREE:
            self.share_out(sample, parameters.value[k], parameters)
            return LAST_START
        if attempt > 0:  # rows of each size can hold a maximum of their own, so climb from every order of magnitude
            odds = 0.1 * pow(6, attempt) / summary.most_trials
            parameters.value[k] = odds / (1 + odds)
            self.share_out(sample, parameters.value[k], parameters)
            return MORE_STARTS if odds * max(summary.least_trials, 2) < 3 else LAST_START
        self.share_out(sample, 0 if summary.is_mixed else 1, parameters)
        cdef double rho = self.moment_rho(sample, parameters.value)
        if rho != rho:
            set_if_free(parameters, k, UNIDENTIFIED, 0)
        elif not summary.is_mixed:
            set_if_free(parameters, k, ON_EDGE, 1)
        else:
            set_if_free(parameters, k, FREE if rho > 0 else ON_EDGE, max(rho, 0))
            return LAST_START if summary.least_trials == summary.most_trials else MORE_STARTS
        return LAST_START
