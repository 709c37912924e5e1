from _likecore.model.interface cimport Family, Parameters, Sample


cdef void place_last_components(Family part, Sample* sample, Parameters* parameters, int last) noexcept nogil
cdef void move_each_component(Family part, Sample* sample, Parameters* parameters, bint are_alike) noexcept nogil
