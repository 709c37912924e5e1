from _likecore.base.tolerances cimport THIN_SPIKE_ROWS
from _likecore.model.interface cimport Family, Parameters, Reason, Sample


cdef double CHANCE_ROWS

cdef bint are_interchangeable(Family part, int components, const Parameters* parameters, int a, int b) noexcept nogil
cdef double narrowness_of_rest(Family part, const Sample* sample, int c) noexcept nogil
cdef bint has_spike(Family part, const Sample* sample) noexcept nogil
cdef void keep_start(Family part, const Sample* sample, const Parameters* parameters) noexcept nogil
cdef Reason review_mixture(Family part, Sample* sample, Parameters* parameters) noexcept nogil


cdef inline double few_rows(Family part) noexcept nogil:
    return THIN_SPIKE_ROWS * (part.width + 1) - 0.5  # so that whole rows are never borderline
