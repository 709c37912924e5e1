"""Where one more component would raise a mixture of one variable: a scan of the sorted sample's windows.

A narrow component has a maximum wherever values crowd. So windows of every size and place are judged, each by the
Poisson likelihood ratio of its count.
"""

from libc.math cimport isnan, log

from _likecore.model.interface cimport weight_of
from _likecore.numerics cimport simd


cdef double WIDEST = 2  # standard deviations. The partitions find components that are wider


cdef Scanner* new_scanner(Workspace workspace, Py_ssize_t rows) except NULL:
    cdef Scanner* scanner = <Scanner*>workspace.take(1, sizeof(Scanner))
    scanner.points, scanner.rows = workspace.doubles(rows), <Py_ssize_t*>workspace.take(rows + 1, sizeof(Py_ssize_t))
    scanner.weights, scanner.densities = workspace.doubles(rows + 1), workspace.doubles(rows + 1)
    return scanner


cdef Py_ssize_t merge_ties(
    Scanner* scanner, const SortedSample* ordered, const Sample* sample, const double* densities
) noexcept nogil:
    """Returns the number of distinct values."""
    cdef Py_ssize_t count = 0
    cdef double weight = 0, density = 0
    scanner.rows[0] = 0
    scanner.weights[0] = scanner.densities[0] = 0
    for index in range(ordered.rows):
        row = ordered.order[index]
        if not weight_of(sample, row) > 0:
            continue
        if count == 0 or ordered.points[row] > scanner.points[count - 1]:
            scanner.points[count] = ordered.points[row]
            count += 1
        weight += weight_of(sample, row)
        density += weight_of(sample, row) * densities[row]
        scanner.rows[count], scanner.weights[count], scanner.densities[count] = index + 1, weight, density
    return count


cdef inline bint are_alike(const Lump* first, const Lump* second) noexcept nogil:
    cdef double shared = min(first.high, second.high) - max(first.low, second.low)
    return 2 * shared > max(first.high, second.high) - min(first.low, second.low)


cdef void offer(Scanner* scanner, Lump lump) noexcept nogil:
    """Of boxes that are alike, only the best is kept."""
    cdef Lump* lumps = scanner.lumps
    cdef int place = 0, count
    while place < scanner.n_lumps and lumps[place].gain >= lump.gain:
        if are_alike(&lumps[place], &lump):
            return
        place += 1
    count = place
    for index in range(place, scanner.n_lumps):
        if not are_alike(&lumps[index], &lump):
            lumps[count] = lumps[index]
            count += 1
    scanner.n_lumps = min(count + 1, LUMPS)
    for index in range(scanner.n_lumps - 1, place, -1):
        lumps[index] = lumps[index - 1]
    if place < LUMPS:
        lumps[place] = lump


cdef void judge(Scanner* scanner, Py_ssize_t first, Py_ssize_t end, double nobs, const Wanted* wanted) noexcept nogil:
    """The window of these distinct values. Its box is about as high as a normal fitted to them."""
    cdef double low = scanner.points[first], high = scanner.points[end - 1]
    cdef double centre = (low + high) / 2 if isnan(wanted.centre) else wanted.centre
    cdef double width = 2 * max(high - centre, centre - low)
    cdef double count = scanner.weights[end] - scanner.weights[first], least_gain = wanted.least_gain
    width += wanted.cell if wanted.cell > 0 else 2 * width / (end - first)
    if width > WIDEST + wanted.cell or (count < wanted.few_rows and 3 * width < wanted.least_width):
        return
    if count < wanted.few_rows:  # EM may widen it enough
        width = max(width, wanted.least_width)
    if scanner.n_lumps == LUMPS:
        least_gain = scanner.lumps[LUMPS - 1].gain
    if count < wanted.chance_rows and 1.5 * width < wanted.least_width:  # such spikes would crowd out the other lumps
        least_gain = max(least_gain, log(nobs))
    # In a far tail, the difference of the sums is only their rounding.
    cdef double density = (scanner.densities[end] - scanner.densities[first]) / count
    cdef double expected = max(nobs * width * density, 1e-12 * count), excess = count - expected
    if excess > 0 and excess * excess > 2 * expected * least_gain:  # Pearson's statistic bounds the gain
        gain = count * log(count / expected) - excess
        if gain > least_gain:
            offer(scanner, Lump(scanner.rows[first], scanner.rows[end], centre - width / 2, centre + width / 2, gain))


cdef void find_lumps(
    Scanner* scanner, const SortedSample* ordered, const Sample* sample, double* logs, Wanted wanted
) noexcept nogil:
    """Beside these log-densities, in standard units, which are overwritten."""
    simd.kernels.exponentials(logs, ordered.rows, 1, 1, logs)
    cdef Py_ssize_t distinct = merge_ties(scanner, ordered, sample, logs), first
    cdef Py_ssize_t size = 1 if wanted.cell > 0 else 2
    scanner.n_lumps = 0
    while size < distinct:
        first = 0
        while first + size <= distinct:
            judge(scanner, first, first + size, sample.nobs, &wanted)
            first += max(min(size // 6, distinct - size - first), 1)  # the last ends at the greatest value
        size += max(size // 4, 1)
