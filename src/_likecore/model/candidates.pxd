from _likecore.data.sample cimport Sample
from _likecore.model.family cimport Family
from _likecore.model.hints cimport Start
from _likecore.model.parameters cimport Parameters


cdef enum:
    PLAIN_CANDIDATES = 11
    CANDIDATES = 14  # the last ones come from a known constant


cdef struct Sizes:
    double mean, spread, low, high
    double known_mean, known_spread  # of a constant that varies over the rows, such as a time or a dose
    int count  # of the candidates


cdef Sizes sizes_of(Family family, const Sample* sample) noexcept nogil
cdef void add_known_sizes(Family family, const Sample* sample, int turn, Sizes* sizes) noexcept nogil
cdef double candidate(Family family, int index, Sizes sizes, int number) noexcept nogil
cdef Start finite_start(Family family, Sample* sample, Parameters* parameters) noexcept nogil
cdef void guess_plainly(Family family, const Sample* sample, Parameters* parameters) noexcept nogil
