cimport cython
from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy

from _likecore.base.workspace cimport Workspace
from _likecore.numerics cimport simd
from _likecore.numerics.linalg cimport diagonalize, invert_definite
from _likecore.optimize.line_search cimport new_line_search, search_line
from _likecore.optimize.objective cimport is_blocked, is_held, new_expansion


cdef extern from "small_solve.h" nogil:
    const int SMALL_SIZE
    bint solve_small(int size, const double* matrix, const double* gradient, double* inverse, double* step)


cdef enum:
    MOST_ITERATIONS = 300
    CREEPING_STEPS = 4


cdef inline double longest(int size, const double* step) noexcept nogil:
    cdef double result = 0
    for i in range(size):
        result = max(result, fabs(step[i]))
    return result


@cython.final
cdef class Newton:
    """Newton-Raphson within bounds, with a line search and a descent step where the Hessian is indefinite."""

    def __init__(self, Objective objective):
        cdef Workspace workspace = objective.workspace
        cdef int size = objective.size
        self.objective, self.size = objective, size
        self.here = new_expansion(workspace, size)
        self.line = new_line_search(workspace, size)
        self.step, self.scratch = workspace.doubles(size), workspace.doubles(size)
        self.matrix, self.inverse = workspace.doubles(size * size), workspace.doubles(size * size)
        self.held = <bint*>workspace.take(size, sizeof(bint))

    cdef bint minimize(self, double* point, double goal, double allowance) noexcept nogil:
        """Moves `point` downhill. True if it ends at a confirmed minimum.

        That means a positive definite Hessian, and a next step shorter than `goal` in the Hessian's
        norm (standard errors, for a likelihood), or than `allowance` once rounding stops progress.
        """
        cdef double previous = INFINITY
        cdef int creeping = 0
        self.iterations, self.radius, self.has_crept = 0, INFINITY, False
        self.objective.evaluate(point, 2, &self.here)
        while fabs(self.here.value) < INFINITY:
            self.plan(point, 0)
            if self.monitor is not None and not self.monitor.proceed(point, &self.here):
                return False
            distance = self.distance(point)
            if distance <= goal or previous / 2 < distance <= allowance:
                return True
            self.has_crept, before = creeping == CREEPING_STEPS, self.here.value
            if self.has_crept or self.iterations == MOST_ITERATIONS or not self.advance(point):
                return distance <= allowance
            previous, creeping = distance, creeping + 1 if fabs(before - self.here.value) < self.creep else 0
            self.iterations += 1
        return False

    cdef void plan(self, const double* point, double damping) noexcept nogil:
        """Finds the step, holding each coordinate that the gradient or the step presses against a bound."""
        cdef bint again = True
        for i in range(self.size):
            self.held[i] = is_held(self.objective, point, i, self.here.gradient[i])
        while again:
            self.solve(damping)
            again = False
            for i in range(self.size):
                if is_blocked(self.objective, point, i, self.step[i]):
                    self.held[i] = again = True

    cdef void solve(self, double damping) noexcept nogil:
        """A held coordinate gets a row of the identity, and no slope."""
        cdef int size = self.size
        cdef double* matrix = self.matrix
        cdef double* gradient = self.scratch
        memcpy(matrix, self.here.hessian, size * size * sizeof(double))
        for i in range(size):
            gradient[i] = 0 if self.held[i] else self.here.gradient[i]
            if self.held[i]:
                for j in range(size):
                    matrix[i * size + j] = matrix[j * size + i] = i == j
            if damping > 0:
                matrix[i * size + i] += damping * fabs(gradient[i])
        if size <= SMALL_SIZE:
            self.definite = solve_small(size, matrix, gradient, self.inverse, self.step)
        else:
            self.definite = invert_definite(size, matrix, self.inverse, self.interrupted)
            if self.definite:
                for i in range(size):
                    self.step[i] = 0 - simd.kernels.dot(self.inverse + i * size, gradient, size)
        for i in range(size):
            self.step[i] = 0 if self.held[i] else self.step[i]
        if not self.definite:
            self.solve_indefinite()

    cdef void solve_indefinite(self) noexcept nogil:
        """Takes the eigenvalues of the diagonally scaled Hessian in absolute value."""
        cdef int size = self.size
        cdef double* scale = self.scratch
        cdef double* vectors = self.inverse
        for i in range(size):
            scale[i] = 1 / sqrt(fabs(self.matrix[i * size + i])) if self.matrix[i * size + i] != 0 else 1
            self.step[i] = 0
        for i in range(size):
            for j in range(size):
                self.matrix[i * size + j] = self.matrix[i * size + j] * scale[i] * scale[j]
        diagonalize(size, self.matrix, vectors, self.interrupted)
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
        cdef double* step = self.scratch
        cdef double square = 0
        if not self.definite:
            return INFINITY
        for i in range(self.size):
            step[i] = 0 if fabs(self.step[i]) <= self.objective.resolution(point, i) else self.step[i]
            for j in range(i + 1):
                square += step[i] * self.matrix[i * self.size + j] * step[j] * (1 if i == j else 2)
        return sqrt(fabs(square))

    cdef bint advance(self, double* point) noexcept nogil:
        """Steps downhill. False if it finds nothing better.

        Among many coordinates, one with next to no curvature takes over the step, and the line search then
        starves the rest. So after a deep cut, |gradient| / radius is added to the diagonal, which keeps each
        coordinate to about the radius and vanishes at a minimum.
        """
        cdef bint definite = self.definite
        cdef bint damped = self.radius < INFINITY and longest(self.size, self.step) > self.radius
        if damped:
            self.plan(point, 1 / self.radius)
        moved = search_line(&self.line, self.objective, point, self.step, &self.here, 2, self.definite)
        if damped and not moved:  # the owner may yet accept this point, and read its undamped inverse
            self.radius = INFINITY
            self.plan(point, 0)
            moved = search_line(&self.line, self.objective, point, self.step, &self.here, 2, definite)
        if moved and self.size > 2 and not self.line.met_bound:
            taken = self.line.length * longest(self.size, self.step)
            if self.line.length < 0.1:
                self.radius = taken
            elif self.line.length >= 1:
                self.radius = max(2 * self.radius, taken)
        return moved
