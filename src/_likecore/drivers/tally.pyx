"""Summaries of a chunk's replicates that can be merged, so that a sweep needs constant memory.

Each takes vectors with one value per replicate. Moments and products leave out values that are not finite.
"""

import numpy as np

from libc.math cimport INFINITY, fabs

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
