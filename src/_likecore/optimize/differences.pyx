"""Numerical derivatives, with each step chosen by measuring its errors rather than by assuming a scale."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, exp2, floor, log2, sqrt
from libc.string cimport memcpy, memset

from _likecore.optimize.objective cimport Expansion


cdef enum:
    MOST_TRIES = 12

# Relative errors of a second derivative. The first derivative is of higher order, and far better.
cdef double GOOD = 1e-6, FAIR = 1e-3, USELESS = 0.2


cdef class Differenced(Objective):
    """An objective in plain coordinates, which finds by differences the derivatives that it is not given."""

    cdef int prepare(self, const double* start, int size) except -1:
        self.allocate(size)
        self.costly = True
        self.unit, self.shifted = self.workspace.doubles(size), self.workspace.doubles(size)
        self.near_gradient, self.far_gradient = self.workspace.doubles(size), self.workspace.doubles(size)
        self.stencils = <Stencil*>self.workspace.take(size, sizeof(Stencil))
        for index in range(size):
            self.unit[index] = min(max(fabs(start[index]), 1e-100), 1) if start[index] != 0 else 1
        return 0

    cdef double value_at(self, const double* point) noexcept nogil:
        """Required."""
        return NAN

    cdef void derivative_at(self, const double* point, int order, double* out) noexcept nogil:
        """Required for each order that is said to be exact."""

    cdef void evaluate(self, const double* point, int order, Expansion* out) noexcept nogil:
        out.value = self.value_at(point)
        if order == 0:
            return
        if self.exact_gradient:
            self.derivative_at(point, 1, out.gradient)
        if not self.exact_gradient or (order == 2 and not self.exact_hessian):
            self.survey(point, out.value)
        if not self.exact_gradient:
            for index in range(self.size):
                out.gradient[index] = self.stencils[index].slope
        if order == 1:
            return
        if self.exact_hessian:
            self.derivative_at(point, 2, out.hessian)
        elif self.exact_gradient:
            hessian_from_gradients(self, point, out)
        else:
            hessian_from_values(self, point, out)

    cdef void survey(self, const double* point, double value) noexcept nogil:
        """Finds the best stencil in each coordinate."""
        memcpy(self.shifted, point, self.size * sizeof(double))
        memset(self.stencils, 0, self.size * sizeof(Stencil))
        for index in range(self.size):
            if not self.locked[index]:
                self.stencils[index] = best_stencil(self, point, index, value)


cdef inline void shift(Differenced self, const double* point, int index, double step) noexcept nogil:
    self.shifted[index] = min(max(point[index] + step, self.low[index]), self.high[index])


cdef Stencil measure(Differenced self, const double* point, int index, double value, double step) noexcept nogil:
    """Differentiates the quartic through five points: centred if there is room, and otherwise to one side."""
    cdef double below = point[index] - self.low[index], above = self.high[index] - point[index]
    cdef bint centred = 2 * step <= min(below, above)
    cdef double rise[4]
    if not centred and below > above:
        step = -step
    for k in range(4):
        shift(self, point, index, step * (1 - k if centred and k > 1 else k + 1))
        rise[k] = self.value_at(self.shifted) - value
    self.shifted[index] = point[index]
    if centred:
        third = (rise[1] - rise[3]) / 2 - (rise[0] - rise[2])
        fourth = rise[1] + rise[3] - 4 * (rise[0] + rise[2])
        first, second = (rise[0] - rise[2]) / 2 - third / 6, rise[0] + rise[2] - fourth / 12
    else:
        second, third = rise[1] - 2 * rise[0], rise[2] - 3 * (rise[1] - rise[0])
        fourth = rise[3] - 4 * (rise[2] + rise[0]) + 6 * rise[1]
        first, second = rise[0] - second / 2 + third / 3 - fourth / 4, second - third + fourth * 11 / 12
    # The slope counts a little, so that a straight line is not probed ever further for a curvature.
    signal = fabs(second) + 1e-5 * fabs(first) + fabs(third) + fabs(fourth)
    if not signal < INFINITY:
        return Stencil(step, NAN, NAN, NAN, NAN, 0, INFINITY)
    if signal == 0:
        return Stencil(step, 0, 0, 0, 0, INFINITY, 0)
    noise = 10 * DBL_EPSILON * (fabs(value) + fabs(point[index] / step * first))
    third, fourth = max(fabs(third) - noise, 0) / signal, max(fabs(fourth) - 2 * noise, 0) / signal
    return Stencil(step, rise[0], rise[1], first / step, second / step / step, noise / signal, third * third + fourth)


cdef inline double error_of(Stencil stencil) noexcept nogil:
    """Useless stencils tie, so that the first stands, unless it left the function's domain."""
    return INFINITY if stencil.truncation == INFINITY else min(stencil.rounding + stencil.truncation, USELESS)


cdef inline double binary_floor(double step) noexcept nogil:
    """A power of two is added to the point without rounding."""
    return exp2(floor(log2(step)))


cdef Stencil best_stencil(Differenced self, const double* point, int index, double value) noexcept nogil:
    """Lengthens a step that is lost in rounding, and shortens one over which the curvature changes."""
    cdef double size = size_of(self, point, index)
    cdef double room = max(point[index] - self.low[index], self.high[index] - point[index])
    cdef double longest = min(room / 4, 1e12 * max(size, 1)), shortest = 4 * DBL_EPSILON * fabs(point[index])
    cdef Stencil first = measure(self, point, index, value, binary_floor(min(max(size / 4096, shortest), longest)))
    cdef Stencil best = first, last
    cdef bint lengthen = first.rounding > first.truncation
    if error_of(best) <= GOOD:
        return best
    # Cancellation inside the function looks like truncation, so the other way gets a turn too.
    for turn in range(2):
        last = first
        for tries in range(MOST_TRIES):
            if not lengthen:
                factor = 0.25 if last.truncation < 16 * GOOD else 0.0625
            else:
                factor = min(max(4 * sqrt(last.rounding / GOOD), 4), 64) if turn == 0 else 16
            step = binary_floor(min(max(fabs(last.step) * factor, shortest), longest))
            if step == fabs(last.step):
                break
            last = measure(self, point, index, value, step)
            if error_of(last) < error_of(best) / 2:
                best = last
                if error_of(best) <= GOOD:
                    return best
            elif error_of(best) <= FAIR:
                return best
            if lengthen != (last.rounding > last.truncation) and (turn == 0 or tries == 2):
                break
        if error_of(best) <= FAIR:
            break
        lengthen = not lengthen
    return best


cdef void hessian_from_values(Differenced self, const double* point, Expansion* out) noexcept nogil:
    """Mixed differences over one step and over two, extrapolated to none."""
    cdef int size = self.size
    cdef Stencil a, b
    for i in range(size):
        a = self.stencils[i]
        out.hessian[i * size + i] = a.curvature
        for j in range(i):
            b, mixed = self.stencils[j], 0
            if not (self.locked[i] or self.locked[j]):
                shift(self, point, i, a.step)
                shift(self, point, j, b.step)
                near = self.value_at(self.shifted) - out.value - a.near - b.near
                shift(self, point, i, 2 * a.step)
                shift(self, point, j, 2 * b.step)
                far = self.value_at(self.shifted) - out.value - a.far - b.far
                self.shifted[i], self.shifted[j] = point[i], point[j]
                mixed = (2 * near - far / 4) / a.step / b.step
            out.hessian[i * size + j] = out.hessian[j * size + i] = mixed


cdef void hessian_from_gradients(Differenced self, const double* point, Expansion* out) noexcept nogil:
    cdef int size = self.size
    memset(out.hessian, 0, size * size * sizeof(double))
    for i in range(size):
        if self.locked[i]:
            continue
        step = self.stencils[i].step
        shift(self, point, i, step)
        self.derivative_at(self.shifted, 1, self.near_gradient)
        shift(self, point, i, 2 * step)
        self.derivative_at(self.shifted, 1, self.far_gradient)
        self.shifted[i] = point[i]
        for j in range(size):
            if not self.locked[j]:
                entry = 2 * (self.near_gradient[j] - out.gradient[j]) - (self.far_gradient[j] - out.gradient[j]) / 2
                out.hessian[i * size + j] += entry / step / 2
                out.hessian[j * size + i] += entry / step / 2
