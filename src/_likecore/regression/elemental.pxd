from _likecore.model.interface cimport Parameters, Sample, Workspace
from _likecore.regression.blocks cimport Part
from _likecore.regression.orthogonal cimport Design


cdef struct Elementals:
    # Room for fits that pass through a few rows each. Steps are along the orthogonal columns of one part.
    double* units  # which scale each free column to length 1, and the others to 0
    double* inverse_squares  # of the rows that a fit has passed through, once they are orthogonal
    double* steps
    double* tries  # MOST_LANES steps for each column
    double* best


cdef Elementals new_elementals(Workspace workspace, int size) except *
cdef double sum_log_sizes(const double* residuals, const double* weight, Py_ssize_t rows, double least) noexcept nogil
cdef void fit_few_rows(
    Design* design, const Sample* sample, Part part, int stream, int tries, const Elementals* own,
    Parameters* parameters,
) noexcept nogil
