"""With heavy tails, any subset of the rows can have a maximum of its own. So starts pass through a few rows each.

As in Salibian-Barrera and Yohai (2006), a candidate is first refined cheaply, and most then prove to be no new start.
"""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, NAN, exp, fabs, fmin, pow, sqrt
from libc.string cimport memcpy

from _likecore.base.tolerances cimport FEW_ROWS_EACH
from _likecore.model.interface cimport FIXED, HELD, ON_EDGE, set_if_free
from _likecore.numerics cimport simd
from _likecore.regression.blocks cimport Part
from _likecore.regression.design cimport fill_residuals, project
from _likecore.regression.elemental cimport ROUND, ROUNDS, allocate_elementals, fit_few_rows, sum_log_sizes
from _likecore.regression.predictors cimport varies


cdef enum:
    REFINEMENTS = 8


cdef double NEAR = 0.7  # scales. So close, and with a scale of at least this share, two fits climb to one maximum
cdef double TIGHT = 0.75  # of the known scales
cdef double FAR_OUT = 10, MOST_FAR_OUT = 0.125  # with this share of the rows so many scales out, maxima lie closer


cdef inline bint is_searched(Predictors predictors) noexcept nogil:
    """Whether there is a location with coefficients, about which the tails may be heavy."""
    cdef int location = predictors.inner.location_index
    cdef bint can_collapse = predictors.inner.hints.has_spikes and not predictors.inner.has_moving_support
    cdef bint may_have_heavy_tails = can_collapse or not predictors.inner.hints.has_sure_starts
    return may_have_heavy_tails and location >= 0 and predictors.parts[location].count > 0


cdef int allocate_search(RobustSearch* search, Workspace workspace, Predictors predictors, Py_ssize_t rows) except -1:
    if not is_searched(predictors):
        return 0
    allocate_elementals(&search.elementals, workspace, predictors.parts[predictors.inner.location_index].count)
    search.least_squares.residuals, search.last.residuals = workspace.doubles(rows), workspace.doubles(rows)
    return 0


cdef double scale_of(const double* residuals, Py_ssize_t rows, double least) noexcept nogil:
    return exp(sum_log_sizes(residuals, NULL, rows, least) / rows)


cdef void remember(Basin* basin, const double* residuals, Py_ssize_t rows, double least) noexcept nogil:
    cdef double scale = scale_of(residuals, rows, least), far_out = 0
    memcpy(basin.residuals, residuals, rows * sizeof(double))
    for row in range(rows):
        far_out += fabs(residuals[row]) > FAR_OUT * scale
    basin.scale = scale if far_out <= MOST_FAR_OUT * rows else NAN


cdef bint lies_in(const Basin* basin, const double* residuals, Py_ssize_t rows, double scale) noexcept nogil:
    if not scale > NEAR * basin.scale:
        return False
    cdef double squares = 0
    for row in range(rows):
        squares += (residuals[row] - basin.residuals[row]) * (residuals[row] - basin.residuals[row])
    return squares < rows * (NEAR * basin.scale) * (NEAR * basin.scale)


cdef bint is_new_start(
    Design* design, const Sample* sample, Part part, const double* typical, RobustSearch* search, Parameters* parameters
) noexcept nogil:
    """Refines a candidate by Cauchy's weights, until it comes to a known basin. The residuals are of least squares."""
    cdef double* residuals = design.residual
    cdef Py_ssize_t rows = sample.rows
    cdef double least = 1e-6 * sqrt(simd.kernels.dot(residuals, residuals, rows) / rows) + DBL_MIN, scale, weights
    if search.candidate == 0:
        remember(&search.least_squares, residuals, rows, least)
    fill_residuals(design, sample, part, typical, 0, parameters.value)
    scale = scale_of(residuals, rows, least)
    scale *= pow(scale / least, <double>part.count / (rows - part.count))  # without the rows that it passes through
    if scale < TIGHT * fmin(search.least_squares.scale, search.last.scale):
        return True  # it has found a tight core, from which weights might draw it away
    for _ in range(REFINEMENTS):
        weights = 0
        if lies_in(&search.least_squares, residuals, rows, scale) or lies_in(&search.last, residuals, rows, scale):
            return False
        for row in range(rows):
            weight = 1 / (4 * scale * scale + residuals[row] * residuals[row])
            residuals[row], weights = weight * residuals[row], weights + weight
        for row in range(rows):
            residuals[row] *= rows / weights
        project(design, sample, part, parameters)
        fill_residuals(design, sample, part, typical, 0, parameters.value)
        scale = scale_of(residuals, rows, least)
    remember(&search.last, residuals, rows, least)
    return True


cdef bint has_wide_basins(Predictors predictors, const Sample* sample, const Parameters* parameters) noexcept nogil:
    """For Student's t on many rows, unless `df` is fixed below 1 or the scale is fixed or varies."""
    cdef int scale = predictors.scale_index
    cdef bint is_small, is_fixed
    if not predictors.inner.hints.has_sure_starts or sample.rows < FEW_ROWS or sample.weight != NULL or scale < 0:
        return False
    for j in range(predictors.k):
        part = predictors.parts[j]
        is_small = j == scale or parameters.value[part.first] < 1
        is_fixed = parameters.state[part.first] == FIXED
        if j != predictors.inner.location_index and (varies(part) or (is_fixed and is_small)):
            return False
    return True


cdef bint start_robustly(
    Predictors predictors, Design* design, const Sample* sample, const double* typical, int number,
    RobustSearch* search, Parameters* parameters,
) noexcept nogil:
    """False when there are no more."""
    if not is_searched(predictors):
        return False
    cdef Part part = predictors.parts[predictors.inner.location_index]
    cdef int candidates = ROUND * (ROUNDS if sample.rows < FEW_ROWS else 1)
    cdef bint refines = has_wide_basins(predictors, sample, parameters) and sample.rows > FEW_ROWS_EACH * part.count
    cdef bint is_found = False
    if number == 0:
        search.candidate, search.last.scale = 0, NAN
    while search.candidate < candidates and not is_found:
        fill_residuals(design, sample, part, typical, 0, parameters.value)
        fit_few_rows(design, sample, part, search.candidate, &search.elementals, parameters)
        is_found = not refines or is_new_start(design, sample, part, typical, search, parameters)
        search.candidate += 1
    if is_found:
        for index in range(predictors.n_parameters):
            if part.first <= index < part.first + part.count:
                set_if_free(parameters, index, HELD, parameters.value[index])
            elif parameters.state[index] == ON_EDGE and parameters.value[index] == INFINITY:
                parameters.state[index], parameters.value[index] = HELD, 1.0 / (1 + (search.candidate - 1) % 3)
    return is_found
