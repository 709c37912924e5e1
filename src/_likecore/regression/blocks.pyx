"""Sums over a design whose factors are codes, so that they cost by the rows and not by the levels."""

from libc.string cimport memset

from _likecore.model.interface cimport BLOCK, lower


cdef struct Entries:
    # The nonzero entry of each row of a band. In a row that has none, it is 0.
    int coefficient[BLOCK]
    double value[BLOCK]


cdef void decode(const Block* block, const Band* band, const double* weight, Entries* out) noexcept nogil:
    """The values are multiplied by `weight`, unless it is NULL."""
    cdef Block own = block[0]
    cdef const Column* known = band.known
    for row in range(band.rows):
        coefficient = coefficient_in(&own, known, band.first + row)
        out.coefficient[row] = max(coefficient, own.first)
        value = value_in(&own, known, band.first + row) * (weight[row] if weight != NULL else 1)
        out.value[row] = value if coefficient >= 0 else 0


cdef void add_coded(
    const Block* block, const Column* known, Py_ssize_t first, Py_ssize_t rows, const double* factors, double* out
) noexcept nogil:
    """Adds the block's columns, each times its coefficient's entry in `factors`."""
    cdef Block own = block[0]
    for row in range(rows):
        coefficient = coefficient_in(&own, known, first + row)
        if coefficient >= 0:
            out[row] += factors[coefficient] * value_in(&own, known, first + row)


cdef void add_dots_by_block(const Part* part, const Band* band, const double* vector, double* out) noexcept nogil:
    cdef const Block* block
    cdef Entries entries
    for index in range(part.n_blocks):
        block = part.blocks + index
        if not block.is_coded:
            simd.kernels.add_dots(band.columns + block.first, block.count, vector, band.rows, out + block.first)
            continue
        decode(block, band, vector, &entries)
        for row in range(band.rows):
            out[entries.coefficient[row]] += entries.value[row]


cdef void cross_with_block(
    const Entries* entries, const Block* other, const Band* band, double* triangle
) noexcept nogil:
    cdef Entries others
    cdef const double* column
    if other.is_coded:
        decode(other, band, NULL, &others)
        for row in range(band.rows):
            triangle[lower(entries.coefficient[row], others.coefficient[row])] += entries.value[row] * others.value[row]
        return
    for a in range(other.first, other.first + other.count):
        column = band.columns[a]
        for row in range(band.rows):
            triangle[lower(entries.coefficient[row], a)] += entries.value[row] * column[row]


cdef void add_products_by_block(
    const Part* part, const Part* earlier, const Band* band, const double* weight, double* triangle
) noexcept nogil:
    cdef const Block* down
    cdef const Block* across
    cdef const Block* coded
    cdef const Block* decoded = NULL
    cdef Entries entries
    for i in range(part.n_blocks):
        for j in range(i + 1 if part.first == earlier.first else earlier.n_blocks):
            down, across = part.blocks + i, earlier.blocks + j
            if not (down.is_coded or across.is_coded):
                simd.kernels.add_products(
                    band.columns, span_of(down), span_of(across), weight, band.rows, triangle
                )
                continue
            coded = down if down.is_coded else across
            if coded != decoded:
                decode(coded, band, weight, &entries)
                decoded = coded
            cross_with_block(&entries, across if coded == down else down, band, triangle)


cdef void multiply_band(
    const Part* part, const Band* band, const double* factors, simd.Addend* addends, double* out
) noexcept nogil:
    """The sum of a part's columns, each times its coefficient's entry in `factors`."""
    cdef const Block* block
    cdef int count = 0
    for index in range(part.n_blocks):
        block = part.blocks + index
        if not block.is_coded:
            for a in range(block.first, block.first + block.count):
                addends[count] = simd.Addend(band.columns[a], 0, factors[a])
                count += factors[a] != 0
    simd.kernels.combine(addends, count, 0, band.rows, out)
    for index in range(part.n_blocks):
        if part.blocks[index].is_coded:
            add_coded(part.blocks + index, band.known, band.first, band.rows, factors, out)


cdef double multiply_row(const Part* part, const Band* band, const double* factors, Py_ssize_t row) noexcept nogil:
    cdef const Block* block
    cdef double total = 0
    for index in range(part.n_blocks):
        block = part.blocks + index
        coefficient = coefficient_in(block, band.known, band.first + row) if block.is_coded else -1
        if coefficient >= 0:
            total += factors[coefficient] * value_in(block, band.known, band.first + row)
        if not block.is_coded:
            for a in range(block.first, block.first + block.count):
                total += factors[a] * band.columns[a][row]
    return total


cdef void put_quadratic_forms(
    const Part* part, const Part* other, const Band* band, const double* matrix, int size, simd.Addend* addends,
    double* out,
) noexcept nogil:
    """For each row, its entries in one part @ matrix @ its entries in the other. `addends` is room for those."""
    cdef const Block* block
    cdef Entries entries
    cdef double room[BLOCK]
    memset(out, 0, band.rows * sizeof(double))
    for index in range(part.n_blocks):
        block = part.blocks + index
        if block.is_coded:
            decode(block, band, NULL, &entries)
            for row in range(band.rows):
                factors = matrix + entries.coefficient[row] * size
                out[row] += entries.value[row] * multiply_row(other, band, factors, row)
            continue
        for a in range(block.first, block.first + block.count):
            multiply_band(other, band, matrix + a * size, addends, room)
            column = band.columns[a]
            for row in range(band.rows):
                out[row] += column[row] * room[row]
