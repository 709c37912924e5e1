"""A convex function between walls has its peaks at their vertices, and only a visit to each shows the highest."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from _likecore.base.workspace cimport Workspace
from _likecore.numerics cimport simd


cdef inline uint64_t key_of(Py_ssize_t form) noexcept nogil:
    """Scrambled, so that sums tell sets of forms apart."""
    cdef uint64_t key = <uint64_t>form * 0x9E3779B97F4A7C15ULL
    key = (key ^ (key >> 30)) * 0xBF58476D1CE4E5B9ULL
    return key ^ (key >> 27)


cdef class VertexWalk:
    """Along the edges between a problem's walls."""

    def __init__(self, Workspace workspace, ActiveSet problem):
        self.problem, self.seen = problem, <uint64_t*>workspace.take(MOST_VERTICES, sizeof(uint64_t))

    cdef double arrive(self) noexcept nogil:
        """Returns the height of the vertex where the problem stands, and may raise `best`."""
        return -INFINITY

    cdef void walk(self) noexcept nogil:
        """From a vertex, and back to it. If there are too many, it makes sure of those that are nearly as high."""
        cdef uint64_t key = 0
        for column in range(self.problem.size):
            if self.problem.holders[column] < 0:
                return
            key += key_of(self.problem.holders[column])
        for turn in range(2):
            self.seen[0], self.count, self.depth = key, 1, 1 if turn else INFINITY
            self.arrive()
            self.visit(key, -1)
            if self.count < MOST_VERTICES:
                break

    cdef bint is_new(self, uint64_t key) noexcept nogil:
        for index in range(self.count):
            if self.seen[index] == key:
                return False
        self.seen[self.count] = key
        self.count += 1
        return True

    cdef Py_ssize_t next_wall(self, int column) noexcept nogil:
        """At the far end of that edge, or -1."""
        cdef Py_ssize_t first = self.problem.size
        cdef const double* rates = self.problem.tableau + column * self.problem.stride + first
        cdef Py_ssize_t found = simd.kernels.first_wall(self.problem.levels + first, rates, self.n_walls, 1e-11)
        return first + found if found >= 0 else -1

    cdef void visit(self, uint64_t key, int entry) noexcept nogil:
        """Each neighbour that is new, depth first, and back again."""
        for column in range(self.problem.size):
            if self.count == MOST_VERTICES or self.problem.interrupted[0]:
                return
            old, new = self.problem.holders[column], self.next_wall(column) if column != entry else -1
            if new < 0 or not self.is_new(key - key_of(old) + key_of(new)):
                continue
            self.problem.exchange(column, new)
            if self.arrive() >= self.best - self.depth:
                self.visit(key - key_of(old) + key_of(new), column)
            self.problem.exchange(column, old)


@cython.final
cdef class HighestVertex(VertexWalk):
    """For terms that are all convex. Each has a wall of its own, or a pair, and its form is then the gap between."""

    def __init__(self, Workspace workspace, ActiveSet problem, int size):
        VertexWalk.__init__(self, workspace, problem)
        self.levels = workspace.doubles(problem.stride)
        self.holders = <Py_ssize_t*>workspace.take(size, sizeof(Py_ssize_t))

    cdef void search(self) noexcept nogil:
        """From a peak to the highest."""
        self.n_walls = self.problem.terms[0].form - self.problem.size
        self.keep(self.problem.value)
        self.walk()
        memcpy(self.problem.levels, self.levels, self.problem.n_forms * sizeof(double))
        memcpy(self.problem.holders, self.holders, self.problem.size * sizeof(Py_ssize_t))

    cdef double arrive(self) noexcept nogil:
        cdef double* walls = self.problem.levels + self.problem.size
        # Levels drift over thousands of pivots. A held wall's is exact, and so then is a pole where a pair meets.
        for index in range(self.problem.n_terms if self.n_walls == 2 * self.problem.n_terms else 0):
            walls[self.n_walls + index] = walls[2 * index] + walls[2 * index + 1]
        cdef double value = self.problem.evaluate(self.problem.levels)
        if self.best + 1e-9 < value < INFINITY and self.is_peak():
            self.keep(value)
        return value

    cdef void keep(self, double value) noexcept nogil:
        self.best = value
        memcpy(self.levels, self.problem.levels, self.problem.n_forms * sizeof(double))
        memcpy(self.holders, self.problem.holders, self.problem.size * sizeof(Py_ssize_t))

    cdef bint is_peak(self) noexcept nogil:
        self.problem.survey()
        for column in range(self.problem.size):
            if self.problem.excess(column, 1) > 0:
                return False
        return True
