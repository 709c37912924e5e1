cdef enum:
    # They follow the vector operations of kernels.h, in the order of SCALAR_OPERATIONS.
    FIRST_SCALAR = 16
    POWER = 38
    CALL = 39
    FIRST_ROW = 40
    SUM = 41  # over the rows, of weight * a * b


cdef double apply_scalar(int operation, double x) noexcept nogil
