cimport cython

from _likecore.model.interface cimport Family, Parameters, Range


@cython.final
cdef class ParameterMap:
    cdef Family family
    cdef int size
    cdef bint leaves_out_zero  # so that a free parameter that may be 0 moves on the log scale, as a positive one does
    cdef double* given  # NaN where a parameter is free
    cdef Parameters current
    cdef double* spare

    cdef void reset(self) noexcept nogil
    cdef Range range_of(self, int index) noexcept nogil
    cdef void adopt(self, const double* point) noexcept nogil
    cdef void carry(self, const double* point) noexcept nogil
    cdef bint release(self) noexcept nogil
    cdef void choose_dependents(self) noexcept nogil
    cdef void put_sole_shares_on_edge(self) noexcept nogil
    cdef bint contains(self, const double* point) noexcept nogil
    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil
    cdef void changes_along(self, const double* step, double* out) noexcept nogil
    cdef void step_between(self, const double* origin, const double* point, double* step) noexcept nogil
    cdef double resolution(self, const double* point, int index) noexcept nogil
    cdef void chain(self, const double* point, double* gradient, double* hessian) noexcept nogil
    cdef void report_spread(self, double* inverse, double* errors, double* covariance) noexcept nogil
