"""How the log-likelihood falls from an estimate that has no standard error, with the other parameters held."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.record cimport LOGLIK, point_in


cdef struct Fall:
    double step  # the shortest that makes a clear drop, or leaves the range
    double reach  # 1 over the slope, with the step's sign. It is 0 at a wall, where the data become impossible


cdef inline Fall fall_of(Likelihood likelihood, const double* record, int slot, int sign, double* point) noexcept nogil:
    """The steps span every unit that data may have. `point` is room."""
    cdef const double* estimates = point_in(record, likelihood.size)
    cdef double clear_drop = 0.01, shortest = max(4.0 ** -22 * fabs(estimates[slot]), 1e-90), step = shortest
    memcpy(point, estimates, likelihood.size * sizeof(double))
    while step < 1e90:
        point[slot] = estimates[slot] + sign * step
        if not likelihood.family.low[slot] <= point[slot] <= likelihood.family.high[slot]:
            return Fall(step, sign * step)
        drop = record[<int>LOGLIK] - likelihood.height_at(point, 0)
        if not drop < clear_drop:
            return Fall(step, sign * step / drop if drop < INFINITY else 0)
        step *= 4
    return Fall(shortest, sign * shortest / clear_drop)


cdef inline bint meets_wall(Fall below, Fall above) noexcept nogil:
    """Whether the data become impossible before the likelihood has clearly fallen, as at an end of the support."""
    return (below.reach == 0 and below.step <= above.step) or (above.reach == 0 and above.step <= below.step)
