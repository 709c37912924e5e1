"""A family's probabilities, moments and information: its own closed forms, or else sums and integrals."""

from libc.math cimport INFINITY, NAN, exp, floor, isnan, log, log1p

from _likecore.distribution.atoms cimport open_end
from _likecore.distribution.formulas cimport (
    Moments, add_whole, formula_information, formula_moments, formula_tails, log_constant, surveyed_quadrature,
)
from _likecore.distribution.quadrature cimport (
    INFORMATION, MASS, MASS_TERMS, MOMENTS, Quadrature, add_range, add_support, new_quadrature,
)
from _likecore.model.interface cimport (
    COUNTS, POSITIVE_LINE, REAL_LINE, Peaks, fill_terms, log_of_nothing, lower, term_count,
)
from _likecore.numerics.tails cimport from_one_tail


cdef void log_of_mass(int size, int order, double value, const double* slopes, double factor, Terms out) noexcept nogil:
    """From the derivatives of a mass, which are factor * slopes relative to it, to those of its log."""
    out.data[0] = value
    if order > 0:
        for i in range(size):
            out.data[(1 + i) * out.stride] = factor * slopes[1 + i]
            for j in range(i + 1):
                out.data[(1 + size + lower(i, j)) * out.stride] = (
                    factor * slopes[1 + size + lower(i, j)] - factor * slopes[1 + i] * factor * slopes[1 + j]
                )


cdef bint closed_tail(
    Family family, const Quadrature* rule, double x, bint upper, int order, double* out
) noexcept nogil:
    cdef Tails tails
    if order == 0 and family.log_tails(x, rule.arguments, &tails, rule.scratch):
        out[0] = tails.upper if upper else tails.lower
        return True
    return family.tail_terms(x, upper, rule.arguments, order, Terms(out, 1, rule.scratch))


cdef bint from_closed_tails(
    Family family, const Quadrature* rule, double above, double through, int order, Terms out
) noexcept nogil:
    """False if there are none, or if the interval is so narrow that their difference would cancel."""
    cdef int size = family.n_parameters
    cdef double* larger = rule.scratch.larger_tail
    cdef double* smaller = rule.scratch.smaller_tail
    cdef bint upper = above > -INFINITY
    if not closed_tail(family, rule, above if upper else through, upper, order, larger):
        return False
    smaller[0] = -INFINITY
    if upper and through < INFINITY:
        upper = larger[0] < -0.7
        if not (
            (upper or closed_tail(family, rule, through, False, order, larger))
            and closed_tail(family, rule, through if upper else above, upper, order, smaller)
        ):
            return False
    cdef double ratio = exp(smaller[0] - larger[0]) if smaller[0] > -INFINITY else 0
    if ratio > 0.99:
        return False
    for i in range(term_count(size, order)):
        out.data[i * out.stride] = larger[i]
    if ratio > 0:
        # The terms of log(1 - ratio), where log(ratio) has the terms smaller - larger.
        out.data[0] += log1p(-ratio)
        ratio /= 1 - ratio
        for i in range(1, 1 + size if order > 0 else 0):
            out.data[i * out.stride] -= ratio * (smaller[i] - larger[i])
            for j in range(1, i + 1):
                entry = 1 + size + lower(i - 1, j - 1)
                out.data[entry * out.stride] -= ratio * (
                    smaller[entry] - larger[entry] + (1 + ratio) * (smaller[i] - larger[i]) * (smaller[j] - larger[j])
                )
    return True


cdef bint from_complement(
    Family family, Quadrature* rule, double start, double end, int order, Terms out
) noexcept nogil:
    """False, with the rule reset, if the complement is so near 1 that it would cancel."""
    add_range(family, rule, start, end)
    cdef double rest = exp(rule.scale) * rule.sums[0]
    if rest < 0.95:
        log_of_mass(family.n_parameters, order, log1p(-rest), rule.sums, -exp(rule.scale) / (1 - rest), out)
        return True
    rule[0] = new_quadrature(family, rule.arguments, rule.summand, rule.scratch)
    return False


cdef void interval_terms(
    Family family, const double* arguments, double above, double through, int order, Terms out
) noexcept nogil:
    """The terms of log P(above < X <= through), for a univariate family."""
    cdef Quadrature rule = new_quadrature(family, arguments, MASS_TERMS if order > 0 else MASS, out.scratch)
    cdef bint discrete = family.support == COUNTS
    cdef int count = term_count(family.n_parameters, order)
    cdef double least = open_end(family, rule.least)
    if discrete:
        above, through = floor(above), floor(through)
    if not (above < through and above < rule.greatest and through >= least and (discrete or through > least)):
        fill_terms(out, count, log_of_nothing(above - through) if above != through else -INFINITY, NAN)
        return
    above = -INFINITY if above + discrete <= least else above
    through = INFINITY if through >= rule.greatest else through
    if above == -INFINITY and through == INFINITY:
        fill_terms(out, count, 0, 0)
        return
    if family.range_terms(above, through, arguments, order, out):
        return
    if from_closed_tails(family, &rule, above, through, order, out):
        return
    if order > 0 and family.inner is None and not family.has_formula and family.block_ranges(
        &above if above > -INFINITY else NULL, &through if through < INFINITY else NULL, 1, out.scratch.columns, order,
        out,
    ) and not isnan(out.data[0]):
        return
    if discrete and above > -INFINITY and family.mean_index >= 0 and arguments[family.mean_index] == 0:
        fill_terms(out, count, -INFINITY, NAN)  # all the mass is at the least count, and a sum would search for more
        return
    # Counts are few towards 0, whereas a density may have a pole there. Otherwise sum away from the bulk.
    cdef Peaks bulk = family.peaks(arguments, 0, out.scratch)
    if through == INFINITY and (above < bulk.first if family.support == REAL_LINE else discrete and (
        above < bulk.first or (order > 0 and above < 32)
    )):
        if from_complement(family, &rule, above, rule.least, order, out):
            return
    elif above == -INFINITY and (through > bulk.last or (order > 0 and family.support == POSITIVE_LINE)):
        if from_complement(family, &rule, through + discrete, rule.greatest, order, out):
            return
    if above == -INFINITY or (through < bulk.first):
        add_range(family, &rule, through, max(above + discrete, rule.least))
    else:
        add_range(family, &rule, above + discrete, min(through, rule.greatest))
    log_of_mass(family.n_parameters, order, rule.scale + log(rule.sums[0]), rule.sums, 1 / rule.sums[0], out)


cdef Tails tails_of(Family family, const double* arguments, double x, Scratch* scratch) noexcept nogil:
    cdef Quadrature rule = new_quadrature(family, arguments, MASS, scratch)
    cdef Tails tails
    cdef double small
    if x != x or rule.greatest != rule.greatest:
        return Tails(NAN, NAN)
    if x >= rule.greatest:
        return Tails(0, -INFINITY)
    if family.has_formula and family.inner is None and x >= rule.least and x > -INFINITY:
        return formula_tails(family, arguments, x, scratch)
    if x < rule.least or (x == open_end(family, rule.least) and family.support != COUNTS):
        return Tails(-INFINITY, 0)
    if family.log_tails(floor(x) if family.support == COUNTS else x, arguments, &tails, scratch):
        return tails
    if family.has_formula and isnan(log_constant(family, arguments, scratch)):
        return Tails(NAN, NAN)
    cdef bint upper = x > family.peaks(arguments, x, scratch).first
    for _ in range(2):
        interval_terms(
            family, arguments, x if upper else -INFINITY, INFINITY if upper else x, 0, Terms(&small, 1, scratch)
        )
        tails = from_one_tail(small, upper)
        if small < -0.05:
            break
        upper = not upper  # the other tail is the small one after all
    return tails


cdef bint moments_of(
    Family family, const double* arguments, double* mean, double* variance, Scratch* scratch
) noexcept nogil:
    cdef Quadrature rule
    cdef Moments found
    if family.moments(arguments, mean, variance, scratch):
        return True
    if family.width > 1:
        return False
    if family.has_formula:
        found = formula_moments(family, arguments, scratch)
        mean[0], variance[0] = found.mean, found.variance
        return True
    mean[0] = family.peaks(arguments, 0, scratch).first
    for _ in range(2):  # the second pass is about the mean itself
        rule = new_quadrature(family, arguments, MOMENTS, scratch)
        rule.centre = mean[0]
        add_support(family, &rule, rule.greatest)
        shift = rule.sums[1] / rule.sums[0]
        mean[0], variance[0] = mean[0] + shift, rule.sums[2] / rule.sums[0] - shift * shift
        if rule.sums[2] == INFINITY and not rule.diverges:
            variance[0] = INFINITY
        elif rule.diverges or not variance[0] < 1e100 * family.peaks(arguments, rule.centre, scratch).span ** 2:
            mean[0], variance[0] = NAN, INFINITY  # the tail is too heavy to tell more
        if not shift * shift > variance[0]:
            break
    return True


cdef bint information_of(
    Family family, const double* arguments, double open_from, double* triangle, Scratch* scratch
) noexcept nogil:
    """The expected information of one observation, when counts from `open_from` up form one class."""
    cdef int size = family.n_parameters
    if open_from == INFINITY and family.expected_information(arguments, triangle, scratch):
        return True
    if family.width > 1 or family.is_opaque:
        return False
    if family.has_formula and open_from == INFINITY:
        formula_information(family, arguments, triangle, scratch)
        return True
    cdef Quadrature rule = new_quadrature(family, arguments, INFORMATION, scratch)
    cdef double* tail = scratch.open_class
    if open_from > rule.least:
        add_support(family, &rule, min(rule.greatest, open_from - 1))
    for i in range(lower(size, 0)):
        triangle[i] = exp(rule.scale) * rule.sums[1 + size + i]
    if open_from <= rule.greatest and open_from < INFINITY:
        interval_terms(family, arguments, open_from - 1, INFINITY, 2, Terms(tail, 1, scratch))
        if tail[0] > -INFINITY:
            for i in range(size):
                for j in range(i + 1):
                    triangle[lower(i, j)] += exp(tail[0]) * tail[1 + i] * tail[1 + j]
    return True


cdef double total_mass(Family family, const double* arguments, Scratch* scratch) noexcept nogil:
    """NaN if the sum does not settle."""
    cdef Quadrature rule = surveyed_quadrature(family, arguments, MASS, scratch)
    if family.has_formula:
        add_whole(family, &rule, rule.greatest)
    else:
        add_support(family, &rule, rule.greatest)
    return NAN if rule.diverges else exp(rule.scale + log(rule.sums[0]))
