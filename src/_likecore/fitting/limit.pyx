"""The limiting model at the end of a climb that has levelled out: the extended MLE (Geyer 2009).

The directions in which the curvature has vanished are held, and the rest is an ordinary fit. What moves along
those directions has no finite estimate.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, hypot, isnan, log, sqrt
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport (
    CLEAR_LOSS, CREEPING_GAIN, FAR_TRAVEL, FINITE_DRIFT, FLAT_CURVATURE, FLAT_SLOPE, FLAT_UNITS, LEAST_DRIFT,
    LEAST_GAIN, LEAST_LOSS_RATIO, LINK_REACH, MODERATE_ERROR, ONE_SIDED_RATIO, PROBE_LENGTH, RELATIVE_NOISE,
    STALLED_RUNAWAY_FACTOR,
)
from _likecore.fitting.decide cimport is_certain
from _likecore.fitting.probes cimport has_run_away, is_peak
from _likecore.fitting.record cimport ESTIMATES, covariance_in, direction_in, errors_in
from _likecore.model.interface cimport (
    FLAT_RIDGE, FREE, MOVED, NOTHING_FOUND, ON_EDGE, RAN_OFF, REAL, Parameters, has_own_edges, is_closed,
    is_logarithmic,
)
from _likecore.numerics cimport simd
from _likecore.optimize.objective cimport Expansion, is_held, noise_in, value_after


cdef enum:
    MOST_DOUBLINGS = 18  # each halves what is left to gain, which is below FLAT_CURVATURE


cdef void measure_travel(Climber climber, Limit* limit, bint in_units) noexcept nogil:
    """A coordinate's unit is that of its link, or without a link its standard error at the start."""
    cdef Expansion* start = &climber.newton.line.there
    cdef int size = climber.likelihood.size
    climber.likelihood.evaluate(climber.origin, 2, start)
    climber.likelihood.parameters.step_between(climber.origin, climber.parameters.value, limit.travel)
    for i in range(size):
        unit, weight = climber.likelihood.reach[i] / LINK_REACH, fabs(start.hessian[i * size + i])
        limit.weight[i] = weight if fabs(start.value) < INFINITY and 0 < weight < INFINITY else 1
        if unit < INFINITY:  # rows that lie close together take a long travel to separate, so it is no measure
            limit.length[i] = FLAT_UNITS * unit
            continue
        unit = 1 / sqrt(limit.weight[i])
        limit.length[i] = FLAT_UNITS * unit if in_units else max(fabs(limit.travel[i]), FLAT_UNITS * unit)


cdef inline bint is_level_along(Climber climber, const Limit* limit, int index) noexcept nogil:
    return fabs(climber.newton.here.gradient[index]) * limit.length[index] < FLAT_SLOPE


cdef void free_idle_edges(Climber climber, const Limit* limit) noexcept nogil:
    """A parameter that nothing presses against its edge may be as undetermined as any other."""
    cdef Parameters* parameters = climber.parameters
    for i in range(climber.likelihood.size):
        if parameters.state[i] == ON_EDGE and has_own_edges(parameters.ranges[i]):
            if is_level_along(climber, limit, i):
                parameters.state[i], climber.likelihood.locked[i] = FREE, False


cdef void hold_flat_coordinates(Climber climber, Limit* limit) noexcept nogil:
    """Cholesky's method with pivoting takes out the most curved coordinate in turn. Those that are left are flat."""
    cdef const Expansion* here = &climber.newton.here
    cdef double* matrix = climber.newton.matrix
    cdef bint* is_left = limit.is_flat
    cdef int size = climber.likelihood.size, pivot = 0
    cdef bint is_pressed
    cdef double greatest
    for i in range(size):
        is_pressed = is_held(climber.likelihood, climber.parameters.value, i, here.gradient[i])
        is_left[i] = not climber.likelihood.locked[i] and (not is_pressed or is_level_along(climber, limit, i))
        for j in range(size):
            matrix[i * size + j] = here.hessian[i * size + j] * limit.length[i] * limit.length[j]
    while pivot >= 0:
        pivot, greatest = -1, FLAT_CURVATURE
        for i in range(size):
            rounding = RELATIVE_NOISE * fabs(here.hessian[i * size + i]) * limit.length[i] * limit.length[i]
            if is_left[i] and matrix[i * size + i] > max(greatest, rounding):
                pivot, greatest = i, matrix[i * size + i]
        if pivot >= 0:
            is_left[pivot] = False
            for i in range(size):
                if is_left[i]:
                    factor = matrix[i * size + pivot] / greatest
                    simd.kernels.add_multiple(matrix + pivot * size, size, 0, -factor, matrix + i * size)
    limit.dimension = 0
    for i in range(size):
        climber.likelihood.locked[i] = climber.likelihood.locked[i] or limit.is_flat[i]
        limit.dimension += limit.is_flat[i]


cdef void find_flat_step(Climber climber, int index, double length, double* step) noexcept nogil:
    """Along one flat coordinate, with the free ones following it."""
    cdef const bint* held = climber.newton.held
    cdef int size = climber.likelihood.size
    memset(step, 0, size * sizeof(double))
    step[index] = length
    for i in range(size):
        for j in range(size):
            if not (held[i] or held[j]):
                step[i] -= climber.newton.inverse[i * size + j] * climber.newton.here.hessian[j * size + index] * length


cdef double shadow(const Limit* limit, int size, const double* vector, const double* onto) noexcept nogil:
    """The multiple of `onto` that is nearest to `vector`."""
    cdef double overlap = 0, square = 0
    for i in range(size):
        overlap += limit.weight[i] * vector[i] * onto[i]
        square += limit.weight[i] * onto[i] * onto[i]
    return overlap / square if square > 0 else 0


cdef void trace_flat_directions(Climber climber, Limit* limit) noexcept nogil:
    """Sets `freedom`, and the climber's `step` to the projection of the travel onto the flat directions."""
    cdef int size = climber.likelihood.size
    cdef double* first = climber.newton.matrix
    cdef double* flat = first
    cdef double* earlier
    memset(limit.freedom, 0, size * sizeof(double))
    memset(climber.step, 0, size * sizeof(double))
    for index in range(size):
        if not limit.is_flat[index]:
            continue
        find_flat_step(climber, index, limit.length[index], flat)
        climber.likelihood.parameters.changes_along(flat, limit.direction)
        for i in range(size):
            limit.freedom[i] = hypot(limit.freedom[i], limit.direction[i])
        earlier = first
        while earlier < flat:
            simd.kernels.add_multiple(earlier, size, 0, -shadow(limit, size, flat, earlier), flat)
            earlier += size
        simd.kernels.add_multiple(flat, size, 0, shadow(limit, size, limit.travel, flat), climber.step)
        flat += size


cdef double loss_along(Climber climber, double share) noexcept nogil:
    """From that share of the climber's `step`. The point that it reaches is left in `trial`."""
    cdef double* step = climber.newton.step
    for i in range(climber.likelihood.size):
        step[i] = share * climber.step[i]
    return value_after(climber.likelihood, climber.parameters.value, step, climber.trial) - climber.newton.here.value


cdef bint retreat(Climber climber) noexcept nogil:
    """A long step can land on a plateau beyond a peak, where no slope is left to lead back. True if it had."""
    cdef double left = 1, least_gain = LEAST_GAIN + noise_in(climber.likelihood, climber.newton.here.value)
    while left > 1e-3:
        left *= 0.6
        if loss_along(climber, left - 1) < -least_gain:
            memcpy(climber.parameters.value, climber.trial, climber.likelihood.size * sizeof(double))
            return True
    return False


cdef bint has_run_off(Climber climber, const Limit* limit) noexcept nogil:
    """Whether the plateau was reached by climbing it. On a ridge, going back is no worse than going on."""
    cdef double far = FAR_TRAVEL * sqrt(climber.likelihood.sample.size)
    if has_run_away(climber, STALLED_RUNAWAY_FACTOR):
        return True
    for i in range(climber.likelihood.size):
        if fabs(climber.step[i]) * sqrt(limit.weight[i]) > far:
            return True
    if loss_along(climber, FLAT_UNITS) < CLEAR_LOSS < loss_along(climber, -FLAT_UNITS) / ONE_SIDED_RATIO:
        return True  # the start itself was nearly on the plateau
    return loss_along(climber, -1) > ONE_SIDED_RATIO * max(loss_along(climber, 1), CLEAR_LOSS)


cdef double slope_along(Climber climber, const double* step) noexcept nogil:
    cdef double slope = 0
    for i in range(climber.likelihood.size):
        slope += step[i] * climber.newton.here.gradient[i] if step[i] != 0 else 0
    return slope


cdef double gain_left(Climber climber, const Limit* limit) noexcept nogil:
    """At most. The others follow each flat coordinate, so that their rounding drops out of its slope."""
    cdef int size = climber.likelihood.size
    cdef double greatest = 0
    if is_certain(climber.newton.here.value):  # so far out, the slopes may have overflowed
        return fabs(climber.newton.here.value)
    for index in range(size):
        if not limit.is_flat[index]:
            continue
        length = max(limit.length[index], fabs(limit.travel[index]))
        if is_closed(climber.parameters.ranges[index]):  # it has no link, yet may run off as slowly as if it had
            length *= max(log(length) + log(limit.weight[index]) / 2, 1)
        find_flat_step(climber, index, length, climber.trial)
        slope = fabs(slope_along(climber, climber.trial))
        greatest = INFINITY if isnan(slope) else max(greatest, slope)
    return greatest


cdef inline bint has_levelled_out(Climber climber, const Limit* limit) noexcept nogil:
    return gain_left(climber, limit) < FLAT_SLOPE


cdef bint fit_limiting_model(Climber climber, Limit* limit) noexcept nogil:
    hold_flat_coordinates(climber, limit)
    if limit.dimension == 0:
        return False
    climber.stationary = climber.reach_stationary_point()
    # Far along a curved ridge, terms that cancel can keep it from passing Newton's test.
    return climber.stationary or climber.newton.distance(climber.parameters.value) < sqrt(FLAT_SLOPE)


cdef bint has_finite_slopes(Climber climber, const Limit* limit) noexcept nogil:
    cdef int size = climber.likelihood.size
    for i in range(size):
        slope, curvature = climber.newton.here.gradient[i], climber.newton.here.hessian[i * size + i]
        if limit.is_flat[i] and not fabs(slope) + fabs(curvature) < INFINITY:
            return False
    return True


cdef void press_on(Climber climber, Limit* limit) noexcept nogil:
    """Doubles the travel while that gains. Newton's steps alone would creep along a curved ridge."""
    cdef double* point = climber.parameters.value
    cdef size_t width = climber.likelihood.size * sizeof(double)
    cdef double gain = INFINITY
    cdef bint was_level = has_levelled_out(climber, limit), is_level, is_sound
    for turn in range(MOST_DOUBLINGS):
        if not gain > LEAST_GAIN:
            return
        before = climber.newton.here.value
        memcpy(limit.last_point, point, width)
        climber.likelihood.move(limit.last_point, climber.step, point)
        climber.reach_stationary_point()
        gain = before - climber.newton.here.value
        if turn == 0:
            limit.falls_beyond = not gain > -noise_in(climber.likelihood, before)
        # So far out, the derivatives may have overflowed, or be only rounding.
        is_level = has_levelled_out(climber, limit)
        is_sound = climber.newton.definite and has_finite_slopes(climber, limit) and (is_level or not was_level)
        was_level = is_level
        if not (0 < gain < FLAT_CURVATURE and is_sound):
            memcpy(point, limit.last_point, width)
            climber.reach_stationary_point()
            gain = 0
        if gain > 0:
            for i in range(climber.likelihood.size):
                limit.last_move[i] = point[i] - limit.last_point[i]
        climber.likelihood.parameters.step_between(climber.origin, point, limit.travel)
        trace_flat_directions(climber, limit)


cdef void note_direction(Climber climber, Limit* limit) noexcept nogil:
    memcpy(limit.flat_travel, climber.step, climber.likelihood.size * sizeof(double))
    climber.likelihood.parameters.changes_along(climber.step, limit.direction)
    for i in range(climber.likelihood.size):
        limit.settled[i] = NAN


cdef void take_as_flat(Climber climber, Limit* limit, int index) noexcept nogil:
    """Describes the limit along one held coordinate, from a point where the others are stationary."""
    measure_travel(climber, limit, False)
    for i in range(climber.likelihood.size):
        limit.is_flat[i] = i == index
    limit.dimension = 1
    trace_flat_directions(climber, limit)
    note_direction(climber, limit)


cdef Reason find_limit(Climber climber, Limit* limit) noexcept nogil:
    """RAN_OFF or FLAT_RIDGE at a limit; MOVED if the climb must go on; or else NOTHING_FOUND."""
    climber.newton.creep = 0  # for the rest of this climb
    measure_travel(climber, limit, False)
    free_idle_edges(climber, limit)
    if not fit_limiting_model(climber, limit):
        memcpy(climber.step, limit.travel, climber.likelihood.size * sizeof(double))
        return MOVED if retreat(climber) else NOTHING_FOUND
    if climber.stationary and not is_peak(climber):  # as above, for coefficients that have no link
        measure_travel(climber, limit, True)
        climber.likelihood.adopt_states()
        if not (fit_limiting_model(climber, limit) and is_peak(climber)):
            return NOTHING_FOUND
    while limit.dimension > 1 and peaks_along_ridge(climber, limit):
        limit.dimension -= 1
    trace_flat_directions(climber, limit)
    if retreat(climber):
        return MOVED
    cdef Reason reason = RAN_OFF if climber.expects_limit or has_run_off(climber, limit) else FLAT_RIDGE
    memset(limit.last_move, 0, climber.likelihood.size * sizeof(double))
    if reason == RAN_OFF:
        climber.newton.creep = CREEPING_GAIN
        press_on(climber, limit)
        climber.newton.creep = 0
    note_direction(climber, limit)
    for i in range(climber.likelihood.size):  # far along a ridge, the curvature is less sure than what has just moved
        if fabs(limit.last_move[i]) > 2 * limit.freedom[i]:
            limit.freedom[i] = fabs(limit.last_move[i])
            if not limit.direction[i] / limit.last_move[i] > 1:
                limit.direction[i] = limit.last_move[i]
    if isnan(simd.kernels.dot(limit.direction, NULL, climber.likelihood.size)) or not has_levelled_out(climber, limit):
        return NOTHING_FOUND
    return reason


cdef double curvature_along(Climber climber, int index) noexcept nogil:
    """Of one flat coordinate with the free ones following it. A unit of that move is left in the climber's `step`."""
    cdef int size = climber.likelihood.size
    cdef double curvature = 0
    find_flat_step(climber, index, 1, climber.step)
    for i in range(size):
        curvature += climber.step[i] * climber.newton.here.hessian[index * size + i] if climber.step[i] != 0 else 0
    return curvature


cdef bint hold_weakest(Climber climber, Limit* limit) noexcept nogil:
    """Takes the least determined coordinate as flat, though none is. True if the rest then have a peak."""
    cdef int size = climber.likelihood.size, weakest = 0
    cdef double greatest = 0
    for i in range(size):
        error = 0 if climber.newton.held[i] else sqrt(climber.newton.inverse[i * size + i]) / limit.length[i]
        if error > greatest:
            greatest, weakest = error, i
    limit.is_flat[weakest] = climber.likelihood.locked[weakest] = True
    return greatest > 0 and climber.reach_stationary_point() and is_peak(climber)


cdef bint peaks_along_ridge(Climber climber, Limit* limit) noexcept nogil:
    """Whether the most curved of the flat coordinates has a peak after all, however weak. It is then freed.

    A straight probe falls off a curved ridge, so this one has the free coordinates follow. Both ways must lose what
    the information predicts.
    """
    cdef double* point = climber.parameters.value
    cdef int size = climber.likelihood.size, index = -1
    cdef double before = climber.newton.here.value, greatest = CLEAR_LOSS
    cdef bint is_predicted = True
    if limit.dimension == 0 and not hold_weakest(climber, limit):
        return False
    for i in range(size):
        curvature = curvature_along(climber, i) * limit.length[i] * limit.length[i] if limit.is_flat[i] else 0
        if curvature > greatest:
            greatest, index = curvature, i
    if index < 0:
        return False
    curvature = curvature_along(climber, index)
    if not fabs(slope_along(climber, climber.step)) < curvature * limit.length[index] / (10 * FLAT_UNITS):
        return False  # what runs off is about a unit from where Newton's step would put its peak
    # What runs off can seem to peak while another is held, but not over a probe that loses far more than is left.
    cdef double length = max(PROBE_LENGTH, FLAT_UNITS * sqrt(gain_left(climber, limit)) if limit.dimension > 1 else 0)
    memcpy(limit.last_point, point, size * sizeof(double))
    for i in range(size):
        climber.step[i] *= length / sqrt(curvature)
    for _ in range(2):
        for i in range(size):
            climber.step[i] = -climber.step[i]
        climber.likelihood.move(limit.last_point, climber.step, point)
        climber.reach_stationary_point()
        ratio = (climber.newton.here.value - before) / (length * length / 2)
        is_predicted &= LEAST_LOSS_RATIO < ratio < 1 / LEAST_LOSS_RATIO
    memcpy(point, limit.last_point, size * sizeof(double))
    climber.likelihood.locked[index] = limit.is_flat[index] = not is_predicted
    climber.reach_stationary_point()
    return is_predicted


cdef inline double finite_drift(double error, double length, double leftover) noexcept nogil:
    """The most that a finite estimate moves, over that length of a flat direction.

    A column far from 0 gives an intercept so large an error as to hide any move, so the length bounds it too. Under
    contrasts, the intercept takes only a small share of that. `leftover` is in standard errors, and such
    a column's own rounding adds to it.
    """
    leftover = min(leftover + DBL_EPSILON * error * FLAT_UNITS / length, LEAST_DRIFT)
    return min(FINITE_DRIFT * error, max(leftover * error, length / 100), length / 2)


cdef inline bint has_turned(Climber climber, const Limit* limit, int index) noexcept nogil:
    """Whether a formula's ridge now leads against the way that a positive parameter came, and so may turn again."""
    cdef double travel = climber.parameters.value[index] - climber.origin[index]
    cdef bint may_turn = climber.likelihood.family.has_formula and is_logarithmic(climber.parameters.ranges[index])
    return may_turn and limit.direction[index] * travel < 0


cdef void write_limit(Climber climber, const Limit* limit, Reason reason, double* record) noexcept nogil:
    """Completes a record that has the last point. What runs off gets the edge that it runs to."""
    cdef const Parameters* parameters = climber.parameters
    cdef int size = climber.likelihood.size
    cdef double* estimates = record + <int>ESTIMATES
    cdef double* errors = errors_in(record, size)
    cdef double* covariance = covariance_in(record, size)
    # Rows that have all but dropped out still pull on the rest, by what they have left to gain times their error.
    cdef double leftover = RELATIVE_NOISE + MODERATE_ERROR * gain_left(climber, limit)
    for i in range(size):
        if limit.is_flat[i]:
            climber.newton.inverse[i * size + i] = 0
    climber.likelihood.parameters.report_spread(climber.newton.inverse, errors, covariance)
    for i in range(size):
        drift = finite_drift(errors[i], limit.length[i] if parameters.ranges[i] == REAL else INFINITY, leftover)
        if not (limit.is_flat[i] and errors[i] != errors[i] or limit.freedom[i] > drift):
            continue
        direction = limit.direction[i] if reason == RAN_OFF and not has_turned(climber, limit, i) else 0
        direction_in(record, size)[i] = direction
        estimates[i] = errors[i] = NAN
        if not isnan(limit.settled[i]):
            estimates[i], direction_in(record, size)[i] = limit.settled[i], 0
        elif direction != 0:
            estimates[i] = parameters.high[i] if direction > 0 else parameters.low[i]
        for j in range(size):
            covariance[i * size + j] = covariance[j * size + i] = NAN
