"""From a linear predictor to a parameter in its range, and back."""

from libc.math cimport INFINITY, fabs, log

from _likecore.model.interface cimport Glm, Workspace
from _likecore.numerics cimport simd


cdef enum Shape:
    NATURAL  # identity, log or logit, as the link's range has 0, 1 or 2 finite ends
    PROBIT
    CLOGLOG


cdef struct Link:
    Shape shape
    double low, high  # the range of its inverse
    double least, greatest  # the walls: predictors beyond them would leave the parameter's own range


cdef struct Linked:
    # An inner parameter over a block of rows, and its derivatives along the linear predictor.
    double* value
    double* slope
    double* curvature
    bint is_held  # whether the predictor was held within FAR, and so lost what `beyond` has
    double* beyond
    bint is_outside  # whether a predictor was beyond a wall, and so was moved onto it


cdef Link new_link(str name, double low, double high) except *
cdef void to_log_odds(Shape shape, Py_ssize_t rows, double* values, double* slope, double* curvature) noexcept nogil
cdef double from_log_odds(Shape shape, double log_odds) noexcept nogil
cdef Glm glm_along(Link link, Glm natural)


cdef inline bint is_identity(Link link) noexcept nogil:
    return link.low == -INFINITY and link.high == INFINITY


cdef inline bint has_walls(Link link) noexcept nogil:
    return link.least > -INFINITY or link.greatest < INFINITY


cdef inline Linked new_linked(Workspace workspace, int rows) except *:
    cdef Linked linked
    linked.value, linked.slope = workspace.doubles(rows), workspace.doubles(rows)
    linked.curvature, linked.beyond = workspace.doubles(rows), workspace.doubles(rows)
    return linked


cdef inline void invert_link(double low, double high, Py_ssize_t rows, Linked out, double* signs) noexcept nogil:
    """From the predictor in `out.value`: identity, log or logit, as the range has 0, 1 or 2 finite ends.

    With `signs`, a logit gives whichever of p and 1 - p is smaller, since the larger loses digits.
    """
    cdef double side = 1 if high == INFINITY else -1, edge = low if high == INFINITY else high
    cdef bint above
    if low == -INFINITY and high == INFINITY:
        for row in range(rows):
            out.slope[row], out.curvature[row] = 1, 0
    elif low == -INFINITY or high == INFINITY:
        simd.kernels.exponentials(out.value, rows, side, 1, out.slope)
        for row in range(rows):
            out.curvature[row] = side * out.slope[row]
            out.value[row] = edge + out.curvature[row]
    else:
        for row in range(rows):
            out.slope[row] = fabs(out.value[row])
        simd.kernels.exponentials(out.slope, rows, -1, 1, out.slope)
        for row in range(rows):
            odds, above = out.slope[row], out.value[row] > 0
            small = odds / (1 + odds)
            out.slope[row] = (high - low) * small * (1 - small)
            out.curvature[row] = out.slope[row] * (1 - 2 * small)
            out.value[row] = low + (high - low) * small
            if signs != NULL:
                signs[row] = -1 if above else 1
                out.slope[row] *= signs[row]
            elif above:
                out.value[row], out.curvature[row] = high - (high - low) * small, -out.curvature[row]


cdef inline double link_of(Link link, double value) noexcept nogil:
    """For a start, so an edge is replaced by a value well inside."""
    cdef double low = link.low, high = link.high, predictor
    if low == -INFINITY:
        predictor = value if high == INFINITY else -log(high - value if value < high else 0.05)
    elif high == INFINITY:
        predictor = log(0.05 if value == low else 30 if value == INFINITY else fabs(value - low))
    else:
        predictor = -3 if value == low else 3 if value == high else log((value - low) / (high - value))
        return predictor if link.shape == NATURAL else from_log_odds(link.shape, predictor)
    if link.least < predictor < link.greatest or not has_walls(link):
        return predictor
    cdef double inwards = 0.05 * min(link.greatest - link.least, 1)
    return link.least + inwards if predictor <= link.least else min(link.greatest - inwards, max(link.least, 0) + 30)
