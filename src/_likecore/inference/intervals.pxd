cimport cython

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.parameter_map cimport ParameterMap
from _likecore.inference.constrained cimport ConstrainedNewton, Path
from _likecore.inference.profiler cimport Method, Profiler
from _likecore.inference.ray cimport Ray, Trend
from _likecore.inference.target cimport ParameterTarget
from _likecore.model.interface cimport Family


@cython.final
cdef class IntervalSearch:
    cdef Profiler profiler
    cdef Likelihood likelihood
    cdef ParameterMap parameters
    cdef Family family
    cdef ConstrainedNewton newton
    cdef ParameterTarget target
    cdef Path path
    cdef int size
    cdef double reached  # the distance of the last end
    cdef double accepted  # the last distance that proved to be inside
    cdef double first  # the distance of the first try for the end
    cdef Trend trend  # of the statistic along the ray

    cdef double root_at(self, int index, Method method, const Ray* ray, double value) noexcept nogil
    cdef double end(self, const double* record, int index, Method method, double sign, double critical) noexcept nogil
    cdef double newton_end(self, int index, double sign) noexcept nogil
    cdef bint is_highest(self, int index, double end) noexcept nogil
    cdef bint accepts_edge(self, int index, Method method, double edge, double critical) noexcept nogil
    cdef double confirm(self, int index, const Ray* ray, double end, double critical) noexcept nogil
    cdef double span_valley(self, int index, const Ray* ray, double end, double critical) noexcept nogil
    cdef double outermost_peak(self, int index, double sign, double end, double critical) noexcept nogil
    cdef double span_peaks(self, int index, Ray* ray, double end, double critical) noexcept nogil
    cdef bint is_sole_share(self, int index) noexcept nogil
    cdef bint has_several_starts(self) noexcept nogil
    cdef double span_pieces(self, int index, const Ray* ray, double end, double first, double critical) noexcept nogil
    cdef double end_past_failure(
        self, int index, Method method, const Ray* ray, double distance, double critical
    ) noexcept nogil
    cdef double solve(
        self, int index, Method method, const Ray* ray, double inside, double distance, double critical
    ) noexcept nogil
