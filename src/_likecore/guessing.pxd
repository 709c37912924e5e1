from _likecore.family cimport Family, Parameters, Sample
from _likecore.likelihood cimport Likelihood


cdef enum:
    GUESSES = 4


cdef void guess(Likelihood likelihood, const double* user_start, int attempt) noexcept nogil
cdef bint finite_start(Family family, Sample* sample, Parameters* parameters) noexcept nogil
cdef void guess_plainly(Family family, const Sample* sample, Parameters* parameters) noexcept nogil
