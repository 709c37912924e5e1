from _likecore.criteria.volume cimport Volume
from _likecore.fitting.criterion cimport Criterion
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.model.interface cimport Family


cdef class Penalty(Criterion):
    cdef Family family  # without the penalty
    cdef tuple is_free, is_chosen  # for each parameter: whether the model estimates it, and the determinant has it


cdef class Penalized(Likelihood):
    cdef Volume volume  # or None without covariates
    cdef bint* is_chosen
    cdef bint* is_counted  # in the determinant that was last taken
    cdef bint* is_varied  # the penalty depends on it
    cdef double* added  # the penalty's terms, along the steps
    cdef double* kept  # the likelihood's own
    cdef double* widths  # of the differences
    cdef double* centre
    cdef double* step
    cdef double* trial

    cdef double penalty_at(self, const double* point) noexcept nogil
    cdef void put_penalty(self, const double* point, int order, bint is_exact) noexcept nogil
    cdef void difference(self, const double* point) noexcept nogil
    cdef void choose_width(self, const double* point, int index, double curvature) noexcept nogil
    cdef double penalty_after(self, int first, int second, double sign) noexcept nogil
    cdef double half_log_determinant(self, const double* point, double least) noexcept nogil
    cdef double of_plain_sample(self, const double* point) noexcept nogil
