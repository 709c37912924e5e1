"""From a regression's coefficients to the parameters of each row."""

cimport cython
from libc.math cimport INFINITY, copysign, fabs
from libc.string cimport memset

from _likecore.model.interface cimport BLOCK, COUNTS, INTERVALS, at, lower, new_columns
from _likecore.numerics.extended cimport Extended, exact_product, plus
from _likecore.regression.blocks cimport add_coded
from _likecore.regression.links cimport NATURAL, has_walls, invert_link, is_identity, new_link, new_linked, to_log_odds


cdef inline bint is_narrow(Column column, Py_ssize_t first, Py_ssize_t rows, double factor) noexcept nogil:
    """Whether a block's values are all near its first. Centring any others would round away a row's small terms."""
    cdef double centre = at(column, first), margin = 1e-3 * fabs(centre)
    cdef simd.Scan scan
    if not fabs(at(column, first + rows - 1) - centre) < margin:
        return False
    if column.stride == 0 or fabs(factor * centre) < FAR:  # a wrong guess then costs no digits that matter
        return True
    simd.kernels.scan(column.data + first, NULL, rows, &scan)
    return scan.high - scan.low < fabs(centre)


cdef inline bint take_addend(
    Column column, double factor, Py_ssize_t first, Py_ssize_t rows, Extended* constant, simd.Addend* out
) noexcept nogil:
    """Splits a column's share of the predictor into a constant and the rest. False if there is no rest."""
    cdef double centre = at(column, first)
    # A column far from its origin cancels against the intercept, so their large parts are added exactly.
    if is_narrow(column, first, rows, factor):
        constant[0] = plus(constant[0], Extended(factor, 0) if centre == 1 else exact_product(factor, centre))
    else:
        centre = 0
    out[0] = simd.Addend(column.data + first * column.stride, centre, factor)
    return column.stride != 0


cdef inline bint keep_within_walls(Link link, double rounding, Py_ssize_t rows, double* predictor) noexcept nogil:
    """True if any row was beyond one by more than `rounding`."""
    cdef simd.Scan scan
    simd.kernels.scan(predictor, NULL, rows, &scan)
    cdef double excess = max(link.least - scan.low, scan.high - link.greatest)
    if excess > 0:
        for row in range(rows):
            predictor[row] = min(max(predictor[row], link.least), link.greatest)
    return excess > rounding


cdef inline void chain_log_odds(
    const double* slope, const double* curvature, Py_ssize_t rows, Linked* out
) noexcept nogil:
    """Turns derivatives along the log-odds into derivatives along the predictor."""
    for row in range(rows):
        out.curvature[row] = out.curvature[row] * slope[row] * slope[row] + out.slope[row] * curvature[row]
        out.slope[row] *= slope[row]
    if out.is_held:
        for row in range(rows):
            out.beyond[row] /= slope[row]


@cython.final
cdef class Predictors:
    """`parts` has (blocks, has_offset, has_exposure) for each parameter of `inner`.

    A block is (count, is_coded, has_values). The known constants are the inner family's, then for each part its
    blocks, offset and exposure. A block has its columns, or else its codes and then any values. `links` has the name
    of each link that is not the parameter's own, by its index.
    """

    def __init__(self, Family inner not None, parts, links=None):
        self.inner, self.memory, self.k, self.n_known = inner, Workspace(), len(parts), inner.n_known
        self.scale_index = (inner.inner if inner.support == INTERVALS else inner).scale_index
        self.parts = <Part*>self.memory.take(self.k, sizeof(Part))
        self.links = <Link*>self.memory.take(self.k, sizeof(Link))
        for j, (blocks, has_offset, has_exposure) in enumerate(parts):
            self.add_part(j, blocks, has_offset, has_exposure, links.get(j) if links and blocks else None)

    cdef int add_part(self, int j, sizes, bint has_offset, bint has_exposure, str link) except -1:
        cdef Block* blocks = <Block*>self.memory.take(max(len(sizes), 1), sizeof(Block))
        cdef Part* part = self.parts + j
        cdef int index, count
        cdef bint is_coded, has_values
        part.first, part.count, part.has_codes = self.n_parameters, 0, False
        part.blocks, part.n_blocks = blocks, max(len(sizes), 1)
        blocks[0] = Block(part.first, 1, False, -1, -1)
        for index, (count, is_coded, has_values) in enumerate(sizes):
            values = self.n_known + 1 if has_values else -1
            blocks[index] = Block(part.first + part.count, count, is_coded, self.n_known, values)
            part.count += count
            part.has_codes |= is_coded
            self.n_known += 1 + has_values if is_coded else count
        if len(sizes) > 1 and not part.has_codes:
            raise ValueError("a design without codes is one block")
        part.offset = self.n_known if has_offset else -1
        part.exposure = self.n_known + has_offset if has_exposure else -1
        self.links[j] = new_link(link, self.inner.low[j], self.inner.high[j])
        part.has_link = not is_identity(self.links[j]) or self.inner.has_own_link
        self.has_walls |= has_walls(self.links[j])
        self.n_parameters += max(part.count, 1)
        self.n_known += has_offset + has_exposure
        return 0

    cdef Buffers* allocate(self, Workspace workspace) except NULL:
        cdef Buffers* own = <Buffers*>workspace.take(1, sizeof(Buffers))
        cdef int block = self.inner.block, n_arguments = self.k + self.inner.n_known
        own.columns, own.arguments = new_columns(workspace, n_arguments), workspace.doubles(n_arguments)
        own.linked, own.known = <Linked*>workspace.take(self.k, sizeof(Linked)), new_columns(workspace, self.n_known)
        for j in range(self.k):
            own.linked[j] = new_linked(workspace, block)
        own.terms, own.mirrored = workspace.doubles(<size_t>self.inner.n_terms * block), workspace.doubles(block)
        own.addends = <simd.Addend*>workspace.take(self.n_parameters + 1, sizeof(simd.Addend))
        own.steps = <const double**>workspace.take(self.n_parameters, sizeof(double*))
        own.ones, own.crossed = workspace.doubles(block), workspace.doubles(self.n_parameters)
        own.point = workspace.doubles(self.n_parameters)
        own.expected = workspace.doubles(<size_t>lower(self.k, 0) * block)
        for row in range(block):
            own.ones[row] = 1
        own.shifts = <double*>memset(workspace.doubles(self.n_parameters), 0, self.n_parameters * sizeof(double))
        own.walls.is_climbing, own.walls.count = False, self.k if self.has_walls else 0
        if self.has_walls:
            own.walls.each = <Wall*>workspace.take(self.k, sizeof(Wall))
            own.walls.terms = workspace.doubles(lower(self.n_parameters + 1, 0))
            own.walls.before = workspace.doubles(self.n_parameters)
            own.walls.last = workspace.doubles(self.n_parameters)
        for j in range(own.walls.count):
            own.walls.each[j] = Wall(self.parts[j].first, self.parts[j].first + self.parts[j].count, 1, INFINITY, False)
        return own

    cdef void predict(
        self, Part part, const double* point, const Column* known, Py_ssize_t first, Py_ssize_t rows, Buffers* own,
        double* out,
    ) noexcept nogil:
        """The linear predictor of a block of rows, or without coefficients the parameter itself."""
        cdef Extended constant = Extended(own.shifts[part.first] + (point[part.first] if part.count == 0 else 0), 0)
        cdef simd.Addend* last = own.addends
        cdef const Block* block
        if part.offset >= 0:
            last += take_addend(known[part.offset], 1, first, rows, &constant, last)
        if part.count > 0:
            for index in range(part.n_blocks):
                block = part.blocks + index
                if block.is_coded:
                    continue
                for a in range(block.count):
                    last += take_addend(known[block.source + a], point[block.first + a], first, rows, &constant, last)
        simd.kernels.combine(own.addends, last - own.addends, constant.high, rows, out)
        if part.has_codes:
            for index in range(part.n_blocks):
                if part.blocks[index].is_coded:
                    add_coded(part.blocks + index, known, first, rows, point, out)

    cdef Column link(
        self, int j, const double* point, const Column* known, Py_ssize_t first, Py_ssize_t rows, Buffers* own,
        bint may_hold, double* signs,
    ) noexcept nogil:
        """Inner parameter j for a block of rows. Without coefficients, its derivatives are in the parameter itself."""
        cdef Part part = self.parts[j]
        cdef Linked* out = own.linked + j
        cdef Link link = self.links[j]
        cdef double odds_slope[BLOCK]
        cdef double odds_curvature[BLOCK]
        cdef double factor
        self.predict(part, point, known, first, rows, own, out.value)
        out.is_outside = has_walls(link) and keep_within_walls(
            link, WALL_ROUNDING * own.walls.each[j].unit if own.walls.is_climbing else 0, rows, out.value
        )
        if link.shape != NATURAL:
            to_log_odds(link.shape, rows, out.value, odds_slope, odds_curvature)
        out.is_held = may_hold and self.inner.support == COUNTS and part.count > 0 and link.low > -INFINITY
        out.is_held = out.is_held and simd.kernels.dot(out.value, out.value, rows) > FAR * FAR
        if out.is_held:
            for row in range(rows):
                factor = copysign(FAR, out.value[row]) if fabs(out.value[row]) > FAR else out.value[row]
                out.beyond[row], out.value[row] = out.value[row] - factor, factor
        if signs != NULL and has_walls(link):
            for row in range(rows):
                signs[row] = 1
        if part.count > 0:
            invert_link(link.low, link.high, rows, out[0], signs)
        else:
            invert_link(-INFINITY, INFINITY, rows, out[0], NULL)
        if link.shape != NATURAL:
            chain_log_odds(odds_slope, odds_curvature, rows, out)
        if has_walls(link) and part.has_link:  # a vector exponential may round upwards
            for row in range(rows):
                out.value[row] = min(out.value[row], self.inner.high[j])
        if part.exposure >= 0:
            for row in range(rows):
                factor = at(known[part.exposure], first + row)
                out.value[row] *= factor
                out.slope[row] *= factor
                out.curvature[row] *= factor
        return Column(out.value, varies(part))
