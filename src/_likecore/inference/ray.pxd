"""The path on which the end of an interval is sought."""

from libc.math cimport INFINITY, exp, expm1, fabs, log, sqrt

from _likecore.base.tolerances cimport CLEAR_LOSS
from _likecore.numerics.special cimport log_ratio


cdef struct Ray:
    # The way from an estimate to one end of its range.
    double origin, sign, edge, scale
    bint logarithmic
    bint reciprocal  # the above are then of 1 over the parameter


cdef struct Mark:
    double distance, root  # of the statistic


cdef struct Trend:
    Mark exact, bound  # the last from a fit that was established, and from one that gave only an upper bound
    bint is_level


cdef inline double along(const Ray* ray, double distance) noexcept nogil:
    """Starts at unit speed, then changes orders of magnitude at a steady rate, and never passes the edge."""
    cdef double room = fabs(ray.edge - ray.origin)
    if room == INFINITY:
        return ray.origin + ray.sign * (ray.scale * expm1(distance / ray.scale) if ray.logarithmic else distance)
    if distance < room / 2:
        return ray.origin - ray.sign * room * expm1(-distance / room)
    return ray.edge - ray.sign * room * exp(-distance / room)


cdef inline double length_of(const Ray* ray) noexcept nogil:
    """The distance to the last value worth a fit. Beyond it, doubles have no room for the likelihood."""
    cdef double room = fabs(ray.edge - ray.origin)
    if room < INFINITY:
        return room * max(log_ratio(room, max(1e-300, 2e-16 * fabs(ray.edge))), 1)
    return ray.scale * max(log_ratio(1e300, ray.scale), 1) if ray.logarithmic else 1e300


cdef inline double unit_at(const Ray* ray, double distance, double first) noexcept nogil:
    """For widths near there. That is the distance, unless the ray comes back from wherever a limit was followed to."""
    return distance if ray.logarithmic else min(distance, max(fabs(along(ray, distance)), fabs(along(ray, first))))


cdef inline double interpolate(const double* distances, const double* excesses) noexcept nogil:
    """Where the excess is 0, by a parabola through three points; the third may be NaN."""
    cdef double slope = (distances[1] - distances[0]) / (excesses[1] - excesses[0])
    cdef double bend = (
        (distances[2] - distances[1]) / (excesses[2] - excesses[1]) - slope
    ) / (excesses[2] - excesses[0])
    return distances[0] - excesses[0] * (slope - (excesses[1] * bend if fabs(bend) < INFINITY else 0))


cdef inline bint is_distant(const Ray* ray, double distance) noexcept nogil:
    """Orders of magnitude from the estimate, where a formula's terms may cancel."""
    return ray.logarithmic and distance > 6 * ray.scale


cdef inline bint are_apart(Mark one, Mark other) noexcept nogil:
    return max(one.distance, other.distance) > 1.02 * min(one.distance, other.distance)


cdef inline bint is_level_between(const Ray* ray, Mark near, Mark far, double critical) noexcept nogil:
    """Whether a thousand times the distance, at that rate, would not reach the critical value."""
    if near.distance > far.distance:
        near, far = far, near
    cdef double rise = (far.root - near.root) / log(far.distance / near.distance)
    cdef bint are_inside = near.root < critical and far.root < critical
    cdef bint has_slowed = far.root <= near.root * sqrt(far.distance / near.distance) + sqrt(CLEAR_LOSS)
    return are_inside and (has_slowed or is_distant(ray, far.distance)) and 7 * rise < critical - far.root


cdef inline void note_root(Trend* trend, const Ray* ray, Mark mark, double critical, bint is_exact) noexcept nogil:
    """An upper bound can show that the statistic has levelled out, but not that it has not."""
    if is_exact:
        if are_apart(trend.exact, mark):
            trend.is_level, trend.exact = is_level_between(ray, trend.exact, mark, critical), mark
        return
    if mark.distance > 1.02 * trend.exact.distance:
        trend.is_level |= is_level_between(ray, trend.exact, mark, critical)
    if are_apart(trend.bound, mark):
        trend.is_level |= is_level_between(ray, trend.bound, mark, critical)
        trend.bound = mark
