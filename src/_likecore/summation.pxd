from _likecore.family cimport Family


cdef void information_by_summation(Family family, const double* arguments, double* triangle) noexcept nogil
