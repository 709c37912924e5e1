"""The first start for a scale under an identity link, by reweighted least squares.

In any scale family the mean and the spread are both in proportion to the scale, so these are the steps of
quasi-likelihood (Wedderburn 1974). They cost far less than Newton's, which are slow where a row's scale is near 0.
"""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy

from _likecore.model.interface cimport FREE
from _likecore.numerics cimport simd
from _likecore.regression.design cimport fill_residuals, regress, take_step


cdef enum:
    MOST_STEPS = 8


cdef double DEEPEST_FALL = 0.9  # the share of its scale that any row may lose in one step
cdef double SHORT_STEP = 0.05  # the rows' squared relative changes, added up


cdef inline double safe_share(const double* scales, const double* changes, Py_ssize_t rows) noexcept nogil:
    """Of these changes, which keeps every row clear of 0."""
    cdef double share = 1
    for row in range(rows):
        if -share * changes[row] > DEEPEST_FALL * scales[row]:
            share = -DEEPEST_FALL * scales[row] / changes[row]
    return share


cdef void fit_proportion(
    Design* design, const Sample* sample, Part part, const double* x, double level, double* room, Parameters* parameters
) noexcept nogil:
    """From a scale of `level` in every row. `room` has two values for each row, and one for each coefficient."""
    cdef Py_ssize_t rows = sample.rows
    cdef double* scales = room  # in units of the level
    cdef double* weights = room + rows
    cdef double* before = room + 2 * rows
    cdef double* coefficients = parameters.value + part.first
    cdef double* changes = design.residual
    cdef double unit = rows / simd.kernels.dot(x, NULL, rows)
    cdef Sample weighted = sample[0]
    weighted.weight, weighted.nobs = NULL, 0
    for row in range(rows):
        scales[row] = 1
    for _ in range(MOST_STEPS):
        for row in range(rows):
            design.residual[row] = unit * x[row] - scales[row]
        if not regress(design, &weighted, &part, parameters) > SHORT_STEP:
            return
        memcpy(before, coefficients, part.count * sizeof(double))
        for a in range(part.first, part.first + part.count):
            take_step(design, part, a, level * design.room[a], parameters)
        fill_residuals(design, sample, part, NULL, 0, parameters.value)
        for row in range(rows):
            changes[row] = design.residual[row] * (-1 / level) - scales[row]
        share = safe_share(scales, changes, rows)
        for a in range(part.count):
            coefficients[a] = before[a] + share * (coefficients[a] - before[a])
        for row in range(rows):
            scales[row] += share * changes[row]
            weights[row] = 1 / (scales[row] * scales[row])
        weighted.weight = weights


cdef void match_shape(
    Design* design, const Sample* sample, Part part, const double* x, double* scales, Parameters* parameters
) noexcept nogil:
    """A gamma's shape, by Minka's approximation, given the `scales` of `fit_proportion`. Each row keeps its mean."""
    cdef Py_ssize_t rows = sample.rows
    cdef double* ratios = design.residual
    for a in range(part.first, part.first + part.count):
        if parameters.state[a] != FREE or part.offset >= 0:
            return
    for row in range(rows):
        ratios[row] = x[row] / scales[row]
    simd.kernels.log_ratios(ratios, rows, simd.kernels.dot(ratios, NULL, rows) / rows, ratios)
    cdef double gap = -simd.kernels.dot(ratios, NULL, rows) / rows
    cdef double shape = (3 - gap + sqrt(9 + gap * (18 + gap))) / (12 * gap)
    if 0 < shape < INFINITY:
        for a in range(part.first, part.first + part.count):
            parameters.value[a] *= parameters.value[0] / shape
        parameters.value[0] = shape
