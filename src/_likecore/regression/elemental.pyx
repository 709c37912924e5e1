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


cdef enum:
    MOST_KEPT_COLUMNS = 8


cdef int allocate_elementals(Elementals* own, Workspace workspace, int count) except -1:
    own.keeps_paths = count <= MOST_KEPT_COLUMNS
    cdef size_t paths = ROUNDS << ROUND if own.keeps_paths else 1
    own.rows = <Py_ssize_t*>workspace.take(paths * count, sizeof(Py_ssize_t))
    own.inverses, own.tries = workspace.doubles(paths * count * count), workspace.doubles(count * MOST_LANES)
    own.units, own.best = workspace.doubles(count), workspace.doubles(count)
    memset(own.tries, 0, count * MOST_LANES * sizeof(double))  # spare lanes are read too
    memset(own.editions, 0, sizeof(own.editions))
    return 0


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


cdef inline void add_multiple(const double* vector, int count, double factor, double* out) noexcept nogil:
    for index in range(count):
        out[index] += factor * vector[index]


cdef void find_path(
    const Design* design, const Sample* sample, const Part* part, const double* units, uint64_t* state,
    Py_ssize_t* rows, double* inverse,
) noexcept nogil:
    """Draws rows until they determine the steps, or seem unlikely to. The steps are then the shortest that serve."""
    cdef int count = part.count, found = 0
    cdef double* entries = design.room + design.size * (design.size + 2)
    cdef double* own_entries = entries + part.first
    cdef double* normal
    memset(rows, 0, count * sizeof(Py_ssize_t))
    memset(inverse, 0, count * count * sizeof(double))
    for _ in range(4 * count):
        row, normal = next_below(state, sample.rows), design.room + found * count
        load_entries(design, sample, part, row, entries)
        for a in range(count):
            normal[a] = own_entries[a] = own_entries[a] * units[a]
        for earlier in range(found):
            other = design.room + earlier * count
            add_multiple(other, count, -short_dot(normal, other, count), normal)
        square = short_dot(normal, normal, count)
        if not square > DBL_EPSILON * short_dot(own_entries, own_entries, count):
            continue
        rows[found], unit = row, 1 / sqrt(square)
        for a in range(count):
            normal[a] *= unit
            inverse[found * count + a] = unit * normal[a]
        for earlier in range(found):
            other = inverse + earlier * count
            add_multiple(normal, count, -unit * short_dot(own_entries, other, count), other)
        found += 1
        if found == count:
            return


cdef inline void put_try(
    const double* residuals, int count, const Py_ssize_t* rows, const double* inverse, const double* units, double* lane
) noexcept nogil:
    cdef double step
    for a in range(count):
        step = 0
        for index in range(count):
            step += residuals[rows[index]] * inverse[index * count + a]
        lane[a * MOST_LANES] = step * units[a]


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
    Design* design, const Sample* sample, Part part, int candidate, Elementals* own, Parameters* parameters
) noexcept nogil:
    """Of several fits through a few rows each, the one that the most others lie close to."""
    cdef double close = 0.01 * sqrt(project(design, sample, part, parameters) / sample.rows) + DBL_MIN, least = INFINITY
    cdef double costs[MOST_LANES]
    cdef bint is_in_lanes = not design.is_mixed and sample.weight == NULL
    cdef bint has_paths = own.keeps_paths and own.editions[candidate] == design.edition
    cdef uint64_t state = candidate
    cdef int count = part.count, tries = 1 << candidate % ROUND, lanes
    cdef Py_ssize_t path = (candidate // ROUND << ROUND) + tries if own.keeps_paths else 0
    for a in range(count):
        own.units[a] = 1 / sqrt(design.squares[part.first + a]) if can_step(design, parameters, part.first + a) else 0
        own.best[a] = 0
    while tries > 0:
        if sample.interrupted[0]:
            return
        lanes = min(tries, lane_kernels.lanes if is_in_lanes else 1)
        for lane in range(lanes):
            rows, inverse = own.rows + path * count, own.inverses + path * count * count
            if not has_paths:
                find_path(design, sample, &part, own.units, &state, rows, inverse)
            put_try(design.residual, count, rows, inverse, own.units, own.tries + lane)
            path += own.keeps_paths
        if is_in_lanes:
            lane_kernels.log_distances(
                design.starts + part.first, count, own.tries, design.residual, sample.rows, close, costs
            )
        else:
            costs[0] = log_distance(design, sample, &part, own.tries, close)
        for lane in range(lanes):
            if costs[lane] < least:
                least = costs[lane]
                for a in range(count):
                    own.best[a] = own.tries[a * MOST_LANES + lane]
        tries -= lanes
    own.editions[candidate] = design.edition
    for a in range(count):
        take_step(design, part, part.first + a, own.best[a], parameters)
