"""The sufficient statistics of the normal families in several dimensions."""

from libc.float cimport DBL_EPSILON
from libc.string cimport memcpy, memset

from _likecore.family cimport lower, weight_of
from _likecore.numerics.linalg cimport cholesky, invert_factored


cdef enum:
    RUN = 256  # rows per subtotal, which bounds the rounding of long sums


cdef size_t scatter_size(int width) noexcept nogil:
    return sizeof(Scatter) + (3 * width + 3 * width * width) * sizeof(double)


cdef void measure_scatter(const Sample* sample, int width) noexcept nogil:
    cdef Scatter* scatter = <Scatter*>sample.statistics
    cdef double* mean = <double*>(scatter + 1)
    cdef double* residual = mean + width
    cdef double* covariance = residual + width
    cdef double* deviation = covariance + width * width
    cdef double* subtotal = deviation + width
    cdef Py_ssize_t row
    cdef int i, j, entries = lower(width, 0)
    cdef double weight, drift
    scatter[0] = Scatter(mean, residual, covariance, deviation)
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
    cdef double* factor = scatter.work
    cdef double* inverse = factor + width * width
    cdef double coarseness
    cdef int i
    memcpy(factor, triangle, lower(width, 0) * sizeof(double))
    if sample.rows < width + (free_means > 0) or not cholesky(width, factor):
        return True
    invert_factored(width, factor, inverse)
    for i in range(width if width > 1 else 0):
        coarseness = DBL_EPSILON * scatter.mean[i]
        if not 1 / inverse[i * width + i] > 4e-15 * width * triangle[lower(i, i)] + width * coarseness * coarseness:
            return True
    return False
