from _likecore.fitting.climb cimport Climber
from _likecore.model.interface cimport Reason, Workspace


cdef struct Limit:
    # In steps.
    double* travel  # from the start
    double* length  # over which a coordinate must be flat to count as such
    double* weight  # the curvature at the start, which makes coordinates comparable
    bint* is_flat
    int dimension  # how many are
    bint falls_beyond  # or rounding makes it seem so
    # In the parameters.
    double* direction  # the part of the travel that is flat
    double* last_point
    double* last_move  # of those that gained
    double* freedom  # how far each can move along the flat directions


cdef inline Limit new_limit(Workspace workspace, int size) except *:
    cdef Limit limit
    limit.travel, limit.length, limit.weight = workspace.doubles(size), workspace.doubles(size), workspace.doubles(size)
    limit.direction, limit.freedom = workspace.doubles(size), workspace.doubles(size)
    limit.last_point, limit.is_flat = workspace.doubles(size), <bint*>workspace.take(size, sizeof(bint))
    limit.last_move, limit.dimension, limit.falls_beyond = workspace.doubles(size), 0, False
    return limit


cdef Reason find_limit(Climber climber, Limit* limit) noexcept nogil
cdef void write_limit(Climber climber, const Limit* limit, Reason reason, double* record) noexcept nogil
cdef bint peaks_along_ridge(Climber climber, Limit* limit) noexcept nogil
