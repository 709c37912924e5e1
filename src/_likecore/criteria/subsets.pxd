cimport cython

from _likecore.criteria.volume cimport Volume
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.regression.blocks cimport Part
from _likecore.regression.robust_starts cimport FEW_ROWS


cdef enum:
    MOST_STARTS = 24


cdef bint predicts_only_mean(Volume volume) noexcept


@cython.final
cdef class SubsetSearch:
    cdef Volume volume
    cdef Part part
    cdef int n_free, n_rows, n_starts, n_taken, n_rounds
    cdef double* anchor  # the point about which the starts were found
    cdef int* free  # the coefficients that can move
    cdef int* subset  # places among the chosen rows, in rising order
    cdef double* entries  # of each chosen row, along the free steps
    cdef double residuals[FEW_ROWS]  # what its predictor lacks of its best
    cdef double* triangle
    cdef double* steps
    cdef double* starts  # the best first, and then room for one on trial
    cdef double costs[MOST_STARTS]

    cdef void reset(self) noexcept nogil
    cdef bint next_start(self, Likelihood likelihood, const double* peak) noexcept nogil
    cdef bint has_few_rows(self, const double* peak, bint is_prone) noexcept nogil
    cdef void find_starts(self, Likelihood likelihood, const double* peak) noexcept nogil
    cdef void choose_rows(self, Likelihood likelihood, const double* peak) noexcept nogil
    cdef void add_row(self, Likelihood likelihood, Py_ssize_t row, double residual) noexcept nogil
    cdef bint solve_subset(self) noexcept nogil
    cdef void rank(self, int size, double cost) noexcept nogil
