cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from _likecore.numerics cimport simd
from _likecore.optimize.pieces cimport PLAIN, Curve, Slopes, Term


cdef enum Outcome:
    OPTIMAL
    NOT_ISOLATED  # as high as can be, but the top goes on for ever
    WENT_FAR  # from the origin, so the problem should be posed again from here
    INFEASIBLE
    UNFINISHED


cdef struct Crossing:
    double step, jump  # how far along a line a form is 0, and how much the slope falls there
    Py_ssize_t form


@cython.final
cdef class ActiveSet:
    cdef const volatile bint* interrupted
    cdef int size, iterations
    cdef double value
    cdef bint is_remote  # the form of a plain logarithm has changed by orders of magnitude
    cdef double pace, travel  # of the forms, along the step and so far
    # The forms, of which the first `size` are the variables themselves.
    cdef Py_ssize_t n_forms, stride
    cdef double* tableau  # a column for each coordinate, with every form's rate along it
    cdef double* levels  # exactly 0 only where a form is held at its kink
    cdef double* floors  # where the function's domain ends
    cdef double* straight  # 1 for a form that belongs to no term, and otherwise 0
    cdef double* metric  # a form that is far from 0 must move far to matter
    cdef Slopes slopes, hinges
    cdef Py_ssize_t n_terms
    cdef Py_ssize_t n_plain  # the last terms: logarithms of neighbouring forms, with weights of one sign
    cdef Term* terms
    # For each coordinate.
    cdef Py_ssize_t* holders  # the form that is this coordinate and is at its kink, or -1
    cdef double* gradient
    cdef double* squares  # of the column, in the `metric`
    # The coordinates that move, and Newton's step in them.
    cdef int n_face
    cdef int* face
    cdef double* step
    cdef double* factor
    cdef double* concave
    # Scratch.
    cdef double* slope
    cdef double* rates
    cdef double* trial
    cdef double* masses
    cdef double* weights
    cdef double* pulls
    cdef Py_ssize_t* pulling  # the terms of two forms that have a slope
    cdef const double** columns
    cdef Crossing* crossings
    cdef uint64_t chance

    cdef void clear(self, int size) noexcept nogil
    cdef void orthogonalize(self, int count) noexcept nogil
    cdef bint is_inside(self, double margin) noexcept nogil
    cdef bint find_interior(self) noexcept nogil
    cdef Outcome maximize(self) noexcept nogil
    cdef Outcome climb(self) noexcept nogil
    cdef Outcome centre(self, double tolerance) noexcept nogil
    cdef double evaluate(self, const double* levels) noexcept nogil
    cdef double expand_plain(self, const double* levels) noexcept nogil
    cdef inline simd.Forms forms_at(self, const double* levels) noexcept nogil
    cdef void survey(self) noexcept nogil
    cdef double excess(self, int column, double side) noexcept nogil
    cdef void release(self, int column, double side) noexcept nogil
    cdef void add_bends(self, double* triangle, bint with_convex) noexcept nogil
    cdef bint factorize(self) noexcept nogil
    cdef void solve(self) noexcept nogil
    cdef double plan(self) noexcept nogil
    cdef void find_rates(self) noexcept nogil
    cdef Crossing search_line(self, double slope) noexcept nogil
    cdef bint is_level(self, int place, double side) noexcept nogil
    cdef Crossing next_kink(self, double side) noexcept nogil
    cdef bint move(self, double step, Py_ssize_t form) noexcept nogil
    cdef void slide(self, const double* rates, double step, Py_ssize_t held) noexcept nogil
    cdef void exchange(self, int column, Py_ssize_t form) noexcept nogil
    cdef void displace(self, int column, double distance) noexcept nogil
    cdef void pivot(self, Py_ssize_t form) noexcept nogil
    cdef void break_ties(self, double* levels, const double* before) noexcept nogil


cdef inline Py_ssize_t add_form(
    ActiveSet problem, double level, double below, double above, double floor=-INFINITY, double straight=1
) noexcept nogil:
    """With these slopes on each side of 0. Its rates are still to be written in the tableau."""
    cdef Py_ssize_t form = problem.n_forms
    problem.levels[form], problem.floors[form], problem.straight[form] = level, floor, straight
    problem.slopes.below[form], problem.slopes.above[form], problem.slopes.bend[form] = below, above, 0
    problem.n_forms += 1
    return form


cdef inline void add_term(ActiveSet problem, Curve curve, double weight, double length=0) noexcept nogil:
    """Of the next one or two forms."""
    if problem.n_plain > 0 and (weight < 0) != (problem.weights[problem.n_terms - 1] < 0):
        problem.n_plain = 0
    problem.n_plain = problem.n_plain + 1 if curve == PLAIN else 0
    problem.terms[problem.n_terms] = Term(curve, problem.n_forms, weight, length)
    problem.weights[problem.n_terms] = weight
    problem.n_terms += 1
