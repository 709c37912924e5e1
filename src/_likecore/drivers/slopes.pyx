"""Derivatives from central differences, whose steps are halved again and again."""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs


cdef enum:
    MOST_HALVINGS = 32
    ORDERS = 4


def steadiest_slopes(const double[:, :, :, :] sides, const double[:, :] values, const unsigned char[:, :] is_rounded):
    """For each entry and row, per longest step: the steadiest of Richardson's extrapolations. NaN for a step function.

    sides[entry, side, halving, row] has the values ahead and behind. is_rounded[halving, row] marks the steps that are
    too short for their point.
    """
    cdef Py_ssize_t entries = values.shape[0], rows = values.shape[1], halvings = is_rounded.shape[0]
    cdef double[MOST_HALVINGS] column
    cdef double[MOST_HALVINGS] noise
    cdef double fraction, least_change, least_doubt, slope
    cdef bint is_flat = False
    shape = sides.shape[0], sides.shape[1], sides.shape[2], sides.shape[3]
    if shape != (entries, 2, halvings, rows) or is_rounded.shape[1] != rows or not ORDERS < halvings <= MOST_HALVINGS:
        raise ValueError("the differences do not match their values")
    result = np.empty((entries, rows))
    cdef double[:, ::1] out = result
    with nogil:
        for entry in range(entries):
            for row in range(rows):
                value, fraction, least_change, least_doubt = values[entry, row], 1, INFINITY, INFINITY
                rounding = DBL_EPSILON * fabs(value)
                for step in range(halvings):
                    ahead, behind = sides[entry, 0, step, row], sides[entry, 1, step, row]
                    column[step] = (ahead - behind) / (2 * fraction)
                    noise[step] = INFINITY if is_rounded[step, row] else rounding / fraction
                    if 0 < fabs(ahead - value) < least_change:
                        least_change = fabs(ahead - value)
                    if 0 < fabs(behind - value) < least_change:
                        least_change = fabs(behind - value)
                    is_flat = (ahead == value or behind == value) and not is_rounded[step, row]
                    fraction /= 2
                slope = column[1] + (column[1] - column[0]) / 3
                for order in range(1, ORDERS + 1):
                    for step in range(halvings - order):
                        change = column[step + 1] - column[step]
                        column[step] = column[step + 1] + change / ((1 << 2 * order) - 1)
                        if fabs(change) + noise[step + order] < least_doubt:
                            slope, least_doubt = column[step], fabs(change) + noise[step + order]
                out[entry, row] = NAN if is_flat and 16 * rounding < least_change < INFINITY else slope
    return result
