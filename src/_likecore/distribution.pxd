cimport cython

from _likecore.family cimport Family
from _likecore.numerics.tails cimport Tails
from _likecore.summation cimport Summation


@cython.final
cdef class Distribution:
    cdef Family family
    cdef Summation summation

    cdef Tails tails(self, const double* arguments, double x) noexcept nogil
    cdef double quantile(self, const double* arguments, double mass, bint upper) noexcept nogil
    cdef double count_quantile(self, const double* arguments, double mass, bint upper, double slack) noexcept nogil
    cdef double solve_quantile(self, const double* arguments, double mass, bint upper) noexcept nogil
    cdef void open_class_terms(self, const double* arguments, double first, int order, double* out) noexcept nogil
    cdef bint information(self, const double* arguments, double open_from, double* triangle) noexcept nogil
