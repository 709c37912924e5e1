cdef enum:
    # They follow the vector operations of kernels.h, in the order of SCALAR_OPERATIONS.
    FIRST_SCALAR = 17
    POWER = 39
    CALL = 40
    ANCHOR = 41  # the first moderate positive value in the block, or 1
    SUM = 42  # over the rows, of weight * a * b * c


cdef double apply_scalar(int operation, double x) noexcept nogil
