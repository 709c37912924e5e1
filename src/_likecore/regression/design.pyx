"""A regression's columns, made orthogonal so that badly scaled or nearly collinear ones do no harm."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, log, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport COLLINEAR_SHARE, LINK_REACH
from _likecore.model.interface cimport FIXED, FREE, UNIDENTIFIED, at, set_if_free, weight_of
from _likecore.numerics cimport simd
from _likecore.numerics.choices cimport next_below


cdef int allocate_design(Design* design, Workspace workspace, int size, Py_ssize_t rows) except -1:
    design.size, design.states = size, <State*>workspace.take(size, sizeof(State))
    design.basis, design.room = workspace.doubles(<size_t>size * size), workspace.doubles(<size_t>size * (size + 2))
    design.squares, design.reach = workspace.doubles(size), workspace.doubles(size)
    design.columns, design.residual = workspace.doubles(size * rows), workspace.doubles(rows)
    design.starts, design.constants = <const double**>workspace.take(size, sizeof(double*)), workspace.doubles(size)
    design.is_prepared = design.is_shared = False
    design.is_empty = <bint*>workspace.take(size, sizeof(bint))
    return 0


cdef bint is_sum_of_others(const Design* design, Part part, int a) noexcept nogil:
    """As a factor's last level is, with signs, in rows that lack its reference level."""
    for i in range(part.first, part.first + part.count):
        weight = fabs(design.basis[i * design.size + a])
        if min(weight, fabs(weight - 1)) > sqrt(DBL_EPSILON):
            return False
    return True


cdef void orthogonalise(Design* design, const Sample* sample, Part part) noexcept nogil:
    """Gram-Schmidt, with the fixed coefficients last, so that no free step moves them."""
    cdef Py_ssize_t rows = sample.rows
    cdef int size = design.size
    cdef double* column
    cdef simd.Scan scan
    for turn in range(2 * part.count):
        a = part.first + turn % part.count
        if (design.states[a] == FIXED) != (turn >= part.count) or sample.interrupted[0]:
            continue
        column = design.columns + a * rows
        for row in range(rows):
            column[row] = at(sample.known[part.design + a - part.first], row)
        before = simd.kernels.dot(column, column, rows)
        simd.kernels.scan(column, NULL, rows, &scan)
        design.starts[a], design.constants[a] = column, scan.low if scan.low == scan.high else 0
        for earlier in range(turn):
            b = part.first + earlier % part.count
            if (design.states[b] == FIXED) == (earlier >= part.count) and design.squares[b] > 0:
                overlap = simd.kernels.dot(column, design.columns + b * rows, rows) / design.squares[b]
                simd.kernels.add_multiple(design.columns + b * rows, rows, 0, -overlap, column)
                for i in range(part.first, part.first + part.count):
                    design.basis[i * size + a] -= overlap * design.basis[i * size + b]
        design.squares[a], design.is_empty[a] = simd.kernels.dot(column, column, rows), before == 0
        design.least_share = min(design.least_share, design.squares[a] / before)
        if not design.squares[a] > COLLINEAR_SHARE * before:
            memset(column, 0, rows * sizeof(double))
            design.squares[a] = 0
            design.is_collinear |= design.states[a] != FIXED and not is_sum_of_others(design, part, a)
        elif part.has_link:
            simd.kernels.scan(column, NULL, rows, &scan)
            design.reach[a] = LINK_REACH / max(-scan.low, scan.high)


cdef void prepare_design(
    Design* design, const Sample* sample, const Part* parts, int n_parts, Parameters* parameters
) noexcept nogil:
    """For the coefficients that are now free. One whose column is empty is set aside."""
    cdef int size = design.size
    parameters.basis, parameters.reach = design.basis, design.reach
    for j in range(size):
        design.is_prepared &= (design.states[j] == FIXED) == (parameters.state[j] == FIXED)
    if not design.is_prepared:
        design.is_prepared, design.is_collinear, design.least_share = True, False, 1
        memcpy(design.states, parameters.state, size * sizeof(State))
        memset(design.basis, 0, <size_t>size * size * sizeof(double))
        for j in range(size):
            design.basis[j * size + j], design.reach[j], design.is_empty[j] = 1, INFINITY, False
        for j in range(n_parts):
            orthogonalise(design, sample, parts[j])
    for j in range(size):
        if design.is_empty[j]:
            set_if_free(parameters, j, UNIDENTIFIED, 0)


cdef void fill_residuals(
    Design* design, const Sample* sample, Part part, const double* targets, double target, const double* point
) noexcept nogil:
    """What each row's predictor lacks of its entry in `targets`, or if that is NULL of the one `target`."""
    for row in range(sample.rows):
        design.residual[row] = targets[row] if targets != NULL else target
        design.residual[row] -= at(sample.known[part.offset], row) if part.offset >= 0 else 0
    for a in range(part.first, part.first + part.count):
        for row in range(sample.rows if point[a] != 0 else 0):
            design.residual[row] -= point[a] * at(sample.known[part.design + a - part.first], row)


cdef void take_step(const Design* design, Part part, int index, double step, Parameters* parameters) noexcept nogil:
    for i in range(part.first, part.first + part.count):
        parameters.value[i] += step * design.basis[i * design.size + index]


cdef inline bint can_step(const Design* design, const Parameters* parameters, int index) noexcept nogil:
    return parameters.state[index] == FREE and design.squares[index] > 0


cdef double project(Design* design, const Sample* sample, Part part, Parameters* parameters) noexcept nogil:
    """Least squares: the free coefficients take up what they can of the residuals. Returns the sum of squares left."""
    cdef const double* column
    for a in range(part.first, part.first + part.count):
        if can_step(design, parameters, a):
            column = design.columns + a * sample.rows
            step = simd.kernels.dot(design.residual, column, sample.rows) / design.squares[a]
            simd.kernels.add_multiple(column, sample.rows, 0, -step, design.residual)
            take_step(design, part, a, step, parameters)
    return simd.kernels.dot(design.residual, design.residual, sample.rows)


cdef inline double entry(const Design* design, Py_ssize_t rows, int index, Py_ssize_t row) noexcept nogil:
    """Of the columns scaled to length 1."""
    return design.columns[index * rows + row] / sqrt(design.squares[index])


cdef void fit_one_row(
    const Design* design, const Sample* sample, Part part, Py_ssize_t row, Parameters* parameters
) noexcept nogil:
    """Takes up that row's residual, with the least change to the others."""
    cdef double leverage = 0
    for a in range(part.first, part.first + part.count):
        leverage += entry(design, sample.rows, a, row) ** 2 if can_step(design, parameters, a) else 0
    for a in range(part.first, part.first + part.count):
        if can_step(design, parameters, a) and leverage > 0:
            share = design.columns[a * sample.rows + row] / design.squares[a] / leverage
            take_step(design, part, a, share * design.residual[row], parameters)


cdef void pass_through_rows(
    Design* design, const Sample* sample, Part part, const Parameters* parameters, uint64_t* state, double* steps
) noexcept nogil:
    """The shortest steps, along the scaled columns, that leave no residual in as many rows as there are columns."""
    cdef int count = part.count, found = 0
    cdef double* normal
    cdef bint is_free
    memset(steps, 0, count * sizeof(double))
    for _ in range(4 * count):
        row, normal = next_below(state, sample.rows), design.room + found * count
        for a in range(count):
            is_free = can_step(design, parameters, part.first + a)
            normal[a] = entry(design, sample.rows, part.first + a, row) if is_free else 0
        lack = design.residual[row] - simd.kernels.dot(normal, steps, count)
        before = simd.kernels.dot(normal, normal, count)
        for earlier in range(found):
            overlap = simd.kernels.dot(normal, design.room + earlier * count, count)
            simd.kernels.add_multiple(design.room + earlier * count, count, 0, -overlap, normal)
        length = sqrt(simd.kernels.dot(normal, normal, count))
        if not length > sqrt(DBL_EPSILON * before):
            continue
        for a in range(count):
            normal[a] /= length
        simd.kernels.add_multiple(normal, count, 0, lack / length, steps)
        found += 1
        if found == count:
            return


cdef void fit_few_rows(
    Design* design, const Sample* sample, Part part, int stream, int tries, Parameters* parameters
) noexcept nogil:
    """Of several fits through a few rows each, the one that the most others lie close to (Rousseeuw 1984)."""
    cdef double* steps = design.room + part.count * part.count
    cdef double* best = steps + part.count
    cdef double close = 0.01 * sqrt(project(design, sample, part, parameters) / sample.rows), least = INFINITY
    cdef uint64_t state = stream
    memset(best, 0, part.count * sizeof(double))
    for _ in range(tries if not sample.interrupted[0] else 0):
        pass_through_rows(design, sample, part, parameters, &state, steps)
        for a in range(part.count):
            steps[a] = steps[a] / sqrt(design.squares[part.first + a]) if steps[a] != 0 else 0
        cost = 0
        for row in range(sample.rows):
            residual = design.residual[row]
            for a in range(part.count):
                residual -= steps[a] * design.columns[(part.first + a) * sample.rows + row]
            cost += weight_of(sample, row) * log(fabs(residual) + close)
        if cost < least:
            least = cost
            memcpy(best, steps, part.count * sizeof(double))
    for a in range(part.count):
        take_step(design, part, part.first + a, best[a], parameters)
