from _likecore.model.interface cimport Family, Parameters, Reason, Sample


cdef bint are_interchangeable(Family part, int components, const Parameters* parameters, int a, int b) noexcept nogil
cdef bint has_narrow_component(Family part, double few_rows, const Sample* sample) noexcept nogil
cdef bint has_spike(Family part, bint can_spike, const Sample* sample) noexcept nogil
cdef bint keeps_labels(Family part, const Sample* sample, const Parameters* parameters) noexcept nogil
cdef Reason review_mixture(Family part, bint can_spike, Sample* sample, Parameters* parameters) noexcept nogil
