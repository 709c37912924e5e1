cdef class Arena:
    cdef void** blocks

    cdef void* take(self, size_t size) except NULL
    cdef double* doubles(self, size_t count) except NULL


cdef inline double* carve(double** memory, size_t doubles) noexcept nogil:
    """The next `doubles` of a block that is being shared out."""
    memory[0] += doubles
    return memory[0] - doubles


cdef inline double* aligned(double* memory) noexcept nogil:
    """At most seven doubles further on, where no vector crosses a line of the cache."""
    return memory + (-(<size_t>memory // sizeof(double)) & 7)
