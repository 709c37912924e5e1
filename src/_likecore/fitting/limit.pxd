from _likecore.fitting.climb cimport Climber
from _likecore.model.interface cimport Reason, Workspace


cdef struct Limit:
    # In steps.
    double* travel  # from the start
    double* length  # over which a coordinate must be flat to count as such
    double* weight  # the curvature at the start, which makes coordinates comparable
    bint* is_flat
    int dimension  # how many are
    # In the parameters.
    double* direction  # the part of the travel that is flat
    double* freedom  # how far each can move along the flat directions


cdef inline Limit new_limit(Workspace workspace, int size) except *:
    cdef bint* is_flat = <bint*>workspace.take(size, sizeof(bint))
    cdef double* room = workspace.doubles(5 * size)
    return Limit(room, room + size, room + 4 * size, is_flat, 0, room + 2 * size, room + 3 * size)


cdef Reason find_limit(Climber climber, Limit* limit) noexcept nogil
cdef void write_limit(Climber climber, const Limit* limit, Reason reason, double* record) noexcept nogil
