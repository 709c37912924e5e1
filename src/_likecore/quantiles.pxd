from _likecore.family cimport Family


cdef double quantile_of(
    Family family, const double* arguments, double mass, bint upper, double* scratch
) noexcept nogil
