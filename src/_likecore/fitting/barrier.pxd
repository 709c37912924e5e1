from _likecore.fitting.climb cimport Climber
from _likecore.model.interface cimport Reason
from _likecore.regression.predictors cimport Walls


cdef void keep_start(Climber climber, Walls* walls) noexcept nogil
cdef void return_to_start(Climber climber, const Walls* walls) noexcept nogil
cdef void raise_barrier(Climber climber, Walls* walls) noexcept nogil
cdef Reason lower_barrier(Climber climber, Walls* walls, Reason reason, bint height_only) noexcept nogil
cdef void blank_errors(const Walls* walls, int size, double* record) noexcept nogil
