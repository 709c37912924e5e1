"""The line search that Newton and BFGS share: Armijo's rule, with doubling where the step was too timid."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memcmp, memcpy

from _likecore.base.tolerances cimport LEAST_GAIN
from _likecore.optimize.objective cimport noise_in, value_after


cdef enum:
    MOST_TRIALS = 80


cdef inline double* scaled(LineSearch* line, int size, const double* step, double length) noexcept nogil:
    for i in range(size):
        line.scaled_step[i] = length * step[i]
    return line.scaled_step


cdef inline double cut_after(int failures) noexcept nogil:
    """Ever deeper, since a step from a flat tail can be too long by a hundred orders of magnitude."""
    return 0.5 if failures < 10 else 0.1 if failures < 30 else 1e-3


cdef inline bint would_climb(const Expansion* there, int size, const double* step) noexcept nogil:
    """Whether the parabola at the end of a step is higher after the same step again."""
    cdef double rise = 0
    for i in range(size):
        if step[i] != 0:
            for j in range(size):
                rise += 0.5 * step[i] * there.hessian[i * size + j] * step[j] if step[j] != 0 else 0
        rise += step[i] * there.gradient[i] if step[i] != 0 else 0
    return rise > 0


cdef bint search_line(
    LineSearch* line, Objective objective, double* point, const double* step, Expansion* here, int order, bint trusted
) noexcept nogil:
    """Moves `point` along `step` and expands to `order` in `here`. False if it finds nothing better.

    A `trusted` step is also taken when its gain is too small for the values to show.
    """
    cdef double slope = 0, length = 1, room = INFINITY, noise = noise_in(objective, here.value)
    cdef int size = objective.size
    cdef bint expanded = False
    for i in range(size):
        if step[i] != 0:
            slope += step[i] * here.gradient[i]
            length = min(length, objective.reach[i] / fabs(step[i]))
            room = min(room, ((objective.high[i] if step[i] > 0 else objective.low[i]) - point[i]) / step[i])
    if not -INFINITY < slope <= 0:
        return False
    room *= 1 + 1e-15  # so that the move is clipped to exactly the bound
    length = min(length, room)
    for failures in range(MOST_TRIALS):
        expanded = failures == 0 and not objective.costly  # the first trial is usually the last
        objective.move(point, scaled(line, size, step, length), line.trial)
        if failures > 0 and memcmp(point, line.trial, size * sizeof(double)) == 0:
            return False
        objective.evaluate(line.trial, order if expanded else 0, &line.there)
        gain = here.value - line.there.value
        if 0 < gain < INFINITY and gain >= -1e-4 * length * slope:
            break
        # Close to the minimum the values are rounding, but the derivatives are still good.
        if (trusted or length == room) and -length * slope <= 4 * noise and fabs(gain) <= 4 * noise:
            break
        length *= 0.9 if length == room else cut_after(failures)
    else:
        return False
    if failures == 0 and gain > 4 * noise and gain > -0.58 * length * slope and not (  # steeper than a parabola
        expanded and order == 2 and would_climb(&line.there, size, line.scaled_step)
    ):
        for _ in range(MOST_TRIALS):
            if 2 * length >= room:
                break
            value = value_after(objective, point, scaled(line, size, step, 2 * length), line.further)
            if not -INFINITY < value < line.there.value:
                break
            gain = line.there.value - value
            length, line.there.value, expanded = 2 * length, value, False
            line.trial, line.further = line.further, line.trial
            if gain < LEAST_GAIN:  # the rest of a plateau is Newton's, whose steps stay moderate
                break
    if not expanded:
        objective.evaluate(line.trial, order, &line.there)
    here[0], line.there = line.there, here[0]
    line.length, line.met_bound = length, length == room
    memcpy(point, line.trial, size * sizeof(double))
    return True
