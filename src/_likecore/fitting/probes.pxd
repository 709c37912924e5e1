from _likecore.fitting.climb cimport Climber
from _likecore.model.interface cimport Reason


cdef bint rides_into_spike(Climber climber) noexcept nogil
cdef bint is_peak(Climber climber) noexcept nogil
cdef bint is_level(Climber climber) noexcept nogil
cdef bint has_run_away(Climber climber, double factor) noexcept nogil
cdef bint has_predictor_run_away(Climber climber, double factor) noexcept nogil
cdef bint finish_on_edge(Climber climber) noexcept nogil
cdef bint leave_infinity(Climber climber) noexcept nogil
cdef Reason probe_edges(Climber climber) noexcept nogil
