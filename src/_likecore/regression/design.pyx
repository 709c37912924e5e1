"""A regression's columns, made orthogonal so that badly scaled or nearly collinear ones do no harm."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, isnan, sqrt
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport COLLINEAR_SHARE, LINK_REACH
from _likecore.model.interface cimport BLOCK, FIXED, UNIDENTIFIED, State, at, lower, set_if_free
from _likecore.numerics cimport simd
from _likecore.numerics.linalg cimport cholesky, solve_transposed, whiten
from _likecore.regression.blocks cimport Block, add_coded
from _likecore.regression.gram cimport (
    add_columns, allocate_gram, find_overlaps, load_entries, orthogonalise_by_gram, unmix,
)


cdef enum:
    MANY_ROWS = 2048  # from here on, a design is too large for Gram-Schmidt's many passes


cdef inline bint is_large(const Part* parts, int n_parts, Py_ssize_t rows) noexcept nogil:
    for j in range(n_parts):
        if parts[j].has_codes:
            return True
    return rows >= MANY_ROWS


cdef int allocate_design(
    Design* design, Workspace workspace, const Part* parts, int n_parts, int n_known, Py_ssize_t rows
) except -1:
    cdef int size = parts[n_parts - 1].first + max(parts[n_parts - 1].count, 1)
    design.size, design.states = size, <State*>workspace.take(size, sizeof(State))
    design.basis, design.room = workspace.doubles(<size_t>size * size), workspace.doubles(<size_t>size * (size + 3))
    design.squares, design.reach = workspace.doubles(size), workspace.doubles(size)
    design.columns, design.residual = workspace.doubles(n_known * rows), workspace.doubles(rows)
    design.starts, design.constants = <const double**>workspace.take(size, sizeof(double*)), workspace.doubles(size)
    design.is_prepared = design.is_shared = design.is_mixed = False
    design.edition = 0
    design.is_empty = <bint*>workspace.take(size, sizeof(bint))
    return allocate_gram(design, workspace) if is_large(parts, n_parts, rows) else 0


cdef bint is_sum_of_others(const Design* design, Part part, int a) noexcept nogil:
    """As a factor's last level is, with signs, in rows that lack its reference level. One that underflows is not."""
    cdef double total = 0
    for i in range(part.first, part.first + part.count):
        weight = fabs(design.basis[i * design.size + a])
        total += weight
        if min(weight, fabs(weight - 1)) > sqrt(DBL_EPSILON):
            return False
    return total > 1.5 or design.is_empty[a]


cdef void orthogonalise(Design* design, const Sample* sample, Part part) noexcept nogil:
    """Gram-Schmidt, with the fixed coefficients last, so that no free step moves them."""
    cdef Py_ssize_t rows = sample.rows
    cdef int size = design.size, shift = part.blocks.source - part.first
    cdef double* column
    cdef simd.Scan scan
    for turn in range(2 * part.count):
        a = part.first + turn % part.count
        if (design.states[a] == FIXED) != (turn >= part.count) or sample.interrupted[0]:
            continue
        column = design.columns + (a + shift) * rows
        for row in range(rows):
            column[row] = at(sample.known[a + shift], row)
        before = simd.kernels.dot(column, column, rows)
        simd.kernels.scan(column, NULL, rows, &scan)
        design.starts[a], design.constants[a] = column, scan.low if scan.low == scan.high else 0
        for earlier in range(turn):
            b = part.first + earlier % part.count
            if (design.states[b] == FIXED) == (earlier >= part.count) and design.squares[b] > 0:
                overlap = simd.kernels.dot(column, design.starts[b], rows) / design.squares[b]
                simd.kernels.add_multiple(design.starts[b], rows, 0, -overlap, column)
                for i in range(part.first, part.first + part.count):
                    design.basis[i * size + a] -= overlap * design.basis[i * size + b]
        design.squares[a], design.is_empty[a] = simd.kernels.dot(column, column, rows), scan.low == scan.high == 0
        design.least_share = min(design.least_share, design.squares[a] / before)
        if not design.squares[a] > COLLINEAR_SHARE * before:
            memset(column, 0, rows * sizeof(double))
            design.squares[a] = 0
        elif part.has_link:
            simd.kernels.scan(column, NULL, rows, &scan)
            design.reach[a] = LINK_REACH / max(-scan.low, scan.high)


cdef void prepare_design(
    Design* design, const Sample* sample, const Part* parts, int n_parts, Parameters* parameters
) noexcept nogil:
    """For the coefficients that are now free. One whose column is empty, or spanned by others, is set aside."""
    cdef int size = design.size
    parameters.basis, parameters.reach, parameters.squares = design.basis, design.reach, design.squares
    for j in range(size):
        design.is_prepared &= (design.states[j] == FIXED) == (parameters.state[j] == FIXED)
    if not design.is_prepared:
        design.edition += 1
        design.is_prepared, design.is_collinear, design.least_share = True, False, 1
        memcpy(design.states, parameters.state, size * sizeof(State))
        memset(design.basis, 0, <size_t>size * size * sizeof(double))
        for j in range(size):
            design.basis[j * size + j], design.reach[j], design.is_empty[j] = 1, INFINITY, False
            design.squares[j] = 0  # if it is interrupted, no step is taken along the rest
        design.is_mixed = is_large(parts, n_parts, sample.rows)
        for j in range(n_parts):
            if parts[j].count == 0:
                design.squares[parts[j].first] = sample.rows
            elif not design.is_mixed:
                orthogonalise(design, sample, parts[j])
            else:
                orthogonalise_by_gram(design, sample, parts + j)
            for a in range(parts[j].first, parts[j].first + parts[j].count):
                if design.states[a] != FIXED and not sample.interrupted[0] and design.squares[a] == 0:
                    design.is_collinear |= not is_sum_of_others(design, parts[j], a)
    for j in range(size):
        if design.is_empty[j]:
            set_if_free(parameters, j, UNIDENTIFIED, 0)
        elif design.squares[j] == 0:
            set_if_free(parameters, j, UNIDENTIFIED, 0 if isnan(parameters.value[j]) else parameters.value[j])


cdef void fill_residuals(
    Design* design, const Sample* sample, Part part, const double* targets, double target, const double* point
) noexcept nogil:
    """What each row's predictor lacks of its entry in `targets`, or if that is NULL of the one `target`."""
    cdef const Block* block
    cdef double* factors = design.room
    for row in range(sample.rows):
        design.residual[row] = targets[row] if targets != NULL else target
        design.residual[row] -= at(sample.known[part.offset], row) if part.offset >= 0 else 0
    if part.count == 0:
        return
    for index in range(part.n_blocks):
        block = part.blocks + index
        for a in range(block.first, block.first + block.count):
            factors[a] = -point[a]
            if point[a] != 0 and not block.is_coded:
                for row in range(sample.rows):
                    design.residual[row] -= point[a] * at(sample.known[block.source + a - block.first], row)
        if block.is_coded:
            add_coded(block, sample.known, 0, sample.rows, factors, design.residual)


cdef void take_step(const Design* design, Part part, int index, double step, Parameters* parameters) noexcept nogil:
    for i in range(part.first, part.first + part.count):
        parameters.value[i] += step * design.basis[i * design.size + index]


cdef double regress_with_weights(
    Design* design, const Sample* sample, const Part* part, const Parameters* parameters
) noexcept nogil:
    """The columns are not orthogonal under these, so it solves the normal equations."""
    cdef double* steps = design.room + part.first
    cdef double* triangle = design.room + design.size
    cdef simd.Span span = simd.Span(0, part.count)
    memset(triangle, 0, lower(part.count, 0) * sizeof(double))
    simd.kernels.add_products(design.starts + part.first, span, span, sample.weight, sample.rows, triangle)
    for a in range(part.count):
        steps[a] = simd.kernels.triple_dot(design.starts[part.first + a], design.residual, sample.weight, sample.rows)
        if not can_step(design, parameters, part.first + a):
            steps[a] = 0
            for b in range(part.count):
                triangle[lower(a, b)] = a == b
    if not cholesky(part.count, triangle):
        return NAN
    cdef double explained = whiten(part.count, triangle, steps)
    solve_transposed(part.count, triangle, steps)
    return explained


cdef double regress(
    Design* design, const Sample* sample, const Part* part, const Parameters* parameters
) noexcept nogil:
    """Weighted least squares of the residuals. Leaves the steps in `room`, and returns the sum of squares explained.

    With weights it is NaN unless they stand for few rows. A light row could lie absurdly far from the fit of many.
    """
    cdef double* steps = design.room
    cdef double explained = 0
    cdef simd.Scan weights
    if sample.weight != NULL:
        simd.kernels.scan(sample.weight, NULL, sample.rows, &weights)
        if design.is_mixed or sample.nobs > MANY_ROWS * weights.low:
            return NAN
        return regress_with_weights(design, sample, part, parameters)
    if design.is_mixed:
        find_overlaps(design, sample, part, design.residual, steps)
    else:
        memset(steps + part.first, 0, part.count * sizeof(double))
        simd.kernels.add_dots(design.starts + part.first, part.count, design.residual, sample.rows, steps + part.first)
    for a in range(part.first, part.first + part.count):
        overlap = steps[a]
        steps[a] = overlap / design.squares[a] if can_step(design, parameters, a) else 0
        explained += overlap * steps[a]
    return explained


cdef double project_at_once(Design* design, const Sample* sample, Part part, Parameters* parameters) noexcept nogil:
    cdef double* steps = design.room
    cdef Py_ssize_t first = 0
    find_overlaps(design, sample, &part, design.residual, steps)
    for a in range(part.first, part.first + part.count):
        steps[a] = -steps[a] / design.squares[a] if can_step(design, parameters, a) else 0
        if steps[a] != 0:
            take_step(design, part, a, -steps[a], parameters)
    unmix(design, &part, steps)
    while first < sample.rows:
        rows = min(sample.rows - first, BLOCK)
        add_columns(design, sample, &part, steps, first, rows, design.residual + first)
        first += rows
    return simd.kernels.dot(design.residual, design.residual, sample.rows)


cdef double project(Design* design, const Sample* sample, Part part, Parameters* parameters) noexcept nogil:
    """Least squares: the free coefficients take up what they can of the residuals. Returns the sum of squares left."""
    if design.is_mixed:
        before = simd.kernels.dot(design.residual, design.residual, sample.rows)
        left = project_at_once(design, sample, part, parameters)
        if COLLINEAR_SHARE * before < left < DBL_EPSILON * before:  # rounding, which a second pass takes out
            return project_at_once(design, sample, part, parameters)
        return left
    for a in range(part.first, part.first + part.count):
        if can_step(design, parameters, a):
            step = simd.kernels.dot(design.residual, design.starts[a], sample.rows) / design.squares[a]
            simd.kernels.add_multiple(design.starts[a], sample.rows, 0, -step, design.residual)
            take_step(design, part, a, step, parameters)
    return simd.kernels.dot(design.residual, design.residual, sample.rows)


cdef void fit_one_row(
    const Design* design, const Sample* sample, Part part, Py_ssize_t row, Parameters* parameters
) noexcept nogil:
    """Takes up that row's residual, with the least change to the others."""
    cdef double* entries = design.room
    cdef double leverage = 0
    load_entries(design, sample, &part, row, entries)
    for a in range(part.first, part.first + part.count):
        leverage += entries[a] * entries[a] / design.squares[a] if can_step(design, parameters, a) else 0
    for a in range(part.first, part.first + part.count):
        if can_step(design, parameters, a) and leverage > 0:
            take_step(design, part, a, entries[a] / design.squares[a] / leverage * design.residual[row], parameters)
