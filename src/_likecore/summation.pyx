"""Sums and integrals over a univariate support, at a cost that grows only with the logarithm of its range.

A panel's integral is extrapolated from trapezoid sums at strides 32h, ..., 2h, h to stride 0: Romberg's
method. Its sum over whole numbers is extrapolated likewise, to stride 1.
"""

cimport cython
from libc.math cimport INFINITY, exp, fabs, ilogb, ldexp, log

from _likecore.family cimport COUNTS, REAL_LINE, Terms, Terrain, lower, share_columns


cdef enum:
    GAPS = 32
    NODES = GAPS + 1
    LEVELS = 6


cdef double romberg(const double* terms, double stride, bint discrete, double* error) noexcept nogil:
    """A sum runs from the first node up to, but without, the last."""
    cdef double estimate[LEVELS]
    cdef double square[LEVELS]
    cdef double target = 1 / stride / stride if discrete else 0
    cdef int level, gap, node, coarser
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


cdef inline int entry_of(int size, int i, int j) noexcept nogil:
    """The term for the product of factors i >= j, where factor 0 is 1 and the rest are the scores."""
    return i if j == 0 else 1 + size + lower(i - 1, j - 1)


@cython.final
cdef class Summation:
    def __init__(self, Family family):
        self.family = family
        self.arena = Arena()
        self.columns = <Column*>self.arena.take((family.n_parameters + family.n_known) * sizeof(Column))
        self.scratch = self.arena.doubles(family.scratch_size)
        if family.width == 1:
            self.parts = self.arena.doubles((2 + NODES) * family.n_terms)
            self.sums, self.terms = self.parts + family.n_terms, self.parts + 2 * family.n_terms

    cdef double log_density(self, const double* arguments, double x) noexcept nogil:
        cdef double value
        share_columns(arguments, self.family.n_parameters + self.family.n_known, self.columns)
        self.family.log_density(&x, 1, self.columns, 0, Terms(&value, 1, self.scratch))
        return value

    cdef double greatest(self, const double* arguments) noexcept nogil:
        share_columns(arguments, self.family.n_parameters + self.family.n_known, self.columns)
        return self.family.greatest(self.columns + self.family.n_parameters, 0)

    cdef double walk(self, const double* arguments, double start, double end, Summand summand) noexcept nogil:
        """Fills `sums` from `start` to `end`, inclusive and either way. Returns the log of their common factor."""
        cdef double x[NODES]
        cdef bint discrete = self.family.support == COUNTS, direct, negligible
        cdef int size = self.family.n_parameters, entries = 1 if summand == MASS else self.family.n_terms, nodes, i
        cdef double sign = 1 if end >= start else -1, position = start, scale = -INFINITY, cap = INFINITY
        cdef double last = self.greatest(arguments), at_end = self.log_density(arguments, end), width, stride, peak
        cdef Terrain terrain
        for i in range(entries):
            self.sums[i] = 0
        while sign * (end - position) >= 0 and fabs(position) < 1e306:
            terrain = self.family.terrain(arguments, position)
            width = min(terrain.span, cap)
            if self.family.support != REAL_LINE:  # the terms have poles just beyond each end of the support
                width = min(width, position / 3, (last - position) / 3)
            if discrete:
                stride = ldexp(1, ilogb(max(min(width, fabs(end - position)) / GAPS, position * 1.1e-16, 1)))
            else:
                stride = max(width / GAPS, fabs(position) * 1e-15, 1e-307)
            direct = discrete and stride == 1
            nodes = <int>min(fabs(end - position) + 1, GAPS) if direct else NODES
            for i in range(nodes):
                x[i] = position + sign * i * stride
            self.family.log_density(x, nodes, self.columns, summand != MASS, Terms(self.terms, NODES, self.scratch))
            peak = scale
            for i in range(nodes):
                peak = max(peak, self.terms[i])
            if peak > scale:
                for i in range(entries):
                    self.sums[i] *= exp(scale - peak)
                scale = peak
            if not self.weigh_panel(nodes, stride, scale, summand) and stride > fabs(position) * 1e-14 + 1e-306:
                cap = GAPS * stride / 2
                continue
            cap, position = 2 * GAPS * stride, position + sign * GAPS * stride
            for i in range(entries):
                self.sums[i] += self.parts[i]
            negligible = x[0] > terrain.last_mean if sign > 0 else x[0] < terrain.first_mean
            for i in range(size + 1 if summand == INFORMATION else 1):
                negligible &= not self.parts[entry_of(size, i, i)] > 1e-18 * self.sums[entry_of(size, i, i)]
            if negligible and not at_end + log(fabs(end - position) + 1) > scale + log(self.sums[0]) - 42:
                break
        return scale

    cdef bint weigh_panel(self, int nodes, double stride, double scale, Summand summand) noexcept nogil:
        """Fills `parts`. False if the panel is too wide for them to be accurate."""
        cdef double masses[NODES]
        cdef double products[NODES]
        cdef int size = self.family.n_parameters, node, i, j, entry
        cdef bint discrete = self.family.support == COUNTS, accurate = True
        cdef double product, error
        for node in range(nodes):
            masses[node] = exp(self.terms[node] - scale) if self.terms[node] > -INFINITY else 0
        for i in range(1 if summand == MASS else size + 1):
            for j in range(i + 1):
                entry = entry_of(size, i, j)
                self.parts[entry] = 0
                for node in range(nodes):
                    product = self.terms[i * NODES + node] if i > 0 else 1
                    if j > 0:
                        product *= self.terms[j * NODES + node]
                        if summand == MASS_TERMS:
                            product += self.terms[entry * NODES + node]
                    products[node] = masses[node] * product if masses[node] > 0 else 0
                    self.parts[entry] += products[node]
                if nodes == NODES:
                    self.parts[entry] = romberg(products, stride, discrete, &error)
                    # Only sums of positive terms are judged. A log-density's own rounding grows with its size.
                    if i == j and (i == 0 or summand == INFORMATION) and error > (
                        (1e-13 if i == 0 else 1e-11) + 1e-15 * fabs(scale)
                    ) * (self.sums[entry] + fabs(self.parts[entry])):
                        accurate = False
        return accurate
