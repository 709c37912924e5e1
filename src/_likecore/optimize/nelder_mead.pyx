cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy, memset

from _likecore.base.workspace cimport Workspace
from _likecore.optimize.objective cimport Expansion, noise_in, value_after


cdef enum:
    MOST_RESTARTS = 20
    ITERATIONS_PER_VERTEX = 1000


@cython.final
cdef class NelderMead:
    """The Nelder-Mead simplex. It restarts at each result, since a simplex can collapse short of the minimum."""

    def __init__(self, Objective objective):
        cdef Workspace workspace = objective.workspace
        cdef int size = objective.size, width = size + 1
        self.objective, self.size = objective, size
        self.spread, self.centroid = workspace.doubles(width), workspace.doubles(width)
        self.reflected, self.candidate = workspace.doubles(width), workspace.doubles(width)
        self.moved = workspace.doubles(width)
        self.simplex = workspace.doubles(width * width)

    cdef bint minimize(self, double* point, double tolerance) noexcept nogil:
        """Moves `point` downhill. True if a fresh simplex shrinks to `tolerance` of its size with no gain."""
        cdef int size = self.size
        self.anchor, self.iterations, self.halted = point, 0, False
        for _ in range(MOST_RESTARTS):
            memset(self.simplex, 0, size * sizeof(double))
            before = self.visit(self.simplex)
            if before == INFINITY:
                return False
            self.vertices = 1
            for i in range(size):
                if not self.objective.locked[i]:
                    memset(self.candidate, 0, size * sizeof(double))
                    self.candidate[i] = self.spread[i]
                    if self.objective.high[i] - point[i] < min(self.spread[i], point[i] - self.objective.low[i]):
                        self.candidate[i] = -self.spread[i]
                    self.visit(self.candidate)
                    self.insert(self.candidate, self.vertices)
                    self.vertices += 1
            collapsed = self.collapse(tolerance)
            self.locate(0, self.moved)
            memcpy(point, self.moved, size * sizeof(double))
            if self.halted or before - self.simplex[size] <= noise_in(self.objective, before):
                return collapsed
        return False

    cdef bint collapse(self, double tolerance) noexcept nogil:
        cdef int size = self.size, worst = self.vertices - 1
        cdef int limit = self.iterations + ITERATIONS_PER_VERTEX * self.vertices
        while True:
            if self.monitor is not None and not self.may_proceed():
                return False
            if self.is_within(tolerance):
                return True
            if self.iterations == limit:
                return False
            self.iterations += 1
            for i in range(size):
                self.centroid[i] = 0
                for index in range(worst):
                    self.centroid[i] += self.vertex(index)[i]
                self.centroid[i] /= worst
            reflected = self.along(1, self.reflected)
            if reflected < self.simplex[size]:
                if self.along(2, self.candidate) < reflected:
                    self.insert(self.candidate, worst)
                else:
                    self.insert(self.reflected, worst)
            elif reflected < self.vertex(worst - 1)[size]:
                self.insert(self.reflected, worst)
            elif (
                self.along(0.5, self.candidate) <= reflected if reflected < self.vertex(worst)[size]
                else self.along(-0.5, self.candidate) < self.vertex(worst)[size]
            ):
                self.insert(self.candidate, worst)
            else:
                memcpy(self.centroid, self.simplex, size * sizeof(double))
                for index in range(1, self.vertices):
                    for i in range(size):
                        self.candidate[i] = (self.vertex(index)[i] + self.centroid[i]) / 2
                    self.visit(self.candidate)
                    self.insert(self.candidate, index)

    cdef bint may_proceed(self) noexcept nogil:
        cdef Expansion best = Expansion(self.simplex[self.size], NULL, NULL)
        self.locate(0, self.moved)
        self.halted = not self.monitor.proceed(self.moved, &best)
        return not self.halted

    cdef void locate(self, int index, double* out) noexcept nogil:
        """The point that a vertex stands for."""
        self.objective.move(self.anchor, self.vertex(index), out)

    cdef double* vertex(self, int index) noexcept nogil:
        return self.simplex + index * (self.size + 1)

    cdef double visit(self, double* vertex) noexcept nogil:
        vertex[self.size] = value_after(self.objective, self.anchor, vertex, self.moved)
        return vertex[self.size]

    cdef double along(self, double factor, double* out) noexcept nogil:
        """Visits the line from the worst vertex through the centroid."""
        cdef const double* worst = self.vertex(self.vertices - 1)
        for i in range(self.size):
            out[i] = self.centroid[i] + factor * (self.centroid[i] - worst[i])
        return self.visit(out)

    cdef void insert(self, const double* vertex, int index) noexcept nogil:
        """Replaces vertex `index`, keeping the vertices up to it in order of value."""
        cdef size_t width = (self.size + 1) * sizeof(double)
        while index > 0 and vertex[self.size] < self.vertex(index - 1)[self.size]:
            memcpy(self.vertex(index), self.vertex(index - 1), width)
            index -= 1
        memcpy(self.vertex(index), vertex, width)

    cdef bint is_within(self, double tolerance) noexcept nogil:
        for index in range(1, self.vertices):
            for i in range(self.size):
                if fabs(self.vertex(index)[i] - self.simplex[i]) > (
                    tolerance * self.spread[i] + 2 * DBL_EPSILON * fabs(self.simplex[i])
                ):
                    return False
        return True
