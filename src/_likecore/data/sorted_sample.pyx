from libc.math cimport log
from libc.string cimport memcpy

from _likecore.data.centre cimport Centre, find_centre
from _likecore.numerics cimport simd


cdef enum:
    FEW_ROWS = 128


cdef inline bint precedes(const SortedSample* ordered, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
    for axis in range(ordered.width):
        if ordered.points[first * ordered.width + axis] != ordered.points[second * ordered.width + axis]:
            return ordered.points[first * ordered.width + axis] < ordered.points[second * ordered.width + axis]
    return False


cdef void sort_rows(
    const SortedSample* ordered, Py_ssize_t* order, Py_ssize_t count, Py_ssize_t* spare,
    const volatile bint* interrupted,
) noexcept nogil:
    """Merge sort, since qsort cannot be told the rows' width. `order` begins as a run of rows."""
    if count < 2 or interrupted[0]:
        return
    if ordered.width == 1 and count <= FEW_ROWS:
        simd.kernels.sort_few(ordered.points + order[0], count, order[0], order)
        return
    cdef Py_ssize_t half = count // 2, left = 0, right = half
    sort_rows(ordered, order, half, spare, interrupted)
    sort_rows(ordered, order + half, count - half, spare, interrupted)
    memcpy(spare, order, half * sizeof(Py_ssize_t))
    while left < half:
        if right < count and precedes(ordered, order[right], spare[left]):
            order[left + right - half] = order[right]
            right += 1
        else:
            order[left + right - half] = spare[left]
            left += 1


cdef SortedSample* new_sorted_sample(Workspace workspace, Py_ssize_t rows, int width) except NULL:
    cdef SortedSample* ordered = <SortedSample*>workspace.take(1, sizeof(SortedSample))
    ordered.width, ordered.points, ordered.distance = width, workspace.doubles(rows * width), workspace.doubles(rows)
    ordered.order = <Py_ssize_t*>workspace.take(rows, sizeof(Py_ssize_t))
    return ordered


cdef void sort_sample(const Sample* sample, bint logarithmic, SortedSample* ordered) noexcept nogil:
    cdef Py_ssize_t rows = sample.rows
    cdef Sample column = sample[0]
    cdef simd.Scan scan
    cdef Centre centre
    cdef int width = ordered.width
    ordered.rows, ordered.log_spread = rows, 0
    memcpy(ordered.points, sample.x, rows * width * sizeof(double))  # beside an outlier, standardised values can tie
    for row in range(rows):
        ordered.order[row] = row
    sort_rows(ordered, ordered.order, rows, <Py_ssize_t*>ordered.distance, sample.interrupted)
    for axis in range(width):
        for row in range(rows):
            ordered.distance[row] = log(sample.x[row * width + axis]) if logarithmic else sample.x[row * width + axis]
        simd.kernels.scan(ordered.distance, sample.weight, rows, &scan)
        column.x, column.low, column.high, column.sum = ordered.distance, scan.low, scan.high, scan.sum
        centre = find_centre(&column)
        centre.spread = centre.spread if centre.spread > 0 else 1
        ordered.log_spread += log(centre.spread)
        for row in range(rows):
            ordered.points[row * width + axis] = (ordered.distance[row] - centre.mean) / centre.spread
