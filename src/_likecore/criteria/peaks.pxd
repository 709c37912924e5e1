cimport cython

from _likecore.criteria.volume cimport Volume
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.numerics.lane_kernels cimport PeakRows
from _likecore.regression.blocks cimport Part


cdef bint can_seek_peaks(Volume volume, Py_ssize_t capacity) noexcept


@cython.final
cdef class PeakSearch:
    cdef Volume volume
    cdef Part part
    cdef PeakRows rows
    cdef bint is_canonical
    cdef int set  # of starts, about this anchor
    cdef int n_taken, n_starts, n_rounds
    cdef double* anchor  # the point about which the starts were laid
    cdef double least_cost  # minus the criterion there
    cdef int* slots  # of the coefficients that the penalty counts, with the free ones first

    cdef void reset(self, bint is_thorough) noexcept nogil
    cdef bint next_start(self, Likelihood likelihood, const double* peak) noexcept nogil
    cdef bint has_few_rows(self, const double* peak) noexcept nogil
    cdef bint lay_starts(self, Likelihood likelihood, const double* peak) noexcept nogil
    cdef void choose_slots(self, Likelihood likelihood) noexcept nogil
    cdef bint take_rows(self, Likelihood likelihood) noexcept nogil
