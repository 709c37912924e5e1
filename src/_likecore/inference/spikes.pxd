from _likecore.inference.profiler cimport Profiler
from _likecore.inference.ray cimport Ray


cdef double pass_spikes(
    Profiler profiler, int index, const Ray* ray, double inside, double first, double critical
) noexcept nogil
