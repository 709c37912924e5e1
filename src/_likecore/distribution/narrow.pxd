from _likecore.model.interface cimport Column, Family, Terms


cdef void mend_narrow_ranges(
    Family family, const double* above, const double* through, Py_ssize_t rows, const Column* arguments, int order,
    Terms out,
) noexcept nogil
