"""Tells a maximum from a plateau, for likelihoods whose family cannot say whether one exists.

Towards a supremum at infinity the score and the information vanish together, so Newton's own check passes.
"""

from libc.math cimport NAN, fabs, sqrt

from _likecore.family cimport FREE, Parameters, is_logarithmic
from _likecore.optimize.objective cimport is_held, noise_in, value_after


cdef bint is_peak(Likelihood likelihood, Newton newton, double* scratch) noexcept nogil:
    """Whether a small part of a standard error either way loses about what the information predicts."""
    cdef const double* point = likelihood.parameters.state.value
    cdef int size = likelihood.size, i, j
    cdef double* step = scratch
    cdef double* trial = scratch + size
    cdef double square = 0, coarseness = 0, drop
    # The least certain direction dominates any such mixture of columns, short of a coincidence.
    for j in range(size):
        trial[j] = 0 if newton.held[j] else sqrt((2.0 + j) / newton.inverse[j * size + j])
    for i in range(size):
        step[i] = 0
        for j in range(size if not newton.held[i] else 0):
            step[i] += newton.inverse[i * size + j] * trial[j]
        square += step[i] * trial[i]
        if not newton.held[i]:
            coarseness += likelihood.resolution(point, i) * sqrt(newton.here.hessian[i * size + i])
    if square == 0:
        return True
    cdef double length = max(1e-3, 3 * sqrt(noise_in(likelihood, newton.here.value)), 30 * coarseness)
    for i in range(size):
        step[i] *= length / sqrt(square)
    for _ in range(2):
        drop = value_after(likelihood, point, step, trial) - newton.here.value
        for i in range(size):
            step[i] = -step[i]
            if not newton.held[i] and not likelihood.low[i] < trial[i] < likelihood.high[i]:
                drop = NAN  # cut short by an edge, which shows nothing
        if drop < 0.1 * length * length or drop > 50 * length * length:
            return False
    return True


cdef bint is_level(Likelihood likelihood, Newton newton) noexcept nogil:
    """Whether no single coordinate has anything left to gain."""
    cdef const double* point = likelihood.parameters.state.value
    cdef double slope
    cdef int i
    for i in range(likelihood.size):
        slope = newton.here.gradient[i]
        if not is_held(likelihood, point, i, slope) and not (
            slope * slope <= 1e-7 * fabs(newton.here.hessian[i * likelihood.size + i])
        ):
            return False
    return True


cdef bint has_run_away(Likelihood likelihood, const double* origin) noexcept nogil:
    """Whether a positive parameter has moved by twelve orders of magnitude."""
    cdef const Parameters* state = &likelihood.parameters.state
    cdef int i
    for i in range(likelihood.size):
        if state.role[i] == FREE and is_logarithmic(state.ranges[i]) and not 1e-12 < state.value[i] / origin[i] < 1e12:
            return True
    return False
