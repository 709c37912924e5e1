from libc.math cimport INFINITY, fabs

from _likecore.base.tolerances cimport RELATIVE_NOISE
from _likecore.base.workspace cimport Workspace


cdef struct Expansion:
    double value
    double* gradient
    double* hessian  # size x size


cdef class Objective:
    cdef Workspace workspace
    cdef int size
    cdef double* low  # closed bounds; a bounded coordinate moves by exactly its step
    cdef double* high
    cdef double* reach  # the longest step worth a first try
    cdef bint* locked  # coordinates that must not move
    cdef double magnitude  # of the terms that the value adds up
    cdef bint costly  # derivatives cost many values, so they are not worth having at a point that may be rejected

    cdef int allocate(self, int size) except -1
    cdef void evaluate(self, const double* point, int order, Expansion* out) noexcept nogil
    cdef void move(self, const double* point, const double* step, double* out) noexcept nogil
    cdef double resolution(self, const double* point, int index) noexcept nogil


cdef inline Expansion new_expansion(Workspace workspace, int size) except *:
    return Expansion(0, workspace.doubles(size), workspace.doubles(size * size))


cdef inline double value_after(
    Objective objective, const double* point, const double* step, double* out
) noexcept nogil:
    """Takes a step and returns the value there, with NaN counted as infinitely high."""
    cdef Expansion there = Expansion(0, NULL, NULL)
    objective.move(point, step, out)
    objective.evaluate(out, 0, &there)
    return there.value if there.value == there.value else INFINITY


cdef inline bint is_blocked(Objective objective, const double* point, int index, double step) noexcept nogil:
    """Whether a step of this sign would leave the bounds at once."""
    return (point[index] <= objective.low[index] and step < 0) or (point[index] >= objective.high[index] and step > 0)


cdef inline bint is_held(Objective objective, const double* point, int index, double slope) noexcept nogil:
    """Whether a coordinate is locked, or on a bound with no slope to draw it inside."""
    return (
        objective.locked[index]
        or (point[index] <= objective.low[index] and slope >= 0)
        or (point[index] >= objective.high[index] and slope <= 0)
    )


cdef inline double noise_in(Objective objective, double value) noexcept nogil:
    """Differences of value below this may be rounding."""
    return RELATIVE_NOISE * (fabs(value) + objective.magnitude)
