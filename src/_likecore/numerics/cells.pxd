from libc.math cimport fma

from _likecore.numerics.special cimport deviance, factorial_remainder


cdef double log_coefficient(const double* counts, Py_ssize_t cells, double total) noexcept nogil
cdef double multinomial_logpmf(const double* counts, const double* p, Py_ssize_t cells, double total) noexcept nogil


cdef inline double cell_term(double count, double p, double total) noexcept nogil:
    """The Poisson log-probability of `count` at the mean total * p, with that product exact."""
    return -deviance(count, total * p, fma(-total, p, count)) - factorial_remainder(count)
