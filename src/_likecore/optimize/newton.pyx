cimport cython
from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy

from _likecore.numerics.linalg cimport diagonalize, invert_definite
from _likecore.optimize.objective cimport noise_in


cdef enum:
    MOST_ITERATIONS = 300
    MOST_TRIALS = 80


cdef Expansion new_expansion(Arena arena, int size) except *:
    cdef double* memory = arena.doubles(size * (size + 1))
    return Expansion(0, memory, memory + size)


@cython.final
cdef class Newton:
    """Newton-Raphson within bounds, with a line search and a descent step where the Hessian is indefinite."""

    def __init__(self, Objective objective):
        cdef int size = objective.size
        self.objective, self.size = objective, size
        self.arena = Arena()
        self.here = new_expansion(self.arena, size)
        self.there = new_expansion(self.arena, size)
        self.beyond = new_expansion(self.arena, size)
        self.step = self.arena.doubles(size * (4 + 2 * size))
        self.scaled_step, self.trial, self.further = self.step + size, self.step + 2 * size, self.step + 3 * size
        self.matrix = self.step + 4 * size
        self.inverse = self.matrix + size * size
        self.held = <bint*>self.arena.take(size * sizeof(bint))

    cdef bint minimize(self, double* point, double goal, double allowance) noexcept nogil:
        """Moves `point` downhill. True if it ends at a confirmed minimum.

        That means a positive definite Hessian, and a next step shorter than `goal` in the Hessian's
        norm (standard errors, for a likelihood), or than `allowance` once rounding stops progress.
        """
        cdef double distance, previous = INFINITY
        self.iterations = 0
        self.objective.evaluate(point, 2, &self.here)
        while fabs(self.here.value) < INFINITY:
            self.plan(point)
            distance = self.distance(point)
            if distance <= goal or previous / 2 < distance <= allowance:
                return True
            if self.iterations == MOST_ITERATIONS or not self.advance(point):
                return distance <= allowance
            previous = distance
            self.iterations += 1
        return False

    cdef void plan(self, const double* point) noexcept nogil:
        """Finds the step, holding each coordinate that the gradient or the step presses against a bound."""
        cdef const double* low = self.objective.low
        cdef const double* high = self.objective.high
        cdef const double* gradient = self.here.gradient
        cdef bint again = True
        cdef int i
        for i in range(self.size):
            self.held[i] = (
                self.objective.locked[i]
                or (point[i] <= low[i] and gradient[i] >= 0)
                or (point[i] >= high[i] and gradient[i] <= 0)
            )
        while again:
            self.solve()
            again = False
            for i in range(self.size):
                if (point[i] <= low[i] and self.step[i] < 0) or (point[i] >= high[i] and self.step[i] > 0):
                    self.held[i] = again = True

    cdef void solve(self) noexcept nogil:
        cdef int size = self.size, i, j
        cdef double step
        for i in range(size):
            for j in range(size):
                self.matrix[i * size + j] = (
                    i == j if self.held[i] or self.held[j] else self.here.hessian[i * size + j]
                )
        self.definite = invert_definite(size, self.matrix, self.inverse)
        if not self.definite:
            self.solve_indefinite()
            return
        for i in range(size):
            step = 0
            for j in range(size):
                if not (self.held[i] or self.held[j]):
                    step -= self.inverse[i * size + j] * self.here.gradient[j]
            self.step[i] = step

    cdef void solve_indefinite(self) noexcept nogil:
        """Takes the eigenvalues of the diagonally scaled Hessian in absolute value."""
        cdef int size = self.size, i, j
        cdef double* scale = self.trial
        cdef double* vectors = self.inverse
        cdef double slope, eigenvalue, length
        for i in range(size):
            scale[i] = 1 / sqrt(fabs(self.matrix[i * size + i])) if self.matrix[i * size + i] != 0 else 1
            self.step[i] = 0
        for i in range(size):
            for j in range(size):
                self.matrix[i * size + j] = self.matrix[i * size + j] * scale[i] * scale[j]
        diagonalize(size, self.matrix, vectors)
        for j in range(size):
            slope, eigenvalue = 0, self.matrix[j * size + j]
            for i in range(size):
                if not self.held[i]:
                    slope += vectors[j * size + i] * scale[i] * self.here.gradient[i]
            length = fabs(slope) / max(fabs(eigenvalue), 1e-12)
            if eigenvalue < -1e-8:  # a saddle has no slope to show the way off it
                length = max(length, 0.1 / sqrt(-eigenvalue))
            for i in range(size):
                if not self.held[i]:
                    self.step[i] -= copysign(length, slope) * vectors[j * size + i] * scale[i]

    cdef double distance(self, const double* point) noexcept nogil:
        """The step's length in the Hessian's norm, leaving out what the point is too coarse to take."""
        cdef double* step = self.scaled_step
        cdef double square = 0
        cdef int i, j
        if not self.definite:
            return INFINITY
        for i in range(self.size):
            step[i] = 0 if fabs(self.step[i]) <= self.objective.resolution(point, i) else self.step[i]
            for j in range(i + 1):
                square += step[i] * self.matrix[i * self.size + j] * step[j] * (1 if i == j else 2)
        return sqrt(fabs(square))

    cdef void probe(self, const double* point, double length, double* trial, Expansion* out) noexcept nogil:
        cdef int i
        for i in range(self.size):
            self.scaled_step[i] = length * self.step[i]
        self.objective.move(point, self.scaled_step, trial)
        self.objective.evaluate(trial, 2, out)

    cdef bint advance(self, double* point) noexcept nogil:
        """The line search. False if it finds nothing better."""
        cdef double slope = 0, length = 1, room = INFINITY, noise = noise_in(self.objective, self.here.value), gain
        cdef int i
        for i in range(self.size):
            if self.step[i] != 0:
                slope += self.step[i] * self.here.gradient[i]
                length = min(length, self.objective.reach[i] / fabs(self.step[i]))
                room = min(room, (
                    (self.objective.high[i] if self.step[i] > 0 else self.objective.low[i]) - point[i]
                ) / self.step[i])
        if not -INFINITY < slope <= 0:
            return False
        room *= 1 + 1e-15  # so that the move is clipped to exactly the bound
        length = min(length, room)
        cdef double first_length = length
        for _ in range(MOST_TRIALS):
            self.probe(point, length, self.trial, &self.there)
            gain = self.here.value - self.there.value
            if 0 < gain < INFINITY and gain >= -1e-4 * length * slope:
                break
            # Close to the minimum the values are rounding, but the derivatives are still good.
            if self.definite and -length * slope <= 4 * noise and fabs(gain) <= 4 * noise:
                break
            length *= 0.9 if length == room else 0.5
        else:
            return False
        if length == first_length and gain > 4 * noise and gain > -0.58 * length * slope:  # steeper than a parabola
            for _ in range(MOST_TRIALS):
                if 2 * length >= room:
                    break
                length *= 2
                self.probe(point, length, self.further, &self.beyond)
                if not -INFINITY < self.beyond.value < self.there.value:
                    break
                self.there, self.beyond = self.beyond, self.there
                self.trial, self.further = self.further, self.trial
        self.here, self.there = self.there, self.here
        memcpy(point, self.trial, self.size * sizeof(double))
        return True
