from _likecore.family cimport FREE, Parameters, Sample


cdef struct Scatter:
    # A multivariate sample's moments. The arrays follow this struct in memory.
    double* mean
    double* residual  # the exact mean minus `mean`
    double* covariance  # the lower triangle, about the exact mean
    double* work


cdef size_t scatter_size(int width) noexcept nogil
cdef void measure_scatter(const Sample* sample, int width) noexcept nogil
cdef bint is_singular(const Sample* sample, int width, const double* triangle, int free_means) noexcept nogil


cdef inline double offset_of(const Sample* sample, const Parameters* parameters, int axis) noexcept nogil:
    """The sample's mean minus the parameter `axis`. A free estimate stands for the exact mean."""
    cdef const Scatter* scatter = <Scatter*>sample.statistics
    if parameters.role[axis] == FREE and parameters.value[axis] == scatter.mean[axis]:
        return 0
    return scatter.mean[axis] - parameters.value[axis] + scatter.residual[axis]
