"""Running summaries of a sweep's fits, in constant memory."""

import numpy as np

from _likecore.arrays cimport doubles_of


cdef struct Moments:
    # Of the errors of one estimand, in its `unit`: their count, mean and central sums of powers.
    double count, mean, squares, cubes, fourths


cdef enum:
    FIELDS = 5


cdef Moments measure(
    const double* estimates, Py_ssize_t width, Py_ssize_t reps, double truth, double unit
) noexcept nogil:
    cdef Moments out = Moments(0, 0, 0, 0, 0)
    cdef Py_ssize_t rep
    cdef double error, square
    for rep in range(reps):
        error = estimates[rep * width] - truth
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


def summarize(results, truths, units):
    """From `Design.simulate`: each estimand's `Moments`, and for each method its covering and undefined intervals."""
    cdef Py_ssize_t reps = len(results), estimands = truths.size, each = results.shape[2], methods = each // 2
    cdef Py_ssize_t width = estimands * each, index, rep, method
    cdef const double* data = doubles_of(results.reshape(-1), reps * width)
    cdef const double* truth = doubles_of(truths, estimands)
    cdef const double* unit = doubles_of(units, estimands)
    cdef const double* ends
    table, intervals = np.empty((estimands, FIELDS)), np.zeros((estimands, 2 * methods))
    cdef Moments* moments = <Moments*>doubles_of(table, estimands * FIELDS)
    cdef double* counts = doubles_of(intervals, estimands * 2 * methods)
    with nogil:
        for index in range(estimands):
            moments[index] = measure(data + index * each, width, reps, truth[index], unit[index])
            for method in range(methods):
                for rep in range(reps):
                    ends = data + rep * width + index * each + 1 + 2 * method
                    counts[0] += ends[0] <= truth[index] <= ends[1]
                    counts[1] += ends[0] != ends[0] or ends[1] != ends[1]
                counts += 2
    return table, intervals


def merge(total, part):
    """Adds the table `part` into `total`."""
    cdef Py_ssize_t index, estimands = len(total)
    cdef Moments* into = <Moments*>doubles_of(total, estimands * FIELDS)
    cdef const Moments* extra = <Moments*>doubles_of(part, estimands * FIELDS)
    for index in range(estimands):
        combine(into + index, extra + index)
