cimport cython

from _likecore.model.interface cimport Column, Sample


cdef enum:
    TABLE_COST = 128  # in rows: a table has a design of its own, not the batch's, and a rougher start


@cython.final
cdef class Grouper:
    cdef int n_known
    cdef Py_ssize_t count  # of the groups; 0 if there are too many
    cdef bint is_shared  # they were found in columns that the whole batch has
    cdef double* group_of_row
    cdef Py_ssize_t* first_rows
    cdef int* slots  # of a hash table, each with a group or -1
    cdef double* cell_of_row
    cdef double* known_values
    cdef Column* known

    cdef void find_groups(self, const Sample* sample) noexcept nogil
    cdef bint number_cells(self, const Sample* sample, Py_ssize_t most, Sample* cells) noexcept nogil
    cdef void adopt_cells(self, Py_ssize_t count, double* cells, const double* weights, Sample* sample) noexcept nogil
