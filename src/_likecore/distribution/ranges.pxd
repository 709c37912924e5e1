from libc.math cimport INFINITY

from _likecore.model.interface cimport Column, Family, Terms, Workspace


cdef struct Gathered:
    # The rows of a block that are of one kind.
    Py_ssize_t stride
    Column* columns
    double* arguments
    double* terms
    double* row_arguments  # of a row that is done by itself
    double* row_terms


cdef Gathered* new_gathered(Family family, Py_ssize_t block, Workspace workspace) except NULL
cdef void range_rows(
    Family family, Gathered* gathered, Column above, Column through, bint has_points, Py_ssize_t rows,
    const Column* arguments, int order, Terms out,
) noexcept nogil
cdef void subtract_tails(int size, int order, Py_ssize_t rows, Terms smaller, Terms larger) noexcept nogil


cdef inline bint are_shared(const Column* columns, int count) noexcept nogil:
    for index in range(count):
        if columns[index].stride != 0:
            return False
    return True


cdef inline void inner_ranges(
    Family inner, Gathered* gathered, const double* above, const double* through, Py_ssize_t rows,
    const Column* arguments, int order, Terms out,
) noexcept nogil:
    """For the `block_ranges` of a wrapper, whose support need not be the inner family's."""
    cdef double least = -INFINITY, greatest = INFINITY
    range_rows(
        inner, gathered, Column(above, 1) if above != NULL else Column(&least, 0),
        Column(through, 1) if through != NULL else Column(&greatest, 0), False, rows, arguments, order, out,
    )
