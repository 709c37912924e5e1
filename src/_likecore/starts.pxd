from _likecore.family cimport Family, Parameters, Sample


cdef enum:
    CANDIDATES = 10


cdef struct Sizes:
    double mean, spread, low


cdef Sizes sizes_of(Family family, const Sample* sample) noexcept nogil
cdef double candidate(Family family, int index, Sizes sizes, int number) noexcept nogil
cdef bint finite_start(Family family, Sample* sample, Parameters* parameters) noexcept nogil
cdef void guess_plainly(Family family, const Sample* sample, Parameters* parameters) noexcept nogil
