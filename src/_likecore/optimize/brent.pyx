cimport cython
from libc.math cimport INFINITY, copysign, fabs
from libc.string cimport memcpy, memset

from _likecore.base.workspace cimport Workspace
from _likecore.optimize.objective cimport Expansion, value_after


cdef enum:
    MOST_ITERATIONS = 500

cdef double GOLDEN_SECTION = 0.3819660112501051
cdef double GOLDEN_RATIO = 1.618033988749895


@cython.final
cdef class Brent:
    """Golden-section search with parabolic steps, after Brent (1973), along the one unlocked coordinate."""

    def __init__(self, Objective objective):
        cdef Workspace workspace = objective.workspace
        self.objective = objective
        self.spread, self.step = workspace.doubles(objective.size), workspace.doubles(objective.size)
        self.trial = workspace.doubles(objective.size)

    cdef bint minimize(self, double* point, double tolerance) noexcept nogil:
        """Moves `point` downhill. True if it ends in a bracket of about `tolerance` times the spread.

        A bound is evaluated only once the bracket has closed in on it.
        """
        cdef int index = 0
        self.iterations, self.halted = 0, False
        memset(self.step, 0, self.objective.size * sizeof(double))
        self.lowest = value_after(self.objective, point, self.step, self.trial)
        if not fabs(self.lowest) < INFINITY:
            return False
        self.report(point)
        while self.objective.locked[index]:
            index += 1
            if index == self.objective.size:
                return True
        self.index, low, high = index, self.objective.low[index], self.objective.high[index]
        self.left, self.right = low - point[index], high - point[index]
        self.second = self.third = Visit(0, INFINITY)
        self.bracket(point)
        self.narrow(point, tolerance)
        # A bound beyond a point already visited is further off than that end of the bracket.
        if not self.halted and 0 < point[index] - low <= -1.001 * self.left:
            self.visit(point, 2 * self.left)
        if not self.halted and 0 < high - point[index] <= 1.001 * self.right:
            self.visit(point, 2 * self.right)
        return not self.halted

    cdef void bracket(self, double* point) noexcept nogil:
        """Strides downhill until there is a higher point or a bound within a stride on each side."""
        cdef double stride = min(self.spread[self.index], self.objective.reach[self.index])
        while not self.halted and stride < self.right:
            if self.visit(point, stride):
                stride *= GOLDEN_RATIO
        while not self.halted and stride < -self.left:
            if self.visit(point, -stride):
                stride *= GOLDEN_RATIO

    cdef void narrow(self, double* point, double tolerance) noexcept nogil:
        cdef double last = self.right - self.left, before_last = last
        while not self.halted:
            least = tolerance * self.spread[self.index] + self.objective.resolution(point, self.index)
            wider = self.right if self.right > -self.left else self.left
            if fabs(wider) <= 2 * least:
                return
            step = self.vertex()
            # Parabolic steps must halve every other time, or golden sections would be quicker.
            if self.left < step < self.right and 2 * fabs(step) < fabs(before_last) > least:
                before_last = last
                if min(step - self.left, self.right - step) < 2 * least:
                    step = copysign(least, wider)
            else:
                before_last, step = wider, GOLDEN_SECTION * wider
            last = step
            self.visit(point, copysign(max(fabs(step), least), step))

    cdef double vertex(self) noexcept nogil:
        """The step to the turning point of the parabola through the best three; not finite if there is none."""
        cdef double near = self.second.step * (self.third.value - self.lowest)
        cdef double far = self.third.step * (self.second.value - self.lowest)
        return (self.second.step * near - self.third.step * far) / (2 * (near - far))

    cdef bint visit(self, double* point, double step) noexcept nogil:
        """Tries a step and tightens the bracket. True if the point moved."""
        self.step[self.index] = step
        cdef double value = value_after(self.objective, point, self.step, self.trial)
        cdef bint better = value < self.lowest
        if better:
            memcpy(point, self.trial, self.objective.size * sizeof(double))
            self.left, self.right = (-step, self.right - step) if step > 0 else (self.left - step, -step)
            self.third = Visit(self.second.step - step, self.second.value)
            self.second, self.lowest = Visit(-step, self.lowest), value
        else:
            self.left, self.right = (self.left, step) if step > 0 else (step, self.right)
            if value <= self.second.value:
                self.third, self.second = self.second, Visit(step, value)
            elif value <= self.third.value:
                self.third = Visit(step, value)
        self.iterations += 1
        self.report(point)
        return better

    cdef void report(self, const double* point) noexcept nogil:
        cdef Expansion here = Expansion(self.lowest, NULL, NULL)
        self.halted = (
            (self.monitor is not None and not self.monitor.proceed(point, &here))
            or self.iterations == MOST_ITERATIONS
            or self.lowest == -INFINITY
        )
