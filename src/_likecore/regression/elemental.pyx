"""Elemental fits, which pass exactly through as many rows as there are columns (Rousseeuw 1984)."""

from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from _likecore.model.interface cimport BLOCK
from _likecore.numerics cimport simd
from _likecore.numerics.choices cimport next_below
from _likecore.numerics.lane_kernels cimport MOST_LANES, lane_kernels
from _likecore.regression.design cimport can_step, project, take_step
from _likecore.regression.gram cimport add_columns, load_entries, unmix


cdef Elementals new_elementals(Workspace workspace, int size) except *:
    cdef double* tries = workspace.doubles(size * MOST_LANES)
    memset(tries, 0, size * MOST_LANES * sizeof(double))  # spare lanes are read too
    return Elementals(
        workspace.doubles(size), workspace.doubles(size), workspace.doubles(size), tries, workspace.doubles(size)
    )


cdef double sum_log_sizes(const double* residuals, const double* weight, Py_ssize_t rows, double least) noexcept nogil:
    """Of log(|residual| + least)."""
    cdef double sizes[BLOCK]
    cdef double total = 0
    cdef Py_ssize_t first = 0
    while first < rows:
        count = min(rows - first, BLOCK)
        for row in range(count):
            sizes[row] = fabs(residuals[first + row]) + least
        if weight == NULL:
            total += simd.kernels.log_product(sizes, count, 1)
        else:
            simd.kernels.log_ratios(sizes, count, 1, sizes)
            total += simd.kernels.dot(sizes, weight + first, count)
        first += count
    return total


cdef inline double short_dot(const double* first, const double* second, int count) noexcept nogil:
    cdef double total = 0
    for index in range(count):
        total += first[index] * second[index]
    return total


cdef inline void load_row(
    const Design* design, const Sample* sample, const Part* part, const double* units, Py_ssize_t row, double* out
) noexcept nogil:
    cdef double* entries = design.room + design.size * (design.size + 2)
    if design.is_mixed:
        load_entries(design, sample, part, row, entries)
    for a in range(part.count):
        out[a] = units[a] * (entries[part.first + a] if design.is_mixed else design.starts[part.first + a][row])


cdef void pass_through_rows(
    const Design* design, const Sample* sample, const Part* part, uint64_t* state, const Elementals* own
) noexcept nogil:
    """The shortest steps, along the scaled columns, that leave no residual in as many rows as there are columns."""
    cdef int count = part.count, found = 0
    cdef double* steps = own.steps
    cdef double* normal
    for a in range(count):
        steps[a] = 0
    for _ in range(4 * count):
        row, normal = next_below(state, sample.rows), design.room + found * count
        load_row(design, sample, part, own.units, row, normal)
        lack, before = design.residual[row] - short_dot(normal, steps, count), short_dot(normal, normal, count)
        for earlier in range(found):
            overlap = short_dot(normal, design.room + earlier * count, count) * own.inverse_squares[earlier]
            for a in range(count):
                normal[a] -= overlap * design.room[earlier * count + a]
        square = short_dot(normal, normal, count)
        if not square > DBL_EPSILON * before:
            continue
        own.inverse_squares[found] = inverse = 1 / square
        for a in range(count):
            steps[a] += lack * inverse * normal[a]
        found += 1
        if found == count:
            return


cdef double log_distance(
    const Design* design, const Sample* sample, const Part* part, const double* tried, double close
) noexcept nogil:
    """The sum of log(|residual| + close) after one lane's steps, for any design and weights."""
    cdef double distances[BLOCK]
    cdef double* factors = design.room + design.size * (design.size + 2)
    cdef double total = 0
    cdef Py_ssize_t first = 0
    for a in range(part.count):
        factors[part.first + a] = -tried[a * MOST_LANES]
    if design.is_mixed:
        unmix(design, part, factors)
    while first < sample.rows:
        rows = min(sample.rows - first, BLOCK)
        memcpy(distances, design.residual + first, rows * sizeof(double))
        add_columns(design, sample, part, factors, first, rows, distances)
        total += sum_log_sizes(distances, sample.weight + first if sample.weight != NULL else NULL, rows, close)
        first += rows
    return total


cdef void fit_few_rows(
    Design* design, const Sample* sample, Part part, int stream, int tries, const Elementals* own,
    Parameters* parameters,
) noexcept nogil:
    """Of several fits through a few rows each, the one that the most others lie close to."""
    cdef double close = 0.01 * sqrt(project(design, sample, part, parameters) / sample.rows) + DBL_MIN, least = INFINITY
    cdef double costs[MOST_LANES]
    cdef bint is_in_lanes = not design.is_mixed and sample.weight == NULL
    cdef uint64_t state = stream
    cdef int lanes
    for a in range(part.count):
        own.units[a] = 1 / sqrt(design.squares[part.first + a]) if can_step(design, parameters, part.first + a) else 0
        own.best[a] = 0
    while tries > 0 and not sample.interrupted[0]:
        lanes = min(tries, lane_kernels.lanes if is_in_lanes else 1)
        for lane in range(lanes):
            pass_through_rows(design, sample, &part, &state, own)
            for a in range(part.count):
                own.tries[a * MOST_LANES + lane] = own.steps[a] * own.units[a]
        if is_in_lanes:
            lane_kernels.log_distances(
                design.starts + part.first, part.count, own.tries, design.residual, sample.rows, close, costs
            )
        else:
            costs[0] = log_distance(design, sample, &part, own.tries, close)
        for lane in range(lanes):
            if costs[lane] < least:
                least = costs[lane]
                for a in range(part.count):
                    own.best[a] = own.tries[a * MOST_LANES + lane]
        tries -= lanes
    for a in range(part.count):
        take_step(design, part, part.first + a, own.best[a], parameters)
