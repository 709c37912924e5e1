from _likecore.family cimport Family, Parameters, Review, Sample


cdef bint find_start(Family part, bint can_spike, Sample* sample, Parameters* parameters) noexcept nogil
cdef Review review_maximum(
    Family part, bint can_spike, Sample* sample, Parameters* parameters, bint confirmed
) noexcept nogil
