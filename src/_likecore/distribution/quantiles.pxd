from _likecore.model.interface cimport Family, Scratch


cdef double quantile_of(
    Family family, const double* arguments, double mass, bint upper, Scratch* scratch
) noexcept nogil
