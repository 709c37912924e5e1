"""Moments, tails and information of a family that rests on a user's formula, of which nothing can be assumed.

The total mass vouches for each: a sum that has missed a peak or an atom does not come to 1. NaN is a refusal.
"""

from libc.math cimport INFINITY, NAN, ceil, copysign, exp, fabs, floor, ilogb, ldexp, log, sqrt
from libc.string cimport memcmp, memcpy

from _likecore.distribution.quadrature cimport (
    INFORMATION, MASS, MOMENTS, add_atom, add_range, entry_of, factors_of, log_density_at, new_quadrature,
)
from _likecore.model.interface cimport COUNTS, PANEL, Ends, Peaks, Terms, lower
from _likecore.numerics.tails cimport from_one_tail


cdef double TOLERANCE = 1e-6  # of the total mass, and of each extrapolation


cdef Quadrature surveyed_quadrature(
    Family family, const double* arguments, Summand summand, Scratch* scratch
) noexcept nogil:
    """Between the ends that the formula has, whether or not they were declared."""
    cdef Quadrature rule = new_quadrature(family, arguments, summand, scratch)
    cdef Ends ends
    if family.has_formula:
        ends = family.moving_ends(arguments, scratch)
        rule.least, rule.greatest = max(rule.least, ends.least), min(rule.greatest, ends.greatest)
        if family.support == COUNTS:
            rule.least, rule.greatest = ceil(rule.least), floor(rule.greatest)
    return rule


cdef inline double factor_at(const Quadrature* rule, int i, int node) noexcept nogil:
    return rule.panel[i * PANEL + node] if i > 0 else 1


cdef bint extrapolate(
    Family family, Quadrature* rule, double anchor, double offset, bint far, double tolerance
) noexcept nogil:
    """Fills `parts` with the rest of each integral from anchor + offset, as a power of the distance from the anchor.

    Three points give the power twice. Where the two disagree enough to matter, the part is NaN and the result False.
    """
    cdef double x[3]
    cdef double sizes[3]  # the log of the integrand, per unit of log distance
    cdef bint settled = True
    for node in range(3):
        x[node] = anchor + ldexp(offset, -4 * node if far else 4 * node)
    family.log_density(x, 3, rule.scratch.columns, rule.summand == INFORMATION, Terms(rule.panel, PANEL, rule.scratch))
    if rule.summand == MOMENTS:
        for node in range(3):
            rule.panel[PANEL + node] = (x[node] - rule.centre) / rule.unit
    cdef int size = factors_of(family, rule.summand)
    for i in range(size + 1):
        for j in range(i + 1):
            for node in range(3):
                sizes[node] = rule.panel[node] - rule.scale + log(fabs(x[node] - anchor)) + (
                    log(fabs(factor_at(rule, i, node))) + log(fabs(factor_at(rule, j, node)))
                )
            power, check = (sizes[1] - sizes[0]) / log(16), (sizes[2] - sizes[1]) / log(16)
            doubt, last = fabs(power - check), exp(sizes[0])
            allowed = tolerance * sqrt(rule.sums[entry_of(size, i, i)]) * sqrt(rule.sums[entry_of(size, j, j)])
            if rule.summand == MOMENTS and j == 0:
                allowed = tolerance * (rule.sums[0] + fabs(rule.sums[i]))
            if not rule.panel[0] > -INFINITY or last == 0:
                rest = 0.0
            elif rule.summand == MOMENTS and i > 0 and not far:  # that mass is all at the end
                rest = rule.parts[0] * fabs(factor_at(rule, i, 0) * factor_at(rule, j, 0))
            elif last < 1e-6 * allowed and not power < 1e-3:
                rest = last / max(1, power)
            elif power < 1e-9 + 4 * doubt:
                rest = INFINITY if doubt < (1e-8 if far else 1e-2) or power < -0.1 - 1000 * doubt else NAN
            else:
                rest = last / power if last * doubt < 10 * (allowed + tolerance * last / power) * power * power else NAN
            rule.parts[entry_of(size, i, j)] = copysign(rest, factor_at(rule, i, 0) * factor_at(rule, j, 0))
            settled &= rest == rest
    return settled


cdef double short_of_overflow(Family family, const Quadrature* rule, double near, double far) noexcept nogil:
    """`far`, or the last point before the formula overflows, if that is well beyond `near`."""
    near *= 256
    if log_density_at(family, rule, far) > -INFINITY or not log_density_at(family, rule, near) > -INFINITY:
        return far
    while fabs(4 * near) < fabs(far) and log_density_at(family, rule, 4 * near) > -INFINITY:
        near *= 4
    return ceil(near) if family.support == COUNTS else near


cdef void add_rest(Family family, Quadrature* rule) noexcept nogil:
    for entry in range(lower(factors_of(family, rule.summand) + 1, 0)):
        rule.sums[entry] += rule.parts[entry]


cdef void add_tail(Family family, Quadrature* rule, double start, double sign) noexcept nogil:
    """Doubles cannot reach the whole of a heavy tail, so the last of it is extrapolated."""
    cdef Peaks bulk = family.peaks(rule.arguments, start, rule.scratch)
    cdef double reach = max(bulk.span, fabs(start), fabs(bulk.first), fabs(bulk.last))
    cdef double first = short_of_overflow(family, rule, sign * reach, sign * min(1e30 * reach, 1e305))
    cdef double second = short_of_overflow(family, rule, sign * reach, sign * min(1e90 * reach, 1e305))
    if not add_range(family, rule, start, first):
        return
    if not extrapolate(family, rule, 0, first, True, 1e-13):
        if fabs(second) > fabs(first) and not add_range(family, rule, first, second):
            return
        extrapolate(family, rule, 0, second, True, TOLERANCE)
    add_rest(family, rule)


cdef void add_to_end(Family family, Quadrature* rule, double start, double end) noexcept nogil:
    """Nor can they reach the whole of a pole."""
    cdef double offset = copysign(max(ldexp(fabs(end), -40), 1e-60 * fabs(end - start), 1e-305), start - end)
    if fabs(end) == INFINITY:
        add_tail(family, rule, start, copysign(1, end))
    elif family.support == COUNTS or not fabs(end - start) > 512 * fabs(offset):
        add_range(family, rule, start, end)
    elif add_range(family, rule, start, end + offset):
        extrapolate(family, rule, end, offset, False, TOLERANCE)
        add_rest(family, rule)


cdef void add_whole(Family family, Quadrature* rule, double greatest) noexcept nogil:
    """The support up to `greatest`, outwards from the bulk."""
    cdef bint discrete = family.support == COUNTS
    cdef double first = family.peaks(rule.arguments, 0, rule.scratch).first
    cdef double middle = min(max(floor(first) if discrete else first, rule.least), greatest)
    cdef double step = min(
        max(family.peaks(rule.arguments, middle, rule.scratch).span, ldexp(fabs(middle), -28)),
        greatest / 2 - rule.least / 2,
    )
    if not discrete:  # a peak may be a pole at an end
        middle = min(max(middle, rule.least + step), greatest - step)
    add_to_end(family, rule, middle, greatest)
    if middle > rule.least:
        add_to_end(family, rule, middle - discrete, rule.least)
    add_atom(family, rule)


cdef inline double log_mass_in(const Quadrature* rule) noexcept nogil:
    return NAN if rule.diverges else rule.scale + log(rule.sums[0])


cdef bint is_regular(Family family, const Quadrature* rule, int i) noexcept nogil:
    """Whether a parameter's score has mean 0. If not, it moves the total mass, or a jump of the density."""
    cdef int size = family.n_parameters, other = family.groups[i]
    cdef double mean = rule.sums[1 + i], square = rule.sums[1 + size + lower(i, i)]
    if other >= 0:  # shares move only against each other
        mean, square = mean - rule.sums[1 + other], square + rule.sums[1 + size + lower(other, other)]
    return fabs(mean) <= 10 * TOLERANCE * sqrt(square) * sqrt(rule.sums[0])


cdef bint is_normalisable(Family family, const Quadrature* rule) noexcept nogil:
    """Whether the formula is a density but for a constant factor, as many leave out 1 / sqrt(2 pi)."""
    for i in range(family.n_parameters):
        if not (is_regular(family, rule, i) and rule.sums[1 + family.n_parameters + lower(i, i)] < INFINITY):
            return False
    return not family.may_have_atoms and fabs(log_mass_in(rule)) < INFINITY


cdef double log_constant(Family family, const double* arguments, Scratch* scratch) noexcept nogil:
    """The log of the total mass, or NaN if the formula is no density even up to a constant."""
    cdef size_t size = (family.n_parameters + family.n_known) * sizeof(double)
    if scratch.is_measured and memcmp(scratch.measured_at, arguments, size) == 0:
        return scratch.log_constant
    cdef Quadrature rule = surveyed_quadrature(family, arguments, MASS, scratch)
    add_whole(family, &rule, rule.greatest)
    cdef double found = log_mass_in(&rule)
    if not fabs(found) < TOLERANCE:
        rule = surveyed_quadrature(family, arguments, INFORMATION, scratch)
        add_whole(family, &rule, rule.greatest)
        found = found if is_normalisable(family, &rule) else NAN
    memcpy(scratch.measured_at, arguments, size)
    scratch.is_measured, scratch.log_constant = True, 0 if fabs(found) < 1e-12 else found
    return scratch.log_constant


cdef Moments formula_moments(Family family, const double* arguments, Scratch* scratch) noexcept nogil:
    """A mean that does not exist is NaN with an infinite variance."""
    cdef Quadrature rule
    cdef double mean = family.peaks(arguments, 0, scratch).first, shift = 0, spread = 0
    cdef double unit = ldexp(1, ilogb(max(family.peaks(arguments, mean, scratch).span, 1e-300)))
    for _ in range(2):  # the second pass is about the mean itself
        rule = surveyed_quadrature(family, arguments, MOMENTS, scratch)
        rule.centre, rule.unit = mean, unit
        add_whole(family, &rule, rule.greatest)
        shift = rule.sums[1] / rule.sums[0]
        spread = rule.sums[2] if rule.sums[2] == INFINITY else rule.sums[2] / rule.sums[0] - shift * shift
        mean += shift * unit
        if not (shift * shift > spread and fabs(mean) < INFINITY):
            break
    cdef double log_mass = log_mass_in(&rule)
    if not (fabs(log_mass) < TOLERANCE or fabs(log_mass - log_constant(family, arguments, scratch)) < TOLERANCE):
        return Moments(NAN, NAN, NAN)
    return Moments(mean, spread * unit * unit, sqrt(spread) * unit)


cdef Tails formula_tails(Family family, const double* arguments, double x, Scratch* scratch) noexcept nogil:
    """Of the family that runs the formula itself. Its own distribution function comes first."""
    cdef double closed, small = NAN
    cdef bint discrete = family.support == COUNTS
    x = floor(x) if discrete else x
    cdef bint has_closed = family.tail_terms(x, False, arguments, 0, Terms(&closed, 1, scratch))
    if has_closed and closed <= -1e-4:
        return from_one_tail(closed, False)
    cdef double constant = log_constant(family, arguments, scratch)
    if constant != constant:
        return from_one_tail(closed, False) if has_closed else Tails(NAN, NAN)
    cdef Quadrature rule = surveyed_quadrature(family, arguments, MASS, scratch)
    if x >= rule.greatest or x + discrete <= rule.least:
        return from_one_tail(-INFINITY, x >= rule.greatest)
    cdef bint upper = has_closed or x > family.peaks(arguments, x, scratch).first
    for _ in range(2):
        add_to_end(family, &rule, x + (discrete and upper), rule.greatest if upper else rule.least)
        small = log_mass_in(&rule) - constant
        if not small > -0.05:
            break
        upper, rule = not upper, surveyed_quadrature(family, arguments, MASS, scratch)  # the other is the small one
    return from_one_tail(small, upper) if small == small else Tails(NAN, NAN)


cdef void formula_information(
    Family family, const double* arguments, double* triangle, Scratch* scratch
) noexcept nogil:
    """NaN for a parameter that is not regular, whose score's variance bounds nothing."""
    cdef Quadrature rule = surveyed_quadrature(family, arguments, INFORMATION, scratch)
    add_whole(family, &rule, rule.greatest)
    cdef bint is_density = fabs(log_mass_in(&rule)) < TOLERANCE or is_normalisable(family, &rule)
    cdef bint exists
    for i in range(family.n_parameters):
        for j in range(i + 1):
            entry = rule.sums[1 + family.n_parameters + lower(i, j)] / rule.sums[0]
            exists = entry == INFINITY or (is_regular(family, &rule, i) and is_regular(family, &rule, j))
            triangle[lower(i, j)] = entry if is_density and exists else NAN
