"""Starts that are aimed at a regression's other maxima."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint64_t

from _likecore.base.tolerances cimport LINK_REACH
from _likecore.model.interface cimport COUNTS, FREE, HELD, UNIT, is_closed, set_if_free
from _likecore.numerics.choices cimport next_below
from _likecore.regression.blocks cimport Part, entry_of
from _likecore.regression.design cimport fill_residuals, fit_one_row, project, take_step
from _likecore.regression.dips cimport start_at_dips
from _likecore.regression.robust_starts cimport FEW_ROWS, start_robustly


cdef enum:
    MOST_DISPLACED = 4  # directions in one parameter's coefficients, each of which is tried both ways


cdef bint has_bent_location(Predictors predictors) noexcept nogil:
    """Under a log link, least squares are no longer linear, and a few rows can have several solutions."""
    cdef int j = predictors.inner.location_index
    return j >= 0 and predictors.parts[j].count > 0 and predictors.links[j].low > predictors.inner.low[j]


cdef bint has_linear_scale(Predictors predictors) noexcept nogil:
    """Under an identity link, a scale can have a maximum wherever it dips to a value near 0."""
    cdef int j = predictors.scale_index
    if j < 0 or predictors.inner.location_index >= 0:
        return False
    return predictors.parts[j].count > 0 and not predictors.parts[j].has_link


cdef int displacements(Predictors predictors, int j) noexcept nogil:
    """A mean alone has one maximum. Beside it, a scale or a share that varies can settle in several ways."""
    cdef int centre = max(predictors.inner.mean_index, predictors.inner.location_index), varying = 0
    for m in range(predictors.k):
        varying += predictors.parts[m].count > 0
    if j == centre or not predictors.parts[j].has_link or (centre < 0 and varying < 2):
        return 0
    return 2 * min(predictors.parts[j].count, MOST_DISPLACED)


cdef void displace(
    Predictors predictors, Design* design, const Sample* sample, int j, int number, Parameters* parameters
) noexcept nogil:
    """Holds the coefficients of parameter j far out along one column, or of many columns along a blend."""
    cdef Part part = predictors.parts[j]
    cdef uint64_t state = number // 2
    cdef double units = (2 if number % 2 else -2) * (2 if is_closed(predictors.inner.ranges[j]) else 1)
    for a in range(part.first, part.first + part.count):
        share = 1.0 if a - part.first == number // 2 else 0.0
        if part.count > MOST_DISPLACED:
            share = (2 * next_below(&state, 2) - 1) / sqrt(part.count)
        if share != 0 and parameters.state[a] == FREE and design.squares[a] > 0:
            take_step(design, part, a, units * share * sqrt(sample.rows / design.squares[a]), parameters)
            parameters.state[a] = HELD


cdef int steps(Predictors predictors, int j) noexcept nogil:
    """A share, as of extra zeros, can jump from 0 to 1 at an end of a covariate, to fit the last rows exactly."""
    cdef bint is_share = predictors.inner.ranges[j] == UNIT and predictors.inner.support == COUNTS
    return displacements(predictors, j) if is_share else 0


cdef void start_at_step(
    Predictors predictors, Design* design, const Sample* sample, int j, int number, Parameters* parameters
) noexcept nogil:
    """Holds the share at 1 beyond the last count above 0, and at 0 short of it."""
    cdef Part part = predictors.parts[j]
    cdef int index = part.first + part.count - 1 - number // 2
    cdef double* column = design.residual
    cdef Py_ssize_t last_row = 0
    cdef double sign = 1 if number % 2 else -1, last = -INFINITY, beyond = INFINITY
    for row in range(sample.rows):
        column[row] = entry_of(&part, sample.known, index, row)
        if sample.x[row] > 0 and sign * column[row] > last:
            last, last_row = sign * column[row], row
    for row in range(sample.rows):
        beyond = min(beyond, sign * column[row]) if sign * column[row] > last else beyond
    if last == -INFINITY:
        return
    if beyond == INFINITY:  # there is no step to be had, but a steep slope that is fixed must still start here
        beyond = last + sqrt(design.squares[index] / sample.rows)
    for row in range(sample.rows):
        design.residual[row] = 2 * LINK_REACH * ((sign * column[row] - last) / (beyond - last) - 0.5)
    fill_residuals(design, sample, part, design.residual, 0, parameters.value)
    project(design, sample, part, parameters)
    fit_one_row(design, sample, part, last_row, parameters)  # with a coefficient fixed, the step is still there
    for a in range(part.first, part.first + part.count):
        set_if_free(parameters, a, HELD, parameters.value[a])


cdef bint start_rival(
    Predictors predictors, Design* design, const Sample* sample, const double* typical, int number,
    RobustSearch* search, DipSearch* dips, Parameters* parameters,
) noexcept nogil:
    cdef bint is_bent = has_bent_location(predictors), is_sure = predictors.inner.hints.has_sure_starts and not is_bent
    for j in range(predictors.k):
        count = displacements(predictors, j)
        if not is_sure and predictors.parts[j].has_link and sample.rows < FEW_ROWS:
            count = 2 * min(predictors.parts[j].count, MOST_DISPLACED)  # a formula's mean can have several maxima too
        if number < count:
            displace(predictors, design, sample, j, number, parameters)
            return True
        number -= count
        if number < steps(predictors, j):
            start_at_step(predictors, design, sample, j, number, parameters)
            return True
        number -= steps(predictors, j)
    if has_linear_scale(predictors):
        scale = predictors.parts[predictors.scale_index]
        return start_at_dips(dips, design, sample, scale, typical, number, parameters)
    return not is_bent and start_robustly(predictors, design, sample, typical, number, search, parameters)
