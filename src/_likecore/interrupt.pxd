cdef class Interrupt:
    cdef volatile bint requested
