"""Coordinates in which a fit's parameters have no constraints and no units.

An open edge is at infinity. A closed one is a fold, so that a search can rest on it without bounds. The roots of a
group's shares lie on a sphere, which is projected stereographically. A place is in these coordinates, and a point in
the parameters.
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.math cimport INFINITY, asin, asinh, atanh, cos, cosh, exp, fabs, isnan, log, sin, sinh, sqrt, tanh

from _likecore.model.interface cimport POSITIVE_OR_INFINITE, Family, is_closed
from _likecore.numerics.special cimport Curve
from _likecore.region.vectors cimport copy_of, zero_matrix, zeros


cdef enum:
    WHOLE_LINE
    OPEN_EDGE
    CLOSED_EDGE
    CLOSED_AT_INFINITY
    OPEN_INTERVAL
    CLOSED_INTERVAL
    SHARE


cdef double FARTHEST = 230  # a factor of 1e100, so that squares are still finite
cdef double LAST_TANH = 16  # beyond this, tanh has no digits left
cdef double STRAIGHT = 100  # the standard errors over which a real parameter stays linear, so that ridges do too


cdef inline double link(int kind, double u) noexcept:
    """A parameter, in its axis's units from its origin."""
    if kind == WHOLE_LINE:
        return sinh(u)
    if kind == OPEN_EDGE:
        return exp(u)
    if kind == CLOSED_EDGE:
        return sinh(u / 2) ** 2
    if kind == CLOSED_AT_INFINITY:
        return 1 / sinh(u / 2) ** 2
    return (1 + tanh(u)) / 2 if kind == OPEN_INTERVAL else sin(u) ** 2


cdef Curve expand_link(int kind, double u) noexcept:
    cdef double value = link(kind, u)
    if kind == WHOLE_LINE:
        return Curve(value, cosh(u), value)
    if kind == OPEN_EDGE:
        return Curve(value, value, value)
    if kind == CLOSED_EDGE:
        return Curve(value, sinh(u) / 2, cosh(u) / 2)
    if kind == CLOSED_AT_INFINITY:
        return Curve(value, -value / tanh(u / 2), value * (1 + 1.5 * value))
    if kind == OPEN_INTERVAL:
        return Curve(value, 0.5 / cosh(u) ** 2, -tanh(u) / cosh(u) ** 2)
    return Curve(value, sin(2 * u), 2 * cos(2 * u))


cdef double inverse_link(int kind, double value) noexcept:
    if kind == WHOLE_LINE:
        return asinh(value)
    if kind == OPEN_EDGE:
        return log(value)
    if kind == CLOSED_EDGE:
        return 2 * asinh(sqrt(value))
    if kind == CLOSED_AT_INFINITY:
        return 2 * asinh(1 / sqrt(value))
    return atanh(2 * value - 1) if kind == OPEN_INTERVAL else asin(sqrt(value))


cdef Axis single_axis(Family family, int slot, double value, double scale) noexcept:
    cdef double low = family.low[slot], high = family.high[slot]
    cdef bint closed = is_closed(family.ranges[slot])
    if family.ranges[slot] == POSITIVE_OR_INFINITE:
        return Axis(slot, CLOSED_AT_INFINITY, -1, 0, value if value < INFINITY else scale)
    if low == -INFINITY and high == INFINITY:
        return Axis(slot, WHOLE_LINE, -1, value, STRAIGHT * scale)
    if high - low < INFINITY:
        return Axis(slot, CLOSED_INTERVAL if closed else OPEN_INTERVAL, -1, low, high - low)
    cdef double edge = low if low > -INFINITY else high
    if closed:
        return Axis(slot, CLOSED_EDGE, -1, edge, value - edge + (scale if edge == low else -scale))
    return Axis(slot, OPEN_EDGE, -1, edge, value - edge)


cdef Axis share_axis(Family family, int slot, Vector given, Vector point) noexcept:
    """Its unit is what the fixed shares leave."""
    cdef Axis axis = Axis(slot, SHARE, -1, 0, 1)
    for other in range(family.n_parameters):
        if family.groups[other] != family.groups[slot]:
            continue
        if not isnan(given.data[other]):
            axis.unit -= given.data[other]
        elif axis.last < 0 or point.data[other] >= point.data[axis.last]:
            axis.last = other
    return axis


@cython.final
cdef class Coordinates:
    """About a `point`, for the parameters that are NaN in `given`. `scales` has a typical change for each."""

    def __init__(self, Family family, Vector given, Vector point, Vector scales):
        self.anchor, self.axes = point, <Axis*>PyMem_Malloc(family.n_parameters * sizeof(Axis))
        if self.axes == NULL:
            raise MemoryError()
        for slot in range(family.n_parameters):
            if not isnan(given.data[slot]):
                continue
            if family.groups[slot] < 0:
                self.axes[self.size] = single_axis(family, slot, point.data[slot], scales.data[slot])
            else:
                self.axes[self.size] = share_axis(family, slot, given, point)
            self.size += self.axes[self.size].last != slot

    def __dealloc__(self):
        PyMem_Free(self.axes)

    cdef double squares(self, const double* place, int last) noexcept:
        """The sum over one group of shares."""
        cdef double total = 0
        for i in range(self.size):
            total += place[i] * place[i] if self.axes[i].last == last else 0
        return total

    cdef void put_point(self, const double* place, double* point) noexcept:
        """Its free parameters only."""
        cdef int last = -1
        cdef double total = 0
        for i in range(self.size):
            axis = self.axes[i]
            if axis.kind != SHARE:
                point[axis.slot] = axis.origin + axis.unit * link(axis.kind, place[i])
                continue
            if axis.last != last:
                last, total = axis.last, self.squares(place, axis.last)
                point[last] = axis.unit * ((1 - total) / (1 + total)) ** 2
            point[axis.slot] = axis.unit * (2 * place[i] / (1 + total)) ** 2

    cdef Vector point_at(self, Vector place):
        cdef Vector point = copy_of(self.anchor.data, self.anchor.size)
        self.put_point(place.data, point.data)
        return point

    cdef Vector place_of(self, Vector point):
        cdef Vector place = zeros(self.size)
        for i in range(self.size):
            axis = self.axes[i]
            value = (point.data[axis.slot] - axis.origin) / axis.unit
            if axis.kind == SHARE:
                place.data[i] = sqrt(value) / (1 + sqrt(point.data[axis.last] / axis.unit))
            else:
                place.data[i] = inverse_link(axis.kind, value)
        return place

    cdef Matrix jacobian(self, Vector place):
        """A row for each coordinate."""
        cdef Matrix jacobian = zero_matrix(self.size, self.anchor.size)
        cdef const double* u = place.data
        for i in range(self.size):
            axis, row = self.axes[i], jacobian.data + i * jacobian.width
            if axis.kind != SHARE:
                row[axis.slot] = axis.unit * expand_link(axis.kind, u[i]).slope
                continue
            total = self.squares(u, axis.last)
            factor = 8 * axis.unit * u[i] / (1 + total) ** 3
            for j in range(self.size):
                if self.axes[j].last == axis.last:
                    row[self.axes[j].slot] = factor * ((i == j) * (1 + total) - 2 * u[j] * u[j])
            row[axis.last] = factor * (total - 1)
        return jacobian

    cdef Matrix bends(self, Vector place, Vector score):
        """The second derivatives of the point's product with `score`."""
        cdef Matrix bends = zero_matrix(self.size, self.size)
        cdef Vector slopes = zeros(self.size)
        cdef const double* u = place.data
        for i in range(self.size):
            axis, row = self.axes[i], bends.data + i * self.size
            if axis.kind != SHARE:
                row[i] = axis.unit * expand_link(axis.kind, u[i]).curvature * score.data[axis.slot]
                continue
            # That product is `top` over `bottom` squared, and `slopes` are top's in the coordinates' squares.
            bottom, last_score = 1 + self.squares(u, axis.last), score.data[axis.last]
            top = last_score * (2 - bottom) ** 2
            for j in range(self.size):
                if self.axes[j].last == axis.last:
                    top += 4 * score.data[self.axes[j].slot] * u[j] * u[j]
                    slopes.data[j] = 4 * score.data[self.axes[j].slot] - 2 * last_score * (2 - bottom)
            for j in range(self.size):
                if self.axes[j].last == axis.last:
                    twist = last_score - (slopes.data[i] + slopes.data[j] - 3 * top / bottom) / bottom
                    row[j] = 8 * axis.unit * u[i] * u[j] * twist / bottom ** 2
            row[i] += 2 * axis.unit * (slopes.data[i] - 2 * top / bottom) / bottom ** 2
        return bends

    cdef double extent(self, Vector place) noexcept:
        """From 1 on, a parameter counts as having reached its open edge."""
        cdef double extent = 0
        for i in range(self.size):
            extent = max(extent, fabs(place.data[i]) / (LAST_TANH if self.axes[i].kind == OPEN_INTERVAL else FARTHEST))
        return extent
