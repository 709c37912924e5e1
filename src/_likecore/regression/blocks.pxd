from _likecore.model.interface cimport Column, at
from _likecore.numerics cimport simd


cdef struct Block:
    # Neighbouring columns of a design. Coded ones, such as a factor's, are nonzero one at a time.
    int first, count  # their coefficients
    bint is_coded
    int source  # among the known constants: the first column, or the codes, which count from 1 and are 0 for none
    int values  # among the known constants: the nonzero entries of coded columns, or -1 if those are 1


cdef struct Part:
    # How one inner parameter is made. The columns are indices among the known constants, or -1.
    int first, count  # its own parameters: `count` coefficients, or with count 0 the parameter itself
    int offset, exposure
    const Block* blocks  # with count 0, one that stands for a column of ones
    int n_blocks
    bint has_codes
    bint has_link  # other than the identity


cdef struct Band:
    # Consecutive rows of a design.
    const double* const* columns  # for each coefficient that is not coded, at the first of these rows
    const Column* known
    Py_ssize_t first, rows


cdef void add_coded(
    const Block* block, const Column* known, Py_ssize_t first, Py_ssize_t rows, const double* factors, double* out
) noexcept nogil
cdef void add_dots_by_block(const Part* part, const Band* band, const double* vector, double* out) noexcept nogil
cdef void add_products_by_block(
    const Part* part, const Part* earlier, const Band* band, const double* weight, double* triangle
) noexcept nogil
cdef void put_quadratic_forms(
    const Part* part, const Part* other, const Band* band, const double* matrix, int size, simd.Addend* addends,
    double* out,
) noexcept nogil


cdef inline simd.Span span_of(const Block* block) noexcept nogil:
    return simd.Span(block.first, block.first + block.count)


cdef inline int coefficient_in(const Block* block, const Column* known, Py_ssize_t row) noexcept nogil:
    """Of the coded column that is nonzero in this row, or -1."""
    cdef double code = at(known[block.source], row)
    return block.first + <int>code - 1 if 1 <= code <= block.count else -1


cdef inline double value_in(const Block* block, const Column* known, Py_ssize_t row) noexcept nogil:
    return at(known[block.values], row) if block.values >= 0 else 1


cdef inline double entry_of(const Part* part, const Column* known, int index, Py_ssize_t row) noexcept nogil:
    """Of the user's column of that coefficient."""
    cdef const Block* block = part.blocks
    while index >= block.first + block.count:
        block += 1
    if not block.is_coded:
        return at(known[block.source + index - block.first], row)
    return value_in(block, known, row) if coefficient_in(block, known, row) == index else 0


cdef inline void add_dots(const Part* part, const Band* band, const double* vector, double* out) noexcept nogil:
    """Adds each column's product with `vector` to its coefficient's place in `out`."""
    if part.has_codes:
        add_dots_by_block(part, band, vector, out)
    else:
        simd.kernels.add_dots(band.columns + part.first, max(part.count, 1), vector, band.rows, out + part.first)


cdef inline void add_products(
    const Part* part, const Part* earlier, const Band* band, const double* weight, double* triangle
) noexcept nogil:
    """Adds the weighted products of the columns of two parts, or of one with itself, to a lower triangle."""
    if part.has_codes or earlier.has_codes:
        add_products_by_block(part, earlier, band, weight, triangle)
    else:
        simd.kernels.add_products(
            band.columns, span_of(part.blocks), span_of(earlier.blocks), weight, band.rows, triangle
        )
