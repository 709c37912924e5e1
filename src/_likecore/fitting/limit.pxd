from _likecore.fitting.climb cimport Climber
from _likecore.model.interface cimport Reason, State, Workspace


cdef struct Bookmark:
    # A place to come back to, after a walk along a ridge.
    double* point
    State* states
    bint* locked


cdef struct Limit:
    # In steps.
    double* travel  # from the start
    double* flat_travel  # its part along the flat directions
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
    double* settled  # the finite value that each tends to along them, or NaN
    double* passed  # a point on the ridge
    Bookmark mark


cdef inline Limit new_limit(Workspace workspace, int size) except *:
    cdef Limit limit
    limit.travel, limit.length, limit.weight = workspace.doubles(size), workspace.doubles(size), workspace.doubles(size)
    limit.direction, limit.freedom = workspace.doubles(size), workspace.doubles(size)
    limit.last_point, limit.is_flat = workspace.doubles(size), <bint*>workspace.take(size, sizeof(bint))
    limit.last_move, limit.dimension, limit.falls_beyond = workspace.doubles(size), 0, False
    cdef double* room = workspace.doubles(4 * size)
    limit.flat_travel, limit.settled, limit.passed = room, room + size, room + 2 * size
    limit.mark.point, limit.mark.states = room + 3 * size, <State*>workspace.take(size, sizeof(State))
    limit.mark.locked = <bint*>workspace.take(size, sizeof(bint))
    return limit


cdef Reason find_limit(Climber climber, Limit* limit) noexcept nogil
cdef void write_limit(Climber climber, const Limit* limit, Reason reason, double* record) noexcept nogil
cdef bint peaks_along_ridge(Climber climber, Limit* limit) noexcept nogil
cdef void find_flat_step(Climber climber, int index, double length, double* step) noexcept nogil
cdef void take_as_flat(Climber climber, Limit* limit, int index) noexcept nogil
