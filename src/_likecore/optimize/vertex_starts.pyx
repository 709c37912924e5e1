"""Starts for the peaks of a convex function that concave terms keep off the ends of its domain.

Such a term acts as a wall that stands a little inside the domain, so each peak lies near a vertex of those walls.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from _likecore.base.workspace cimport Workspace
from _likecore.numerics cimport simd
from _likecore.optimize.active_set cimport add_form
from _likecore.optimize.vertices cimport MOST_VERTICES


cdef enum:
    MOST_STARTS = 64


cdef double PROMISING_LOSS = 2  # below the highest vertex


@cython.final
cdef class VertexStarts(VertexWalk):
    def __init__(self, Workspace workspace, ActiveSet function, int size):
        VertexWalk.__init__(self, workspace, ActiveSet(workspace, size, function.stride - size, 0))
        self.function, self.problem.interrupted = function, function.interrupted
        self.addends = <Addend*>workspace.take(size + 1, sizeof(Addend))
        self.heights, self.variables = workspace.doubles(MOST_VERTICES), workspace.doubles(MOST_VERTICES * size)

    cdef void search(self, double standoff) noexcept nogil:
        """For a function that has just been posed."""
        self.count, self.n_taken, self.best = 0, 0, -INFINITY
        self.raise_walls(standoff)
        if not self.problem.find_interior():
            return
        self.problem.climb()
        for column in range(self.problem.size):  # a level top ends at vertices too
            if self.problem.holders[column] < 0 and self.next_wall(column) >= 0:
                self.problem.exchange(column, self.next_wall(column))
        self.walk()

    cdef void raise_walls(self, double standoff) noexcept nogil:
        """A wall stands off by no more than the way to its form's kink. Each form's slope draws a climb to them."""
        cdef int size = self.function.size
        cdef Py_ssize_t stride = self.function.stride  # of both
        self.problem.clear(size)
        for form in range(size, self.function.n_forms - self.function.n_plain):
            floor = self.function.floors[form]
            if floor == -INFINITY:
                continue
            position = min(floor + standoff, 0) if floor < 0 or self.function.straight[form] else standoff
            wall = add_form(self.problem, self.function.levels[form] - position, INFINITY, -1, 0)
            for j in range(size):
                self.problem.tableau[j * stride + wall] = self.function.tableau[j * stride + form]
        self.problem.orthogonalize(0)
        self.n_walls = self.problem.n_forms - size

    cdef double arrive(self) noexcept nogil:
        cdef int size = self.problem.size
        cdef double* levels = self.function.trial
        for j in range(size):
            self.addends[j] = Addend(self.function.tableau + j * self.function.stride, 0, self.problem.levels[j])
        self.addends[size] = Addend(self.function.levels, 0, 1)
        simd.kernels.combine(self.addends, size + 1, 0, self.function.n_forms, levels)
        for form in range(self.function.terms[0].form):  # rounding leaves some just beyond their walls
            levels[form] = levels[form] if form < size else max(levels[form], 0)
        memcpy(self.variables + (self.count - 1) * size, levels, size * sizeof(double))
        cdef double height = self.function.evaluate(levels)
        height = height if height < INFINITY else -INFINITY
        self.heights[self.count - 1], self.best = height, max(self.best, height)
        return height

    cdef const double* next_start(self) noexcept nogil:
        """The variables at the highest vertex that is left, or NULL."""
        cdef int highest = 0
        for index in range(self.count):
            highest = index if self.heights[index] > self.heights[highest] else highest
        if self.count == 0 or self.n_taken == MOST_STARTS or not self.heights[highest] > self.best - PROMISING_LOSS:
            return NULL
        self.heights[highest], self.n_taken = -INFINITY, self.n_taken + 1
        return self.variables + highest * self.problem.size
