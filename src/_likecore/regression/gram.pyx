"""Makes a large design orthogonal from the products of its columns, in a pass or two and without copying it.

That loses twice the digits of Gram-Schmidt. So a column that would lose many is replaced by what the earlier ones
leave of it, and the products are taken again. Vectors here have a place for each parameter.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset

from _likecore.base.tolerances cimport COLLINEAR_SHARE, LINK_REACH
from _likecore.model.interface cimport BLOCK, FIXED, FREE, lower
from _likecore.numerics cimport simd
from _likecore.numerics.linalg cimport cholesky, invert_factored
from _likecore.regression.blocks cimport (
    Band, Block, add_coded, add_dots, add_products, coefficient_in, put_quadratic_forms, span_of, value_in,
)


# Of the squared lengths that an orthogonal column is mixed from, over its own. Rounding is magnified as much.
cdef double MOST_CANCELLATION = 100  # with more, the column is replaced
cdef double USEFUL_CANCELLATION = 1e8  # with more, it cannot even help to replace later ones
cdef double CODED_CANCELLATION = 1e11  # with more, a coded column is the sum of others


cdef struct Extremes:
    double low, high
    Py_ssize_t low_row, high_row


cdef struct Gram:
    double* products  # of the working columns, as a lower triangle
    double* before  # the squared length of each of the user's columns
    double* gross  # the squared lengths that each working column was mixed from, since the products were taken
    Extremes* extremes  # of each working column
    bint* is_weak  # it is to be replaced
    const double** columns  # the working ones, from some row on
    simd.Addend* addends
    double* ones
    double* vector


cdef int allocate_gram(Design* design, Workspace workspace) except -1:
    cdef Gram* gram = <Gram*>workspace.take(1, sizeof(Gram))
    cdef int size = design.size
    design.gram, design.mixing = gram, workspace.doubles(<size_t>size * size)
    design.order, gram.is_weak = <int*>workspace.take(size, sizeof(int)), <bint*>workspace.take(size, sizeof(bint))
    gram.products, gram.before = workspace.doubles(lower(size, 0)), workspace.doubles(size)
    gram.gross = workspace.doubles(size)
    gram.extremes = <Extremes*>workspace.take(size, sizeof(Extremes))
    gram.columns = <const double**>workspace.take(size, sizeof(double*))
    gram.addends = <simd.Addend*>workspace.take(size + 1, sizeof(simd.Addend))
    gram.ones, gram.vector = workspace.doubles(BLOCK), workspace.doubles(size)
    for row in range(BLOCK):
        gram.ones[row] = 1
    return 0


cdef void mix(const Design* design, const Part* part, double* vector) noexcept nogil:
    """Turns anything that is linear in the working columns into the same for the orthogonal ones."""
    for turn in range(part.first + part.count - 1, part.first - 1, -1):
        i = design.order[turn]
        if vector[i] != 0:
            simd.kernels.add_multiple(
                design.mixing + i * design.size + part.first, part.count, 0, vector[i], vector + part.first
            )


cdef void unmix(const Design* design, const Part* part, double* steps) noexcept nogil:
    """Turns steps along the orthogonal columns into steps along the working ones."""
    for turn in range(part.first, part.first + part.count):
        i = design.order[turn]
        steps[i] += simd.kernels.dot(design.mixing + i * design.size + part.first, steps + part.first, part.count)


cdef void mix_slopes(const Design* design, const Part* parts, int n_parts, double* slopes) noexcept nogil:
    """Along a column that depends on others, they are exactly 0."""
    for j in range(n_parts):
        mix(design, parts + j, slopes)
        for a in range(parts[j].first, parts[j].first + parts[j].count):
            if design.squares[a] == 0:
                slopes[a] = 0


cdef void mix_terms(const Design* design, const Part* parts, int n_parts, double* terms) noexcept nogil:
    """Turns a score and Hessian along the working columns into those along the orthogonal ones."""
    cdef int size = design.size
    cdef double* triangle = terms + 1 + size
    cdef double* half = design.room
    cdef double* column = half + size * size
    mix_slopes(design, parts, n_parts, terms + 1)
    for i in range(size):
        for j in range(size):
            half[i * size + j] = triangle[lower(i, j)]
        mix_slopes(design, parts, n_parts, half + i * size)
    for i in range(size):
        for j in range(size):
            column[j] = half[j * size + i]
        mix_slopes(design, parts, n_parts, column)
        for j in range(i + 1):
            triangle[lower(i, j)] = column[j]


cdef Band band_at(const Design* design, const Sample* sample, const Part* part, Py_ssize_t first) noexcept nogil:
    cdef const double** columns = (<Gram*>design.gram).columns
    for index in range(part.n_blocks):
        span = span_of(part.blocks + index)
        if not part.blocks[index].is_coded:
            for a in range(span.first, span.end):
                columns[a] = design.starts[a] + first
    return Band(columns, sample.known, first, min(sample.rows - first, BLOCK))


cdef void find_overlaps(
    const Design* design, const Sample* sample, const Part* part, const double* vector, double* out
) noexcept nogil:
    """The product of each orthogonal column with a `vector` of the rows."""
    cdef Band band
    cdef Py_ssize_t first = 0
    memset(out + part.first, 0, part.count * sizeof(double))
    while first < sample.rows:
        band = band_at(design, sample, part, first)
        add_dots(part, &band, vector + first, out)
        first += band.rows
    mix(design, part, out)


cdef bint find_variances(
    Design* design, const Sample* sample, const Part* part, const Parameters* parameters, const double* weights,
    double* out,
) noexcept nogil:
    """Of each row's fitted value, in least squares with these weights. False if they leave the columns singular."""
    cdef Gram* gram = <Gram*>design.gram
    cdef int size = design.size
    cdef Band band
    cdef Py_ssize_t first = 0
    memset(gram.products, 0, lower(size, 0) * sizeof(double))
    while first < sample.rows:
        band = band_at(design, sample, part, first)
        add_products(part, part, &band, weights + first, gram.products)
        first += band.rows
    for a in range(size):
        if not (part.first <= a < part.first + part.count and parameters.state[a] == FREE and design.squares[a] > 0):
            for b in range(size):
                gram.products[lower(a, b)] = INFINITY if a == b else 0
    if not cholesky(size, gram.products):
        return False
    invert_factored(size, gram.products, design.room)
    first = 0
    while first < sample.rows:
        band = band_at(design, sample, part, first)
        put_quadratic_forms(part, part, &band, design.room, size, gram.addends, out + first)
        first += band.rows
    return True


cdef void add_columns(
    const Design* design, const Sample* sample, const Part* part, const double* factors, Py_ssize_t first,
    Py_ssize_t rows, double* out,
) noexcept nogil:
    """Adds some rows of the working columns, each times its factor."""
    cdef const Block* block
    for index in range(part.n_blocks):
        block = part.blocks + index
        if block.is_coded:
            add_coded(block, sample.known, first, rows, factors, out)
            continue
        for a in range(block.first, block.first + block.count):
            if factors[a] != 0:
                simd.kernels.add_multiple(design.starts[a] + first, rows, 0, factors[a], out)


cdef void load_entries(
    const Design* design, const Sample* sample, const Part* part, Py_ssize_t row, double* out
) noexcept nogil:
    """One row of the orthogonal columns."""
    cdef const Block* block
    for a in range(part.first, part.first + part.count):
        out[a] = design.starts[a][row] if design.starts[a] != NULL else 0
    for index in range(part.n_blocks):
        block = part.blocks + index
        if block.is_coded and coefficient_in(block, sample.known, row) >= 0:
            out[coefficient_in(block, sample.known, row)] = value_in(block, sample.known, row)
    if design.is_mixed:
        mix(design, part, out)


cdef int rank_of(const Design* design, const Block* block, const Block* widest, int index) noexcept nogil:
    """Coded columns go first, so that they stay sparse: the widest block is then orthogonal as it stands."""
    if design.states[index] == FIXED:
        return 3
    return 2 if not block.is_coded else 0 if block == widest else 1


cdef void choose_order(Design* design, const Part* part) noexcept nogil:
    cdef const Block* widest = NULL
    cdef const Block* block
    cdef int turn = part.first
    for index in range(part.n_blocks):
        block = part.blocks + index
        if block.is_coded and (widest == NULL or block.count > widest.count):
            widest = block
    for rank in range(4):
        for index in range(part.n_blocks):
            block = part.blocks + index
            for a in range(block.first, block.first + block.count):
                if rank_of(design, block, widest, a) == rank:
                    design.order[turn] = a
                    turn += 1


cdef inline void note(Extremes* extremes, double value, Py_ssize_t row) noexcept nogil:
    if value < extremes.low:
        extremes.low, extremes.low_row = value, row
    if value > extremes.high:
        extremes.high, extremes.high_row = value, row


cdef void note_extremes(const Block* block, const Band* band, Extremes* extremes) noexcept nogil:
    cdef simd.Scan scan
    if block.is_coded:
        for row in range(band.first, band.first + band.rows):
            a = coefficient_in(block, band.known, row)
            if a >= 0:
                note(extremes + a, value_in(block, band.known, row), row)
        return
    for a in range(block.first, block.first + block.count):
        simd.kernels.scan(band.columns[a], NULL, band.rows, &scan)
        if scan.low < extremes[a].low or scan.high > extremes[a].high:
            for row in range(band.rows):
                note(extremes + a, band.columns[a][row], band.first + row)


cdef void take_products(Design* design, const Sample* sample, const Part* part) noexcept nogil:
    cdef Gram* gram = <Gram*>design.gram
    cdef Band band
    cdef Py_ssize_t first = 0
    memset(gram.products, 0, lower(design.size, 0) * sizeof(double))
    for a in range(part.first, part.first + part.count):
        gram.extremes[a] = Extremes(INFINITY, -INFINITY, 0, 0)
    while first < sample.rows and not sample.interrupted[0]:
        band = band_at(design, sample, part, first)
        for index in range(part.n_blocks):
            note_extremes(part.blocks + index, &band, gram.extremes)
        add_products(part, part, &band, gram.ones, gram.products)
        first += band.rows


cdef void replace_products(Design* design, const Part* part, int turn, const double* shares) noexcept nogil:
    """With those of the column's replacement. Later columns then build on that, and not on columns that cancel."""
    cdef double* products = (<Gram*>design.gram).products
    cdef int a = design.order[turn]
    for earlier in range(part.first, turn):
        b = design.order[earlier]
        products[lower(a, b)] = 0
        if shares[b] != 0:
            for later in range(turn + 1, part.first + part.count):
                products[lower(a, design.order[later])] += shares[b] * products[lower(b, design.order[later])]
    products[lower(a, a)] = design.squares[a]


cdef void factor_column(Design* design, const Part* part, int turn) noexcept nogil:
    """Finds its square, and in its row of `room` the share of each earlier working column to add to it.

    Columns whose turn has not come have a square of 0.
    """
    cdef Gram* gram = <Gram*>design.gram
    cdef int size = design.size, a = design.order[turn]
    cdef double* shares = design.room + a * size
    cdef double own = gram.products[lower(a, a)], square = own, gross = own
    cdef bint overlaps = False, is_coded = design.starts[a] == NULL
    gram.is_weak[a], gram.gross[a] = False, own
    if not own > COLLINEAR_SHARE * gram.before[a]:
        return
    for b in range(part.first, part.first + part.count):
        shares[b] = gram.products[lower(a, b)] if design.squares[b] > 0 else 0
    mix(design, part, shares)
    for b in range(part.first, part.first + part.count):
        overlap = shares[b]
        shares[b] = -overlap / design.squares[b] if design.squares[b] > 0 else 0
        square += overlap * shares[b]
        overlaps |= shares[b] != 0
    if overlaps:
        unmix(design, part, shares)
    for b in range(part.first, part.first + part.count):
        gross += shares[b] * shares[b] * gram.gross[b] if shares[b] != 0 else 0
    gram.is_weak[a] = not is_coded and gross < INFINITY and not gross < MOST_CANCELLATION * square
    if gross < (CODED_CANCELLATION if is_coded else USEFUL_CANCELLATION) * square:
        design.squares[a] = square
    if not gram.is_weak[a]:
        if overlaps:
            for b in range(part.first, part.first + part.count):
                design.mixing[b * size + a] = shares[b]
    elif design.squares[a] > 0:
        replace_products(design, part, turn, shares)
        gram.gross[a] = gross


cdef bint factor_products(Design* design, const Sample* sample, const Part* part) noexcept nogil:
    """True if any column is weak."""
    cdef bint any_weak = False
    for a in range(part.first, part.first + part.count):
        memset(design.mixing + a * design.size + part.first, 0, part.count * sizeof(double))
        design.squares[a] = 0
    for turn in range(part.first, part.first + part.count):
        if sample.interrupted[0]:
            return False
        factor_column(design, part, turn)
        any_weak |= (<Gram*>design.gram).is_weak[design.order[turn]]
    return any_weak


cdef void own_column(Design* design, const Sample* sample, const Part* part, int index) noexcept nogil:
    """Copies a working column that is still the user's, so that it may be written to."""
    cdef const Block* block = part.blocks
    while index >= block.first + block.count:
        block += 1
    cdef double* column = design.columns + (block.source + index - block.first) * sample.rows
    if design.starts[index] != column:
        for row in range(sample.rows):
            column[row] = design.starts[index][row]
    design.starts[index] = column


cdef void replace_weak_columns(Design* design, const Sample* sample, const Part* part) noexcept nogil:
    """By what the earlier ones leave of them. Meanwhile `basis` makes the working columns from the user's."""
    cdef const bint* is_weak = (<Gram*>design.gram).is_weak
    cdef int size = design.size
    cdef Py_ssize_t first = 0
    for turn in range(part.first, part.first + part.count):
        a = design.order[turn]
        if is_weak[a] and not sample.interrupted[0]:
            own_column(design, sample, part, a)
            for i in range(part.first, part.first + part.count):
                design.basis[i * size + a] += simd.kernels.dot(
                    design.basis + i * size + part.first, design.room + a * size + part.first, part.count
                )
    while first < sample.rows and not sample.interrupted[0]:
        rows = min(sample.rows - first, BLOCK)
        for turn in range(part.first, part.first + part.count):
            a = design.order[turn]
            if is_weak[a]:
                column = <double*>design.starts[a] + first
                add_columns(design, sample, part, design.room + a * size, first, rows, column)
        first += rows


cdef void find_reach(Design* design, const Sample* sample, const Part* part) noexcept nogil:
    """An orthogonal column's largest entry is sought in the rows where the working columns have theirs."""
    cdef Gram* gram = <Gram*>design.gram
    cdef double* peaks = design.room
    cdef Extremes extremes
    for a in range(part.first, part.first + part.count):
        peaks[a] = sqrt(design.squares[a] / sample.rows)
    for b in range(part.first, part.first + part.count):
        if sample.interrupted[0]:
            break
        extremes = gram.extremes[b]
        for side in range(2 if extremes.low < extremes.high else 1):
            load_entries(design, sample, part, extremes.high_row if side else extremes.low_row, gram.vector)
            for a in range(part.first, part.first + part.count):
                peaks[a] = max(peaks[a], fabs(gram.vector[a]))
    for a in range(part.first, part.first + part.count):
        if design.squares[a] > 0:
            design.reach[a] = LINK_REACH / peaks[a]


cdef void orthogonalise_by_gram(Design* design, const Sample* sample, const Part* part) noexcept nogil:
    cdef Gram* gram = <Gram*>design.gram
    cdef const Block* block
    cdef Extremes extremes
    choose_order(design, part)
    for index in range(part.n_blocks):
        block = part.blocks + index
        for a in range(block.count):
            design.starts[block.first + a] = NULL
            if not block.is_coded:
                design.starts[block.first + a] = sample.known[block.source + a].data
    take_products(design, sample, part)
    for a in range(part.first, part.first + part.count):
        gram.before[a], extremes = gram.products[lower(a, a)], gram.extremes[a]
        design.is_empty[a] = not (extremes.low < 0 or extremes.high > 0)
        design.constants[a] = extremes.low if design.starts[a] != NULL and extremes.low == extremes.high else 0
    while factor_products(design, sample, part):
        replace_weak_columns(design, sample, part)
        take_products(design, sample, part)
    for a in range(part.first, part.first + part.count):
        mix(design, part, design.basis + a * design.size)
    if part.has_link:
        find_reach(design, sample, part)
