cdef double log_coefficient(const double* counts, Py_ssize_t cells, double total) noexcept nogil
cdef double multinomial_logpmf(const double* counts, const double* p, Py_ssize_t cells, double total) noexcept nogil
