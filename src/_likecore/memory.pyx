from libc.stdlib cimport free, malloc


cdef class Arena:
    """Uninitialised scratch memory that lives as long as this object."""

    cdef void* take(self, size_t size) except NULL:
        # The header links the blocks, and is two pointers long to keep malloc's alignment.
        cdef void** block = <void**>malloc(size + 2 * sizeof(void*))
        if block == NULL:
            raise MemoryError(f"could not allocate {size} bytes of scratch memory")
        block[0] = self.blocks
        self.blocks = block
        return block + 2

    cdef double* doubles(self, size_t count) except NULL:
        return <double*>self.take(count * sizeof(double))

    def __dealloc__(self):
        cdef void** block
        while self.blocks != NULL:
            block = self.blocks
            self.blocks = <void**>block[0]
            free(block)
