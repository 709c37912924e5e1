"""Measurements of the likelihood around the end of a climb, from which diagnose.pyx draws its conclusions."""

from libc.math cimport INFINITY, NAN, fabs, isnan, log, sqrt
from libc.string cimport memcpy

from _likecore.base.tolerances cimport (
    BLIND_EDGE_STEP, CLEAR_LOSS, CLOSE_MATCH, COARSE_NOISE, EDGE_STEP, FLAT_SHARE, FLAT_SLOPE, IDLE_GAIN,
    LEAST_LOSS_RATIO, LEVEL_GAIN, LINK_REACH, MODERATE_ERROR, MOST_LOSS_RATIO, NEARLY_INFINITE, NOISE_MARGIN,
    PROBE_LENGTH, RELATIVE_NOISE, ROUNDING_MARGIN, RUNAWAY_FACTOR,
)
from _likecore.model.interface cimport (
    FLAT_RIDGE, FREE, MOVED, NOTHING_FOUND, ON_EDGE, POSITIVE_OR_INFINITE, Parameters, has_own_edges, is_logarithmic,
)
from _likecore.optimize.objective cimport Expansion, is_held, noise_in, value_after


cdef double HEAVY_TAILS = 12  # degrees of freedom


cdef enum:
    MANY_COEFFICIENTS = 12  # from here on, two more scores cost less than a probe of each


cdef bint aim_probe(Climber climber, int column, double length) noexcept nogil:
    """Sets `step` to `length` standard errors, along one column of the covariance, or with -1 along a blend of all.

    False if nothing is free to move.
    """
    cdef const double* inverse = climber.newton.inverse
    cdef const bint* held = climber.newton.held
    cdef double* blend = climber.trial
    cdef int size = climber.likelihood.size
    cdef double square = 0
    for j in range(size):
        blend[j] = overlap = 0
        if not held[j] and column in (-1, j):
            for i in range(j):
                overlap += blend[i] * inverse[i * size + j]
            # The sign keeps columns along one flat direction from cancelling.
            blend[j] = sqrt((size + j) / inverse[j * size + j]) * (-1 if overlap < 0 else 1)
    for i in range(size):
        climber.step[i] = 0
        if not held[i]:
            for j in range(size):
                climber.step[i] += inverse[i * size + j] * blend[j]
        square += climber.step[i] * blend[i]
    for i in range(size):
        climber.step[i] *= length / sqrt(square)
    return square != 0


cdef double loss_by_value(Climber climber) noexcept nogil:
    cdef double value = value_after(climber.likelihood, climber.parameters.value, climber.step, climber.trial)
    return value - climber.newton.here.value


cdef double loss_by_score(Climber climber) noexcept nogil:
    """By the trapezoid rule, which keeps the digits that huge or cancelling values have lost."""
    cdef Expansion* there = &climber.newton.line.there
    cdef double loss = 0
    climber.likelihood.move(climber.parameters.value, climber.step, climber.trial)
    climber.likelihood.evaluate(climber.trial, 2, there)
    for i in range(climber.likelihood.size):
        if climber.step[i] != 0:
            loss += climber.step[i] * (there.gradient[i] - climber.newton.here.gradient[i]) / 2
    return loss if fabs(there.value) + fabs(loss) < INFINITY else INFINITY


cdef double loss_ratio(Climber climber, int column, double length, bint by_score) noexcept nogil:
    """What a probe loses, over what the information predicts. NaN if an edge cuts it short."""
    cdef const double* low = climber.likelihood.low
    cdef const double* high = climber.likelihood.high
    if not aim_probe(climber, column, length):
        return 1
    cdef double loss = loss_by_score(climber) if by_score else loss_by_value(climber)
    for i in range(climber.likelihood.size):
        if climber.newton.held[i]:
            continue
        if low[i] > -INFINITY and not low[i] < climber.trial[i]:
            return NAN
        if high[i] < INFINITY and not climber.trial[i] < high[i]:
            return NAN
    return loss / (length * length / 2)


cdef inline bint is_unpredicted(double ratio) noexcept nogil:
    return ratio < LEAST_LOSS_RATIO or ratio > MOST_LOSS_RATIO


cdef bint falls_as_predicted(Climber climber, double length, bint by_score) noexcept nogil:
    cdef int size = climber.likelihood.size
    # A flat direction would take its share out of the blend's loss, so a close match settles it.
    cdef double match = CLOSE_MATCH / (size * size + 1)
    if fabs(loss_ratio(climber, -1, length, by_score) - 1) < match:
        return True
    if size >= MANY_COEFFICIENTS and climber.likelihood.family.has_covariates:
        # So close a match takes the score's digits, and both sides, whose skews cancel.
        forth, back = loss_ratio(climber, -1, length, True), loss_ratio(climber, -1, -length, True)
        if fabs((forth + back) / 2 - 1) < match and fabs(forth - back) < CLOSE_MATCH / size:
            return True
    for i in range(size):
        forth, back = loss_ratio(climber, i, length, by_score), loss_ratio(climber, i, -length, by_score)
        if is_unpredicted(forth) or is_unpredicted(back) or (isnan(forth) and isnan(back)):
            return False
    return True


cdef bint has_moderate_errors(Climber climber) noexcept nogil:
    """Whether a standard error in each step, all at once, moves no row's predictor by more than MODERATE_ERROR."""
    cdef int size = climber.likelihood.size
    cdef double units = 0
    for i in range(size):
        if not climber.newton.held[i]:
            units += sqrt(climber.newton.inverse[i * size + i]) * LINK_REACH / climber.likelihood.reach[i]
    return units < MODERATE_ERROR


cdef bint rides_into_spike(Climber climber) noexcept nogil:
    """Along an end of the support. Off the crest of so narrow a ridge by rounding, its bend passes for a peak's."""
    cdef int size = climber.likelihood.size
    cdef double inflation = 1  # of a variance, by freeing the other coordinates
    if not (climber.likelihood.family.has_moving_support and climber.newton.definite):
        return False
    for i in range(size):
        if not climber.newton.held[i]:
            inflation = max(inflation, climber.newton.inverse[i * size + i] * climber.newton.here.hessian[i * size + i])
    return climber.coarseness() * sqrt(inflation) > 1


cdef bint is_peak(Climber climber) noexcept nogil:
    """Whether a small part of a standard error, in any direction, loses about what the information predicts.

    Each row's value can carry the parameters' rounding, so this adds that to the likelihood's noise at this end.
    """
    cdef double coarseness = climber.coarseness()
    if climber.likelihood.hints.is_self_concordant and climber.stationary and coarseness < climber.allowance():
        if has_moderate_errors(climber):
            return True  # the Hessian barely changes within the last step, so Newton's method converges there
    if coarseness > PROBE_LENGTH and has_run_away(climber, RUNAWAY_FACTOR):
        return False  # a spike, on which only rounding has stopped the climb
    climber.likelihood.magnitude += 4 * min(coarseness, COARSE_NOISE) / RELATIVE_NOISE
    cdef double noise = noise_in(climber.likelihood, climber.newton.here.value)
    cdef double length = max(PROBE_LENGTH, NOISE_MARGIN * sqrt(min(noise, COARSE_NOISE)), ROUNDING_MARGIN * coarseness)
    if noise <= COARSE_NOISE and falls_as_predicted(climber, length, False):
        return True
    if noise <= COARSE_NOISE and climber.likelihood.family.is_opaque:
        return False
    # A formula's terms can cancel, and leave far more rounding in the value than its size suggests.
    return falls_as_predicted(climber, length, True)


cdef bint is_level(Climber climber) noexcept nogil:
    """Whether no single coordinate has anything left to gain."""
    cdef int size = climber.likelihood.size
    for i in range(size):
        slope, curvature = climber.newton.here.gradient[i], fabs(climber.newton.here.hessian[i * size + i])
        if is_held(climber.likelihood, climber.parameters.value, i, slope):
            continue
        if not slope * slope <= LEVEL_GAIN * curvature < INFINITY:
            return False
    return True


cdef bint has_run_away(Climber climber, double factor) noexcept nogil:
    """Whether a positive parameter has moved from its start by more than `factor`, up or down."""
    cdef const Parameters* parameters = climber.parameters
    for i in range(climber.likelihood.size):
        if parameters.state[i] == FREE and is_logarithmic(parameters.ranges[i]):
            if not 1 / factor < parameters.value[i] / climber.origin[i] < factor:
                return True
    return False


cdef bint has_predictor_run_away(Climber climber, double factor) noexcept nogil:
    """The same for any parameter that has a link, with or without covariates."""
    climber.likelihood.parameters.step_between(climber.origin, climber.parameters.value, climber.step)
    for i in range(climber.likelihood.size):
        if fabs(climber.step[i]) * LINK_REACH / climber.likelihood.reach[i] > log(factor):
            return True
    return False


cdef double loss_with(Climber climber, int index, double value) noexcept nogil:
    """From changing one parameter."""
    cdef Expansion there = Expansion(0, NULL, NULL)
    memcpy(climber.trial, climber.parameters.value, climber.likelihood.size * sizeof(double))
    climber.trial[index] = value
    climber.likelihood.evaluate(climber.trial, 0, &there)
    return there.value - climber.newton.here.value


cdef bint finish_on_edge(Climber climber) noexcept nogil:
    """A climb can level out just short of a closed edge, as on (1 - p)**8. True if it has been put on one."""
    cdef Parameters* parameters = climber.parameters
    cdef double noise = noise_in(climber.likelihood, climber.newton.here.value)
    for i in range(climber.likelihood.size):
        if parameters.state[i] == FREE and parameters.ranges[i] == POSITIVE_OR_INFINITE:
            if parameters.value[i] > NEARLY_INFINITE and loss_with(climber, i, INFINITY) <= noise:
                parameters.state[i], parameters.value[i] = ON_EDGE, INFINITY
                return True
        if parameters.state[i] != FREE or not has_own_edges(parameters.ranges[i]):
            continue
        low, high = parameters.low[i], parameters.high[i]
        reach = min((high - low) / 2, 1)
        edge = low if parameters.value[i] - low < reach else high
        inside = low + reach if edge == low else high - reach
        if not fabs(edge - parameters.value[i]) < reach:
            continue
        if loss_with(climber, i, edge) <= noise and loss_with(climber, i, inside) > noise + CLEAR_LOSS:
            parameters.state[i], parameters.value[i] = ON_EDGE, edge
            return True
    return False


cdef bint leave_infinity(Climber climber) noexcept nogil:
    """An infinite edge has no score, so a value near it tells whether it is a peak. True if it was not."""
    cdef Parameters* parameters = climber.parameters
    cdef double noise = noise_in(climber.likelihood, climber.newton.here.value), loss, value
    for i in range(climber.likelihood.size):
        if parameters.state[i] == ON_EDGE and parameters.value[i] == INFINITY:
            loss = loss_with(climber, i, NEARLY_INFINITE)
            if loss < -noise:  # from so far out, Newton would take ten steps to come in
                value = HEAVY_TAILS if loss_with(climber, i, HEAVY_TAILS) < loss else NEARLY_INFINITE
                parameters.state[i], parameters.value[i], climber.origin[i] = FREE, value, value
                return True
    return False


cdef double profile_curvature(Climber climber, int index) noexcept nogil:
    """Along one held parameter, with the free ones following it."""
    cdef const double* hessian = climber.newton.here.hessian
    cdef int size = climber.likelihood.size
    cdef double left = hessian[index * size + index]
    for i in range(size):
        for j in range(size):
            if not (climber.newton.held[i] or climber.newton.held[j]):
                left -= hessian[index * size + i] * climber.newton.inverse[i * size + j] * hessian[j * size + index]
    return left


cdef bint has_no_effect(Climber climber, int index, double noise) noexcept nogil:
    """Of a parameter on an edge, whose slope and curvature would then be only rounding."""
    cdef double low = climber.parameters.low[index], high = climber.parameters.high[index]
    cdef double reach = min((high - low) / 2, 1)
    cdef double inside = low + reach if climber.parameters.value[index] == low else high - reach
    return fabs(loss_with(climber, index, inside)) <= noise


cdef Reason probe_edges(Climber climber) noexcept nogil:
    """An edge that the score does not press against may be a valley or the end of a ridge. Curvature decides."""
    cdef Parameters* parameters = climber.parameters
    cdef double noise = noise_in(climber.likelihood, climber.newton.here.value)
    cdef int size = climber.likelihood.size
    for i in range(size):
        if parameters.state[i] != ON_EDGE or not has_own_edges(parameters.ranges[i]):
            continue
        own, slope = climber.newton.here.hessian[i * size + i], climber.newton.here.gradient[i]
        if fabs(slope) < FLAT_SLOPE and has_no_effect(climber, i, noise):
            return FLAT_RIDGE
        if not slope * slope <= IDLE_GAIN * fabs(own) < INFINITY:
            continue
        left = profile_curvature(climber, i)
        if own > 0 and not left < -FLAT_SHARE * own:
            if left < FLAT_SHARE * own:
                return FLAT_RIDGE
            continue
        step = EDGE_STEP / sqrt(-left) if left < 0 else BLIND_EDGE_STEP
        step = min(step, (parameters.high[i] - parameters.low[i]) / 4)
        inside = parameters.value[i] + (step if parameters.value[i] == parameters.low[i] else -step)
        if own > 0 or loss_with(climber, i, inside) < -noise:
            parameters.state[i], parameters.value[i] = FREE, inside
            return MOVED
    return NOTHING_FOUND
