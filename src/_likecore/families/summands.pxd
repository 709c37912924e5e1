from _likecore.model.interface cimport Column, Terms


cdef bint normal_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil
cdef bint log_normal_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil
cdef bint exponential_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil
cdef bint gamma_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil
cdef bint weibull_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil
cdef bint gompertz_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil
cdef bint beta_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil
cdef bint beta_binomial_summands(
    const double* x, Py_ssize_t rows, const Column* arguments, int order, Terms out
) noexcept nogil
