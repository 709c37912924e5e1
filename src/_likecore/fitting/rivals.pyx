"""Starts that aim at another maximum than the one that leads. Each holds one parameter for its first climb."""

from libc.math cimport NAN, copysign, exp, fabs, isnan

from _likecore.base.tolerances cimport LINK_REACH, NEAR_EDGE
from _likecore.fitting.decide cimport is_maximum
from _likecore.fitting.record cimport direction_in, errors_in, point_in
from _likecore.model.interface cimport (
    NO_PEAK, NOTHING_FOUND, OTHER, RAN_OFF, REAL, SPIKE, STALLED, UNBOUNDED, Family, Range, has_own_edges,
    is_logarithmic,
)


cdef double[RIVALS_EACH] ORDINARY_SHAPES = [0.5, -0.4, 1, NAN, NAN]
# Inside an edge. From much further, a step can leap a peak, and a dispersion's is the nearer the larger the counts.
cdef double[RIVALS_EACH] DEPTHS = [0.5, 0.1, 0.02, 0.004, 0.0008]

# A component of a mixture can fit a core of the rows or span them all, and has a maximum for each.
cdef double[RIVALS_EACH] SPREAD_FACTORS = [0.3, 3.3, NAN, NAN, NAN]
# A curve can also peak as a step between two of its known values, or as a gentle slope either way across them all.
cdef double[RIVALS_EACH] CURVE_FACTORS = [NAN, NAN, 10, 0.01, -0.01]
cdef double VAGUE_ERRORS = 3  # from 0. A curve's likelihood can be far flatter there than its standard errors say


cdef inline bint is_curve(Family family) noexcept nogil:
    return family.has_formula and family.n_known > 0 and not family.has_covariates


cdef inline bint is_vague(const double* record, int size, int index) noexcept nogil:
    """Whether the estimate could as well be 0, or has no standard error."""
    return not fabs(point_in(record, size)[index]) >= VAGUE_ERRORS * errors_in(record, size)[index]


cdef bint is_vague_curve(Family family, const double* record) noexcept nogil:
    """Whether the data leave its form in doubt, so that far maxima and plateaus may be nearly as high as this fit."""
    for index in range(family.n_parameters if is_curve(family) else 0):
        if is_vague(record, family.n_parameters, index):
            return True
    return False


cdef bint is_mixture_formula(Family family) noexcept nogil:
    if family.inner is not None:
        return is_mixture_formula(family.inner)
    return family.has_formula and family.hints.may_split


cdef bint* find_shapes(Likelihood likelihood) except? NULL:
    """A formula's real parameters that have no other role. NULL for a family that is no formula."""
    if not likelihood.family.may_have_kinks:
        return NULL
    cdef bint* is_shape = <bint*>likelihood.workspace.take(likelihood.size, sizeof(bint))
    for index, slot in enumerate(likelihood.family.declaration.slots):
        is_shape[index] = likelihood.family.ranges[index] == REAL and slot.role == OTHER and not slot.is_coefficient
    return is_shape


cdef double rival_value(
    Likelihood likelihood, const bint* is_shape, Findings found, int index, int number
) noexcept nogil:
    """Where to hold this parameter, or NaN for nowhere."""
    cdef const Decision* decision = found.decision
    cdef Range kind = likelihood.parameters.range_of(index)
    if not isnan(likelihood.parameters.given[index]):
        return NAN
    if has_own_edges(kind) and decision.reason != NOTHING_FOUND:
        return across_edge(likelihood, found.leader, index, number)
    if is_logarithmic(kind) and is_maximum(decision.reason) and is_mixture_formula(likelihood.family):
        return point_in(found.leader, likelihood.size)[index] * SPREAD_FACTORS[number]
    if is_curve(likelihood.family) and (kind == REAL or is_logarithmic(kind)) and not isnan(CURVE_FACTORS[number]):
        return reshaped(found, likelihood.size, kind, index, CURVE_FACTORS[number])
    if is_logarithmic(kind) and number == 0:
        return part_way(found, likelihood.size, index)
    if is_shape != NULL and is_shape[index] and decision.set_aside == SPIKE and not is_maximum(decision.reason):
        return ORDINARY_SHAPES[number]  # spikes draw most climbs in, yet a maximum may lie between them
    return NAN


cdef double reshaped(Findings found, int size, Range kind, int index, double factor) noexcept nogil:
    """A curve's parameter that is well determined has only a step for a rival."""
    cdef bint is_firm = is_maximum(found.decision.reason) and not is_vague(found.leader, size, index)
    if (is_firm and (kind == REAL or factor < 1)) or (kind != REAL and factor < 0):
        return NAN
    return factor * found.first_start[index]


cdef double part_way(Findings found, int size, int index) noexcept nogil:
    """A positive parameter can run off before the others have found their way. So it is held back for a while."""
    cdef double direction = 0
    if found.decision.reason == RAN_OFF and found.ways_off > 1:
        direction = direction_in(found.leader, size)[index]
    elif found.decision.reason in (UNBOUNDED, NO_PEAK, STALLED):
        direction = point_in(found.leader, size)[index] - found.first_start[index]
    return found.first_start[index] * exp(copysign(LINK_REACH, direction)) if direction != 0 else NAN


cdef double across_edge(Likelihood likelihood, const double* leader, int index, int number) noexcept nogil:
    """A likelihood can peak on an edge and inside it, with a valley between. So each is tried against the other."""
    cdef double estimate = point_in(leader, likelihood.size)[index], error = errors_in(leader, likelihood.size)[index]
    cdef double low = likelihood.family.low[index], high = likelihood.family.high[index]
    cdef double edge = low if estimate - low < high - estimate else high
    cdef double inwards = min(high - low, 1) * (1 if edge == low else -1)
    if estimate == edge:
        return edge + inwards * DEPTHS[number]
    return edge if number == 0 and not fabs(estimate - edge) > NEAR_EDGE * error > 0 else NAN
