from _likecore.model.interface cimport Family, Parameters, Sample


cdef void shift_boundaries(Family part, Sample* sample, Parameters* parameters) noexcept nogil
