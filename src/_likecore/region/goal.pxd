cimport cython

from _likecore.region.region cimport Region
from _likecore.region.vectors cimport Vector


@cython.final
cdef class Goal:
    cdef Region region
    cdef double sign
    cdef bint by_logs
    cdef bint passes_zero  # by logs, a value was above 0
    cdef list places  # spread through the region
    cdef Vector values  # there
    cdef double base, spread  # their median, and their median distance from it

    cdef double height(self, double value) noexcept
    cdef double tolerance(self, double value) noexcept


@cython.final
cdef class Peak:
    cdef double value  # NaN if the climb failed
    cdef Vector place
    cdef bint is_smooth  # or else it is at a kink, a jump or a pole, where derivatives say nothing


cdef bint diverges(list values) except -1
