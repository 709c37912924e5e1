from _likecore.model.interface cimport Parameters, Sample, State, Workspace


cdef struct Part:
    # How one inner parameter is made. The columns are indices among the known constants, or -1.
    int first, count  # its own parameters: `count` coefficients, or with count 0 the parameter itself
    int design, offset, exposure
    bint has_link  # other than the identity


cdef struct Design:
    # The orthogonal columns of all the parts, along which steps run.
    int size
    bint is_prepared, is_collinear
    double least_share  # of a column's squared length that the earlier ones leave
    bint is_shared  # by all the samples of a batch, so the next one need not prepare it again
    State* states  # for which `basis` was made
    double* basis
    double* columns  # design @ basis, one after another
    const double** starts  # of each of those columns
    double* squares  # of each of those columns
    double* reach
    double* constants  # the value of a user's column that has only one; or else 0
    bint* is_empty  # the user's column is all zeros
    double* residual  # for each row
    double* room  # for a square matrix and two vectors


cdef int allocate_design(Design* design, Workspace workspace, int size, Py_ssize_t rows) except -1
cdef void prepare_design(
    Design* design, const Sample* sample, const Part* parts, int n_parts, Parameters* parameters
) noexcept nogil
cdef void fill_residuals(
    Design* design, const Sample* sample, Part part, const double* targets, double target, const double* point
) noexcept nogil
cdef double project(Design* design, const Sample* sample, Part part, Parameters* parameters) noexcept nogil
cdef void take_step(const Design* design, Part part, int index, double step, Parameters* parameters) noexcept nogil
cdef void fit_few_rows(
    Design* design, const Sample* sample, Part part, int stream, int tries, Parameters* parameters
) noexcept nogil
cdef void fit_one_row(
    const Design* design, const Sample* sample, Part part, Py_ssize_t row, Parameters* parameters
) noexcept nogil
