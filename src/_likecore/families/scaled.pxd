"""What families with a shape and a scale share."""

from libc.math cimport INFINITY, log

from _likecore.model.interface cimport Column, at
from _likecore.numerics cimport simd
from _likecore.numerics.special cimport log_ratio


cdef inline void log_ratios(const double* x, Py_ssize_t rows, Column scale, double* out) noexcept nogil:
    """log(x / scale), undefined wherever x is not positive and finite."""
    if scale.stride == 0:
        simd.kernels.log_ratios(x, rows, scale.data[0], out)
    else:
        for row in range(rows):
            out[row] = log_ratio(x[row], at(scale, row))


cdef inline double log_at_zero(double shape, double scale) noexcept nogil:
    """The limit of a log-density that starts like x**(shape - 1), and is exponential at shape 1."""
    return 0 - log(scale) if shape == 1 else INFINITY if shape < 1 else -INFINITY
