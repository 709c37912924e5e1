"""A convex function between walls has its peaks at their vertices, and only a visit to each shows the highest."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from _likecore.base.workspace cimport Workspace
from _likecore.numerics cimport simd


cdef enum:
    MOST_VERTICES = 2048


cdef inline uint64_t key_of(Py_ssize_t form) noexcept nogil:
    """Scrambled, so that sums tell sets of forms apart."""
    cdef uint64_t key = <uint64_t>form * 0x9E3779B97F4A7C15ULL
    key = (key ^ (key >> 30)) * 0xBF58476D1CE4E5B9ULL
    return key ^ (key >> 27)


@cython.final
cdef class VertexWalk:
    """Each term has a wall of its own, or a pair of them. Its form is then the gap between the two."""

    def __init__(self, Workspace workspace, ActiveSet problem, int size):
        self.problem, self.levels = problem, workspace.doubles(problem.stride)
        self.seen = <uint64_t*>workspace.take(MOST_VERTICES, sizeof(uint64_t))
        self.holders = <Py_ssize_t*>workspace.take(size, sizeof(Py_ssize_t))

    cdef void search(self) noexcept nogil:
        """From a peak to the highest. If the vertices are too many, it makes sure of those that are nearly as high."""
        cdef uint64_t key = 0
        for column in range(self.problem.size):
            if self.problem.holders[column] < 0:
                return
            key += key_of(self.problem.holders[column])
        self.keep(self.problem.value)
        for turn in range(2):
            self.seen[0], self.count, self.depth = key, 1, 1 if turn else INFINITY
            self.visit(key, -1)
            if self.count < MOST_VERTICES:
                break
        memcpy(self.problem.levels, self.levels, self.problem.n_forms * sizeof(double))
        memcpy(self.problem.holders, self.holders, self.problem.size * sizeof(Py_ssize_t))

    cdef void keep(self, double value) noexcept nogil:
        self.best = value
        memcpy(self.levels, self.problem.levels, self.problem.n_forms * sizeof(double))
        memcpy(self.holders, self.problem.holders, self.problem.size * sizeof(Py_ssize_t))

    cdef bint is_new(self, uint64_t key) noexcept nogil:
        for index in range(self.count):
            if self.seen[index] == key:
                return False
        self.seen[self.count] = key
        self.count += 1
        return True

    cdef Py_ssize_t next_wall(self, int column) noexcept nogil:
        """At the far end of that edge, or -1."""
        cdef const double* rates = self.problem.tableau + column * self.problem.stride
        cdef Py_ssize_t first = self.problem.size, count = self.problem.terms[0].form - first
        cdef Py_ssize_t found = simd.kernels.first_wall(self.problem.levels + first, rates + first, count, 1e-11)
        return first + found if found >= 0 else -1

    cdef double evaluate(self) noexcept nogil:
        """Levels drift over thousands of pivots, but a held wall's is exact, and so is a pole where a pair meets."""
        cdef double* levels = self.problem.levels
        cdef const double* walls = levels + self.problem.size
        cdef double* gaps = levels + self.problem.terms[0].form
        if gaps - walls == 2 * self.problem.n_terms:
            for index in range(self.problem.n_terms):
                gaps[index] = walls[2 * index] + walls[2 * index + 1]
        return self.problem.evaluate(levels)

    cdef bint is_peak(self) noexcept nogil:
        self.problem.survey()
        for column in range(self.problem.size):
            if self.problem.excess(column, 1) > 0:
                return False
        return True

    cdef void visit(self, uint64_t key, int entry) noexcept nogil:
        """Each neighbour that is new, depth first, and back again."""
        for column in range(self.problem.size):
            if self.count == MOST_VERTICES or self.problem.interrupted[0]:
                return
            old, new = self.problem.holders[column], self.next_wall(column) if column != entry else -1
            if new < 0 or not self.is_new(key - key_of(old) + key_of(new)):
                continue
            self.problem.exchange(column, new)
            value = self.evaluate()
            if self.best + 1e-9 < value < INFINITY and self.is_peak():
                self.keep(value)
            if value > self.best - self.depth:
                self.visit(key - key_of(old) + key_of(new), column)
            self.problem.exchange(column, old)
