from libc.math cimport log
from libc.string cimport memcpy

from _likecore.centre cimport Centre, find_centre
from _likecore.numerics cimport simd


cdef inline bint precedes(const Cloud* cloud, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    cdef int axis
    for axis in range(cloud.width):
        if cloud.points[first * cloud.width + axis] != cloud.points[second * cloud.width + axis]:
            return cloud.points[first * cloud.width + axis] < cloud.points[second * cloud.width + axis]
    return False


cdef void sort_rows(const Cloud* cloud, Py_ssize_t* order, Py_ssize_t count, Py_ssize_t* spare) noexcept nogil:
    """Merge sort, since qsort cannot be told the rows' width."""
    if count < 2:
        return
    cdef Py_ssize_t half = count // 2, left = 0, right = half
    sort_rows(cloud, order, half, spare)
    sort_rows(cloud, order + half, count - half, spare)
    memcpy(spare, order, half * sizeof(Py_ssize_t))
    while left < half:
        if right < count and precedes(cloud, order[right], spare[left]):
            order[left + right - half] = order[right]
            right += 1
        else:
            order[left + right - half] = spare[left]
            left += 1


cdef size_t cloud_doubles(Py_ssize_t rows, int width) noexcept nogil:
    return rows * (width + 2)


cdef Cloud make_cloud(const Sample* sample, int width, bint logarithmic, double* memory) noexcept nogil:
    cdef Py_ssize_t rows = sample.rows, row
    cdef Cloud cloud = Cloud(rows, width, 0, memory + 2 * rows, <Py_ssize_t*>memory, memory + rows)
    cdef Sample column = sample[0]
    cdef simd.Scan scan
    cdef Centre centre
    cdef int axis
    memcpy(cloud.points, sample.x, rows * width * sizeof(double))  # beside an outlier, standardised values can tie
    for row in range(rows):
        cloud.order[row] = row
    sort_rows(&cloud, cloud.order, rows, <Py_ssize_t*>cloud.distance)
    for axis in range(width):
        for row in range(rows):
            cloud.distance[row] = log(sample.x[row * width + axis]) if logarithmic else sample.x[row * width + axis]
        simd.kernels.scan(cloud.distance, sample.weight, rows, &scan)
        column.x, column.low, column.high, column.sum = cloud.distance, scan.low, scan.high, scan.sum
        centre = find_centre(&column)
        centre.spread = centre.spread if centre.spread > 0 else 1
        cloud.log_spread += log(centre.spread)
        for row in range(rows):
            cloud.points[row * width + axis] = (cloud.distance[row] - centre.mean) / centre.spread
    return cloud
