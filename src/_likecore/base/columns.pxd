"""An argument over a block of rows."""

from _likecore.base.workspace cimport Workspace


cdef struct Column:
    const double* data
    Py_ssize_t stride  # 0 when all rows share one value


cdef inline double at(Column column, Py_ssize_t row) noexcept nogil:
    return column.data[row * column.stride]


cdef inline Column* new_columns(Workspace workspace, int count) except NULL:
    return <Column*>workspace.take(count, sizeof(Column))


cdef inline void advance_columns(const Column* columns, int count, Py_ssize_t rows, Column* out) noexcept nogil:
    for index in range(count):
        out[index] = Column(columns[index].data + rows * columns[index].stride, columns[index].stride)


cdef inline void share_columns(const double* values, int count, Column* out) noexcept nogil:
    for index in range(count):
        out[index] = Column(values + index, 0)


cdef inline bint load_row(const Column* columns, int count, Py_ssize_t row, double* values) noexcept nogil:
    """True for row 0, and wherever the values differ from those of the row before."""
    cdef bint changed = row == 0
    for index in range(count):
        changed = changed or values[index] != at(columns[index], row)
        values[index] = at(columns[index], row)
    return changed
