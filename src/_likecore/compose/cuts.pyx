"""Splits a multivariate sample by planes that do not depend on the variables' units or orientation.

Distances hide a gap between clusters that is narrow beside their length. But once a sample is whitened, its
projection across the gap has the least kurtosis (Peña and Prieto 2001), or the most skewness if one side is small.
"""

from libc.math cimport INFINITY, fabs, floor, log, sqrt
from libc.string cimport memset

from _likecore.model.interface cimport weight_of
from _likecore.numerics cimport simd


cdef enum:
    BINS = 64
    PURSUIT_STEPS = 10
    MOST_TURNS = 4


cdef struct Cut:
    double gain  # in the log-likelihood of the projection, from a normal on each side
    double place


cdef Cluster new_cluster(Workspace workspace, Py_ssize_t rows, int width) except *:
    cdef Cluster cluster
    rows = rows if width > 1 else 0
    cluster.members = <Py_ssize_t*>workspace.take(rows, sizeof(Py_ssize_t))
    cluster.weights, cluster.axes = workspace.doubles(rows), workspace.doubles(rows * width)
    cluster.radii, cluster.projected = workspace.doubles(rows), workspace.doubles(rows)
    cluster.pulls, cluster.direction = workspace.doubles(rows), workspace.doubles(width)
    cluster.is_beyond = <bint*>workspace.take(rows, sizeof(bint))
    return cluster


cdef int cut_count(int parts, const SortedSample* ordered) noexcept nogil:
    return 3 * parts if parts > 1 and ordered.width > 1 else 0


cdef bint gather(
    Cluster* cluster, const SortedSample* ordered, const Sample* sample, const int* labels, int label
) noexcept nogil:
    """Whitens the rows with that label, by Gram and Schmidt's method. False if they do not vary."""
    cdef Py_ssize_t rows = 0
    cdef double* axis
    for index in range(ordered.rows):
        if labels[ordered.order[index]] == label:
            cluster.members[rows], cluster.weights[rows] = ordered.order[index], weight_of(sample, ordered.order[index])
            rows += 1
    cluster.rows, cluster.width, cluster.size = rows, 0, simd.kernels.dot(cluster.weights, NULL, rows)
    for row in range(rows):
        cluster.weights[row] /= cluster.size
        cluster.radii[row] = 0
    for variable in range(ordered.width):
        axis = cluster.axes + cluster.width * rows
        for row in range(rows):
            axis[row] = ordered.points[cluster.members[row] * ordered.width + variable]
        mean = simd.kernels.dot(axis, cluster.weights, rows)
        for row in range(rows):
            axis[row] -= mean
        for earlier in range(cluster.width):
            overlap = simd.kernels.triple_dot(axis, cluster.axes + earlier * rows, cluster.weights, rows)
            simd.kernels.add_multiple(cluster.axes + earlier * rows, rows, 0, -overlap, axis)
        spread = sqrt(simd.kernels.triple_dot(axis, axis, cluster.weights, rows))
        if spread > 1e-12:
            cluster.width += 1
            for row in range(rows):
                axis[row] /= spread
                cluster.radii[row] += axis[row] * axis[row]
    return cluster.width > 0


cdef void turn_to_pulls(Cluster* cluster) noexcept nogil:
    """Projects on the direction of the rows' sum, where each counts by its pull."""
    cdef Py_ssize_t rows = cluster.rows
    for axis in range(cluster.width):
        cluster.direction[axis] = simd.kernels.triple_dot(
            cluster.axes + axis * rows, cluster.pulls, cluster.weights, rows
        )
    cdef double length = sqrt(simd.kernels.dot(cluster.direction, cluster.direction, cluster.width))
    memset(cluster.projected, 0, rows * sizeof(double))
    if length > 0:
        for axis in range(cluster.width):
            simd.kernels.add_multiple(
                cluster.axes + axis * rows, rows, 0, cluster.direction[axis] / length, cluster.projected
            )


cdef void pursue(Cluster* cluster, int number) noexcept nogil:
    """From the direction of one row, towards low kurtosis or, every third time, high skewness."""
    cdef double fraction = number * 0.6180339887498949
    cdef double radius = cluster.width * (0.3 + 1.7 * (fraction - floor(fraction)))
    cdef double* projected = cluster.projected
    cdef double* pulls = cluster.pulls
    cdef Py_ssize_t first = 0
    for row in range(cluster.rows):  # a row is picked by its radius, which no linear map changes
        if fabs(cluster.radii[row] - radius) < fabs(cluster.radii[first] - radius):
            first = row
    memset(pulls, 0, cluster.rows * sizeof(double))
    pulls[first] = 1
    turn_to_pulls(cluster)
    for _ in range(PURSUIT_STEPS):
        for row in range(cluster.rows):
            pulls[row] = projected[row] * projected[row]
        if number % 3 != 2:
            kurtosis = simd.kernels.triple_dot(pulls, pulls, cluster.weights, cluster.rows)
            for row in range(cluster.rows):
                pulls[row] = projected[row] * (kurtosis + 2 - pulls[row])
        turn_to_pulls(cluster)


cdef inline double height_of(double share, double total, double squares, double size) noexcept nogil:
    """Of a normal on one side of a cut, for each row of the cluster. A small side may not be very narrow."""
    return share * (log(share) - log((max(squares - total * total / share, 0) + 0.3 / size) / share) / 2)


cdef Cut best_cut(const Cluster* cluster) noexcept nogil:
    """Across the present direction, among those that leave each side enough rows for a covariance."""
    cdef double[BINS] shares, totals, squares
    cdef double share = 0, total = 0, square = 0, least = (cluster.width + 1.5) / cluster.size
    cdef Cut best = Cut(-INFINITY, 0)
    for index in range(BINS):
        shares[index] = totals[index] = squares[index] = 0
    for row in range(cluster.rows):  # the bins span 4 standard deviations each way
        value, weight = cluster.projected[row], cluster.weights[row]
        index = <int>max(0, min((value + 4) * (BINS / 8.0), BINS - 1))
        shares[index] += weight
        totals[index] += weight * value
        squares[index] += weight * value * value
    for index in range(BINS - 1):
        share, total, square = share + shares[index], total + totals[index], square + squares[index]
        if shares[index] > 0 and least < share < 1 - least:
            gain = cluster.size * (
                height_of(share, total, square, cluster.size) + height_of(1 - share, -total, 1 - square, cluster.size)
            )
            if gain > best.gain:
                best = Cut(gain, (index + 1) * (8.0 / BINS) - 4)
    return best


cdef double cut_cluster(Cluster* cluster, int variant, double record) noexcept nogil:
    """Marks the rows beyond any cut that gains more than `record`, and returns the new record."""
    cdef int tries = cluster.width + 1
    cdef Cut cut
    for number in range(variant * tries, (variant + 1) * tries):
        pursue(cluster, number)
        reached = -INFINITY
        for _ in range(MOST_TURNS):  # each turn is to Fisher's discriminant of the two sides
            cut = best_cut(cluster)
            if not cut.gain > reached + 1e-6:
                break
            reached = cut.gain
            for row in range(cluster.rows):
                cluster.pulls[row] = cluster.projected[row] >= cut.place
            if reached > record + 1e-6:
                record = reached
                for row in range(cluster.rows):
                    cluster.is_beyond[cluster.members[row]] = cluster.pulls[row] > 0
            turn_to_pulls(cluster)
    return record


cdef void partition_by_cuts(
    Cluster* cluster, const SortedSample* ordered, const Sample* sample, int parts, int variant, int* labels
) noexcept nogil:
    """Gives each row a label below `parts`, by cutting the cluster that gains most in turn. Some may go unused."""
    memset(labels, 0, ordered.rows * sizeof(int))
    for part in range(1, parts):
        record, chosen = -INFINITY, -1
        for label in range(part):
            if not sample.interrupted[0] and gather(cluster, ordered, sample, labels, label):
                gain = cut_cluster(cluster, variant, record)
                if gain > record:
                    record, chosen = gain, label
        for row in range(ordered.rows):
            if labels[row] == chosen and cluster.is_beyond[row]:
                labels[row] = part
