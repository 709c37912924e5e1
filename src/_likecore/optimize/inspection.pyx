"""Decides from values whether a point is a minimum, whichever method found it.

A small gradient is no proof, and a definite Hessian is too much to ask of x**4. So the test is
the definition: along each of several lines, the function must rise both ways before it falls.
"""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcmp, memcpy, memset

from _likecore.base.workspace cimport Workspace
from _likecore.numerics.linalg cimport diagonalize
from _likecore.optimize.differences cimport size_of
from _likecore.optimize.ending cimport MINIMUM, PLATEAU, UNBOUNDED, UNDECIDED, UNDEFINED_NEARBY
from _likecore.optimize.objective cimport new_expansion, noise_in, value_after


cdef double SOFT = 1e-4  # an eigenvalue below this, when the diagonal is about 1, may belong to a valley


cdef inline Ending weightier(Ending first, Ending second) noexcept nogil:
    """A lower point outweighs any doubt, and any doubt outweighs a minimum."""
    return first if first > second else second


@cython.final
cdef class Inspection:
    """The owner sets `start` and `start_value`."""

    def __init__(self, Differenced objective, double tolerance):
        cdef Workspace workspace = objective.workspace
        cdef int size = objective.size
        self.objective, self.size, self.tolerance = objective, size, tolerance
        self.here = new_expansion(workspace, size)
        self.lower, self.zoom = workspace.doubles(size), workspace.doubles(size)
        self.width, self.direction = workspace.doubles(size), workspace.doubles(size)
        self.step, self.trial = workspace.doubles(size), workspace.doubles(size)
        self.previous, self.balance = workspace.doubles(size), workspace.doubles(size)
        self.offset, self.curvature = workspace.doubles(size), workspace.doubles(size)
        self.vectors, self.matrix = workspace.doubles(size * size), workspace.doubles(size * size)
        for index in range(size):
            self.zoom[index] = 1

    cdef Ending judge(self, const double* point, double value) noexcept nogil:
        cdef Ending ending = MINIMUM
        cdef int free = 0, inner = 0
        self.point, self.value = point, value
        for index in range(self.size):
            self.width[index] = self.balance[index] = 0
            if not self.objective.locked[index]:
                ending = weightier(ending, self.along_axis(index))
                if ending == UNDECIDED:
                    return ending
                free, inner = free + 1, inner + (not self.is_near_bound(index))
        if free < 2:
            return ending
        ending = weightier(ending, self.along_route())
        if ending != MINIMUM:
            return ending
        self.objective.evaluate(point, 2, &self.here)
        if 1 < inner < free:
            ending = self.along_eigenvectors(True)
        return self.along_eigenvectors(False) if ending == MINIMUM else ending

    cdef bint is_on_kink(self) noexcept nogil:
        """After a verdict of MINIMUM: whether the value rises like |x|, so that a crease may lead on downhill."""
        cdef int inner = 0
        cdef bint found = False
        for index in range(self.size):
            if not self.is_near_bound(index):
                self.aim(index, self.width[index])
                near, middle = self.rise(16) + self.rise(-16), self.rise(64) + self.rise(-64)
                far = self.rise(256) + self.rise(-256)
                inner, found = inner + 1, found or (3 * near < middle < 5 * near and 3 * middle < far < 5 * middle)
        return found and inner > 1

    cdef Ending along_axis(self, int index) noexcept nogil:
        cdef double size = size_of(self.objective, self.point, index)
        cdef double finest = max(2 * self.objective.resolution(self.point, index), 1e-30 * size)
        cdef double width = max(self.tolerance * size, finest)
        cdef double depth = self.start_value - self.value + fabs(self.value)
        cdef Ending ending
        # A well can be far narrower than its distance from 0 suggests.
        while True:
            self.aim(index, width)
            ahead, behind = self.rise(1), self.rise(-1)
            steepest = max(ahead, behind)
            if width == finest or min(ahead, behind) < 0 or not (
                0 < depth and steepest > depth * max(self.tolerance * sqrt(self.tolerance), 1e-12)
            ):
                break
            width = max(width / 8, finest)
        if fabs(self.point[index]) > 16 * width:  # small perhaps, but not 0, so it has digits to get right
            width = max(min(width, 16 * self.tolerance * fabs(self.point[index])), finest)
        self.zoom[index] = min(width / (self.tolerance * size), 1)
        ending = self.both_ways()
        self.width[index] = width * self.risen_at
        if self.risen_at > 0:
            self.balance[index] = self.width[index] / sqrt(self.risen_by)
        if ending != MINIMUM:
            return ending
        if width == finest and self.value < min(self.start_value, 0) and 1e-4 * depth < steepest < INFINITY:
            return UNBOUNDED  # a pole, as closely as floating point can approach it
        return MINIMUM if self.risen_at > 0 else PLATEAU

    cdef Ending along_route(self) noexcept nogil:
        """A search that follows a valley for ever stops when it loses the floor, which still points this way."""
        for i in range(self.size):
            self.direction[i] = self.point[i] - self.start[i] if self.width[i] > 0 else 0
        return self.both_ways() if self.normalize(self.direction) > 1 else MINIMUM

    cdef Ending along_eigenvectors(self, bint inner_only) noexcept nogil:
        """These lead off a saddle, and along a valley that runs between the axes."""
        cdef int size = self.size
        cdef Ending ending = MINIMUM
        for i in range(size):
            for j in range(i + 1):
                entry = self.here.hessian[i * size + j] * self.balance[i] * self.balance[j]
                if not fabs(entry) < INFINITY or (inner_only and (self.is_near_bound(i) or self.is_near_bound(j))):
                    entry = 0
                self.matrix[i * size + j] = self.matrix[j * size + i] = entry
        diagonalize(size, self.matrix, self.vectors, NULL)
        for j in range(size):
            for i in range(size):
                self.vectors[j * size + i] *= self.balance[i]
            entry = self.normalize(self.vectors + j * size)
            self.curvature[j] = self.matrix[j * size + j] / entry / entry if self.matrix[j * size + j] > SOFT else 0
        for j in range(size):
            memcpy(self.direction, self.vectors + j * size, size * sizeof(double))
            if self.normalize(self.direction) > 0:
                ending = weightier(ending, self.both_ways())
                if ending == MINIMUM and self.curvature[j] == 0:
                    ending = self.follow_floor(1)
                    ending = self.follow_floor(-1) if ending == MINIMUM else ending
            if ending == UNDECIDED:
                break
        return ending

    cdef Ending follow_floor(self, double length) noexcept nogil:
        """A straight line climbs the side of even a level valley, so this slides back down after each stride."""
        cdef double pace = self.pace()
        cdef bint level = False
        cdef double furthest = max(1 / pace, 1000 * self.risen_at)
        length *= 16 * max(self.risen_at, 1)
        while fabs(length) < 16 * furthest:
            rise, before = self.rise(length), INFINITY
            memcpy(self.offset, self.step, self.size * sizeof(double))
            blur = 0
            for i in range(self.size):
                if self.offset[i] != 0 and not self.objective.low[i] < self.trial[i] < self.objective.high[i]:
                    return MINIMUM
                if self.balance[i] > 0:  # the floor itself lies between floats
                    blur += (8 * self.objective.resolution(self.trial, i) / self.balance[i]) ** 2
            noise = noise_in(self.objective, self.value) + blur
            while noise < rise < before / 2:
                before, rise = rise, self.slide(rise)
            if rise > noise:  # a curved floor is lost in the end, but may have been level for long enough
                return PLATEAU if level else MINIMUM
            if rise < -noise:
                self.objective.move(self.point, self.offset, self.lower)
                return UNDECIDED
            if not level and fabs(length) * pace > 0.01:
                level = self.slide(rise) <= blur + 0.003 * (noise - blur)
            length *= 8
        return PLATEAU

    cdef double slide(self, double rise) noexcept nogil:
        """Moves `offset` by a parabolic step along each stiff eigenvector, and returns the rise there."""
        for j in range(self.size):
            if self.curvature[j] > 0:
                span = max(sqrt(fabs(rise) / self.curvature[j]), 1)
                ahead, behind = self.rise_aside(j, span), self.rise_aside(j, -span)
                if 0 < ahead + behind - 2 * rise < INFINITY:
                    there = self.rise_aside(j, span * (behind - ahead) / (ahead + behind - 2 * rise) / 2)
                    if there < rise:
                        rise = there
                        memcpy(self.offset, self.step, self.size * sizeof(double))
        return rise

    cdef Ending both_ways(self) noexcept nogil:
        """Keeps the nearer of the two rises."""
        cdef Ending ending = self.walk(1)
        cdef double risen_at = self.risen_at, risen_by = self.risen_by
        if ending != UNDECIDED:
            ending = weightier(ending, self.walk(-1))
            if risen_at > 0 and not 0 < self.risen_at < risen_at:
                self.risen_at, self.risen_by = risen_at, risen_by
        return ending

    cdef Ending walk(self, double length) noexcept nogil:
        """Doubles the step until the value has clearly risen twice running, or has fallen as far as it will."""
        cdef double noise = noise_in(self.objective, self.value), last = 0, pace = self.pace(), level = 0
        cdef size_t bytes = self.size * sizeof(double)
        self.risen_at = 0
        memcpy(self.previous, self.point, bytes)
        while last < -noise or fabs(length) * pace < 1e15:
            rise = self.rise(length)
            if last < -noise and not rise < last:
                memcpy(self.lower, self.previous, bytes)
                return UNDECIDED
            if last > noise and rise > noise:
                self.risen_at, self.risen_by = fabs(length) / 2, last
                break
            if rise == INFINITY:
                return UNDEFINED_NEARBY
            if memcmp(self.previous, self.trial, bytes) == 0:
                self.risen_at, self.risen_by = fabs(length) / 2 if last > noise else 0, last
                break
            # Rounding flattens a smooth minimum too, but there the value creeps up before it clearly rises.
            level = fabs(length) * pace if rise == 0 else level if rise > noise else 0
            memcpy(self.previous, self.trial, bytes)
            last, length = rise, 2 * length
        else:
            return PLATEAU
        return PLATEAU if level > max(0.01, 4 * self.tolerance) else MINIMUM

    cdef double pace(self) noexcept nogil:
        """The direction's length, relative to the point."""
        cdef double pace = 0
        for i in range(self.size):
            # A tiny start does not make the flat spot that rounding leaves around 0 a plateau.
            pace = max(pace, fabs(self.direction[i]) / max(size_of(self.objective, self.point, i), 1e-3))
        return pace

    cdef double normalize(self, double* direction) noexcept nogil:
        """Scales a direction to one width, and returns how many it was."""
        cdef double longest = 0
        for i in range(self.size):
            if direction[i] != 0:
                longest = max(longest, fabs(direction[i]) / self.width[i])
        if longest > 0:
            for i in range(self.size):
                direction[i] /= longest
        return longest

    cdef void aim(self, int index, double length) noexcept nogil:
        memset(self.direction, 0, self.size * sizeof(double))
        self.direction[index] = length

    cdef double rise(self, double length) noexcept nogil:
        for i in range(self.size):
            self.step[i] = length * self.direction[i]
        return value_after(self.objective, self.point, self.step, self.trial) - self.value

    cdef double rise_aside(self, int eigenvector, double length) noexcept nogil:
        for i in range(self.size):
            self.step[i] = self.offset[i] + length * self.vectors[eigenvector * self.size + i]
        return value_after(self.objective, self.point, self.step, self.trial) - self.value

    cdef bint is_near_bound(self, int index) noexcept nogil:
        return self.width[index] >= min(
            self.point[index] - self.objective.low[index], self.objective.high[index] - self.point[index]
        )
