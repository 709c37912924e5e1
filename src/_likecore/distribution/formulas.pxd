from _likecore.distribution.quadrature cimport Quadrature, Summand
from _likecore.model.interface cimport Family, Scratch
from _likecore.numerics.tails cimport Tails


cdef struct Moments:
    double mean, variance, deviation


cdef Quadrature surveyed_quadrature(
    Family family, const double* arguments, Summand summand, Scratch* scratch
) noexcept nogil
cdef void add_whole(Family family, Quadrature* rule, double greatest) noexcept nogil
cdef double log_constant(Family family, const double* arguments, Scratch* scratch) noexcept nogil
cdef Moments formula_moments(Family family, const double* arguments, Scratch* scratch) noexcept nogil
cdef Tails formula_tails(Family family, const double* arguments, double x, Scratch* scratch) noexcept nogil
cdef void formula_information(Family family, const double* arguments, double* triangle, Scratch* scratch) noexcept nogil
