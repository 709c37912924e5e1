from _likecore.optimize.objective cimport Expansion


cdef class Monitor:
    cdef bint proceed(self, const double* point, const Expansion* here) noexcept nogil
