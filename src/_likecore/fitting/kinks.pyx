"""Maxima at which a formula is not smooth: a kink, as a Laplace location has, or an end of the support."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport (
    FLAT_UNITS, KINK_MARGIN, KINK_PRECISION, LEAST_GAIN, MOST_KINKED_PARAMETERS, POLE_CURVATURE, POLE_LOSS,
    POLE_NEARNESS, RUNAWAY_FACTOR,
)
from _likecore.fitting.probes cimport has_run_away
from _likecore.model.interface cimport MOVED, NOTHING_FOUND, ON_EDGE, PEAK_ON_EDGE, SPIKE, STALLED, Parameters
from _likecore.optimize.objective cimport noise_in, value_after


cdef enum Profile:
    # Of the log-likelihood along one coordinate.
    SMOOTH
    KINKED
    INFINITE_AT_END  # of the support, where the density has a pole


cdef double LONGEST_STEP = 1e150


cdef enum:
    AGREEING = 3  # searches that must end at the same height
    MOST_SEARCHES = 10
    RESTART_PLACES = 13  # on the way back from the best point. There are enough for each search to have its own


cdef double loss_from(Climber climber, int index, double length) noexcept nogil:
    """A step in one coordinate. The point that it reaches is left in `trial`."""
    memset(climber.step, 0, climber.likelihood.size * sizeof(double))
    climber.step[index] = length
    cdef double value = value_after(climber.likelihood, climber.parameters.value, climber.step, climber.trial)
    return value - climber.newton.here.value


cdef inline double bend_over(Climber climber, int index, double length) noexcept nogil:
    return loss_from(climber, index, length) + loss_from(climber, index, -length)


cdef inline double least_step(Climber climber, int index) noexcept nogil:
    return max(64 * climber.likelihood.resolution(climber.parameters.value, index), 1 / LONGEST_STEP)


cdef Profile profile_of(Climber climber, int index, double* visible) noexcept nogil:
    """Second differences grow with the square of the step, unless there is a kink. `visible` is where they show."""
    cdef double length = least_step(climber, index), bend = 0
    cdef double noise = noise_in(climber.likelihood, climber.newton.here.value)
    cdef double least = KINK_MARGIN * max(noise, climber.likelihood.rounding_at(climber.parameters.value))
    while not fabs(bend) > least and length < LONGEST_STEP:
        length *= 8
        bend = bend_over(climber, index, length)
    visible[0] = length
    if bend == INFINITY:
        loss = min(loss_from(climber, index, 64 * length), loss_from(climber, index, -64 * length))
        slope = fabs(climber.newton.here.gradient[index]) * 64 * length
        return INFINITE_AT_END if loss > POLE_LOSS and loss < slope / 4 else KINKED
    bend = bend_over(climber, index, 4 * length)
    return KINKED if 3.5 * bend < bend_over(climber, index, 16 * length) < 8 * bend else SMOOTH


cdef double level_extent(Climber climber, int index, double sign) noexcept nogil:
    """How far the likelihood stays exactly level. Infinite if it does for good."""
    cdef double noise = noise_in(climber.likelihood, climber.newton.here.value)
    cdef double inside = 0, outside = least_step(climber, index)
    while fabs(loss_from(climber, index, sign * outside)) <= noise:
        inside, outside = outside, 8 * outside
        if outside > min(LONGEST_STEP, FLAT_UNITS * climber.likelihood.reach[index]):
            return INFINITY
    for _ in range(50):
        middle = (inside + outside) / 2
        if fabs(loss_from(climber, index, sign * middle)) <= noise:
            inside = middle
        else:
            outside = middle
    return inside


cdef inline bint is_straight(Climber climber, int index) noexcept nogil:
    return climber.newton.here.hessian[index * climber.likelihood.size + index] == 0


cdef bint centre_between_kinks(Climber climber, int index) noexcept nogil:
    """Where the top is level, as between two middle values, its midpoint is taken."""
    cdef double back = level_extent(climber, index, -1), forth = level_extent(climber, index, 1)
    if not back + forth < INFINITY:
        return False
    cdef double beyond = (back + forth) / 1000
    cdef double fall = min(loss_from(climber, index, forth + beyond), loss_from(climber, index, -back - beyond))
    if not fall > KINK_MARGIN * noise_in(climber.likelihood, climber.newton.here.value):
        return False  # a formula that has only underflowed falls off gently
    if not loss_from(climber, index, (forth - back) / 2) < INFINITY:
        return False  # a top so narrow is only the rounding at a wall
    memcpy(climber.parameters.value, climber.trial, climber.likelihood.size * sizeof(double))
    return True


cdef double clear_step(Climber climber, int index, double length) noexcept nogil:
    """From `length` up, the first that changes the likelihood clearly on both sides."""
    while length < LONGEST_STEP:
        if min(fabs(loss_from(climber, index, length)), fabs(loss_from(climber, index, -length))) > 0.01:
            return length
        length *= 4
    return 1


cdef Reason look_for_kinks(Climber climber) noexcept nogil:
    """SPIKE, PEAK_ON_EDGE if there may be a kink, or else NOTHING_FOUND. Sizes the simplex on the way."""
    cdef Reason found = NOTHING_FOUND
    cdef double visible
    for i in range(climber.likelihood.size):
        if climber.likelihood.locked[i]:
            continue
        profile = profile_of(climber, i, &visible)
        if profile == INFINITE_AT_END:
            return SPIKE
        if profile == KINKED or (is_straight(climber, i) and visible < LONGEST_STEP):
            found = PEAK_ON_EDGE
        climber.simplex.spread[i] = clear_step(climber, i, visible)
    return found


cdef void measure_spread(Climber climber) noexcept nogil:
    climber.likelihood.evaluate(climber.parameters.value, 0, &climber.newton.here)
    for i in range(climber.likelihood.size):
        climber.simplex.spread[i] = clear_step(climber, i, least_step(climber, i))


cdef void search_by_values(Climber climber, bint is_thorough) noexcept nogil:
    if is_thorough:
        measure_spread(climber)
        climber.evolution.minimize(climber.parameters.value, climber.simplex.spread)
    measure_spread(climber)
    climber.simplex.minimize(climber.parameters.value, KINK_PRECISION)
    climber.likelihood.evaluate(climber.parameters.value, 0, &climber.newton.here)


cdef bint find_top(Climber climber, double* best) noexcept nogil:
    """A search can stick anywhere on a kink or a wall. So the top counts once others, begun apart, return to it.

    A simplex is quick, but sticks where several walls meet. If the first ones disagree, a population takes over.
    """
    cdef double* point = climber.parameters.value
    cdef int size = climber.likelihood.size, agreed = 0
    cdef double lowest = INFINITY
    for turn in range(MOST_SEARCHES):
        search_by_values(climber, turn >= AGREEING)
        if climber.newton.here.value < lowest + LEAST_GAIN:
            agreed = agreed + 1 if climber.newton.here.value > lowest - LEAST_GAIN else 1
        if climber.newton.here.value < lowest:
            lowest = climber.newton.here.value
            memcpy(best, point, size * sizeof(double))
        if agreed == AGREEING or lowest == INFINITY:
            break
        if climber.likelihood.interrupt.requested or is_on_spike(climber):
            break
        climber.likelihood.parameters.step_between(best, climber.origin, climber.step)
        for i in range(size):
            climber.step[i] *= 0.7 ** (1 + (5 * turn) % RESTART_PLACES)
        climber.likelihood.move(best, climber.step, point)
    if lowest < INFINITY:
        memcpy(point, best, size * sizeof(double))
    climber.likelihood.evaluate(point, 2, &climber.newton.here)
    return agreed == AGREEING


cdef bint is_beside_pole(Climber climber) noexcept nogil:
    """Where the density's power at its end is just 0, as a generalised Pareto's is at -1, only curvature shows it."""
    cdef int size = climber.likelihood.size
    cdef const double* spread = climber.simplex.spread
    for i in range(size):
        if climber.likelihood.locked[i] or bend_over(climber, i, spread[i]) < INFINITY:
            continue
        for j in range(size):
            bend = climber.newton.here.hessian[i * size + j] * spread[i] * spread[j]
            if not climber.likelihood.locked[j] and not fabs(bend) < POLE_CURVATURE:
                return True
    return False


cdef bint is_on_spike(Climber climber) noexcept nogil:
    climber.likelihood.evaluate(climber.parameters.value, 2, &climber.newton.here)
    return look_for_kinks(climber) == SPIKE or is_beside_pole(climber)


cdef Reason settle_on_kinks(Climber climber, double* room) noexcept nogil:
    """For a climb that did not end at a smooth peak. MOVED if it can go on, SPIKE, STALLED, or else NOTHING_FOUND.

    A search by values finds the top. The parameters in which that is a kink are then held, as on an edge.
    """
    cdef Parameters* parameters = climber.parameters
    cdef double before = climber.newton.here.value, visible
    cdef bint any_kinked = False
    if not climber.likelihood.family.may_have_kinks:
        return NOTHING_FOUND
    cdef Reason found = look_for_kinks(climber)
    if found == PEAK_ON_EDGE and is_beside_pole(climber):
        return SPIKE
    if found != PEAK_ON_EDGE or climber.likelihood.size > MOST_KINKED_PARAMETERS:
        return found if found == SPIKE else NOTHING_FOUND
    cdef bint is_top = find_top(climber, room)
    if has_run_away(climber, RUNAWAY_FACTOR):  # towards a step function, whose jump is no kink
        return MOVED
    if is_on_spike(climber):
        return SPIKE
    if not is_top:
        return STALLED
    for i in range(climber.likelihood.size):
        if climber.likelihood.locked[i]:
            continue
        if (is_straight(climber, i) and centre_between_kinks(climber, i)) or profile_of(climber, i, &visible) == KINKED:
            parameters.state[i], any_kinked = ON_EDGE, True
    return MOVED if any_kinked or climber.newton.here.value < before - LEAST_GAIN else NOTHING_FOUND


cdef bint follows_end_of_support(Climber climber) noexcept nogil:
    """For a climb that goes on gaining: whether the support ends a tiny share of its travel away, as beside a pole."""
    cdef double* travel = climber.newton.scratch
    if not climber.likelihood.family.may_have_kinks:
        return False
    climber.likelihood.parameters.step_between(climber.origin, climber.parameters.value, travel)
    for i in range(climber.likelihood.size):
        if bend_over(climber, i, POLE_NEARNESS * travel[i]) == INFINITY:
            return True
    return False
