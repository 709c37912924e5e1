"""Leads a far start to the nearest maximum, by Marquardt's (1963) method on the products of the rows' scores.

Far from a maximum the Hessian is indefinite, and Newton's steps can leap into another basin, or swap like terms.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs
from libc.string cimport memcpy, memset

from _likecore.base.tolerances cimport LEAST_GAIN, NEAR_PEAK
from _likecore.numerics.linalg cimport invert_definite
from _likecore.optimize.objective cimport Expansion, is_held, value_after


cdef enum:
    MOST_STEPS = 1000


cdef double plan_step(Climber climber, const double* products, const double* scales, double damping) noexcept nogil:
    """Sets the climber's `step`, and returns the gain that it promises. NaN if there is no step."""
    cdef const double* gradient = climber.newton.here.gradient
    cdef double* matrix = climber.newton.matrix
    cdef bint* held = climber.newton.held
    cdef int size = climber.likelihood.size
    cdef double gain = 0
    for i in range(size):
        held[i] = is_held(climber.likelihood, climber.parameters.value, i, gradient[i]) or scales[i] == 0
    for i in range(size):
        for j in range(size):
            matrix[i * size + j] = i == j if held[i] or held[j] else products[i * size + j]
        matrix[i * size + i] += 0 if held[i] else damping * scales[i]
    if not invert_definite(size, matrix, climber.newton.inverse, climber.newton.interrupted):
        return NAN
    for i in range(size):
        climber.step[i] = 0
        for j in range(size):
            climber.step[i] -= 0 if held[i] or held[j] else climber.newton.inverse[i * size + j] * gradient[j]
        gain -= 0 if held[i] else climber.step[i] * gradient[i] / 2
    return gain


cdef bint is_near_peak(Climber climber) noexcept nogil:
    climber.newton.plan(climber.parameters.value, 0)
    return climber.newton.distance(climber.parameters.value) < NEAR_PEAK


cdef void approach(Climber climber) noexcept nogil:
    """Stops where Newton's method can be trusted, or where no step gains."""
    cdef Expansion* here = &climber.newton.here
    cdef double* point = climber.parameters.value
    cdef double* products = climber.newton.line.there.hessian
    cdef double* scales = climber.newton.line.there.gradient  # the largest diagonal so far (More 1978)
    cdef int size = climber.likelihood.size
    cdef double damping = 10
    cdef bint has_moved = True
    climber.likelihood.adopt_states()
    memset(scales, 0, size * sizeof(double))
    for _ in range(MOST_STEPS):
        if has_moved:
            climber.likelihood.evaluate(point, 2, here)
            if not fabs(here.value) < INFINITY or is_near_peak(climber):
                return
            climber.likelihood.score_products(point, products)
            for i in range(size):
                scales[i] = max(scales[i], products[i * size + i])
        promised = plan_step(climber, products, scales, damping)
        if promised < LEAST_GAIN or damping > 1 / DBL_EPSILON:
            return
        gain = here.value - value_after(climber.likelihood, point, climber.step, climber.trial) if promised > 0 else 0
        has_moved = gain > promised / 4
        if has_moved:
            memcpy(point, climber.trial, size * sizeof(double))
        damping *= 1.0 / 3 if has_moved else 2


cdef double distance_from(const double* start, const double* point, int size) noexcept nogil:
    """In shares of each parameter's size. Those that the start leaves out, as NaN, do not count."""
    cdef double total = 0
    for i in range(size):
        share = fabs(point[i] - start[i]) / (fabs(point[i]) + fabs(start[i]))
        total += share if share > 0 else 0
    return total
