"""Intervals so narrow that their tails cancel, as rounded data have, by one rule of Gauss and Kronrod."""

from libc.math cimport fabs, log

from _likecore.model.interface cimport BLOCK, COUNTS, at, lower, term_count
from _likecore.numerics cimport simd


cdef enum:
    NODES = 11
    GAUSS_NODES = 5
    ROWS = 23  # at once, so that all their nodes fit in a block
    MOST_ARGUMENTS = 3
    MOST_TERMS = 10


# On the unit interval. The middle comes first, and the outermost two last.
cdef double[NODES] PLACES = [
    0.5, 0.23076534494715845, 0.7692346550528415, 0.046910077030668004, 0.953089922969332, 0.3601847934191084,
    0.6398152065808916, 0.1229166367145754, 0.8770833632854246, 0.007957319952578768, 0.9920426800474212,
]
cdef double[NODES] WEIGHTS = [
    0.1414937089287456, 0.1205201696143238, 0.1205201696143238, 0.0576166583112367, 0.0576166583112367,
    0.13642490095627946, 0.13642490095627946, 0.09340039827824632, 0.09340039827824632, 0.021291018375540916,
    0.021291018375540916,
]
cdef double[GAUSS_NODES] GAUSS_WEIGHTS = [
    0.28444444444444444, 0.23931433524968324, 0.23931433524968324, 0.11846344252809454, 0.11846344252809454,
]
cdef double AGREEMENT = 1e-8  # of the two rules; Kronrod's error is then about its power 1.8
cdef double MOST_CHANGE = 2  # of the log-density from the middle, so that they do not agree by chance


cdef void integrate(
    Family family, const int* chosen, int rows, const double* above, const double* through, const Column* arguments,
    int order, Terms out,
) noexcept nogil:
    """Node n of row i is at n * rows + i. Slopes are taken about the middle's, so that nothing cancels."""
    cdef double x[BLOCK]
    cdef double masses[BLOCK]
    cdef double values[MOST_ARGUMENTS][BLOCK]
    cdef double terms[MOST_TERMS][BLOCK]
    cdef double middle[MOST_TERMS][ROWS]
    cdef double sums[MOST_TERMS][ROWS]
    cdef Column columns[MOST_ARGUMENTS]
    cdef double gauss
    cdef int size = family.n_parameters, count = term_count(size, order), nodes = NODES * rows
    for node in range(<int>NODES):
        for row in range(rows):
            x[node * rows + row] = above[chosen[row]] + PLACES[node] * (through[chosen[row]] - above[chosen[row]])
    for index in range(size + family.n_known):
        columns[index] = Column(&values[index][0], 1) if arguments[index].stride else arguments[index]
        if arguments[index].stride:
            for node in range(NODES):
                for row in range(rows):
                    values[index][node * rows + row] = at(arguments[index], chosen[row])
    family.summands(x, nodes, columns, order, Terms(&terms[0][0], BLOCK, out.scratch))
    for term in range(count):
        for row in range(rows):
            middle[term][row], sums[term][row] = terms[term][row], 0
        for node in range(<int>NODES):
            for row in range(rows):
                terms[term][node * rows + row] -= middle[term][row]
    if order > 0:
        for i in range(size):
            for j in range(i + 1):
                for place in range(nodes):
                    terms[1 + size + lower(i, j)][place] += terms[1 + i][place] * terms[1 + j][place]
    simd.kernels.exponentials(terms[0], nodes, 1, 1, masses)
    for term in range(count):
        for node in range(<int>NODES):
            for row in range(rows):
                place = node * rows + row
                sums[term][row] += WEIGHTS[node] * masses[place] * (terms[term][place] if term > 0 else 1)
    for row in range(rows):
        target, total, inverse = chosen[row], sums[0][row], 1 / sums[0][row]
        gauss, change = 0, fabs(terms[0][nodes - rows + row]) + fabs(terms[0][nodes - 2 * rows + row])
        for node in range(<int>GAUSS_NODES):
            gauss += GAUSS_WEIGHTS[node] * masses[node * rows + row]
        if not (fabs(gauss - total) < AGREEMENT and change < 2 * MOST_CHANGE and fabs(middle[0][row]) < 1e4):
            continue
        out.data[target] = middle[0][row] + log(total * (through[target] - above[target]))
        for term in range(1, count):
            out.data[term * out.stride + target] = middle[term][row] + sums[term][row] * inverse
        if order > 0:
            for i in range(size):
                for j in range(i + 1):
                    product = sums[1 + i][row] * sums[1 + j][row] * inverse * inverse
                    out.data[(1 + size + lower(i, j)) * out.stride + target] -= product


cdef void mend_narrow_ranges(
    Family family, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order,
    Terms out,
) noexcept nogil:
    """Fills in what it can of the rows whose value is NaN. Only a built-in density is known to be smooth."""
    cdef int chosen[ROWS]
    cdef int size = 0
    if family.inner is not None or family.has_formula or family.support == COUNTS:
        return
    if family.n_parameters + family.n_known > MOST_ARGUMENTS:
        return
    for row in range(rows):
        if out.data[row] != out.data[row] and 1e-290 < through[row] - above[row] < 1e290:
            chosen[size] = row
            size += 1
        if size == ROWS or (size > 0 and row == rows - 1):
            integrate(family, chosen, size, above, through, arguments, order, out)
            size = 0
