"""A function's extremes over a region with corners, by the ellipsoid method, which needs no smoothness.

It rests on the region being convex, as a Laplace's is, and so too each set where the function exceeds a value. Every
cut is therefore checked against all the points that are known, and if one fails the result is NaN.
"""

cimport cython
from libc.math cimport INFINITY, NAN, sqrt

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.record cimport LOGLIK
from _likecore.region.goal cimport Goal
from _likecore.region.region cimport Region
from _likecore.region.vectors cimport Matrix, Vector, from_rows, identity, orthonormalise, zero_matrix, zeros
from _likecore.regression.regression cimport put_way_within_walls


cdef double TOLERANCE = 1e-9  # of the function's range
cdef double SPACING = 1e-5  # of differences, as a share of the region
cdef double ROOM = 4  # the first ellipsoid is so many times the size of the known points


@cython.final
@cython.no_gc
cdef class Mark:
    """A spot that has been visited. Any spot with a higher value lies on the side of its unit `normal`."""

    cdef Vector spot, normal
    cdef double value  # -inf outside the region

    def __init__(self, Vector spot, double value, Vector normal=None):
        self.spot, self.value, self.normal = spot, value, normal


@cython.final
cdef class Cutter:
    """For a family with no shares. Its spots are linear in the parameters, and the goal's places fill a unit ball."""

    cdef Goal goal
    cdef Region region
    cdef Vector origin  # a point
    cdef Matrix axes  # a row of changes in the point for each coordinate
    cdef list known  # the marks in the region

    def __init__(self, Goal goal):
        self.goal, self.region, self.origin = goal, goal.region, goal.region.coordinates.anchor
        cdef Matrix free = zero_matrix(self.region.size, self.origin.size), spots, triangle
        for i in range(free.height):
            free.data[i * free.width + self.region.coordinates.axes[i].slot] = 1
        offsets = [self.region.coordinates.point_at(each) - self.origin for each in goal.places]
        spots, triangle = orthonormalise(free.product(from_rows(offsets, free.width).transposed()))
        spots = spots.transposed()
        radius = max([spots.row(i).norm() for i in range(spots.height)])
        self.axes = radius * triangle.transposed().product(free)
        self.known = [Mark(spots.row(i) / radius, goal.values.data[i]) for i in range(spots.height)]

    async def greatest(self):
        cdef int size = self.region.size
        cdef double best = max(self.goal.values), tolerance = TOLERANCE * (best - min(self.goal.values)), width
        cdef Vector centre = zeros(size), normal, way
        cdef Matrix shape = ROOM * identity(size)  # the ellipsoid is the centre, plus these rows times a unit ball
        cdef list cuts = []
        if not (tolerance > 0 and self.goal.values.largest() < INFINITY):
            return NAN
        for _ in range(100 * size * size):
            point = self.origin + self.axes.combine(centre)
            normal, value = self.way_in(point), -INFINITY
            if normal is None:
                value, normal = await self.expand(point)
                self.known.append(Mark(centre, value))
                best = max(best, value)
            cuts.append(Mark(centre, value, normal / normal.norm()))
            way = shape.times(normal)
            width = way.norm()
            if not 0 < width < INFINITY:
                break
            if value > -INFINITY and width <= tolerance:
                is_settled = centre.norm() < ROOM / 2 and value > best - 100 * tolerance
                return best if is_settled and self.keeps_known(cuts) else NAN
            centre, shape = halve(centre, shape, way / width)
        return NAN

    async def expand(self, Vector point):
        """The goal's value and slope."""
        cdef Vector slope = zeros(self.region.size)
        around = [point.plus(length, self.axes.row(i)) for i in range(slope.size) for length in (SPACING, -SPACING)]
        cdef Vector values = await self.goal.at_points([*around, point])
        for i in range(slope.size):
            slope.data[i] = (values.data[2 * i] - values.data[2 * i + 1]) / (2 * SPACING)
        return values.data[2 * slope.size], slope

    cdef Vector way_in(self, Vector point):
        """The normal of a plane through the point that has the region on that side. None from inside."""
        cdef Likelihood likelihood = self.region.likelihood
        cdef Vector inwards = zeros(point.size)
        for i in range(self.region.size):
            slot = self.region.coordinates.axes[i].slot
            if not likelihood.family.low[slot] < point.data[slot] < likelihood.family.high[slot]:
                inwards.data[slot] = 1 if point.data[slot] <= likelihood.family.low[slot] else -1
                return self.axes.times(inwards)
        if put_way_within_walls(likelihood.family, &likelihood.sample, point.data, likelihood.scratch, inwards.data):
            return self.axes.times(inwards)
        cdef double loglik = self.region.loglik(point.data, 2)
        if loglik >= self.region.record[<int>LOGLIK] - self.region.critical_drop:
            return None
        for i in range(self.region.size):
            slot = self.region.coordinates.axes[i].slot
            inwards.data[slot] = likelihood.terms[1 + slot] if loglik > -INFINITY else NAN
        return self.axes.times(inwards)

    cdef bint keeps_known(self, list cuts) except -1:
        """Whether no cut has taken away a known spot that is better than its own."""
        cdef Mark cut, other
        for cut in cuts:
            level = cut.normal.dot(cut.spot) - 1e-6
            for other in self.known:
                if other.value > cut.value and cut.normal.dot(other.spot) < level:
                    return False
        return True


cdef tuple halve(Vector centre, Matrix shape, Vector way):
    """The least ellipsoid around the half that lies this way."""
    cdef Py_ssize_t size = centre.size
    cdef double across = size / sqrt(size * size - 1), along = <double>size / (size + 1)
    cdef Vector step = shape.combine(way)
    cdef Matrix halved = across * shape
    for i in range(size):
        for j in range(size):
            halved.data[i * size + j] += (along - across) * way.data[i] * step.data[j]
    return centre.plus(1.0 / (size + 1), step), halved
