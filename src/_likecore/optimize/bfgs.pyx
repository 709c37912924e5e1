cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset

from _likecore.base.workspace cimport Workspace
from _likecore.optimize.line_search cimport new_line_search, search_line
from _likecore.optimize.objective cimport is_blocked, is_held, new_expansion


cdef enum:
    ITERATIONS_PER_COORDINATE = 200
    MOST_IDLE = 5


@cython.final
cdef class Bfgs:
    """The quasi-Newton method of Broyden, Fletcher, Goldfarb and Shanno, within bounds."""

    def __init__(self, Objective objective):
        cdef Workspace workspace = objective.workspace
        cdef int size = objective.size
        self.objective, self.size = objective, size
        self.here = new_expansion(workspace, size)
        self.line = new_line_search(workspace, size)
        self.spread, self.step = workspace.doubles(size), workspace.doubles(size)
        self.change, self.image = workspace.doubles(size), workspace.doubles(size)
        self.inverse, self.reduced = workspace.doubles(size * size), workspace.doubles(size * size)

    cdef bint minimize(self, double* point, double tolerance) noexcept nogil:
        """Moves `point` downhill. True if the next step is within `tolerance` in the estimated Hessian's norm.

        That is in standard errors, for a likelihood. Gradients alone cannot tell a minimum from a saddle.
        """
        cdef double nearest = INFINITY, lowest = INFINITY
        cdef int idle = 0
        cdef bint fresh = True
        self.iterations = 0
        self.forget()
        self.objective.evaluate(point, 1, &self.here)
        while fabs(self.here.value) < INFINITY:
            if self.monitor is not None and not self.monitor.proceed(point, &self.here):
                return False
            distance = self.plan(point)
            if distance <= tolerance:
                return True
            idle = 0 if self.here.value < lowest or distance < nearest else idle + 1
            lowest, nearest = min(lowest, self.here.value), min(nearest, distance)
            if idle == MOST_IDLE or self.iterations == ITERATIONS_PER_COORDINATE * (self.size + 1):
                return False
            while not search_line(&self.line, self.objective, point, self.step, &self.here, 1, True):
                if fresh:
                    return False
                self.forget()
                self.plan(point)
                fresh = True
            self.learn()
            fresh = False
            self.iterations += 1
        return False

    cdef void forget(self) noexcept nogil:
        memset(self.inverse, 0, self.size * self.size * sizeof(double))
        for i in range(self.size):
            if not self.objective.locked[i]:
                self.inverse[i * self.size + i] = self.spread[i] * self.spread[i]

    cdef double plan(self, const double* point) noexcept nogil:
        """Finds the step and returns its length, holding what the gradient or the step presses against a bound."""
        cdef const double* gradient = self.here.gradient
        cdef int size = self.size
        cdef bint again = True
        cdef double square = 0
        memcpy(self.reduced, self.inverse, size * size * sizeof(double))
        for i in range(size):
            if is_held(self.objective, point, i, gradient[i]):
                self.hold(i)
        while again:
            for i in range(size):
                self.step[i] = 0
                for j in range(size):
                    if self.reduced[i * size + j] != 0:  # a held coordinate's slope need not be finite
                        self.step[i] -= self.reduced[i * size + j] * gradient[j]
            again = False
            for i in range(size):
                if is_blocked(self.objective, point, i, self.step[i]):
                    self.hold(i)
                    again = True
        for i in range(size):
            if not fabs(self.step[i]) <= self.objective.resolution(point, i):
                square -= self.step[i] * gradient[i]
        return sqrt(fabs(square))

    cdef void hold(self, int index) noexcept nogil:
        """The inverse of a Hessian less one coordinate is a Schur complement of its whole inverse."""
        cdef int size = self.size
        cdef double* row = self.reduced + index * size
        for i in range(size):
            if i != index:
                if row[index] > 0:
                    factor = row[i] / row[index]
                    for j in range(size):
                        self.reduced[i * size + j] -= factor * row[j]
                self.reduced[i * size + index] = 0
        memset(row, 0, size * sizeof(double))

    cdef void learn(self) noexcept nogil:
        """Updates the inverse from the last step, unless that showed no positive curvature."""
        cdef int size = self.size
        cdef double* step = self.step
        cdef double curvature = 0, weight = 0
        for i in range(size):
            step[i] *= self.line.length
            self.change[i] = self.here.gradient[i] - self.line.there.gradient[i]
            if self.objective.locked[i] or not fabs(self.change[i]) < INFINITY:
                self.change[i] = 0
            curvature += step[i] * self.change[i]
        if not 0 < curvature < INFINITY:
            return
        for i in range(size):
            self.change[i] /= curvature
        for i in range(size):
            self.image[i] = 0
            for j in range(size):
                self.image[i] += self.inverse[i * size + j] * self.change[j]
            weight += self.image[i] * self.change[i]
        weight += 1 / curvature
        for i in range(size):
            for j in range(size):
                self.inverse[i * size + j] += (
                    weight * (step[i] * step[j]) - (step[i] * self.image[j] + self.image[i] * step[j])
                )
