from _likecore.family cimport Column, Family, Sample, Shortcut
from _likecore.interrupt cimport Interrupt
from _likecore.optimize.objective cimport Objective
from _likecore.parameter_map cimport ParameterMap


cdef class Likelihood(Objective):
    cdef Family family
    cdef ParameterMap parameters
    cdef Interrupt interrupt
    cdef Sample sample
    cdef bint scoring  # whether `evaluate` gives the expected information in place of the observed
    cdef Column* columns
    cdef double* arguments
    cdef double* block
    cdef double* terms
    cdef double* scratch
    cdef double* inside

    cdef void adopt_roles(self) noexcept nogil
    cdef Shortcut sum_terms(self, const double* point, int order) noexcept nogil
    cdef void sum_rows(self, const double* point, int order) noexcept nogil
    cdef void load_arguments(self, const double* point, Py_ssize_t row) noexcept nogil
    cdef bint sum_information(self, const double* point) noexcept nogil
    cdef bint step_inside(self, const double* point) noexcept nogil
    cdef void natural_terms(self, const double* point, int order) noexcept nogil
    cdef double refine_rise(self, const double* origin, const double* point, double height, double rise) noexcept nogil
    cdef void information_in_steps(self, const double* point, double* matrix) noexcept nogil
