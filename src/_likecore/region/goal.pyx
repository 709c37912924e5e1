"""What a search maximises. Only Python can evaluate it, so a search is a coroutine that awaits its values.

The driver gathers the points that many searches wait for, and one call of the function serves them all.
"""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, log

from _likecore.region.vectors cimport zeros


cdef double TOLERANCE = 1e-7  # of the distance from the estimate


@cython.final
cdef class Request:
    """For the function's values at a list of points, as a vector."""

    cdef list points

    def __init__(self, list points):
        self.points = points

    def __await__(self):
        return (yield self.points)


cdef double median(list values) except? -1:
    values.sort()
    return values[(len(values) - 1) // 2] / 2 + values[len(values) // 2] / 2 if values else 0


@cython.final
cdef class Goal:
    """The function times `sign`, or `by_logs` how close that is to 0 from below. It has `values` at `places`."""

    def __init__(self, Region region, double sign, bint by_logs, list places, Vector values):
        self.region, self.sign, self.by_logs, self.places = region, sign, by_logs, places
        self.values = zeros(values.size)
        for i in range(values.size):
            self.values.data[i] = self.height(values.data[i])
        cdef double each
        finite = [each for each in self.values if fabs(each) < INFINITY]
        self.base = median(finite)
        self.spread = median([fabs(each - self.base) for each in finite])

    cdef double height(self, double value) noexcept:
        value *= self.sign
        self.passes_zero |= self.by_logs and value > 0
        return -log(max(-value, 0)) if self.by_logs else value

    cdef double tolerance(self, double value) noexcept:
        return TOLERANCE * fabs(value - self.base) + 8 * DBL_EPSILON * fabs(value)

    async def at_points(self, list points):
        cdef Vector values = await Request(points)
        for i in range(values.size):
            values.data[i] = self.height(values.data[i])
        return values

    def at_places(self, list places):
        return self.at_points([self.region.coordinates.point_at(each) for each in places])

    async def at(self, Vector place):
        cdef Vector values = await Request([self.region.coordinates.point_at(place)])
        return self.height(values.data[0])


@cython.final
cdef class Peak:
    def __init__(self, double value, Vector place, bint is_smooth=True):
        self.value, self.place, self.is_smooth = value, place, is_smooth


cdef bint diverges(list values) except -1:
    """Whether a sequence rises by increments that do not die away."""
    cdef double before = 0, rise
    for index in range(1, len(values)):
        rise = values[index] - values[index - 1]
        if not rise > 0.9 * before:
            return False
        before = rise
    return True
