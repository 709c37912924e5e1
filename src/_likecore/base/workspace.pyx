cimport cython
from libc.stdlib cimport free, malloc


cdef extern from *:
    """
    #ifdef __SANITIZE_ADDRESS__
    #define LIKECORE_PAGE 0
    #else
    #define LIKECORE_PAGE 8192
    #endif
    """
    const size_t PAGE "LIKECORE_PAGE"  # small arrays share a block this large, unless each is to be checked alone


cdef enum:
    LINE = 64  # the bytes in a line of the cache, and in the widest vector


@cython.final
cdef class Workspace:
    """Hands out uninitialised arrays that live as long as it does. All memory is taken before the GIL is let go.

    Each array is aligned to a whole vector and padded to whole vectors, so a kernel may use the spare lanes.
    """

    cdef void* take(self, size_t count, size_t size) except NULL:
        cdef size_t length = (count * size + LINE - 1) // LINE * LINE
        cdef void** block
        if length > self.room or self.blocks == NULL:
            block = <void**>malloc(max(length, PAGE) + LINE)
            if block == NULL:
                raise MemoryError(f"could not allocate {length} bytes of scratch memory")
            block[0], self.blocks = self.blocks, block
            self.unused, self.room = <char*>block + LINE - <size_t>block % LINE, max(length, PAGE)
        self.unused += length
        self.room -= length
        return self.unused - length

    cdef double* doubles(self, size_t count) except NULL:
        return <double*>self.take(count, sizeof(double))

    def __dealloc__(self):
        cdef void** block
        while self.blocks != NULL:
            block = self.blocks
            self.blocks = <void**>block[0]
            free(block)
