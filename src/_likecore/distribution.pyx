cimport cython
from libc.math cimport INFINITY, NAN, exp, fabs, floor, log, log1p, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from _likecore.family cimport COUNTS, POSITIVE_LINE, REAL_LINE, lower, term_count
from _likecore.numerics.tails cimport from_one_tail, normal_upper_quantile
from _likecore.summation cimport INFORMATION, MASS, MASS_TERMS


cdef inline int64_t rank_of(double x) noexcept nogil:
    cdef int64_t bits
    cdef double size = fabs(x)
    memcpy(&bits, &size, sizeof(double))
    return -bits if x < 0 else bits


cdef inline double middle_double(double low, double high) noexcept nogil:
    """Halves the number of doubles in a range, so that 64 steps exhaust any."""
    cdef int64_t rank = rank_of(low) // 2 + rank_of(high) // 2, bits = -rank if rank < 0 else rank
    cdef double size
    memcpy(&size, &bits, sizeof(double))
    return -size if rank < 0 else size


@cython.final
cdef class Distribution:
    """A family's tails, quantiles and information: its own closed forms, or else sums and roots.

    It owns scratch memory, so each thread needs its own.
    """

    def __init__(self, Family family):
        self.family = family
        self.summation = Summation(family)

    cdef Tails tails(self, const double* arguments, double x) noexcept nogil:
        cdef double last = self.summation.greatest(arguments), mean, variance, small
        cdef Tails tails
        if x != x or last != last:
            return Tails(NAN, NAN)
        if x >= last:
            return Tails(0, -INFINITY)
        if x == -INFINITY or (x < 0 and self.family.support == COUNTS) or (
            x <= 0 and self.family.support == POSITIVE_LINE
        ):
            return Tails(-INFINITY, 0)
        if self.family.support == COUNTS:
            x = floor(x)
        if self.family.log_tails(x, arguments, &tails):
            return tails
        self.family.moments(arguments, &mean, &variance)
        if variance == 0:
            return from_one_tail(-INFINITY, x >= mean)
        cdef bint upper = x + 0.5 > mean
        for _ in range(2):
            small = self.summation.walk(arguments, x + upper, last if upper else 0, MASS)
            small += log(self.summation.sums[0])
            tails = from_one_tail(small, upper)
            if small < -0.05:
                break
            upper = not upper  # the other tail is the small one after all
        return tails

    cdef double quantile(self, const double* arguments, double mass, bint upper) noexcept nogil:
        """The least x whose lower tail reaches `mass`, or whose upper tail is within it."""
        cdef double slack = 0, value
        if not 0 <= mass <= 1:
            return NAN
        if mass > 0.5:
            mass, upper, slack = 1 - mass, not upper, 2.0 ** -54  # half an ulp of what was given
        if mass == 0 and upper:
            return self.summation.greatest(arguments)
        if mass == 0:  # as SciPy has it
            return -INFINITY if self.family.support == REAL_LINE else -1 if self.family.support == COUNTS else 0
        if self.family.quantile(mass, upper, arguments, &value):
            return value
        if self.family.support == COUNTS:
            return self.count_quantile(arguments, mass, upper, slack)
        return self.solve_quantile(arguments, mass, upper)

    cdef double count_quantile(self, const double* arguments, double mass, bint upper, double slack) noexcept nogil:
        """Gallops from the normal approximation, then bisects. A tail that ties but for rounding is enough."""
        cdef double mean, variance, below = -1, enough = self.summation.greatest(arguments), stride = 1
        cdef double fuzz = 4e-15 * (1 - log(mass)) * mass + slack, z = normal_upper_quantile(mass)
        cdef Tails tails
        cdef bint reached
        self.family.moments(arguments, &mean, &variance)
        cdef double x = min(max(floor(mean + (z if upper else -z) * sqrt(variance) + 0.5), 0), enough - 1, 1e300)
        while below < x < enough:
            tails = self.tails(arguments, x)
            reached = exp(tails.upper) <= mass + fuzz if upper else exp(tails.lower) >= mass - fuzz
            below, enough = (below, x) if reached else (x, enough)
            stride = max(stride, x * 1e-15)
            x += -stride if reached else stride
            stride *= 4
            if not below < x < enough:
                x = floor(below / 2 + enough / 2) if enough < 16 * (below + 2) else floor(
                    sqrt(below + 1) * sqrt(enough)
                )
        return enough

    cdef double solve_quantile(self, const double* arguments, double mass, bint upper) noexcept nogil:
        """Newton's method on the log tail, within a bracket."""
        cdef bint positive = self.family.support == POSITIVE_LINE
        cdef double mean, variance, low = 0 if positive else -INFINITY, high = INFINITY, target = log(mass)
        cdef double z = normal_upper_quantile(mass) * (1 if upper else -1), x, tail, step, proposal
        cdef Tails tails
        cdef int iteration
        self.family.moments(arguments, &mean, &variance)
        x = mean * exp(z * sqrt(log1p(variance / mean / mean))) if positive else mean + z * sqrt(variance)
        for iteration in range(100):
            if not low < x < high or iteration >= 30:
                x = middle_double(low, high)
                if not low < x < high:
                    return low if positive and low == 0 else high
            tails = self.tails(arguments, x)
            tail = tails.upper if upper else tails.lower
            low, high = (low, x) if (tail <= target if upper else tail >= target) else (x, high)
            step = (tail - target) * exp(tail - self.summation.log_density(arguments, x)) * (1 if upper else -1)
            # Near 0 the log tail is close to linear in log x, and far out it is close to linear in x.
            proposal = x * exp(step / x) if positive and fabs(step) > 1e-3 * x and (step < 0 or not upper) else x + step
            if (fabs(tail - target) < 1e-11 and low <= proposal <= high) or proposal == x:
                return proposal
            x = proposal
        return x

    cdef void open_class_terms(self, const double* arguments, double first, int order, double* out) noexcept nogil:
        """The terms of log P(X >= first), for a count family."""
        cdef int size = self.family.n_parameters, count = term_count(size, order), i, j
        cdef const double* sums = self.summation.sums
        cdef double factor = 0, below = 0, scale
        if first > 0:
            factor = exp(self.summation.walk(arguments, first - 1, 0, MASS_TERMS if order > 0 else MASS))
            below = factor * sums[0]
        if below < 0.9:
            out[0], factor = log1p(-below), -factor / (1 - below)
        else:
            scale = self.summation.walk(
                arguments, first, self.summation.greatest(arguments), MASS_TERMS if order > 0 else MASS
            )
            out[0], factor = scale + log(sums[0]), 1 / sums[0]
        for i in range(1, count):
            out[i] = factor * sums[i] if first > 0 else 0
        for i in range(size if order > 0 else 0):
            for j in range(i + 1):
                out[1 + size + lower(i, j)] -= out[1 + i] * out[1 + j]

    cdef bint information(self, const double* arguments, double open_from, double* triangle) noexcept nogil:
        """The expected information of one observation, when counts from `open_from` up form one class."""
        cdef int size = self.family.n_parameters, i, j
        cdef double first = 0, last, factor
        cdef double* tail = self.summation.parts
        if open_from == INFINITY and self.family.expected_information(arguments, triangle, self.summation.scratch):
            return True
        if self.family.width > 1:
            return False
        last = min(self.summation.greatest(arguments), open_from - 1)
        if self.family.support != COUNTS:
            first, last = self.quantile(arguments, 1e-20, False), self.quantile(arguments, 1e-20, True)
        if self.family.support == POSITIVE_LINE:
            first = max(first, 1e-300)
        factor = exp(self.summation.walk(arguments, first, last, INFORMATION))
        for i in range(lower(size, 0)):
            triangle[i] = factor * self.summation.sums[1 + size + i]
        if open_from <= self.summation.greatest(arguments) and open_from < INFINITY:
            self.open_class_terms(arguments, open_from, 2, tail)
            for i in range(size if tail[0] > -INFINITY else 0):
                for j in range(i + 1):
                    triangle[lower(i, j)] += exp(tail[0]) * tail[1 + i] * tail[1 + j]
        return True
