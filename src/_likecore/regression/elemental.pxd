from _likecore.model.interface cimport Parameters, Sample, Workspace
from _likecore.regression.blocks cimport Part
from _likecore.regression.orthogonal cimport Design


cdef enum:
    ROUND = 8  # candidates, each the best of twice as many tries as the last
    ROUNDS = 4


cdef struct Elementals:
    # Steps are along the orthogonal columns of one part. A try's path is the rows that it passes through. It depends
    # only on the design, so the samples of a batch share it, unless a wide design's would take too much memory.
    bint keeps_paths
    Py_ssize_t* rows  # of each path
    double* inverses  # for each of those, the steps that move it by 1 and the path's other rows not at all
    Py_ssize_t editions[ROUND * ROUNDS]  # of the design for which each candidate's paths were found
    double* units  # which scale each free column to length 1, and the others to 0
    double* tries  # MOST_LANES steps for each column
    double* best


cdef int allocate_elementals(Elementals* own, Workspace workspace, int count) except -1
cdef double sum_log_sizes(const double* residuals, const double* weight, Py_ssize_t rows, double least) noexcept nogil
cdef void fit_few_rows(
    Design* design, const Sample* sample, Part part, int candidate, Elementals* own, Parameters* parameters
) noexcept nogil
