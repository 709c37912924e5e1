"""Deterministic ways to split a sample, as starts for a mixture."""

from libc.math cimport floor, sqrt

from _likecore.family cimport weight_of


cdef enum:
    EQUAL_SLICES
    RINGS  # for components that differ in spread
    SMALL_TOP
    SMALL_BOTTOM
    SCATTERED  # from here on: two sets of far-apart centres, then one narrow window, and so on


cdef int partition_count(int parts, int width) noexcept nogil:
    return 1 if parts == 1 else SCATTERED + 6 * (parts - 1) + 3 * min(width - 1, 4)


cdef inline double separation(const Cloud* cloud, Py_ssize_t row, Py_ssize_t centre) noexcept nogil:
    """The mean squared distance per axis. A centre of -1 is the origin."""
    cdef double square = 0, gap
    cdef int axis
    for axis in range(cloud.width):
        gap = cloud.points[row * cloud.width + axis] - (cloud.points[centre * cloud.width + axis] if centre >= 0 else 0)
        square += gap * gap
    return square / cloud.width


cdef Py_ssize_t pick(const Cloud* cloud, const Sample* sample, int variant, int part) noexcept nogil:
    """A row, with odds of its weight times its `distance`. Irrational strides stand in for random numbers."""
    cdef double fraction = variant * 0.6180339887498949 + part * (0.4142135623730951 + variant * 0.1392839410071)
    cdef double left = 0
    cdef Py_ssize_t index
    for index in range(cloud.rows):
        left += weight_of(sample, index) * cloud.distance[index]
    left *= fraction - floor(fraction)
    for index in range(cloud.rows - 1):
        left -= weight_of(sample, cloud.order[index]) * cloud.distance[cloud.order[index]]
        if left < 0:
            return cloud.order[index]
    return cloud.order[cloud.rows - 1]


cdef void slice_rows(const Cloud* cloud, const Sample* sample, int parts, int variant, int* labels) noexcept nogil:
    cdef double below = 0, weight, share
    cdef Py_ssize_t index
    for index in range(cloud.rows):
        weight = weight_of(sample, cloud.order[index])
        share = (below + weight / 2) / sample.nobs
        below += weight
        if variant == SMALL_TOP:
            share = (share * share) * (share * share)
        elif variant == SMALL_BOTTOM:
            share = 1 - ((1 - share) * (1 - share)) * ((1 - share) * (1 - share))
        labels[cloud.order[index]] = min(<int>(parts * share), parts - 1)


cdef void partition(const Cloud* cloud, const Sample* sample, int parts, int variant, int* labels) noexcept nogil:
    """Gives each row a label below `parts`. Some labels may go unused."""
    cdef Py_ssize_t row, centre
    cdef int part
    cdef double distance
    for row in range(cloud.rows):
        cloud.distance[row] = 1
    if variant == partition_count(parts, cloud.width):  # one more, for counts: the least on its own
        slice_rows(cloud, sample, parts - 1, EQUAL_SLICES, labels)
        for row in range(cloud.rows):
            labels[row] = 0 if separation(cloud, row, cloud.order[0]) == 0 else labels[row] + 1
    elif variant == RINGS:
        for row in range(cloud.rows):
            labels[row] = <int>min(1.2 * (parts - 1) * sqrt(separation(cloud, row, -1)), parts - 1)
    elif variant < SCATTERED:
        slice_rows(cloud, sample, parts, variant, labels)
    elif (variant - SCATTERED) % 3 == 2:
        slice_rows(cloud, sample, parts - 1, EQUAL_SLICES, labels)
        centre = pick(cloud, sample, variant, 0)
        for row in range(cloud.rows):
            if separation(cloud, row, centre) < (0.04 if cloud.width == 1 else 0.3):
                labels[row] = parts - 1
    else:  # the seeding of k-means++ (Arthur and Vassilvitskii 2007)
        for part in range(parts):
            centre = pick(cloud, sample, variant, part)
            for row in range(cloud.rows):
                distance = separation(cloud, row, centre)
                if part == 0 or distance < cloud.distance[row]:
                    cloud.distance[row], labels[row] = distance, part
