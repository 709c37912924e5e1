cdef enum Ending:
    # How a minimisation of a user's function ended. The order is that of the public `status`.
    MINIMUM
    OUT_OF_ITERATIONS
    STALLED
    PLATEAU
    UNBOUNDED
    UNDEFINED_NEARBY
    CALLED_OFF
    SETTLED
    RAISED
    UNDECIDED
