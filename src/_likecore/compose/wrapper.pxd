from _likecore.model.interface cimport ON_EDGE, Family, Hints, Parameters, Sample, Start, Support


cdef class Wrapper(Family):
    cdef int wrap(self, Family inner, Support support, tuple slots, tuple constants) except -1


cdef class WrapperHints(Hints):
    cdef Family inner

    cdef Start start_inner(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil


cdef inline bint is_degenerate(Family family, const Parameters* parameters) noexcept nogil:
    """After the family's start: whether the data are all at one end of the support, so that its mean is too."""
    return family.mean_index >= 0 and parameters.state[family.mean_index] == ON_EDGE
