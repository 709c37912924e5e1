cimport cython

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.inference.profiler cimport Profiler
from _likecore.region.coordinates cimport Coordinates
from _likecore.region.vectors cimport Matrix, Vector


@cython.final
cdef class Quadratic:
    cdef Matrix axes  # one in each row, along which a unit step changes the log-likelihood by about 1
    cdef Matrix duals  # they turn a step into its multiples of the axes
    cdef Vector slope  # of the drop, along the axes
    cdef Matrix curvature
    cdef double resolution  # the step that only rounds the parameters


@cython.final
cdef class Region:
    cdef Profiler profiler
    cdef Likelihood likelihood
    cdef const double* record
    cdef Coordinates coordinates
    cdef int size  # of a place
    cdef double critical_drop
    cdef double noise  # of the log-likelihood
    cdef Vector centre
    cdef Quadratic shape  # at the centre
    cdef list boundary  # places all round it
    cdef bint ends_beyond_limit  # a parameter's interval ends, but further out than the coordinates go
    cdef Vector trial_place, trial_point

    cdef void survey(self, list ends, bint are_trusted) except *
    cdef list sample(self)
    cdef double loglik(self, const double* point, int order) noexcept
    cdef double excess(self, Vector place) noexcept
    cdef double excess_along(self, Vector place, Vector step, double share) noexcept
    cdef tuple derivatives(self, Vector place)
    cdef Quadratic quadratic_at(self, Vector place)
    cdef Vector advance(self, Vector place, Vector step)
    cdef double crossing(self, Vector place, Vector step, double inside, double outside, double beyond) noexcept
    cdef Vector slide(self, Vector place, Vector step, Vector normal)
    cdef bint connects(self, Vector place, Vector other, double allowance=*) except -1
    cdef bint is_on_edge(self, Vector place) except -1
