from _likecore.model.interface cimport FREE, Parameters, Sample, Workspace


cdef struct Scatter:
    # A multivariate sample's moments.
    double* mean
    double* residual  # the exact mean minus `mean`
    double* covariance  # the lower triangle, about the exact mean
    double* about_mu  # the same, about the parameters
    double* deviation  # scratch: a vector, and two matrices
    double* factor
    double* inverse


cdef Scatter* new_scatter(Workspace workspace, int width) except NULL
cdef void measure_scatter(const Sample* sample, int width) noexcept nogil
cdef bint is_singular(const Sample* sample, int width, const double* triangle, int free_means) noexcept nogil


cdef inline double offset_of(const Sample* sample, const Parameters* parameters, int axis) noexcept nogil:
    """The sample's mean minus the parameter `axis`. A free estimate stands for the exact mean."""
    cdef const Scatter* scatter = <Scatter*>sample.statistics
    if parameters.state[axis] == FREE and parameters.value[axis] == scatter.mean[axis]:
        return 0
    return scatter.mean[axis] - parameters.value[axis] + scatter.residual[axis]
