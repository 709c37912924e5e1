"""Starts for a scale under an identity link. The first is by reweighted least squares.

In any scale family the mean and the spread are both in proportion to the scale, so these are the steps of
quasi-likelihood (Wedderburn 1974). They cost far less than Newton's, which are slow where a row's scale is near 0.
"""

from libc.math cimport INFINITY, log, sqrt
from libc.string cimport memcpy

from _likecore.model.interface cimport FREE, weight_of
from _likecore.numerics cimport simd
from _likecore.numerics.linalg cimport whiten
from _likecore.regression.design cimport fill_residuals, fit_one_row, project, regress, take_step
from _likecore.regression.gram cimport find_variances


cdef enum:
    MOST_STEPS = 8
    MOST_DIPS = 8


cdef double DEEPEST_FALL = 0.9  # the share of its scale that any row may lose in one step
cdef double SHORT_STEP = 0.05  # the rows' squared relative changes, added up
cdef double COST_MARGIN = 6  # a dip is tried unless its rough cost is this many times its gain
cdef double CONCAVE_RATIO = 0.5  # of a value to its mean. Above it, a gamma row is concave all the way to its dip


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


cdef inline double variance_of(const Design* design, Part part, Py_ssize_t row, double* entries) noexcept nogil:
    """Of its fitted value, after a weighted `regress`."""
    for a in range(part.count):
        entries[a] = design.starts[part.first + a][row]
    return whiten(part.count, design.room + design.size, entries)


cdef bint rate_dips(
    Design* design, const Sample* sample, Part part, const double* x, double* room, const Parameters* parameters
) noexcept nogil:
    """Leaves each row's scale in `room`, and after those what a dip to its value would gain, over what it would cost.

    The cost is to the other rows, and is the less the more leverage the row has. False if there are no leverages.
    """
    cdef Py_ssize_t rows = sample.rows
    cdef double* scales = room
    cdef double* merits = room + rows
    cdef double* entries = room + 2 * rows
    cdef Sample weighted = sample[0]
    cdef double unit = 0
    fill_residuals(design, sample, part, NULL, 0, parameters.value)
    for row in range(rows):
        scales[row] = -design.residual[row]
        merits[row] = weight_of(sample, row) / (scales[row] * scales[row])
        unit += merits[row] * scales[row] * x[row]
    unit /= sample.nobs
    weighted.weight, weighted.nobs = merits, 0
    if design.is_mixed:
        if not find_variances(design, sample, &part, parameters, merits, design.residual):
            return False
    elif not regress(design, &weighted, &part, parameters) >= 0:  # which leaves its Cholesky factor
        return False
    for row in range(rows):
        if not x[row] < CONCAVE_RATIO * unit * scales[row]:
            merits[row] = 0
            continue
        ratio = max(x[row] / (unit * scales[row]), 1e-300)
        leverage = merits[row] * (design.residual[row] if design.is_mixed else variance_of(design, part, row, entries))
        cost = (1 - ratio) * (1 - ratio) * (1 - leverage) / (2 * leverage)
        merits[row] = (ratio - 1 - log(ratio)) / cost if cost < COST_MARGIN / ratio else 0
    return True


cdef bint start_at_dip(
    Design* design, const Sample* sample, Part part, const double* x, int number, double* room, Parameters* parameters
) noexcept nogil:
    """Level, but for one row, whose scale is in proportion to its value. False when no more are worth a climb."""
    cdef double* merits = room + sample.rows
    cdef Py_ssize_t chosen = 0
    if number >= MOST_DIPS or not rate_dips(design, sample, part, x, room, parameters):
        return False
    for turn in range(number + 1):
        merits[chosen] = -INFINITY if turn > 0 else merits[chosen]
        for row in range(sample.rows):
            chosen = row if merits[row] > merits[chosen] else chosen
    if not merits[chosen] > 1 / COST_MARGIN:
        return False
    cdef double total = simd.kernels.dot(room, NULL, sample.rows)
    fill_residuals(design, sample, part, NULL, total / sample.rows, parameters.value)
    project(design, sample, part, parameters)
    cdef double dip = x[chosen] * total / simd.kernels.dot(x, NULL, sample.rows)
    fill_residuals(design, sample, part, NULL, dip, parameters.value)
    fit_one_row(design, sample, part, chosen, parameters)
    return True
