"""A regression's expected information in its parameters, summed over blocks of rows."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from _likecore.distribution.probabilities cimport information_of
from _likecore.model.interface cimport advance_columns, load_row, lower, weight_of
from _likecore.regression.blocks cimport Band, add_products
from _likecore.regression.links cimport has_walls
from _likecore.regression.predictors cimport Buffers, band_of
from _likecore.regression.walls cimport measure_units


cdef double LEAST_SLACK = 1e-9  # it pins a row to 9 digits, and leaves the other rows' information 7


cdef void stand_off_walls(Predictors predictors, int j, Py_ssize_t rows, Buffers* own) noexcept nogil:
    """On a wall a row's information is infinite, and its sum with the others' could not be inverted."""
    cdef double* values = own.linked[j].value
    for row in range(rows):
        margin = LEAST_SLACK * own.walls.each[j].unit * own.linked[j].slope[row]
        values[row] = min(max(values[row], predictors.inner.low[j] + margin), predictors.inner.high[j] - margin)


cdef bint put_row_information(
    Predictors predictors, const Sample* sample, const double* point, Py_ssize_t first, Py_ssize_t rows,
    Scratch* scratch,
) noexcept nogil:
    """Fills the buffers' `expected` with each row's weighted information along the predictors."""
    cdef Buffers* own = <Buffers*>scratch.own
    cdef int k = predictors.k, mirrored = predictors.inner.mean_index if predictors.inner.is_symmetric else -1
    for j in range(k):  # a symmetric law takes the rarer outcome, which keeps its digits
        own.columns[j] = predictors.link(
            j, point, sample.known, first, rows, own, False, own.mirrored if j == mirrored else NULL
        )
        if has_walls(predictors.links[j]):
            stand_off_walls(predictors, j, rows, own)
    advance_columns(sample.known, predictors.inner.n_known, first, own.columns + k)
    for row in range(rows):
        if load_row(own.columns, k + predictors.inner.n_known, row, own.arguments):
            if sample.interrupted[0] or not information_of(
                predictors.inner, own.arguments, INFINITY, own.terms, scratch.inner
            ):
                return False
        for j in range(k):
            for m in range(j + 1):
                entry, one, other = own.terms[lower(j, m)], own.linked[j].slope[row], own.linked[m].slope[row]
                if min(fabs(one), fabs(other)) < DBL_EPSILON and not fabs(entry) < INFINITY:
                    entry = 0  # the link has rounded onto an edge, and is flat there
                entry = entry * one * other * weight_of(sample, first + row)
                own.expected[lower(j, m) * predictors.inner.block + row] = entry
    return True


cdef bint sum_expected(
    Predictors predictors, const Sample* sample, const double* point, double* triangle, Scratch* scratch
) noexcept nogil:
    """False if the inner family has none."""
    cdef Buffers* own = <Buffers*>scratch.own
    cdef Py_ssize_t first = 0
    cdef Band band
    memset(triangle, 0, lower(predictors.n_parameters, 0) * sizeof(double))
    if predictors.has_walls and not own.walls.is_climbing:
        measure_units(predictors, sample, point, own)
    while first < sample.rows:
        rows = min(sample.rows - first, predictors.inner.block)
        if not put_row_information(predictors, sample, point, first, rows, scratch):
            return False
        band = band_of(predictors, NULL, sample.known, first, rows, own)
        for j in range(predictors.k):
            for m in range(j + 1):
                weights = own.expected + lower(j, m) * predictors.inner.block
                add_products(predictors.parts + j, predictors.parts + m, &band, weights, triangle)
        first += rows
    return True
