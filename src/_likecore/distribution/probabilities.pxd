from _likecore.model.interface cimport Family, Scratch, Terms
from _likecore.numerics.tails cimport Tails


cdef void interval_terms(
    Family family, const double* arguments, double above, double through, int order, Terms out
) noexcept nogil
cdef Tails tails_of(Family family, const double* arguments, double x, Scratch* scratch) noexcept nogil
cdef bint moments_of(
    Family family, const double* arguments, double* mean, double* variance, Scratch* scratch
) noexcept nogil
cdef bint information_of(
    Family family, const double* arguments, double open_from, double* triangle, Scratch* scratch
) noexcept nogil
cdef double total_mass(Family family, const double* arguments, Scratch* scratch) noexcept nogil
