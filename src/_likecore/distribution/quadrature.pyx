"""Sums and integrals over a univariate support, at a cost that grows only with the logarithm of its range.

A panel's integral is extrapolated from trapezoid sums at strides 32h, ..., 2h, h to stride 0: Romberg's
method. Its sum over whole numbers is extrapolated likewise, to stride 1.
"""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, NAN, ceil, exp, fabs, floor, ilogb, ldexp, log
from libc.string cimport memset

from _likecore.distribution.atoms cimport has_atom
from _likecore.model.interface cimport (
    COUNTS, PANEL, POSITIVE_LINE, REAL_LINE, UNIT_LINE, Ends, Peaks, Terms, share_columns,
)


cdef enum:
    NODES = PANEL
    GAPS = NODES - 1
    LEVELS = 6
    MOST_PANELS = 20000


cdef double romberg(const double* terms, double stride, bint discrete, double* error) noexcept nogil:
    """A sum runs from the first node up to, but without, the last."""
    cdef double estimate[LEVELS]
    cdef double square[LEVELS]
    cdef double target = 1 / stride / stride if discrete else 0
    for level in range(LEVELS):
        gap = GAPS >> level
        estimate[level] = (terms[0] + terms[GAPS]) / 2
        for node in range(1, 1 << level):
            estimate[level] += terms[node * gap]
        estimate[level] *= gap * stride
        square[level] = gap * gap
        for coarser in range(level - 1, -1, -1):
            estimate[coarser] = estimate[coarser + 1] + (estimate[coarser + 1] - estimate[coarser]) * (
                (square[level] - target) / (square[coarser] - square[level])
            )
    error[0] = fabs(estimate[0] - estimate[1])
    return estimate[0] + (terms[0] - terms[GAPS]) / 2 if discrete else estimate[0]


cdef Quadrature new_quadrature(
    Family family, const double* arguments, Summand summand, Scratch* scratch
) noexcept nogil:
    cdef Quadrature rule
    cdef Ends ends
    rule.summand, rule.arguments, rule.scratch = summand, arguments, scratch
    rule.sums, rule.parts, rule.panel = scratch.sums, scratch.parts, scratch.panel
    rule.centre, rule.unit, rule.scale, rule.slack, rule.diverges = 0, 1, -INFINITY, 0, False
    share_columns(arguments, family.n_parameters + family.n_known, scratch.columns)
    rule.least = family.least(scratch.columns + family.n_parameters, 0)
    rule.greatest = family.greatest(scratch.columns + family.n_parameters, 0)
    if family.has_moving_support:
        ends = family.moving_ends(arguments, scratch)
        rule.least, rule.greatest = max(rule.least, ends.least), min(rule.greatest, ends.greatest)
    if family.support == COUNTS and (family.has_moving_support or family.n_limits > 0):
        rule.least, rule.greatest = ceil(rule.least), floor(rule.greatest)
    memset(rule.sums, 0, entries_of(family, summand) * sizeof(double))
    return rule


cdef double log_density_at(Family family, const Quadrature* rule, double x) noexcept nogil:
    cdef double value
    family.log_density(&x, 1, rule.scratch.columns, 0, Terms(&value, 1, rule.scratch))
    return value


cdef bint weigh_panel(Family family, Quadrature* rule, int nodes, double stride) noexcept nogil:
    """Fills `parts`. False if the panel is too wide for them to be accurate."""
    cdef double masses[NODES]
    cdef double products[NODES]
    cdef int size = factors_of(family, rule.summand)
    cdef bint accurate = True
    cdef double error, heaviest = 0
    for node in range(nodes):
        masses[node] = exp(rule.panel[node] - rule.scale) if fabs(rule.panel[node]) < INFINITY else 0
        heaviest = max(heaviest, masses[node])
    for i in range(size + 1):
        for j in range(i + 1):
            entry = entry_of(size, i, j)
            rule.parts[entry] = 0
            for node in range(nodes):
                product = masses[node] * rule.panel[i * NODES + node] if i > 0 else masses[node]
                if j > 0:
                    product *= rule.panel[j * NODES + node]
                    if rule.summand == MASS_TERMS:
                        product += masses[node] * rule.panel[entry * NODES + node]
                products[node] = product if masses[node] > 0 else 0
                rule.parts[entry] += products[node]
            if nodes == NODES:
                rule.parts[entry] = romberg(products, stride, family.support == COUNTS, &error)
                # Only sums of positive terms are judged. A log-density's own rounding grows with its size.
                if i == j and (i == 0 or rule.summand != MASS_TERMS) and error > (
                    (1e-13 if i == 0 else 1e-11) + 1e-15 * fabs(rule.scale) + rule.slack
                ) * (rule.sums[entry] + fabs(rule.parts[entry])):
                    accurate = False
    return accurate or heaviest < DBL_MIN  # such masses have few digits, however narrow the panel


cdef bint evaluate_panel(Family family, Quadrature* rule, double first, double stride, int nodes) noexcept nogil:
    cdef double x[NODES]
    cdef double peak = rule.scale
    for i in range(nodes):
        x[i] = first + i * stride
    if nodes == NODES and has_atom(family):  # an integral is of the density beside it
        for i in range(NODES):
            x[i] = x[i] if x[i] != 0 else 1e-300
    cdef int order = rule.summand == MASS_TERMS or rule.summand == INFORMATION
    family.log_density(x, nodes, rule.scratch.columns, order, Terms(rule.panel, NODES, rule.scratch))
    for i in range(nodes):
        if peak < rule.panel[i] < INFINITY:
            peak = rule.panel[i]
        if rule.summand == MOMENTS:
            rule.panel[NODES + i] = (x[i] - rule.centre) / rule.unit
    if peak > rule.scale:
        for i in range(entries_of(family, rule.summand)):
            rule.sums[i] *= exp(rule.scale - peak)
    rule.scale = peak
    return weigh_panel(family, rule, nodes, fabs(stride))


cdef inline double stride_at(
    Family family, const Quadrature* rule, double position, double width, double remaining
) noexcept nogil:
    """A power of 2, so that every node is exact, unless the panel is an integral's last."""
    if family.support == COUNTS:  # the terms have poles just beyond each end of the support
        width = min(width, remaining, position / 3, (rule.greatest - position) / 3)
        return ldexp(1, ilogb(max(width / GAPS, position * 1.1e-16, 1)))
    if family.support == POSITIVE_LINE or family.support == UNIT_LINE or (rule.least == 0 and has_atom(family)):
        width = min(width, position / 2, (1 - position) / 2 if family.support == UNIT_LINE else INFINITY)
    return min(ldexp(1, ilogb(max(width / GAPS, fabs(position) * 2.3e-16, 1e-307))), remaining / GAPS)


cdef bint add_range(Family family, Quadrature* rule, double start, double end) noexcept nogil:
    """Either way, and inclusive for counts. False if it stops early, as once the rest is negligible."""
    cdef bint discrete = family.support == COUNTS, negligible = False
    cdef int size = factors_of(family, rule.summand)
    cdef double sign = 1 if end >= start else -1, position = start, cap = INFINITY
    # Far along an endless support a formula may have no digits left, and its `peaks` tell of any rise.
    cdef bint is_endless = family.has_formula and fabs(rule.greatest if sign > 0 else rule.least) == INFINITY
    cdef double at_end = log_density_at(family, rule, end) if fabs(end) < INFINITY and not is_endless else -INFINITY
    cdef Peaks peaks
    for panel in range(MOST_PANELS):
        remaining = sign * (end - position)
        if not (remaining >= 0 if discrete else remaining > 0) or negligible:
            return remaining <= (1e-3 * fabs(end) if discrete else 0)
        if not fabs(position) < 1e306:
            break
        peaks = family.peaks(rule.arguments, position, rule.scratch)
        if family.has_formula:  # no narrower panel mends its rounding, which is unknown, and greatest near an end
            rule.slack = 1e-13 * (panel / 1000.0) ** 4
            room = min(position - rule.least, rule.greatest - position)
            if not discrete and room > 0:
                peaks.span = min(peaks.span, room / 2)
                rule.slack += 1e-17 * min(fabs(position) / room, 1e12)
        stride = stride_at(family, rule, position, min(peaks.span, cap), remaining)
        nodes = <int>min(remaining + 1, GAPS) if discrete and stride == 1 else NODES
        if not evaluate_panel(
            family, rule, position, sign * stride, nodes
        ) and stride > fabs(position) * 1e-15 + 1e-306:
            cap = GAPS * stride / 2
            continue
        for i in range(entries_of(family, rule.summand)):
            rule.sums[i] += rule.parts[i]
        negligible = position > peaks.last if sign > 0 else position < peaks.first
        for i in range(1 if rule.summand == MASS_TERMS else size + 1):
            negligible &= not rule.parts[entry_of(size, i, i)] > 1e-18 * rule.sums[entry_of(size, i, i)]
        if rule.summand == MOMENTS and family.has_formula:  # the mean matters even beside an infinite variance
            negligible &= not fabs(rule.parts[1]) > 1e-18 * rule.sums[0]
        if at_end < INFINITY:  # a U shape rises again at the end
            negligible &= not at_end + log(remaining + discrete) > rule.scale + log(rule.sums[0]) - 42
        else:
            negligible &= remaining < 1e-3 * fabs(end - start)
        cap = 2 * GAPS * stride
        position = end if not discrete and GAPS * stride >= remaining else position + sign * GAPS * stride
    rule.diverges = True
    return False


cdef double power_near(
    Family family, const Quadrature* rule, double anchor, double offset, double stride
) noexcept nogil:
    """p, if the density is proportional to |x - anchor|**(p - 1) from `offset` on, as two strides show. Else NaN."""
    cdef double middle = log_density_at(family, rule, anchor + offset * stride)
    cdef double first = (middle - log_density_at(family, rule, anchor + offset)) / log(stride)
    cdef double second = (log_density_at(family, rule, anchor + offset * stride * stride) - middle) / log(stride)
    return 1 + second if fabs(first - second) < 1e-10 else NAN


cdef void add_towards(Family family, Quadrature* rule, double start, double end, double span) noexcept nogil:
    """Doubles cannot reach the whole of a pole or a heavy tail, so a power law there is integrated exactly."""
    cdef bint far = fabs(end) == INFINITY
    cdef double sign = 1 if end > start else -1, anchor = rule.centre if far else end, power = NAN
    cdef double offset = sign * 1e30 * max(span, fabs(start - anchor)) if far else -sign * (
        1e-30 * min(span, start) if end == 0 else 2.0 ** -42
    )
    if rule.summand <= MOMENTS and family.support != COUNTS and sign * (anchor + offset - start) > 0 and (
        far or (end == 0 and family.support != REAL_LINE) or (end == 1 and family.support == UNIT_LINE)
    ):
        power = power_near(family, rule, anchor, offset, 32 if far else 1.0 / 32)
    if not (-4 < power < 0 if far else 0 < power < 0.99):
        add_range(family, rule, start, end)
        return
    add_range(family, rule, start, anchor + offset)
    mass = exp(log_density_at(family, rule, anchor + offset) + log(fabs(offset)) - rule.scale)
    for k in range(entries_of(family, rule.summand)):
        if far:
            rule.sums[k] += mass * offset ** k / (-power - k) if -power - k > 1e-10 else sign ** k * INFINITY
        else:
            rule.sums[k] += mass * (end - rule.centre) ** k / power


cdef void add_atom(Family family, Quadrature* rule) noexcept nogil:
    if has_atom(family) and rule.least <= 0 <= rule.greatest:
        evaluate_panel(family, rule, 0, 1, 1)
        for i in range(entries_of(family, rule.summand)):
            rule.sums[i] += rule.parts[i]


cdef void add_support(Family family, Quadrature* rule, double greatest) noexcept nogil:
    """All of it up to `greatest`, outwards from the bulk."""
    cdef bint discrete = family.support == COUNTS
    cdef Peaks bulk = family.peaks(rule.arguments, 0, rule.scratch)
    cdef double middle = min(max(floor(bulk.first) if discrete else bulk.first, rule.least), greatest)
    if not discrete and not log_density_at(family, rule, middle) < INFINITY:
        middle = rule.least + bulk.span if greatest == INFINITY else rule.least / 2 + greatest / 2
    add_towards(family, rule, middle, greatest, bulk.span)
    if middle > rule.least:
        add_towards(family, rule, middle - discrete, rule.least, bulk.span)
    add_atom(family, rule)
