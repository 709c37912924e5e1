cdef class Interrupt:
    cdef volatile bint requested
    cdef object failure

    cdef void fail(self, error) noexcept
    cdef int raise_failure(self) except -1
    cdef void clear(self) noexcept
