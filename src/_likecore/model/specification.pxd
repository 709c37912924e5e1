from libc.math cimport INFINITY, fabs

from _likecore.base.workspace cimport Workspace


cpdef enum Support:
    REAL_LINE
    POSITIVE_LINE
    HALF_LINE  # with 0
    UNIT_LINE  # strictly between 0 and 1
    COUNTS
    INTERVALS  # an observation is two ends, which `admits` judges


cpdef enum Role:
    # What a parameter or a known constant is to its family, as far as the core needs to know.
    OTHER
    MEAN  # on an edge of its range, it puts all the mass at that end of the support
    LOCATION  # adding to it adds as much to x
    SCALE_OF_X  # with any location, it carries the data's unit
    SUPPORT_START
    SUPPORT_END
    NUMBER_OF_TRIALS


cdef enum Range:
    REAL
    POSITIVE
    POSITIVE_OR_INFINITE  # only a family's own start can put it at infinity
    CORRELATION  # open, from -1 to 1
    NONNEGATIVE  # this and the rest are closed
    BOUNDED  # by the family's own `low` and `high`
    UNIT
    SHARE  # one of a group that sums to 1


cdef class Specification:
    cdef readonly object declaration
    cdef Workspace memory
    cdef Support support
    cdef readonly int n_parameters, n_known, width
    cdef int n_limits  # the leading known constants, on which alone the support can depend
    cdef Range* ranges
    cdef double* low
    cdef double* high
    cdef bint has_shares
    cdef int* groups  # for a SHARE, the index of its group's first parameter; or -1
    cdef int mean_index, location_index, scale_index, start_index, end_index  # of the parameter with each role, or -1
    cdef int known_start, known_end, trials_index  # of the first known constant with each role, or -1

    cdef int declare(self, declaration) except -1


cdef inline bint is_closed(Range kind) noexcept nogil:
    return kind >= NONNEGATIVE


cdef inline bint is_logarithmic(Range kind) noexcept nogil:
    return kind == POSITIVE or kind == POSITIVE_OR_INFINITE


cdef inline bint is_within(Range kind, double low, double high, double value) noexcept nogil:
    if is_closed(kind):
        return low <= value <= high and fabs(value) < INFINITY
    return low < value and (value < high or kind == POSITIVE_OR_INFINITE)


cdef inline bint is_inside(Specification family, int index, double value) noexcept nogil:
    return is_within(family.ranges[index], family.low[index], family.high[index], value)


cdef inline bint has_own_edges(Range kind) noexcept nogil:
    return is_closed(kind) and kind != SHARE
