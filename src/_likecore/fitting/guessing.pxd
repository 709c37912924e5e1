from _likecore.fitting.likelihood cimport Likelihood


cdef enum:
    GUESSES = 5


cdef void guess(Likelihood likelihood, const double* user_start, int attempt) noexcept nogil
