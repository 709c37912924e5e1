from _likecore.base.columns cimport Column
from _likecore.base.workspace cimport Workspace


cdef struct View:
    # A C-contiguous array of up to two axes. Missing axes count as length 1, from the left.
    void* data
    Py_ssize_t height, width
    bint integers


cdef View view_of(array, bint allow_integers) except *
cdef double* doubles_of(array, Py_ssize_t size) except NULL
cdef Column* columns_of(Workspace workspace, arrays, int count, Py_ssize_t rows) except NULL
