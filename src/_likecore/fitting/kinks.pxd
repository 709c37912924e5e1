from _likecore.fitting.climb cimport Climber
from _likecore.model.interface cimport Reason


cdef Reason settle_on_kinks(Climber climber, double* room) noexcept nogil
cdef bint follows_end_of_support(Climber climber) noexcept nogil
