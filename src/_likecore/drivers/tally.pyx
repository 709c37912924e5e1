"""Running summaries of a sweep's fits, in constant memory."""

import numpy as np

from libc.math cimport fabs

from _likecore.arrays cimport View, doubles_of, view_of
from _likecore.outcome cimport ESTIMATES, STATUSES, record_width, status_of


cdef struct Moments:
    # Of the errors of one estimand, in its `unit`: their count, mean and central sums of powers.
    double count, mean, squares, cubes, fourths
    double covered, undefined


cdef enum:
    FIELDS = 7


cdef Moments measure(
    const double* estimates, Py_ssize_t n_free, Py_ssize_t reps, double truth, double unit, double critical
) noexcept nogil:
    cdef Moments out = Moments(0, 0, 0, 0, 0, 0, 0)
    cdef Py_ssize_t rep, width = record_width(n_free)
    cdef double error, margin, square
    for rep in range(reps):
        error, margin = estimates[rep * width] - truth, critical * estimates[rep * width + n_free]
        out.covered += fabs(error) <= margin
        out.undefined += margin != margin
        if error == error:
            out.count += 1
            out.mean += error / unit
    if out.count == 0:
        return out
    out.mean /= out.count
    for rep in range(reps):
        error = (estimates[rep * width] - truth) / unit - out.mean
        if error == error:
            square = error * error
            out.squares += square
            out.cubes += square * error
            out.fourths += square * square
    return out


cdef void combine(Moments* total, const Moments* part) noexcept nogil:
    """Moves both sets of central sums to the joint mean, and adds them."""
    total.covered += part.covered
    total.undefined += part.undefined
    if part.count == 0:
        return
    cdef double count = total.count + part.count
    cdef double mean = total.mean + (part.mean - total.mean) * (part.count / count)
    cdef Moments first = recentre(total[0], mean), second = recentre(part[0], mean)
    total.count, total.mean = count, mean
    total.squares = first.squares + second.squares
    total.cubes = first.cubes + second.cubes
    total.fourths = first.fourths + second.fourths


cdef inline Moments recentre(Moments moments, double mean) noexcept nogil:
    cdef double shift = moments.mean - mean
    moments.fourths += shift * (4 * moments.cubes + shift * (6 * moments.squares + moments.count * shift * shift))
    moments.cubes += shift * (3 * moments.squares + moments.count * shift * shift)
    moments.squares += moments.count * shift * shift
    return moments


def summarize(records, truths, units, double critical):
    """A row of `Moments` for each free parameter, and the number of fits with each status."""
    cdef View view = view_of(records, False)
    cdef Py_ssize_t n_free = truths.size, index, rep, width = record_width(n_free)
    cdef const double* data = doubles_of(records, view.height * width)
    cdef const double* truth = doubles_of(truths, n_free)
    cdef const double* unit = doubles_of(units, n_free)
    table, statuses = np.empty((n_free, FIELDS)), np.zeros(STATUSES)
    cdef Moments* moments = <Moments*>doubles_of(table, n_free * FIELDS)
    cdef double* counts = doubles_of(statuses, STATUSES)
    with nogil:
        for rep in range(view.height):
            counts[status_of(data + rep * width)] += 1
        for index in range(n_free):
            moments[index] = measure(
                data + <int>ESTIMATES + index, n_free, view.height, truth[index], unit[index], critical
            )
    return table, statuses


def merge(total, part):
    """Adds the table `part` into `total`."""
    cdef Py_ssize_t index, n_free = len(total)
    cdef Moments* into = <Moments*>doubles_of(total, n_free * FIELDS)
    cdef const Moments* extra = <Moments*>doubles_of(part, n_free * FIELDS)
    for index in range(n_free):
        combine(into + index, extra + index)
