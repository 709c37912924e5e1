cimport cython


@cython.final
cdef class Workspace:
    cdef void** blocks  # each begins with a pointer to the one before
    cdef char* unused
    cdef size_t room

    cdef void* take(self, size_t count, size_t size) except NULL
    cdef double* doubles(self, size_t count) except NULL
