"""Walks along a ridge, with its coordinate held and the rest fitted, to see what doubles hide from a climb."""

from libc.math cimport INFINITY, NAN, copysign, exp, fabs, isnan, log
from libc.string cimport memcpy

from _likecore.base.tolerances cimport CLEAR_LOSS, FLAT_CURVATURE, LINK_REACH, MOST_ROUNDING, NEAR_PEAK
from _likecore.fitting.limit cimport Bookmark, find_flat_step, take_as_flat
from _likecore.fitting.probes cimport has_predictor_run_away, is_peak
from _likecore.model.interface cimport FREE, IN_STEPS, NONNEGATIVE, POSITIVE, REAL, Parameters, State, is_logarithmic
from _likecore.numerics.special cimport log_ratio


cdef enum:
    MOST_STRIDES = 30  # of two units, which cross all the shapes that doubles resolve
    NODES = 7  # of an extrapolation


cdef double DATA_ROUNDINGS = 4  # data that miss a fit by fewer may have been computed from it
cdef double NODE_RATIO = 1.3
cdef double NEAR_OVERFLOW = 1e100
cdef double RETREAT = 2.5  # the logarithm of the greatest double, over this, is that of one whose square is a double
cdef double SETTLING_RATIO = 0.8  # of one move to the last. For a logarithm, which runs off slowest, it is 0.87


cdef void mark(Climber climber, Bookmark* place) noexcept nogil:
    cdef int size = climber.likelihood.size
    memcpy(place.point, climber.parameters.value, size * sizeof(double))
    memcpy(place.states, climber.parameters.state, size * sizeof(State))
    memcpy(place.locked, climber.likelihood.locked, size * sizeof(bint))


cdef void go_back(Climber climber, const Bookmark* place) noexcept nogil:
    cdef int size = climber.likelihood.size
    memcpy(climber.parameters.value, place.point, size * sizeof(double))
    memcpy(climber.parameters.state, place.states, size * sizeof(State))
    memcpy(climber.likelihood.locked, place.locked, size * sizeof(bint))
    climber.likelihood.evaluate(place.point, 2, &climber.newton.here)
    climber.newton.plan(place.point, 0)


cdef bint walk(Climber climber, const double* step) noexcept nogil:
    """False unless what is free has a stationary point there."""
    memcpy(climber.trial, climber.parameters.value, climber.likelihood.size * sizeof(double))
    climber.likelihood.move(climber.trial, step, climber.parameters.value)
    return climber.reach_stationary_point()


cdef bint stride(Climber climber, int index, double units) noexcept nogil:
    """Along a held coordinate that has a link."""
    find_flat_step(climber, index, units * climber.likelihood.reach[index] / LINK_REACH, climber.step)
    return walk(climber, climber.step)


cdef bint hold_only(Climber climber, const Bookmark* place, int index) noexcept nogil:
    """Goes back, and holds that coordinate. False if it is not a free one with a link."""
    go_back(climber, place)
    for i in range(climber.likelihood.size):
        climber.likelihood.locked[i] = i == index or climber.parameters.state[i] != FREE
    return climber.parameters.state[index] == FREE and climber.likelihood.reach[index] < INFINITY


cdef double height_in_doubt(Climber climber) noexcept nogil:
    """How much higher the ridge could be, where rounding keeps the others off its crest. NaN if they are far off."""
    cdef double rounding = DATA_ROUNDINGS * climber.coarseness()
    cdef double distance = climber.newton.distance(climber.parameters.value)
    return (distance + rounding) ** 2 if climber.newton.definite and distance < NEAR_PEAK + rounding else NAN


cdef bint falls_towards(Climber climber, int index, double sign) noexcept nogil:
    """Whether the ridge falls on that side, by more than the rounding of the others could cause."""
    climber.reach_stationary_point()
    if isnan(height_in_doubt(climber)):
        return False
    for _ in range(MOST_STRIDES):
        before = climber.newton.here.value
        stride(climber, index, 2 * sign)
        fall, doubt = climber.newton.here.value - before, height_in_doubt(climber)
        if isnan(doubt) or not FLAT_CURVATURE < fabs(fall) < INFINITY:
            return False
        if fall > MOST_ROUNDING + doubt:
            return True
    return False


cdef bint has_hidden_peak(Climber climber, Limit* limit) noexcept nogil:
    """Whether the ridge falls both ways, though it is too narrow for a Hessian to hold its curvature."""
    cdef bint is_found = False
    mark(climber, &limit.mark)
    for index in range(climber.likelihood.size):
        if is_logarithmic(climber.parameters.ranges[index]) and not is_found:
            is_found = hold_only(climber, &limit.mark, index) and falls_towards(climber, index, 1)
            is_found = is_found and hold_only(climber, &limit.mark, index) and falls_towards(climber, index, -1)
    go_back(climber, &limit.mark)
    return is_found


cdef double interpolate(const double* values, int count, double x) noexcept nogil:
    """By Neville's rule, where the nodes are the powers of NODE_RATIO."""
    cdef double table[NODES]
    memcpy(table, values, count * sizeof(double))
    for order in range(1, count):
        for i in range(count - order):
            near, far = NODE_RATIO ** i, NODE_RATIO ** (i + order)
            table[i] = ((far - x) * table[i] + (x - near) * table[i + 1]) / (far - near)
    return table[0]


cdef double value_at_edge(Climber climber, Limit* limit, int index, double inwards) noexcept nogil:
    """Where the held parameter, or its reciprocal, is 0. NaN unless the ridge rises smoothly all the way there.

    The outermost node is left in `passed`.
    """
    cdef double values[NODES]
    for i in range(climber.likelihood.size):  # at the end of the climb the derivatives may have overflowed
        climber.step[i] = limit.travel[i] * (1 / RETREAT - 1)
    climber.step[index] = copysign(log(RETREAT), inwards) * climber.likelihood.reach[index] / LINK_REACH
    for node in range(NODES):
        if not (stride(climber, index, inwards) if node > 0 else walk(climber, climber.step)):
            return NAN
        values[node] = climber.newton.here.value
        if node == 0:
            memcpy(limit.passed, climber.parameters.value, climber.likelihood.size * sizeof(double))
    cdef double value = interpolate(values, NODES, 0)
    cdef bint is_smooth = fabs(value - interpolate(values, NODES - 1, 0)) < 10 * CLEAR_LOSS
    return value if is_smooth and value < interpolate(values, NODES, 0.01) < values[0] < values[1] else NAN


cdef bint link_what_ran_off(Climber climber) noexcept nogil:
    """Parameters that may be 0 have no link. Once one nears overflow, those that have grown get the logarithm."""
    cdef Parameters* parameters = climber.parameters
    cdef int size = climber.likelihood.size
    cdef bint is_far = has_predictor_run_away(climber, NEAR_OVERFLOW), has_changed = False
    for i in range(size):
        is_far |= parameters.ranges[i] == NONNEGATIVE and INFINITY > parameters.value[i] > NEAR_OVERFLOW
    if not is_far or climber.likelihood.sum_terms(parameters.value, 0) == IN_STEPS:  # a shortcut has steps of its own
        return False
    for i in range(size):
        origin = climber.origin[i] if climber.origin[i] > 0 else 1
        if parameters.state[i] == FREE and parameters.ranges[i] == NONNEGATIVE and parameters.value[i] > 2 * origin:
            parameters.ranges[i], climber.origin[i], has_changed = POSITIVE, origin, True
    if has_changed:
        climber.likelihood.adopt_states()
    return has_changed


cdef bint extrapolate_limit(Climber climber, Limit* limit) noexcept nogil:
    """One parameter can run off so slowly that another overflows first, as a Weibull's scale does on two classes.

    The height is then a smooth function of the slow one. If that gives the limit, it is now the climber's value.
    """
    cdef int size = climber.likelihood.size
    if link_what_ran_off(climber):
        climber.reach_stationary_point()
    if not has_predictor_run_away(climber, NEAR_OVERFLOW):
        return False
    mark(climber, &limit.mark)
    climber.likelihood.parameters.step_between(climber.origin, climber.parameters.value, limit.travel)
    for index in range(size):
        units = limit.travel[index] * LINK_REACH / climber.likelihood.reach[index]
        if not (1 < fabs(units) < log(NEAR_OVERFLOW) / 10 and hold_only(climber, &limit.mark, index)):
            continue
        value = value_at_edge(climber, limit, index, copysign(log(NODE_RATIO), -units))
        memcpy(climber.parameters.value, limit.passed, size * sizeof(double))
        if value == value and climber.reach_stationary_point() and is_peak(climber):
            take_as_flat(climber, limit, index)
            climber.newton.here.value = value
            return True
    go_back(climber, &limit.mark)
    return False


cdef void find_settling(Climber climber, Limit* limit) noexcept nogil:
    """Along a curved ridge a parameter can move for ever and stay finite. Its moves then shrink geometrically."""
    cdef const double* point = climber.parameters.value
    cdef const double* end = limit.mark.point
    cdef int size = climber.likelihood.size
    cdef double value = climber.newton.here.value
    cdef bint is_positive
    mark(climber, &limit.mark)
    for i in range(size):
        climber.step[i] = -limit.flat_travel[i] / 8
    cdef bint is_on_ridge = walk(climber, climber.step)
    memcpy(limit.passed, point, size * sizeof(double))
    is_on_ridge = is_on_ridge and walk(climber, climber.step)
    if is_on_ridge:
        for i in range(size):
            is_positive = is_logarithmic(climber.parameters.ranges[i])
            last = log_ratio(end[i], limit.passed[i]) if is_positive else end[i] - limit.passed[i]
            before = log_ratio(limit.passed[i], point[i]) if is_positive else limit.passed[i] - point[i]
            if (is_positive or climber.parameters.ranges[i] == REAL) and fabs(last) < SETTLING_RATIO * fabs(before):
                left = last * last / (before - last)  # Aitken's sum of the moves to come
                limit.settled[i] = end[i] * exp(left) if is_positive else end[i] + left
    go_back(climber, &limit.mark)
    climber.newton.here.value = value
