from _likecore.model.interface cimport Family, Sample, Scratch
from _likecore.regression.predictors cimport Predictors, Walls


cdef Predictors predictors_of(Family regression)
cdef bint information_of_sample(
    Family regression, const Sample* sample, const double* point, double* triangle, Scratch* scratch
) noexcept nogil
cdef Walls* walls_of(Family family, Scratch* scratch) noexcept nogil
cdef void choose_units(Family regression, const Sample* sample, const double* point, Scratch* scratch) noexcept nogil
cdef bint put_way_within_walls(
    Family family, const Sample* sample, const double* point, Scratch* scratch, double* normal
) noexcept nogil
cdef bint repels_from_walls(Family regression) noexcept nogil
cdef bint refutes_separation(
    Family family, const Sample* sample, const double* direction, Scratch* scratch
) noexcept nogil
cdef bint refutes_ridge(Family family, const Sample* sample) noexcept nogil
cdef bint refutes_level(Family family, const Sample* sample) noexcept nogil
