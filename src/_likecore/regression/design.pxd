from _likecore.model.interface cimport FREE, Parameters, Sample, Workspace
from _likecore.regression.blocks cimport Part
from _likecore.regression.orthogonal cimport Design


cdef int allocate_design(
    Design* design, Workspace workspace, const Part* parts, int n_parts, int n_known, Py_ssize_t rows
) except -1
cdef void prepare_design(
    Design* design, const Sample* sample, const Part* parts, int n_parts, Parameters* parameters
) noexcept nogil
cdef void fill_residuals(
    Design* design, const Sample* sample, Part part, const double* targets, double target, const double* point
) noexcept nogil
cdef double regress(Design* design, const Sample* sample, const Part* part, const Parameters* parameters) noexcept nogil
cdef double project(Design* design, const Sample* sample, Part part, Parameters* parameters) noexcept nogil
cdef void take_step(const Design* design, Part part, int index, double step, Parameters* parameters) noexcept nogil
cdef void fit_one_row(
    const Design* design, const Sample* sample, Part part, Py_ssize_t row, Parameters* parameters
) noexcept nogil


cdef inline bint can_step(const Design* design, const Parameters* parameters, int index) noexcept nogil:
    return parameters.state[index] == FREE and design.squares[index] > 0
