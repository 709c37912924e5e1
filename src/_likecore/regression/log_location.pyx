"""A start for a location under a log link."""

from libc.math cimport NAN, isnan, log
from libc.string cimport memcpy

from _likecore.numerics cimport simd
from _likecore.regression.design cimport fill_residuals, project, regress, take_step


cdef inline double squares_about_mean(const double* values, const Sample* sample) noexcept nogil:
    cdef double sums[2]
    cdef double mean = simd.kernels.dot(values, sample.weight, sample.rows) / sample.nobs
    simd.kernels.deviation_sums(values, sample.weight, sample.rows, mean, 1, sums)
    return sums[1]


cdef double fit_exponential(
    Design* design, const Sample* sample, Part part, const Sample* typical, double level, Parameters* parameters
) noexcept nogil:
    """Least squares along the tangent at `level`, where every row starts. Returns the share of the variance left.

    The curve outruns its tangent, so the step stops where a row reaches the greatest value, and the mean is kept.
    """
    cdef Py_ssize_t rows = sample.rows
    cdef double* residual = design.residual
    cdef double* steps = design.room + design.size
    cdef simd.Scan scan
    for row in range(rows):
        residual[row] = typical.x[row] / level - 1
    if isnan(regress(design, sample, &part, parameters)):
        return NAN
    memcpy(steps, design.room, design.size * sizeof(double))
    for a in range(part.first, part.first + part.count):
        take_step(design, part, a, steps[a], parameters)
    fill_residuals(design, sample, part, NULL, log(level), parameters.value)  # minus each row's rise
    simd.kernels.scan(residual, NULL, rows, &scan)
    cdef double headroom = log(typical.high / level), length = headroom / max(-scan.low, headroom)
    for a in range(part.first, part.first + part.count):
        take_step(design, part, a, (length - 1) * steps[a], parameters)
    simd.kernels.exponentials(residual, rows, -length, 1, residual)
    cdef double correction = sample.nobs / simd.kernels.dot(residual, sample.weight, rows)
    for row in range(rows):
        residual[row] = typical.x[row] - level * correction * residual[row]
    cdef double share = squares_about_mean(residual, sample) / squares_about_mean(typical.x, sample)
    cdef double shift = log(correction)
    for row in range(rows):
        residual[row] = shift
    project(design, sample, part, parameters)
    return share
