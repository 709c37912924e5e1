"""Climbs between the walls of a link that can leave its parameter's range, by an interior-point method.

A climb starts inside, and a barrier keeps it there (Fiacco and McCormick 1968). If it ends near a wall, the barrier is
lowered by stages, until Newton's step needs none, or the rows that press on the wall have reached it.
"""

from libc.math cimport INFINITY, NAN
from libc.string cimport memcpy

from _likecore.fitting.decide cimport is_limit, is_maximum
from _likecore.fitting.diagnose cimport kind_of_maximum
from _likecore.fitting.record cimport covariance_in, errors_in
from _likecore.model.interface cimport FREE, ON_EDGE, PEAK_ON_EDGE, STALLED, State, has_own_edges
from _likecore.optimize.objective cimport Expansion, value_after
from _likecore.regression.predictors cimport BARRIER_ZONE, WALL_ROUNDING
from _likecore.regression.regression cimport choose_units


cdef double FIRST_BARRIER = 0.02  # it moves the maximum little, yet leaves the probes room between it and the wall
cdef double STAGE = 0.01  # the share of the barrier that each keeps
cdef double LEAST_BARRIER = 1e-11  # which costs about as much in the log-likelihood
cdef double ON_WALL = 1e-8  # the slack at which the stages end, while it still has digits. The rest is extrapolated
cdef double NEAR_WALL = 1e-4  # a row that only just presses on a wall ends at the root of the barrier


cdef double value_at(Climber climber, const double* point) noexcept nogil:
    cdef Expansion there = Expansion(0, NULL, NULL)
    climber.likelihood.evaluate(point, 0, &there)
    return there.value


cdef double nearest(const Walls* walls) noexcept nogil:
    """At the point that was last evaluated."""
    cdef double slack = INFINITY
    for j in range(walls.count):
        slack = min(slack, walls.each[j].nearest)
    return slack


cdef void keep_start(Climber climber, Walls* walls) noexcept nogil:
    """Before a climb with no barrier, which reaches no wall."""
    cdef double* point = climber.parameters.value
    choose_units(climber.likelihood.family, &climber.likelihood.sample, point, climber.likelihood.scratch)
    for i in range(climber.likelihood.size):
        walls.last[i], walls.before[i] = point[i], <int>climber.parameters.state[i]
    for j in range(walls.count):
        walls.each[j].is_reached = False


cdef void return_to_start(Climber climber, const Walls* walls) noexcept nogil:
    for i in range(climber.likelihood.size):
        climber.parameters.value[i], climber.parameters.state[i] = walls.last[i], <State><int>walls.before[i]


cdef void raise_barrier(Climber climber, Walls* walls) noexcept nogil:
    """Also moves the start clear of the walls, or as far inside as can be. If none is inside, the climb finds that."""
    cdef double* point = climber.parameters.value
    choose_units(climber.likelihood.family, &climber.likelihood.sample, point, climber.likelihood.scratch)
    walls.is_climbing, walls.weight, walls.margin, climber.newton.creep = True, FIRST_BARRIER, BARRIER_ZONE, 0
    for j in range(walls.count):
        walls.each[j].is_reached = False
    if value_at(climber, point) > 0:
        if nearest(walls) < 0 or walls.touching:
            climber.likelihood.parameters.release()
        climber.likelihood.adopt_states()
        while walls.margin > STAGE * WALL_ROUNDING:  # walls that meet leave a shortfall of about the margin
            climber.newton.minimize(point, 1e-3, 1e-2)
            # Any point inside falls short by at most the margin in each row.
            if value_at(climber, point) > walls.count * climber.likelihood.sample.rows or nearest(walls) > 0:
                break
            walls.margin *= STAGE
    walls.is_cramped, walls.margin = min(nearest(walls), walls.margin) < NEAR_WALL, 0


cdef void extrapolate(Climber climber, const Walls* walls) noexcept nogil:
    """The maximum moves nearly in proportion to the barrier, so the last stage's move foretells the next."""
    cdef double* point = climber.parameters.value
    cdef const double* before = walls.before
    cdef double value = value_at(climber, point)
    cdef Py_ssize_t touching = walls.touching
    for i in range(climber.likelihood.size):
        climber.trial[i] = point[i] + (STAGE * (point[i] - before[i]) if point[i] != before[i] else 0)
    if value_at(climber, climber.trial) < value and walls.touching <= touching:
        memcpy(point, climber.trial, climber.likelihood.size * sizeof(double))


cdef bint climb_on(Climber climber) noexcept nogil:
    """Another parameter may have been on its edge only for the barrier's sake. What a limit holds stays held."""
    cdef double* point = climber.parameters.value
    for i in range(climber.likelihood.size):
        if climber.parameters.state[i] == ON_EDGE and has_own_edges(climber.parameters.ranges[i]):
            climber.parameters.state[i], climber.likelihood.locked[i] = FREE, False
    climber.stationary = climber.reach_stationary_point()
    value_at(climber, point)
    return climber.stationary


cdef bint peaks_inside(Climber climber, Walls* walls) noexcept nogil:
    """Whether there is a maximum with no barrier. It is not looked for while Newton's step heads for a wall."""
    cdef double* point = climber.parameters.value
    cdef double weight = walls.weight, slack = nearest(walls)
    cdef size_t width = climber.likelihood.size * sizeof(double)
    cdef bint is_found = False
    walls.weight = 0
    climber.likelihood.evaluate(point, 2, &climber.newton.here)
    climber.newton.plan(point, 0)
    cdef Py_ssize_t touching = walls.touching
    cdef double value = value_after(climber.likelihood, point, climber.newton.step, climber.trial)
    if climber.newton.definite and value < INFINITY:
        if nearest(walls) >= min(slack / 2, BARRIER_ZONE) and walls.touching <= touching:
            memcpy(walls.last, point, width)
            is_found = climb_on(climber) and nearest(walls) > ON_WALL and walls.touching <= touching
            if not is_found:
                memcpy(point, walls.last, width)
    walls.weight = weight
    return is_found


cdef Reason follow_to_walls(Climber climber, Walls* walls) noexcept nogil:
    """PEAK_ON_EDGE if a row has reached a wall, STALLED if the way was lost, and otherwise the kind of maximum."""
    cdef double* point = climber.parameters.value
    cdef size_t width = climber.likelihood.size * sizeof(double)
    climber.newton.creep = 0
    memcpy(walls.before, point, width)
    while walls.weight > LEAST_BARRIER and (nearest(walls) > ON_WALL or walls.is_cramped):
        if peaks_inside(climber, walls):
            return kind_of_maximum(climber)
        walls.weight *= STAGE
        memcpy(walls.last, point, width)
        extrapolate(climber, walls)
        memcpy(walls.before, walls.last, width)
        if not (climb_on(climber) or walls.is_cramped):
            return STALLED
    walls.weight = 0
    extrapolate(climber, walls)
    value_at(climber, point)
    for j in range(walls.count):
        walls.each[j].is_reached = walls.each[j].nearest < NEAR_WALL
    return PEAK_ON_EDGE if nearest(walls) < NEAR_WALL else kind_of_maximum(climber)


cdef Reason lower_barrier(Climber climber, Walls* walls, Reason reason, bint height_only) noexcept nogil:
    """After a climb that ended for `reason`. It leaves the height of the likelihood itself."""
    cdef Reason ending
    if not climber.has_joined and climber.newton.here.value < INFINITY:
        value_at(climber, climber.parameters.value)
        if nearest(walls) < BARRIER_ZONE or walls.touching:
            # Where a profile meets the end of what is possible, the first stages have only rounding to climb through.
            walls.is_cramped &= height_only
            if is_maximum(reason) or is_limit(reason) or walls.is_cramped:
                ending = follow_to_walls(climber, walls)
                reason = reason if is_limit(reason) and ending != STALLED else ending
            walls.weight = 0
            climber.newton.here.value = value_at(climber, climber.parameters.value)
    walls.is_climbing = False
    return reason


cdef void blank_errors(const Walls* walls, int size, double* record) noexcept nogil:
    """On a wall, as on any edge, the estimates are not normal."""
    if walls == NULL:
        return
    for j in range(walls.count):
        if not walls.each[j].is_reached:
            continue
        for a in range(walls.each[j].first, walls.each[j].end):
            if errors_in(record, size)[a] == 0:  # it is fixed
                continue
            errors_in(record, size)[a] = NAN
            for b in range(size):
                covariance_in(record, size)[a * size + b] = covariance_in(record, size)[b * size + a] = NAN
