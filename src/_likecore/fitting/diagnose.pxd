from _likecore.fitting.climb cimport Climber
from _likecore.fitting.limit cimport Limit
from _likecore.model.interface cimport Reason


cdef Reason diagnose(Climber climber, Limit* limit, bint height_only) noexcept nogil
cdef Reason diagnose_closed_form(Climber climber) noexcept nogil
cdef Reason accept_if_level(Climber climber, Reason reason) noexcept nogil
cdef Reason kind_of_maximum(Climber climber) noexcept nogil
