"""Deterministic ways to split a sample, as starts for a mixture."""

from libc.math cimport floor, sqrt

from _likecore.model.interface cimport weight_of


cdef enum:
    EQUAL_SLICES
    RINGS  # for components that differ in spread
    SMALL_TOP
    SMALL_BOTTOM
    SCATTERED  # from here on: two sets of far-apart centres, then one narrow window, and so on


cdef int partition_count(int parts, int width) noexcept nogil:
    return 1 if parts == 1 else SCATTERED + 6 * (parts - 1) + 3 * min(width - 1, 4)


cdef inline double separation(const SortedSample* ordered, Py_ssize_t row, Py_ssize_t centre) noexcept nogil:
    """The mean squared distance per axis. A centre of -1 is the origin."""
    cdef double square = 0
    for axis in range(ordered.width):
        gap = ordered.points[row * ordered.width + axis]
        if centre >= 0:
            gap -= ordered.points[centre * ordered.width + axis]
        square += gap * gap
    return square / ordered.width


cdef Py_ssize_t pick(const SortedSample* ordered, const Sample* sample, int variant, int part) noexcept nogil:
    """A row, with odds of its weight times its `distance`. Irrational strides stand in for random numbers."""
    cdef double fraction = variant * 0.6180339887498949 + part * (0.4142135623730951 + variant * 0.1392839410071)
    cdef double left = 0
    for index in range(ordered.rows):
        left += weight_of(sample, index) * ordered.distance[index]
    left *= fraction - floor(fraction)
    for index in range(ordered.rows - 1):
        left -= weight_of(sample, ordered.order[index]) * ordered.distance[ordered.order[index]]
        if left < 0:
            return ordered.order[index]
    return ordered.order[ordered.rows - 1]


cdef void slice_rows(
    const SortedSample* ordered, const Sample* sample, int parts, int variant, int* labels
) noexcept nogil:
    cdef double below = 0
    for index in range(ordered.rows):
        weight = weight_of(sample, ordered.order[index])
        share = (below + weight / 2) / sample.nobs
        below += weight
        if variant == SMALL_TOP:
            share = (share * share) * (share * share)
        elif variant == SMALL_BOTTOM:
            share = 1 - ((1 - share) * (1 - share)) * ((1 - share) * (1 - share))
        labels[ordered.order[index]] = min(<int>(parts * share), parts - 1)


cdef void partition(
    const SortedSample* ordered, const Sample* sample, int parts, int variant, int* labels
) noexcept nogil:
    """Gives each row a label below `parts`. Some labels may go unused."""
    for row in range(ordered.rows):
        ordered.distance[row] = 1
    if variant == partition_count(parts, ordered.width):  # one more, where that is no spike: the least on its own
        slice_rows(ordered, sample, parts - 1, EQUAL_SLICES, labels)
        for row in range(ordered.rows):
            labels[row] = 0 if separation(ordered, row, ordered.order[0]) == 0 else labels[row] + 1
    elif variant == RINGS:
        for row in range(ordered.rows):
            labels[row] = <int>min(1.2 * (parts - 1) * sqrt(separation(ordered, row, -1)), parts - 1)
    elif variant < SCATTERED:
        slice_rows(ordered, sample, parts, variant, labels)
    elif (variant - SCATTERED) % 3 == 2:
        slice_rows(ordered, sample, parts - 1, EQUAL_SLICES, labels)
        centre = pick(ordered, sample, variant, 0)
        for row in range(ordered.rows):
            if separation(ordered, row, centre) < (0.04 if ordered.width == 1 else 0.3):
                labels[row] = parts - 1
    else:  # the seeding of k-means++ (Arthur and Vassilvitskii 2007)
        for part in range(parts):
            centre = pick(ordered, sample, variant, part)
            for row in range(ordered.rows):
                distance = separation(ordered, row, centre)
                if part == 0 or distance < ordered.distance[row]:
                    ordered.distance[row], labels[row] = distance, part
