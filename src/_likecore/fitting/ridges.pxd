from _likecore.fitting.climb cimport Climber
from _likecore.fitting.limit cimport Limit


cdef bint has_hidden_peak(Climber climber, Limit* limit) noexcept nogil
cdef bint extrapolate_limit(Climber climber, Limit* limit) noexcept nogil
cdef void find_settling(Climber climber, Limit* limit) noexcept nogil
