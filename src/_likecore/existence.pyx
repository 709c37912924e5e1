"""Tells a maximum from a plateau, for likelihoods whose family cannot say whether one exists.

Towards a supremum at infinity the score and the information vanish together, so Newton's own check passes.
"""

from libc.math cimport INFINITY, NAN, fabs, sqrt
from libc.string cimport memcpy

from _likecore.family cimport (
    CLIMB_AGAIN, FREE, KEEP, NONNEGATIVE, ON_EDGE, SHARE, UNATTAINED, Parameters, is_logarithmic,
)
from _likecore.optimize.objective cimport Expansion, is_held, noise_in, value_after


cdef double COARSE_NOISE = 1e-4


cdef double probe(
    Likelihood likelihood, Newton newton, double* scratch, int column, double length, bint by_score
) noexcept nogil:
    """The loss after `length` standard errors, over its prediction. NaN if an edge cuts the step short.

    The step is along one column of the covariance, or with `column` -1 along a blend of them all.
    """
    cdef int size = likelihood.size, i, j
    cdef double* step = scratch
    cdef double* trial = scratch + size
    cdef double square = 0, overlap, loss = 0
    for j in range(size):
        trial[j] = 0 if newton.held[j] or 0 <= column != j else sqrt((size + j) / newton.inverse[j * size + j])
        overlap = 0
        for i in range(j if trial[j] != 0 else 0):
            overlap += trial[i] * newton.inverse[i * size + j]
        trial[j] *= -1 if overlap < 0 else 1  # or columns along one flat direction would cancel
    for i in range(size):
        step[i] = 0
        for j in range(size if not newton.held[i] else 0):
            step[i] += newton.inverse[i * size + j] * trial[j]
        square += step[i] * trial[i]
    if square == 0:
        return 1
    for i in range(size):
        step[i] *= length / sqrt(square)
    if not by_score:
        loss = value_after(likelihood, likelihood.parameters.state.value, step, trial) - newton.here.value
    else:  # by the trapezoid rule on the score, which keeps the digits that huge or cancelling values have lost
        likelihood.move(likelihood.parameters.state.value, step, trial)
        likelihood.evaluate(trial, 2, &newton.line.there)
        for i in range(size):
            loss += step[i] * (newton.line.there.gradient[i] - newton.here.gradient[i]) / 2 if step[i] != 0 else 0
        loss = loss if fabs(newton.line.there.value) + fabs(loss) < INFINITY else INFINITY
    for i in range(size):
        if not newton.held[i] and likelihood.low[i] > -INFINITY and not likelihood.low[i] < trial[i]:
            return NAN
        if not newton.held[i] and likelihood.high[i] < INFINITY and not trial[i] < likelihood.high[i]:
            return NAN
    return loss / (length * length / 2)


cdef double coarseness_of(Likelihood likelihood, Newton newton) noexcept nogil:
    """The rounding of the free parameters, in standard errors."""
    cdef int size = likelihood.size, i
    cdef double total = 0
    for i in range(size):
        if not newton.held[i]:
            total += likelihood.resolution(likelihood.parameters.state.value, i) * sqrt(
                fabs(newton.here.hessian[i * size + i])
            )
    return total


cdef bint falls_as_predicted(
    Likelihood likelihood, Newton newton, double* scratch, double length, bint by_score
) noexcept nogil:
    cdef int size = likelihood.size, i
    cdef double forth, back
    # A flat direction would take its share out of the blend's loss, so a close match settles it.
    if fabs(probe(likelihood, newton, scratch, -1, length, by_score) - 1) < 0.1 / (size * size + 1):
        return True
    for i in range(size):
        forth = probe(likelihood, newton, scratch, i, length, by_score)
        back = probe(likelihood, newton, scratch, i, -length, by_score)
        if forth < 0.2 or forth > 100 or back < 0.2 or back > 100 or (forth != forth and back != back):
            return False
    return True


cdef bint is_peak(Likelihood likelihood, Newton newton, double* origin) noexcept nogil:
    """Whether a small part of a standard error, in any direction, loses about what the information predicts.

    Scratch for two points follows `origin`.
    """
    cdef int size = likelihood.size
    cdef double coarseness = coarseness_of(likelihood, newton)
    if coarseness > 1e-3 and has_run_away(likelihood, origin, 1e12):
        return False  # a spike, on which only rounding has stopped the climb
    likelihood.magnitude += 4e12 * min(coarseness, COARSE_NOISE)  # each row's value can carry that rounding
    cdef double noise = noise_in(likelihood, newton.here.value)
    cdef double length = max(1e-3, 3 * sqrt(min(noise, COARSE_NOISE)), 30 * coarseness)
    if noise <= COARSE_NOISE and falls_as_predicted(likelihood, newton, origin + size, length, False):
        return True
    # A formula's terms can cancel, and leave far more rounding in the value than its size suggests.
    return (noise > COARSE_NOISE or likelihood.family.roughness == 1) and falls_as_predicted(
        likelihood, newton, origin + size, length, True
    )


cdef Review judge_edges(Likelihood likelihood, Newton newton, double* scratch) noexcept nogil:
    """An edge that the score does not press against may be a valley or the end of a ridge. Curvature decides.

    For CLIMB_AGAIN, the parameter has been moved inside.
    """
    cdef Parameters* state = &likelihood.parameters.state
    cdef const double* hessian = newton.here.hessian
    cdef int size = likelihood.size, edge, i, j
    cdef double own, left, slope, step
    cdef Expansion inside = Expansion(0, NULL, NULL)
    for edge in range(size):
        own, slope = hessian[edge * size + edge], newton.here.gradient[edge]
        if state.role[edge] != ON_EDGE or not (
            NONNEGATIVE <= state.ranges[edge] < SHARE and slope * slope <= 1e-12 * fabs(own) < INFINITY
        ):
            continue
        left = own
        for i in range(size):
            for j in range(size):
                if not (newton.held[i] or newton.held[j]):
                    left -= hessian[edge * size + i] * newton.inverse[i * size + j] * hessian[j * size + edge]
        if own > 0 and not left < -1e-6 * own:
            if left < 1e-6 * own:
                return UNATTAINED
            continue
        step = min(0.1 / sqrt(-left) if left < 0 else 0.01, (state.high[edge] - state.low[edge]) / 4)
        memcpy(scratch, state.value, size * sizeof(double))
        scratch[edge] += step if scratch[edge] == state.low[edge] else -step
        likelihood.evaluate(scratch, 0, &inside)
        if own > 0 or inside.value < newton.here.value - noise_in(likelihood, newton.here.value):
            state.role[edge], state.value[edge] = FREE, scratch[edge]
            return CLIMB_AGAIN
    return KEEP


cdef bint finish_on_edge(Likelihood likelihood, Newton newton, double* scratch) noexcept nogil:
    """A climb can level out just short of a closed edge, as on (1 - p)**8. True if it has been put on one."""
    cdef Parameters* state = &likelihood.parameters.state
    cdef double height = newton.here.value + noise_in(likelihood, newton.here.value), edge, reach
    cdef Expansion there = Expansion(0, NULL, NULL), opposite = there
    cdef int i
    for i in range(likelihood.size):
        if state.role[i] != FREE or not NONNEGATIVE <= state.ranges[i] < SHARE:
            continue
        reach = min((state.high[i] - state.low[i]) / 2, 1)
        edge = state.low[i] if state.value[i] - state.low[i] < reach else state.high[i]
        if not fabs(edge - state.value[i]) < reach:
            continue
        memcpy(scratch, state.value, likelihood.size * sizeof(double))
        scratch[i] = edge
        likelihood.evaluate(scratch, 0, &there)
        scratch[i] += reach if edge == state.low[i] else -reach
        likelihood.evaluate(scratch, 0, &opposite)
        if there.value <= height and opposite.value > height + 1e-6:
            state.role[i], state.value[i] = ON_EDGE, edge
            return True
    return False


cdef bint is_level(Likelihood likelihood, Newton newton) noexcept nogil:
    """Whether no single coordinate has anything left to gain."""
    cdef const double* point = likelihood.parameters.state.value
    cdef double slope
    cdef int i
    for i in range(likelihood.size):
        slope = newton.here.gradient[i]
        if not is_held(likelihood, point, i, slope) and not (
            slope * slope <= 1e-7 * fabs(newton.here.hessian[i * likelihood.size + i]) < INFINITY
        ):
            return False
    return True


cdef bint has_run_away(Likelihood likelihood, const double* origin, double factor) noexcept nogil:
    """Whether a positive parameter has moved by more than `factor`, up or down."""
    cdef const Parameters* state = &likelihood.parameters.state
    cdef int i
    for i in range(likelihood.size):
        if state.role[i] == FREE and is_logarithmic(state.ranges[i]) and not (
            1 / factor < state.value[i] / origin[i] < factor
        ):
            return True
    return False
