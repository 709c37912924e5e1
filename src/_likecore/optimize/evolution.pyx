"""Differential evolution (Storn and Price 1997), which needs only values.

Its steps are differences between members, so they take the shape of any corner that the population has entered. A
simplex has too few vertices for that, and flattens against a wall.
"""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcpy

from _likecore.numerics.choices cimport next_below
from _likecore.optimize.objective cimport noise_in, value_after


cdef enum:
    MEMBERS_EACH = 10  # for each coordinate
    MOST_HALVINGS = 60


cdef double SHORTEST = 0.4  # of a difference. With shorter steps, the population shrinks before it has arrived
cdef double LONGEST = 0.9


@cython.final
cdef class Evolution:
    def __init__(self, Objective objective):
        cdef int size = objective.size
        self.objective, self.size = objective, size
        self.members = objective.workspace.doubles(MEMBERS_EACH * size * size)
        self.values = objective.workspace.doubles(MEMBERS_EACH * size)
        self.candidate, self.moved = objective.workspace.doubles(size), objective.workspace.doubles(size)

    cdef void minimize(self, double* point, const double* spread) noexcept nogil:
        """Moves `point` downhill. The first members are within `spread` of it, in each coordinate."""
        cdef int free = 0
        for i in range(self.size):
            free += not self.objective.locked[i]
        self.anchor, self.count, self.chance = point, MEMBERS_EACH * max(free, 1), 0
        for index in range(self.count):
            self.scatter(index, spread)
        for _ in range(500 + 100 * free * free):  # three times what the corner of a linear programme takes
            if self.has_converged() or self.interrupted[0]:
                break
            for index in range(self.count):
                self.challenge(index)
        self.objective.move(point, self.member(self.find_best()), self.moved)
        memcpy(point, self.moved, self.size * sizeof(double))

    cdef void scatter(self, int index, const double* spread) noexcept nogil:
        """Draws a first member, and pulls it back from beyond any wall."""
        cdef double* step = self.member(index)
        for i in range(self.size):
            step[i] = 0 if self.objective.locked[i] else self.between(-spread[i], spread[i])
        for _ in range(MOST_HALVINGS):
            for i in range(self.size):
                step[i] /= 2
            self.values[index] = value_after(self.objective, self.anchor, step, self.moved)
            if self.values[index] < INFINITY:
                return

    cdef void challenge(self, int index) noexcept nogil:
        """With one member plus a share of the difference of two."""
        cdef int first = next_below(&self.chance, self.count)
        cdef int second = (first + 1 + next_below(&self.chance, self.count - 1)) % self.count
        cdef const double* base = self.member(next_below(&self.chance, self.count))
        cdef double share = self.between(SHORTEST, LONGEST)
        for i in range(self.size):
            self.candidate[i] = base[i] + share * (self.member(first)[i] - self.member(second)[i])
        cdef double value = value_after(self.objective, self.anchor, self.candidate, self.moved)
        if value < self.values[index]:
            self.values[index] = value
            memcpy(self.member(index), self.candidate, self.size * sizeof(double))

    cdef double* member(self, int index) noexcept nogil:
        return self.members + index * self.size

    cdef int find_best(self) noexcept nogil:
        cdef int best = 0
        for index in range(self.count):
            if self.values[index] < self.values[best]:
                best = index
        return best

    cdef bint has_converged(self) noexcept nogil:
        cdef double least = self.values[self.find_best()]
        for index in range(self.count):
            if self.values[index] > least + noise_in(self.objective, least):
                return False
        return True

    cdef double between(self, double low, double high) noexcept nogil:
        return low + (high - low) * next_below(&self.chance, 1 << 30) * 2.0 ** -30
