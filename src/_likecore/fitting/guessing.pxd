from _likecore.fitting.likelihood cimport Likelihood


cdef enum:
    GUESSES = 7


cdef void guess(Likelihood likelihood, const double* user_start, int attempt, double* room) noexcept nogil
