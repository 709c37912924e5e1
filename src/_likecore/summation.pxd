cimport cython

from _likecore.family cimport Column, Family
from _likecore.memory cimport Arena


cdef enum Summand:
    MASS  # one entry: f
    MASS_TERMS  # laid out like terms: f, f s, f (s s' + H); the derivatives of the mass
    INFORMATION  # f, f s, f s s'


@cython.final
cdef class Summation:
    cdef Family family
    cdef Arena arena
    cdef Column* columns
    cdef double* terms
    cdef double* parts
    cdef double* sums
    cdef double* scratch

    cdef double log_density(self, const double* arguments, double x) noexcept nogil
    cdef double greatest(self, const double* arguments) noexcept nogil
    cdef double walk(self, const double* arguments, double start, double end, Summand summand) noexcept nogil
    cdef bint weigh_panel(self, int nodes, double stride, double scale, Summand summand) noexcept nogil
