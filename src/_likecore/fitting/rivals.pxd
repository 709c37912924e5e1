from _likecore.fitting.likelihood cimport Likelihood


cdef enum:
    RIVALS_PER_EDGE = 2


cdef bint rival_across_edge(Likelihood likelihood, const double* leader, int index, int number) noexcept nogil
