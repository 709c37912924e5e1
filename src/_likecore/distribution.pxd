from libc.math cimport expm1

from _likecore.family cimport Family, Terms, lower
from _likecore.numerics.tails cimport Tails, log_complement


# Each `scratch` holds room_for(family) doubles.
cdef void interval_terms(
    Family family, const double* arguments, double above, double through, int order, Terms out
) noexcept nogil
cdef Tails tails_of(Family family, const double* arguments, double x, double* scratch) noexcept nogil
cdef bint moments_of(
    Family family, const double* arguments, double* mean, double* variance, double* scratch
) noexcept nogil
cdef bint information_of(
    Family family, const double* arguments, double open_from, double* triangle, double* scratch
) noexcept nogil
cdef double total_mass(Family family, const double* arguments, double* scratch) noexcept nogil


cdef inline void fill_terms(Terms out, int count, double value, double others) noexcept nogil:
    cdef int index
    out.data[0] = value
    for index in range(1, count):
        out.data[index * out.stride] = others


cdef inline void complement_terms(int size, int order, double* terms) noexcept nogil:
    """From the terms of log(p) to those of log(1 - p), in place."""
    cdef double odds = 1 / expm1(-terms[0])
    cdef int i, j
    terms[0] = log_complement(terms[0])
    for i in range(size if order > 0 else 0):
        for j in range(i + 1):
            terms[1 + size + lower(i, j)] = -odds * (
                terms[1 + size + lower(i, j)] + (1 + odds) * terms[1 + i] * terms[1 + j]
            )
    for i in range(size if order > 0 else 0):
        terms[1 + i] *= -odds
