from _likecore.fitting.climb cimport Climber


cdef void approach(Climber climber) noexcept nogil
cdef double distance_from(const double* start, const double* point, int size) noexcept nogil
