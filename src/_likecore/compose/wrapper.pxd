from _likecore.family cimport Family, Parameters, Sample, Support, Verdict


cdef class Wrapper(Family):
    cdef size_t own_scratch  # where this family's part of the scratch begins

    cdef int wrap(self, Family inner, Support support, extra_ranges, int extra_known, size_t extra_scratch) except -1
    cdef Verdict start_inner(self, Sample* sample, int attempt, Parameters* parameters) noexcept nogil
