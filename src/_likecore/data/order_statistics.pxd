"""Of a univariate sample whose `statistics` are a SortedSample."""

from libc.math cimport INFINITY, NAN, ceil, exp, fabs, isnan

from _likecore.data.sample cimport Sample, weight_of
from _likecore.data.sorted_sample cimport SortedSample


cdef inline double heaviest_tie(const Sample* sample, double location) noexcept nogil:
    """The greatest weight at one value, or at the `location` unless that is NaN."""
    cdef const SortedSample* ordered = <SortedSample*>sample.statistics
    cdef double heaviest = 0, run = 0, last = NAN
    for index in range(sample.rows):
        x = sample.x[ordered.order[index]]
        run, last = (run if x == last else 0) + weight_of(sample, ordered.order[index]), x
        if isnan(location) or x == location:
            heaviest = max(heaviest, run)
    return heaviest


cdef inline double least_gap(const Sample* sample, double location) noexcept nogil:
    """Between different values, or between them and the `location` unless that is NaN."""
    cdef const Py_ssize_t* order = (<SortedSample*>sample.statistics).order
    cdef double least = INFINITY, last = location
    for index in range(sample.rows):
        gap = fabs(sample.x[order[index]] - last)
        least = gap if 0 < gap < least else least
        if isnan(location):
            last = sample.x[order[index]]
    return least


cdef inline double quantile_in(const Sample* sample, double share) noexcept nogil:
    cdef const SortedSample* ordered = <SortedSample*>sample.statistics
    cdef double left = share * sample.nobs
    cdef Py_ssize_t index = 0
    for index in range(sample.rows):
        left -= weight_of(sample, ordered.order[index])
        if left < 0:
            break
    return sample.x[ordered.order[index]]


cdef inline bint may_cluster(const Sample* sample, double share, double narrow) noexcept nogil:
    """A quick test, with no branch to mispredict, of whether any run of that share of the rows is so narrow."""
    cdef const Py_ssize_t* order = (<SortedSample*>sample.statistics).order
    cdef Py_ssize_t span = max(<Py_ssize_t>ceil(share * sample.rows) - 1, 0)
    cdef double least = INFINITY
    if sample.weight != NULL:
        return True
    for first in range(sample.rows - span):
        least = min(least, sample.x[order[first + span]] - sample.x[order[first]])
    return least <= narrow


cdef inline bint is_clustered(const Sample* sample) noexcept nogil:
    """Whether a share of the values lies so close together that heavy tails could make it the centre.

    A cluster gains about its share times the logarithm of how much narrower it is, and the rest lose about 1.
    """
    cdef const Py_ssize_t* order = (<SortedSample*>sample.statistics).order
    cdef double spread = quantile_in(sample, 0.875) - quantile_in(sample, 0.125), share = 0.5
    while share > 0.02:
        first, inside, narrow = 0, 0, spread * exp(-0.6 / share)
        if may_cluster(sample, share, narrow):
            for last in range(sample.rows):
                inside += weight_of(sample, order[last])
                while sample.x[order[last]] - sample.x[order[first]] > narrow:
                    inside, first = inside - weight_of(sample, order[first]), first + 1
                width = sample.x[order[last]] - sample.x[order[first]]
                if width > 0 and inside >= share * sample.nobs:
                    return True
        share *= 0.6
    return False


cdef inline double reach_from(const Sample* sample, double location, double share) noexcept nogil:
    """The least distance from `location` within which that share of the weight lies."""
    cdef const Py_ssize_t* order = (<SortedSample*>sample.statistics).order
    cdef Py_ssize_t first = 0, last = sample.rows - 1
    cdef double outside = (1 - share) * sample.nobs
    while True:
        below, above = location - sample.x[order[first]], sample.x[order[last]] - location
        outside -= weight_of(sample, order[first if below > above else last])
        if outside < 0 or first == last:
            return max(below, above)
        first, last = first + (below > above), last - (below <= above)
