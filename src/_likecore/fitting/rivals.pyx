"""A likelihood can peak both on an edge and inside it, with a valley between. So each is tried against the other."""

from libc.math cimport fabs

from _likecore.base.tolerances cimport NEAR_EDGE
from _likecore.fitting.record cimport errors_in, point_in
from _likecore.model.interface cimport FREE, HELD, Parameters, has_own_edges


cdef bint rival_across_edge(Likelihood likelihood, const double* leader, int index, int number) noexcept nogil:
    """Holds one parameter inside if the `leader` has it on an edge, or on an edge that is near. False if neither."""
    cdef Parameters* parameters = &likelihood.parameters.current
    cdef double estimate = point_in(leader, likelihood.size)[index], error = errors_in(leader, likelihood.size)[index]
    cdef double low = parameters.low[index], high = parameters.high[index]
    if parameters.state[index] != FREE or not has_own_edges(parameters.ranges[index]):
        return False
    cdef double edge = low if estimate - low < high - estimate else high
    cdef double inwards = min(high - low, 1) * (1 if edge == low else -1)
    if estimate == edge:
        parameters.value[index] = edge + inwards * (0.5 if number == 0 else 0.02)
    elif number == 0 and not fabs(estimate - edge) > NEAR_EDGE * error > 0:
        parameters.value[index] = edge
    else:
        return False
    parameters.state[index] = HELD
    return True
