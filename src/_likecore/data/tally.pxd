from libc.stdint cimport int64_t
from libc.string cimport memset

from _likecore.numerics cimport simd


cdef enum:
    TALLY_PADDING = 32  # slots that the vector kernel may write beyond the last


cdef inline void tally_counts(
    const double* x, const int64_t* integers, Py_ssize_t rows, int64_t low, int64_t width, int64_t* tally
) noexcept nogil:
    """How often each of `width` values from `low` up occurs. `integers`, unless it is NULL, stands for `x`."""
    cdef const void* source = <const void*>x if integers == NULL else <const void*>integers
    if rows < 256 and width <= 64:
        simd.kernels.tally(source, integers != NULL, rows, low, width, tally)
    else:  # whole-number increments wait less on one another
        memset(tally, 0, width * sizeof(int64_t))
        for row in range(rows):
            tally[(integers[row] if integers != NULL else <int64_t>x[row]) - low] += 1
