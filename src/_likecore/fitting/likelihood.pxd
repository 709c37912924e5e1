from _likecore.base.interrupt cimport Interrupt
from _likecore.fitting.parameter_map cimport ParameterMap
from _likecore.model.interface cimport Family, Hints, Sample, Scratch, Shortcut
from _likecore.optimize.objective cimport Objective


cdef class Likelihood(Objective):
    cdef Family family
    cdef Hints hints
    cdef ParameterMap parameters
    cdef Interrupt interrupt
    cdef Sample sample
    cdef bint is_sum  # of the rows' weighted terms, and nothing else
    cdef bint scoring  # whether `evaluate` gives the expected information in place of the observed
    cdef double* arguments
    cdef double* block
    cdef double* terms
    cdef Scratch* scratch
    cdef double* inside

    cdef void reduce(self) noexcept nogil
    cdef double rounding_at(self, const double* point) noexcept nogil
    cdef void reset_noise(self) noexcept nogil
    cdef void adopt_states(self) noexcept nogil
    cdef bint rival(self, int number, const double* peak) noexcept nogil
    cdef Shortcut sum_terms(self, const double* point, int order) noexcept nogil
    cdef void sum_rows(self, const double* point, int order) noexcept nogil
    cdef void score_products(self, const double* point, double* matrix) noexcept nogil
    cdef void load_arguments(self, const double* point, Py_ssize_t row) noexcept nogil
    cdef bint sum_information(self, const double* point) noexcept nogil
    cdef bint step_inside(self, const double* point) noexcept nogil
    cdef void natural_terms(self, const double* point, int order) noexcept nogil
    cdef double height_at(self, const double* point, int order) noexcept nogil
    cdef double refine_rise(self, const double* origin, const double* point, double height, double rise) noexcept nogil
    cdef void information_in_steps(self, const double* point, double* matrix) noexcept nogil
    cdef void amend_covariance(self, const bint* held, double* inverse) noexcept nogil
