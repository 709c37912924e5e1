from _likecore.data.sample cimport Sample
from _likecore.model.family cimport Family
from _likecore.model.hints cimport Start
from _likecore.model.parameters cimport Parameters


cdef enum:
    CANDIDATES = 10


cdef struct Sizes:
    double mean, spread, low, high


cdef Sizes sizes_of(Family family, const Sample* sample) noexcept nogil
cdef double candidate(Family family, int index, Sizes sizes, int number) noexcept nogil
cdef Start finite_start(Family family, Sample* sample, Parameters* parameters) noexcept nogil
cdef void guess_plainly(Family family, const Sample* sample, Parameters* parameters) noexcept nogil
