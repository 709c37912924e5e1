"""Quantiles of any univariate family, from its tails."""

from libc.math cimport INFINITY, NAN, exp, fabs, floor, log, log1p, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from _likecore.distribution.atoms cimport has_atom
from _likecore.distribution.formulas cimport surveyed_quadrature
from _likecore.distribution.probabilities cimport block_tails, tails_of
from _likecore.distribution.quadrature cimport MASS, Quadrature, log_density_at
from _likecore.model.interface cimport COUNTS, REAL_LINE, Peaks, Terms
from _likecore.numerics.tails cimport Tails, normal_upper_quantile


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


cdef inline Peaks bulk_of(Family family, const Quadrature* rule) noexcept nogil:
    return family.peaks(rule.arguments, family.peaks(rule.arguments, 0, rule.scratch).first, rule.scratch)


cdef double tail_at(Family family, const Quadrature* rule, double x, bint upper) noexcept nogil:
    """To the last bit as `cdf` and `sf` have it, so that a count is the quantile of its own tail."""
    cdef double tail
    if block_tails(family, &x, 1, upper, rule.scratch.columns, &tail, rule.scratch) and tail == tail:
        return tail
    cdef Tails tails = tails_of(family, rule.arguments, x, rule.scratch)
    return tails.upper if upper else tails.lower


cdef double one_tail(Family family, const Quadrature* rule, double x, bint upper) noexcept nogil:
    """Of a value inside the support. It is rounded near 1, which spares a wrapper an integral for the other tail."""
    cdef double tail, above = x if upper else -INFINITY, through = INFINITY if upper else x
    if not family.has_formula and family.range_terms(above, through, rule.arguments, 0, Terms(&tail, 1, rule.scratch)):
        return tail
    cdef Tails tails = tails_of(family, rule.arguments, x, rule.scratch)
    return tails.upper if upper else tails.lower


cdef double count_quantile(Family family, const Quadrature* rule, double mass, bint upper, double slack) noexcept nogil:
    """Gallops from the normal approximation, then bisects. A tail that ties but for rounding is enough."""
    cdef double below = rule.least - 1, enough = rule.greatest, stride = 1
    cdef double fuzz = 4e-15 * (1 - log(mass)) * mass + slack, z = normal_upper_quantile(mass)
    cdef bint reached
    cdef int leaps = 0
    cdef Peaks bulk = bulk_of(family, rule)
    cdef double x = floor(bulk.first + (z if upper else -z) * bulk.span + 0.5)
    x = min(max(x, below + 1), enough - 1, 1e300)
    while below < x < enough:
        tail = tail_at(family, rule, x, upper)
        if tail != tail:
            return NAN
        reached = exp(tail) <= mass + fuzz if upper else exp(tail) >= mass - fuzz
        below, enough = (below, x) if reached else (x, enough)
        leap = floor(fabs(tail - log(mass)) * exp(tail - log_density_at(family, rule, x)))  # Newton's step
        leaps += 1
        stride = max(stride, x * 1e-15)
        x += (-1 if reached else 1) * (leap if leaps < 12 and stride < leap < 1e300 else stride)
        stride *= 1 if leaps < 12 and stride < leap < 1e300 else 4
        if not below < x < enough:
            x = floor(below / 2 + enough / 2) if enough < 16 * (below + 2) else floor(
                sqrt(below + 1) * sqrt(enough)
            )
    return enough


cdef double solve_quantile(Family family, const Quadrature* rule, double mass, bint upper) noexcept nogil:
    """Newton's method on the log tail, within a bracket."""
    cdef bint positive = family.support != REAL_LINE
    cdef double low = rule.least, high = rule.greatest, target = log(mass)
    cdef double z = normal_upper_quantile(mass) * (1 if upper else -1)
    cdef Peaks bulk = bulk_of(family, rule)
    cdef double mean = bulk.first
    x = mean * exp(z * sqrt(log1p(bulk.span / mean * bulk.span / mean))) if positive else mean + z * bulk.span
    for iteration in range(100):
        if not low < x < high or iteration >= 30:
            x = middle_double(low, high)
            if not low < x < high:
                return low if (positive and low == 0) or low == -INFINITY else high
        tail = one_tail(family, rule, x, upper)
        if tail != tail:
            return NAN
        low, high = (low, x) if (tail <= target if upper else tail >= target) else (x, high)
        step = (tail - target) * exp(tail - log_density_at(family, rule, x)) * (1 if upper else -1)
        # Near 0 the log tail is close to linear in log x, and far out it is close to linear in x.
        proposal = x * exp(step / x) if positive and fabs(step) > 1e-3 * x and (step < 0 or not upper) else x + step
        if tail < -1e10:  # the step then has no digits
            proposal = NAN
        # Where the tail is nearly flat, a close match can still be a long step away.
        close = 1e-11 if fabs(step) <= 1e-6 * (fabs(x) + (0 if positive else bulk.span)) else -1e-15 * target
        if (fabs(tail - target) < close and low <= proposal <= high) or proposal == x:
            return proposal
        x = proposal
    return x


cdef bint is_on_atom(Family family, const Quadrature* rule, double mass, bint upper, double slack) noexcept nogil:
    """Whether the tail passes `mass` in its step at 0. As for counts, a tie but for rounding is enough."""
    cdef double fuzz = 4e-15 * (1 - log(mass)) * mass + slack
    cdef double before = exp(tail_at(family, rule, -1e-300, upper)), after = exp(tail_at(family, rule, 0, upper))
    return after <= mass + fuzz < before if upper else before < mass - fuzz <= after


cdef double quantile_of(
    Family family, const double* arguments, double mass, bint upper, Scratch* scratch
) noexcept nogil:
    """The least x whose lower tail reaches `mass`, or whose upper tail is within it."""
    cdef Quadrature rule = surveyed_quadrature(family, arguments, MASS, scratch)
    cdef double slack = 0, value
    if not 0 <= mass <= 1:
        return NAN
    if mass > 0.5:
        mass, upper, slack = 1 - mass, not upper, 2.0 ** -54  # half an ulp of what was given
    if mass == 0:  # as SciPy has it
        return rule.greatest if upper else rule.least - (family.support == COUNTS)
    if family.quantile(mass, upper, arguments, &value):
        return value
    if family.support == COUNTS:
        return count_quantile(family, &rule, mass, upper, slack)
    if has_atom(family) and is_on_atom(family, &rule, mass, upper, slack):
        return 0
    return solve_quantile(family, &rule, mass, upper)
