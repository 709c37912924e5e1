cimport cython

from _likecore.criteria.integrand cimport Integrand
from _likecore.criteria.marginal cimport Marginal


@cython.final
cdef class DeviationStarts:
    cdef Marginal marginal
    cdef Integrand integrand
    cdef bint is_uneven, is_confounded
    cdef bint may_have_branches  # of the profile, as either of those can give
    cdef double[3] further  # to start from, after the regression's own starts
    cdef int n_further
    cdef double weakest_share  # of one cluster in the information

    cdef void survey(self) noexcept nogil
    cdef bint has_uneven_sizes(self) noexcept nogil
    cdef bint has_confounded_column(self) noexcept nogil
    cdef double guess(self, double* point, double unit) noexcept nogil
    cdef void add_start(self, double deviation) noexcept nogil
    cdef void aim_second_start(self) noexcept nogil
