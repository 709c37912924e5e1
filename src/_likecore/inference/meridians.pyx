"""Checks that a function has no other extreme over a confidence region than the two that Newton's method found.

With those two as the region's poles, the function must rise along the axis, and along each meridian.
"""

cimport cython
from libc.math cimport INFINITY, M_PI, copysign, cos, fabs, isnan, sin, sqrt
from libc.string cimport memcmp, memcpy

from _likecore.fitting.record cimport point_in
from _likecore.inference.constrained cimport stiffness
from _likecore.model.interface cimport Workspace, lower
from _likecore.numerics.linalg cimport cholesky, solve_transposed, whiten
from _likecore.optimize.objective cimport Expansion


cdef enum:
    LATITUDES = 7  # between the poles
    MOST_TRIALS = 14


cdef double DEPTH = 2e-3  # how far inside the boundary a point is put, as a share of the critical value
cdef double SLACK = 1e-2  # of the distance from the estimate, since points differ in their depth


cdef bint rises_throughout(const double* values, int count) noexcept nogil:
    """For the function's values at the points of `Meridians.lay`."""
    cdef double low = values[0], high = values[count - 1], estimate = values[1 + LATITUDES // 2]
    for index in range(1, count - 1):
        before = values[index - 1] if (index - 1) % LATITUDES else low
        if not (low <= values[index] <= high and before - values[index] <= SLACK * fabs(before - estimate)):
            return False
    return high - low < INFINITY


@cython.final
cdef class Meridians:
    """Those of the region around the maximum that `newton` is attached to."""

    def __init__(self, ConstrainedNewton newton):
        cdef Workspace workspace = newton.likelihood.workspace
        cdef int size = newton.size
        cdef int free = sum([isnan(newton.likelihood.parameters.given[index]) for index in range(size)])
        self.newton, self.likelihood, self.size = newton, newton.likelihood, size
        self.most_points = 2 + LATITUDES * (2 * free - 1)
        self.factor, self.mirror = workspace.doubles(lower(size, 0)), workspace.doubles(size)
        self.tangent, self.direction = workspace.doubles(size), workspace.doubles(size)
        self.step, self.before = workspace.doubles(size), workspace.doubles(size)

    cdef int lay(self, const Path* low, const Path* high, double* points) noexcept nogil:
        """The lower pole, the axis, each meridian and the upper pole. Returns their number, or 0 for an open region."""
        cdef int size = self.size, count = 1, axis = self.reflect(low, high)
        cdef const double* travel
        if axis < 0:
            return 0
        memcpy(points, low.point, size * sizeof(double))
        for latitude in range(1, LATITUDES + 1):
            share = 2.0 * latitude / (LATITUDES + 1) - 1
            self.move(high.travel if share > 0 else low.travel, fabs(share), points + count * size)
            count += 1
        for j in range(size):
            if j == axis or self.likelihood.locked[j]:
                continue
            for i in range(size):
                self.tangent[i] = self.newton.critical * ((i == j) - self.mirror[i] * self.mirror[j])
            solve_transposed(size, self.factor, self.tangent)
            for side in range(-1, 2, 2):
                for latitude in range(1, LATITUDES + 1):
                    angle = M_PI * latitude / (LATITUDES + 1)
                    travel = low.travel if 2 * latitude <= LATITUDES else high.travel
                    along, across = fabs(cos(angle)), side * sin(angle)
                    for i in range(size):
                        self.direction[i] = along * travel[i] + across * self.tangent[i]
                    if not self.reach_boundary(points + count * size):
                        return 0
                    count += 1
        memcpy(points + count * size, high.point, size * sizeof(double))
        for row in range(count + 1):
            if not self.likelihood.parameters.contains(points + row * size):
                return 0
        return count + 1

    cdef int reflect(self, const Path* low, const Path* high) noexcept nogil:
        """Factors the information, and finds Householder's reflection of the whitened axis onto a coordinate.

        Returns that coordinate, or -1. The reflections of the others are then the ways across the axis.
        """
        cdef const Expansion* peak = &self.newton.peak
        cdef const double* point = point_in(self.newton.fit, self.size)
        cdef bint* is_apart = self.newton.held
        cdef int size = self.size, axis = 0
        for i in range(size):
            is_apart[i] = self.likelihood.locked[i] or not self.likelihood.low[i] < point[i] < self.likelihood.high[i]
            for j in range(i + 1):
                self.factor[lower(i, j)] = 0 if is_apart[i] or is_apart[j] else peak.hessian[i * size + j]
            if is_apart[i]:  # on a bound, the information need not be definite
                self.factor[lower(i, i)] = 1 if self.likelihood.locked[i] else stiffness(peak, size, i) ** 2
        for i in range(size):
            self.mirror[i] = 0
            for j in range(size):
                self.mirror[i] += self.factor[lower(i, j)] * (high.travel[j] - low.travel[j])
        if not cholesky(size, self.factor):
            return -1
        length = sqrt(whiten(size, self.factor, self.mirror))
        for i in range(size):
            axis = i if fabs(self.mirror[i]) > fabs(self.mirror[axis]) else axis
        scale = 1 / sqrt(length * (length + fabs(self.mirror[axis])))
        self.mirror[axis] += copysign(length, self.mirror[axis])
        for i in range(size):
            self.mirror[i] *= scale
        return axis if 0 < scale < INFINITY else -1

    cdef bint reach_boundary(self, double* point) noexcept nogil:
        """Along `direction`, by secants in the root of the statistic. The parameters' bounds are boundary too."""
        cdef Expansion there = Expansion(0, NULL, NULL)
        cdef double goal = (1 - DEPTH) * self.newton.critical, length = 1 - DEPTH
        cdef double inside = 0, outside = INFINITY, last_length = 0, last_root = 0
        for trial in range(MOST_TRIALS):
            self.move(self.direction, length, point)
            if trial > 0 and outside == INFINITY and memcmp(point, self.before, self.size * sizeof(double)) == 0:
                return True
            self.likelihood.evaluate(point, 0, &there)
            root = sqrt(2 * fabs(there.value - self.newton.peak.value))
            if fabs(root - goal) < DEPTH / 2 * goal:
                return True
            if root < goal:
                inside = length
            else:
                outside = length
            proposal = length + (goal - root) * (length - last_length) / (root - last_root)
            if not inside < proposal < min(outside, 4 * length):
                proposal = min((inside + outside) / 2, 4 * length)
            elif trial > 0 and fabs((root - goal) * (last_root - goal)) < DEPTH / 2 * goal * goal:
                self.move(self.direction, proposal, point)  # a secant's error is about that product
                return True
            last_length, last_root, length = length, root, proposal
            memcpy(self.before, point, self.size * sizeof(double))
        return False

    cdef void move(self, const double* direction, double length, double* point) noexcept nogil:
        for i in range(self.size):
            self.step[i] = length * direction[i]
        self.likelihood.move(point_in(self.newton.fit, self.size), self.step, point)
