from _likecore.model.interface cimport BLOCK, Column, Terms
from _likecore.numerics cimport simd


cdef struct Curves:
    # A function and two derivatives, for each row.
    double value[BLOCK]
    double slope[BLOCK]
    double curvature[BLOCK]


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
cdef void put_exprels(const double* u, Py_ssize_t rows, Curves* out) noexcept nogil


cdef inline bint lies_within(Column column, Py_ssize_t rows, double low, double high) noexcept nogil:
    cdef simd.Scan scan
    if column.stride == 0:
        return low <= column.data[0] <= high
    simd.kernels.scan(column.data, NULL, rows, &scan)
    return low <= scan.low and scan.high <= high and not scan.has_nan
