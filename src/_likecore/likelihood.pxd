from _likecore.family cimport Column, Family, Sample
from _likecore.interrupt cimport Interrupt
from _likecore.optimize.objective cimport Objective
from _likecore.parameter_map cimport ParameterMap


cdef class Likelihood(Objective):
    cdef Family family
    cdef ParameterMap parameters
    cdef Interrupt interrupt
    cdef Sample sample
    cdef Column* arguments
    cdef double* block
    cdef double* terms

    cdef void sum_rows(self, const double* point, int order) noexcept nogil
    cdef void adopt_roles(self) noexcept nogil
