"""Expected information of a count family, at a cost that grows only with the logarithm of its range.

Where the terms vary slowly, a panel's sum is extrapolated from trapezoid sums at strides 32h, ..., 2h, h
down to stride 1: Romberg's method, on whole numbers.
"""

from libc.math cimport INFINITY, exp, fabs, ilogb, ldexp, sqrt

from _likecore.family cimport Column, Terms


cdef enum:
    NODES = 32
    LEVELS = 6
    MOST_ARGUMENTS = 4  # built-in count families stay within this
    MOST_TERMS = 15


cdef double panel_sum(const double* terms, double stride) noexcept nogil:
    """The sum over all whole numbers from the first node up to, but without, the last."""
    cdef double estimate[LEVELS]
    cdef double square[LEVELS]
    cdef int level, gap, node, lower
    for level in range(LEVELS):
        gap = NODES >> level
        estimate[level] = (terms[0] + terms[NODES]) / 2
        for node in range(1, 1 << level):
            estimate[level] += terms[node * gap]
        estimate[level] *= gap * stride
        square[level] = gap * gap
        for lower in range(level - 1, -1, -1):
            estimate[lower] = estimate[lower + 1] + (estimate[lower + 1] - estimate[lower]) * (
                (square[level] - 1 / stride / stride) / (square[lower] - square[level])
            )
    return estimate[0] + (terms[0] - terms[NODES]) / 2


cdef void information_by_summation(Family family, const double* arguments, double* triangle) noexcept nogil:
    cdef Column columns[MOST_ARGUMENTS]
    cdef double x[NODES + 1]
    cdef double products[NODES + 1]
    cdef double terms[MOST_TERMS * (NODES + 1)]
    cdef int size = family.n_parameters, i, j, node, entry
    cdef double mean, variance, first = 0, width, stride, mass, part
    cdef bint negligible = False
    for i in range(size + family.n_known):
        columns[i] = Column(arguments + i, 0)
    for entry in range(size * (size + 1) // 2):
        triangle[entry] = 0
    family.moments(arguments, &mean, &variance)
    cdef double last = family.greatest(columns + size, 0)
    while first <= last and first < 1e300 and not negligible:
        # The terms have poles just beyond each end of the support, and a peak as wide as the spread.
        width = min(first / 2, (last - first) / 3, max(sqrt(variance), fabs(first - mean) / 4))
        stride = ldexp(1, ilogb(max(width / NODES, first * 1e-16, 1)))
        for node in range(NODES + 1):
            x[node] = first + node * stride
        family.log_density(x, NODES + 1, columns, 2, Terms(&terms[0], NODES + 1))
        negligible = last == INFINITY and first > mean
        entry = 0
        for i in range(1, size + 1):
            for j in range(1, i + 1):
                part = 0
                for node in range(NODES + 1):
                    mass = exp(terms[node])
                    products[node] = 0
                    if mass > 0:
                        products[node] = mass * terms[i * (NODES + 1) + node] * terms[j * (NODES + 1) + node]
                    if node < NODES:
                        part += products[node]
                if stride > 1:
                    part = panel_sum(products, stride)
                triangle[entry] += part
                if i == j and part > 1e-18 * triangle[entry]:
                    negligible = False
                entry += 1
        first += NODES * stride
