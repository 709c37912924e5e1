"""Continues a mixture's profile where the maximum that it follows slides into a spike.

A spike's gain does not count, but the likely points beside it do. So the spread that collapses is held at its last
regular value, and the profile goes on without a jump.
"""

from libc.math cimport INFINITY, NAN, fabs, isnan, log

from _likecore.fitting.decide cimport is_maximum
from _likecore.fitting.record cimport LOGLIK, point_in
from _likecore.inference.ray cimport along, length_of
from _likecore.model.interface cimport SPIKE, Reason, is_logarithmic


cdef enum:
    MOST_STEPS = 200


cdef bint hold_collapsing(Profiler profiler) noexcept nogil:
    """The positive parameter that the last climb changed most. False if none is free."""
    cdef const double* point = point_in(profiler.restricted, profiler.size)
    cdef double greatest = 0
    cdef int chosen = -1
    for i in range(profiler.size):
        if isnan(profiler.parameters.given[i]) and is_logarithmic(profiler.likelihood.family.ranges[i]):
            change = fabs(log(point[i] / profiler.branch[i]))
            if change > greatest:
                greatest, chosen = change, i
    if chosen >= 0:
        profiler.parameters.given[chosen] = profiler.branch[chosen]
    return chosen >= 0


cdef double drop_at(Profiler profiler, int index, const Ray* ray, double distance, bint is_held) noexcept nogil:
    """NaN unless the branch has a maximum there. With its spread held, a thin component is no spike."""
    cdef double value = along(ray, distance)
    profiler.parameters.given[index] = 1 / value if ray.reciprocal else value
    cdef Reason reason = profiler.maximizer.follow(profiler.branch, profiler.restricted)
    if is_maximum(reason) or (is_held and reason == SPIKE and profiler.maximizer.climber.stationary):
        return profiler.fit[<int>LOGLIK] - profiler.restricted[<int>LOGLIK]
    return NAN


cdef double walk_on(
    Profiler profiler, int index, const Ray* ray, double inside, double first, double critical
) noexcept nogil:
    """Steps grow while they succeed, and shrink onto the end or the next slide."""
    cdef double step = first / 64, farthest = length_of(ray), last_drop = 0
    cdef bint may_be_spread = is_logarithmic(profiler.likelihood.family.ranges[index])
    cdef bint is_held = may_be_spread and ray.edge == 0
    for _ in range(MOST_STEPS):
        distance = min(inside + step, farthest)
        drop = drop_at(profiler, index, ray, distance, is_held)
        if 2 * drop <= critical * critical:
            if distance == farthest:
                return INFINITY
            profiler.keep_branch()
            inside, step, last_drop = distance, 2 * step, drop
        elif step > (1e-4 if isnan(drop) else 1e-7) * (inside + first):
            step /= 8
        elif not isnan(drop):
            return distance
        elif may_be_spread and last_drop < 0:  # this is itself what collapses, and the profile rises all the way
            return INFINITY
        elif hold_collapsing(profiler):
            step, is_held = first / 64, True
        else:
            break
    return NAN


cdef double pass_spikes(
    Profiler profiler, int index, const Ray* ray, double inside, double first, double critical
) noexcept nogil:
    """The distance of the end, from the profiler's branch, which is at `inside`. NaN if that cannot be followed."""
    profiler.maximizer.height_only = True
    cdef double distance = walk_on(profiler, index, ray, inside, first, critical)
    profiler.maximizer.height_only = False
    for i in range(profiler.size):
        profiler.parameters.given[i] = profiler.unrestricted[i]
    return distance
