from _likecore.family cimport Family, Parameters, Review, Sample


cdef void collect_starts(Family part, bint can_spike, Sample* sample, Parameters* parameters, bint again) noexcept nogil
cdef bint next_start(Family part, Sample* sample, Parameters* parameters) noexcept nogil
cdef Review review_maximum(
    Family part, bint can_spike, Sample* sample, Parameters* parameters, bint confirmed
) noexcept nogil
