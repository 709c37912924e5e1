from _likecore.model.interface cimport Parameters, Sample, Workspace
from _likecore.regression.elemental cimport Elementals
from _likecore.regression.orthogonal cimport Design
from _likecore.regression.predictors cimport Predictors


cdef enum:
    FEW_ROWS = 30  # with fewer, a handful can hold a maximum of their own, so there are more starts


cdef struct Basin:
    # A fit that a climb has started from.
    double* residuals
    double scale  # their geometric mean; NaN if there is no such fit


cdef struct RobustSearch:
    int candidate  # the next
    Basin least_squares, last
    Elementals elementals


cdef int allocate_search(RobustSearch* search, Workspace workspace, Predictors predictors, Py_ssize_t rows) except -1
cdef bint start_robustly(
    Predictors predictors, Design* design, const Sample* sample, const double* typical, int number,
    RobustSearch* search, Parameters* parameters,
) noexcept nogil
