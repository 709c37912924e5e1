"""Censored observations as pairs of ends, checked and laid out for the core in one pass."""

import numpy as np

from libc.math cimport INFINITY, NAN, fabs

from _likecore.base.arrays cimport doubles_of


def pair_ends(lower, upper):
    """None if a lower end is above its upper, or an exact value is infinite. The arrays have one shape."""
    ends = np.empty((*lower.shape, 2))
    cdef Py_ssize_t size = lower.size
    cdef const double* low = doubles_of(lower, size)
    cdef const double* high = doubles_of(upper, size)
    cdef double* out = doubles_of(ends.reshape(-1), 2 * size)
    cdef bint is_faulty = False
    with nogil:
        for row in range(size):
            out[2 * row], out[2 * row + 1] = low[row], high[row]
            if low[row] > high[row] or (fabs(low[row]) == INFINITY and low[row] == high[row]):
                is_faulty = True
    return None if is_faulty else ends


def pair_with_open_ends(values, exact, double open_end):
    """Where `exact` is 0 the other end is `open_end`. None if a value is infinite, or a flag is not 0, 1 or NaN."""
    ends = np.empty((*values.shape, 2))
    cdef Py_ssize_t size = values.size
    cdef const double* known = doubles_of(values, size)
    cdef const double* flags = doubles_of(exact, size)
    cdef double* out = doubles_of(ends.reshape(-1), 2 * size)
    cdef bint is_upper = open_end > 0
    cdef double faults = 0
    with nogil:
        for row in range(size):  # with no branch, so that the compiler can use vectors
            value, flag = known[row], flags[row]
            other = value if flag == 1 else NAN
            other = open_end if flag == 0 else other
            out[2 * row], out[2 * row + 1] = value if is_upper else other, other if is_upper else value
            excess = INFINITY if fabs(flag * (flag - 1)) > 0 else fabs(value)
            faults += 1.0 if excess == INFINITY else 0.0
    return None if faults else ends
