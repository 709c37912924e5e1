from _likecore.distribution.ranges cimport Gathered
from _likecore.families.jets cimport Jet
from _likecore.model.interface cimport Family, Scratch
from _likecore.numerics.special cimport Curve


cdef enum:
    REMEMBERED = 256


cdef struct Point:
    double mu, dispersion
    double rest, excess  # 2 - power and power - 1


cdef struct Room:
    double shape  # of one claim, for which the first `count` remainders are known
    int count
    Curve remainders[REMEMBERED]
    Gathered* gathered  # these two are the gamma family's
    Scratch* scratch


cdef double mean_claims(Point point) noexcept nogil
cdef double claim_scale(Point point) noexcept nogil
cdef Jet atom_terms(Point point) noexcept nogil
cdef Jet density_terms(double x, Point point, int order, Room* room) noexcept nogil
cdef Jet summed_tail(Family gamma, double x, bint upper, Point point, int order, Room* room) noexcept nogil
cdef Jet gamma_tail(Family gamma, double x, bint upper, Point point, int order, Room* room) noexcept nogil
