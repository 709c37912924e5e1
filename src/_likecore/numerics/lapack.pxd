cdef bint invert(int size, const double* matrix, double* inverse) noexcept nogil
cdef bint diagonalize(int size, double* matrix, double* vectors) noexcept nogil
