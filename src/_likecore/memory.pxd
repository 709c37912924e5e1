cdef class Arena:
    cdef void** blocks

    cdef void* take(self, size_t size) except NULL
    cdef double* doubles(self, size_t count) except NULL
