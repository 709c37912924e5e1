from _likecore.fitting.climb cimport Climber


cdef enum:
    GUESSES = 7


cdef void guess(Climber climber, const double* user_start, int attempt, double* room) noexcept nogil
