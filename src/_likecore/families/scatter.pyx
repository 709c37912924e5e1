"""The sufficient statistics of the normal families in several dimensions."""

from libc.float cimport DBL_EPSILON
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport SINGULAR_SHARE
from _likecore.model.interface cimport lower, weight_of
from _likecore.numerics.linalg cimport cholesky, invert_factored


cdef enum:
    RUN = 256  # rows per subtotal, which bounds the rounding of long sums


cdef Scatter* new_scatter(Workspace workspace, int width) except NULL:
    cdef Scatter* scatter = <Scatter*>workspace.take(1, sizeof(Scatter))
    scatter.mean, scatter.residual = workspace.doubles(width), workspace.doubles(width)
    scatter.covariance, scatter.about_mu = workspace.doubles(width * width), workspace.doubles(width * width)
    scatter.factor, scatter.inverse = workspace.doubles(width * width), workspace.doubles(width * width)
    scatter.deviation = workspace.doubles(width)
    return scatter


cdef void measure_scatter(const Sample* sample, int width) noexcept nogil:
    cdef Scatter* scatter = <Scatter*>sample.statistics
    cdef double* mean = scatter.mean
    cdef double* residual = scatter.residual
    cdef double* covariance = scatter.covariance
    cdef double* deviation = scatter.deviation
    cdef double* subtotal = scatter.factor
    cdef int entries = lower(width, 0)
    for i in range(width):
        mean[i] = sample.x[i]
        for _ in range(2):  # the second pass corrects the first one's rounding
            drift = 0
            for row in range(sample.rows):
                drift += weight_of(sample, row) * (sample.x[row * width + i] - mean[i])
            drift /= sample.nobs
            residual[i] = (mean[i] - (mean[i] + drift)) + drift
            mean[i] += drift
    memset(covariance, 0, entries * sizeof(double))
    memset(subtotal, 0, entries * sizeof(double))
    for row in range(sample.rows):
        weight = weight_of(sample, row)
        for i in range(width):
            deviation[i] = sample.x[row * width + i] - mean[i] - residual[i]
            for j in range(i + 1):
                subtotal[lower(i, 0) + j] += weight * deviation[i] * deviation[j]
        if row % RUN == RUN - 1 or row == sample.rows - 1:
            for i in range(entries):
                covariance[i] += subtotal[i] / sample.nobs
                subtotal[i] = 0


cdef bint is_singular(const Sample* sample, int width, const double* triangle, int free_means) noexcept nogil:
    """Whether some variable is a linear function of the others, but for the rounding of the data or the sums."""
    cdef const Scatter* scatter = <Scatter*>sample.statistics
    cdef double* factor = scatter.factor
    cdef double* inverse = scatter.inverse
    memcpy(factor, triangle, lower(width, 0) * sizeof(double))
    if sample.rows < width + (free_means > 0) or not cholesky(width, factor):
        return True
    invert_factored(width, factor, inverse)
    for i in range(width if width > 1 else 0):
        coarseness = DBL_EPSILON * scatter.mean[i]
        if not 1 / inverse[i * width + i] > width * (SINGULAR_SHARE * triangle[lower(i, i)] + coarseness * coarseness):
            return True
    return False
