"""Summaries of a chunk's replicates that can be merged, so that a sweep needs constant memory.

Each takes vectors with one value per replicate. Moments and products leave out values that are not finite.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from _likecore.base.arrays cimport doubles_of


cdef struct Moments:
    # The count, the mean, and central sums of powers.
    double count, mean, squares, cubes, fourths


cdef enum Kind:
    ERRORS
    SQUARES
    WIDTHS


cdef inline tuple as_tuple(Moments moments):
    return moments.count, moments.mean, moments.squares, moments.cubes, moments.fourths


cdef tuple measure(Kind kind, first, second, double centre, double unit):
    cdef Py_ssize_t reps = len(first), kept = 0
    cdef const double* a = doubles_of(first, reps)
    cdef const double* b = doubles_of(second, reps)
    finite = np.empty(reps)
    cdef double* values = doubles_of(finite, reps)
    cdef double per_unit = 1 / unit, total = 0, mean = 0, squares = 0, cubes = 0, fourths = 0
    with nogil:
        for rep in range(reps):
            value = (b[rep] - a[rep] if kind == WIDTHS else a[rep] - centre) * per_unit
            if kind == SQUARES:
                value *= value
            if fabs(value) < INFINITY:
                values[kept] = value
                total += value
                kept += 1
        if kept > 0:
            mean = total / kept
        for rep in range(kept):
            value = values[rep] - mean
            square = value * value
            squares += square
            cubes += square * value
            fourths += square * square
    return as_tuple(Moments(kept, mean, squares, cubes, fourths))


def moments(values, double centre, double unit):
    """Of (values - centre) / unit."""
    return measure(ERRORS, values, values, centre, unit)


def squared_moments(values, double unit):
    """Of (values / unit) ** 2."""
    return measure(SQUARES, values, values, 0, unit)


def width_moments(low, high, double unit):
    """Of (high - low) / unit."""
    return measure(WIDTHS, low, high, 0, unit)


cdef Moments recentre(tuple sums, double mean):
    cdef Moments moments = Moments(sums[0], sums[1], sums[2], sums[3], sums[4])
    cdef double shift = moments.mean - mean
    moments.fourths += shift * (4 * moments.cubes + shift * (6 * moments.squares + moments.count * shift * shift))
    moments.cubes += shift * (3 * moments.squares + moments.count * shift * shift)
    moments.squares += moments.count * shift * shift
    return moments


def merge_moments(tuple total not None, tuple part not None):
    """Moves both sets of central sums to the joint mean, and adds them."""
    if len(total) != 5 or len(part) != 5:
        raise ValueError("moments are five numbers")
    if part[0] == 0 or total[0] == 0:
        return total if part[0] == 0 else part
    cdef double count = total[0] + part[0]
    cdef double mean = total[1] + (part[1] - total[1]) * (part[0] / count)
    cdef Moments a = recentre(total, mean), b = recentre(part, mean)
    return as_tuple(Moments(count, mean, a.squares + b.squares, a.cubes + b.cubes, a.fourths + b.fourths))


def products(first, double first_centre, double first_unit, second, double second_centre, double second_unit):
    """Of two vectors scaled as for `moments`: the count, both means, and the central sum of products."""
    cdef Py_ssize_t reps = len(first)
    cdef const double* a = doubles_of(first, reps)
    cdef const double* b = doubles_of(second, reps)
    cdef double count = 0, mean_x = 0, mean_y = 0, total = 0
    cdef double per_x = 1 / first_unit, per_y = 1 / second_unit
    with nogil:
        for rep in range(reps):
            x, y = (a[rep] - first_centre) * per_x, (b[rep] - second_centre) * per_y
            if fabs(x) < INFINITY and fabs(y) < INFINITY:
                count, mean_x, mean_y = count + 1, mean_x + x, mean_y + y
        if count > 0:
            mean_x, mean_y = mean_x / count, mean_y / count
        for rep in range(reps):
            x, y = (a[rep] - first_centre) * per_x, (b[rep] - second_centre) * per_y
            if fabs(x) < INFINITY and fabs(y) < INFINITY:
                total += (x - mean_x) * (y - mean_y)
    return count, mean_x, mean_y, total


def merge_products(total, part):
    cdef double count, mean_x, mean_y, sum_xy, extra, other_x, other_y, other_xy, share
    count, mean_x, mean_y, sum_xy = total
    extra, other_x, other_y, other_xy = part
    if extra == 0 or count == 0:
        return total if extra == 0 else part
    share = extra / (count + extra)
    sum_xy += other_xy + (other_x - mean_x) * (other_y - mean_y) * count * share
    return count + extra, mean_x + (other_x - mean_x) * share, mean_y + (other_y - mean_y) * share, sum_xy


def coverage(low, high, double truth):
    """How many intervals cover the truth, lie to its left, lie to its right, and are undefined."""
    cdef Py_ssize_t reps = len(low), covered = 0, left = 0, right = 0, undefined = 0
    cdef const double* a = doubles_of(low, reps)
    cdef const double* b = doubles_of(high, reps)
    with nogil:
        for rep in range(reps):
            if a[rep] <= b[rep]:
                covered += (a[rep] <= truth) & (truth <= b[rep])
                left += b[rep] < truth
                right += a[rep] > truth
            else:
                undefined += 1
    return <double>covered, <double>left, <double>right, <double>undefined


cdef enum:
    SIDE = 5  # the powers 0 to 4


cdef inline void sum_powers(
    const double* x, const double* y, Py_ssize_t count, double mean_x, double mean_y, int most_x, int most_y,
    double* out,
) noexcept nogil:
    """With constant limits, the compiler unrolls the inner loops."""
    cdef double[SIDE * SIDE] sums
    cdef double of_x, term
    cdef int i, j
    memset(sums, 0, sizeof(sums))
    for rep in range(count):
        of_x = 1
        for i in range(most_x + 1):
            term = of_x
            for j in range(min(most_y, SIDE - 1 - i) + 1):
                sums[i * (most_y + 1) + j] += term
                term *= y[rep] - mean_y
            of_x *= x[rep] - mean_x
    memcpy(out, sums, sizeof(sums))


def joint_moments(first, double first_centre, double first_unit, second, double second_centre, double second_unit,
                  bint is_error):
    """Of two vectors scaled as for `moments`: both means, then the central sums of x**i * y**j, row by row.

    The table is 5 by 5, with 0 beyond the fourth order. If the second `is_error`, a standard error, y is its square
    and the table is 3 by 2.
    """
    cdef Py_ssize_t reps = len(first), kept = 0
    cdef const double* a = doubles_of(first, reps)
    cdef const double* b = doubles_of(second, reps)
    finite = np.empty(2 * reps)
    cdef double* x = doubles_of(finite, 2 * reps)
    cdef double* y = x + reps
    cdef double mean_x = 0, mean_y = 0, per_x = 1 / first_unit, per_y = 1 / second_unit
    cdef double[SIDE * SIDE] sums
    with nogil:
        for rep in range(reps):
            one, other = (a[rep] - first_centre) * per_x, (b[rep] - second_centre) * per_y
            if is_error:
                other *= other
            if fabs(one) < INFINITY and fabs(other) < INFINITY:
                x[kept], y[kept] = one, other
                mean_x, mean_y, kept = mean_x + one, mean_y + other, kept + 1
        if kept > 0:
            mean_x, mean_y = mean_x / kept, mean_y / kept
        if is_error:
            sum_powers(x, y, kept, mean_x, mean_y, 2, 1, sums)
        else:
            sum_powers(x, y, kept, mean_x, mean_y, 4, 4, sums)
    return (mean_x, mean_y, *[sums[index] for index in range(6 if is_error else SIDE * SIDE)])


cdef add_recentred(tuple moments, double mean_x, double mean_y, double* out):
    """By the binomial theorem, whose coefficients come from repeated steps of Horner's."""
    cdef int size = len(moments) - 2, width = SIDE if size == SIDE * SIDE else 2, height = size // width, i, j, step
    cdef double shift_x = moments[0] - mean_x, shift_y = moments[1] - mean_y
    cdef double[SIDE * SIDE] sums
    for i in range(size):
        sums[i] = moments[2 + i]
    for step in range(1, height):
        for i in range(size - 1, step * width - 1, -1):
            sums[i] += shift_x * sums[i - width]
    for i in range(height):
        for step in range(1, width):
            for j in range(width - 1, step - 1, -1):
                sums[i * width + j] += shift_y * sums[i * width + j - 1]
        for j in range(min(width, SIDE - i)):
            out[i * width + j] += sums[i * width + j]


def merge_joint_moments(tuple total not None, tuple part not None):
    if len(total) != len(part) or len(part) - 2 not in (6, SIDE * SIDE):
        raise ValueError("these are not joint moments")
    if part[2] == 0 or total[2] == 0:
        return total if part[2] == 0 else part
    cdef double share = part[2] / (total[2] + part[2])
    cdef double mean_x = total[0] + (part[0] - total[0]) * share, mean_y = total[1] + (part[1] - total[1]) * share
    cdef double[SIDE * SIDE] sums
    memset(sums, 0, sizeof(sums))
    add_recentred(total, mean_x, mean_y, sums)
    add_recentred(part, mean_x, mean_y, sums)
    return (mean_x, mean_y, *[sums[index] for index in range(len(part) - 2)])
