"""EM's maximising step for a component that has no start of its own: a few of Levenberg and Marquardt's steps."""

from libc.math cimport INFINITY, exp, fabs
from libc.string cimport memcpy

from _likecore.family cimport (
    FREE, IN_PARAMETERS, Family, Parameters, Sample, Terms, is_inside, is_logarithmic, lower, room_for,
)
from _likecore.numerics.linalg cimport cholesky, solve_transposed, whiten


cdef inline size_t climbing_room(Family family) noexcept nogil:
    return 3 * (family.n_terms + family.n_parameters) + room_for(family)


cdef inline double height_at(
    Family family, Sample* sample, Parameters state, double* point, double* terms, double* scratch
) noexcept nogil:
    """Fills `terms`, and is -inf where they are of no use."""
    cdef int i
    state.value = point
    for i in range(family.n_parameters):
        if not is_inside(family, i, point[i]):
            return -INFINITY
    if family.total(sample, &state, 2, Terms(terms, 1, scratch)) != IN_PARAMETERS or not fabs(terms[0]) < INFINITY:
        return -INFINITY
    return terms[0]


cdef inline bint step_from(
    Family family, const Parameters* state, const double* terms, double damping, double* matrix, double* trial
) noexcept nogil:
    """Positive parameters move on the log scale. False unless the damped information is positive definite."""
    cdef int k = family.n_parameters, i, j
    cdef double* scales = matrix + lower(k, 0)
    for i in range(k):
        scales[i] = (state.role[i] == FREE) * (state.value[i] if is_logarithmic(family.ranges[i]) else 1)
        trial[i] = terms[1 + i] * scales[i] if scales[i] != 0 else 0
        for j in range(i + 1):
            matrix[lower(i, j)] = (
                -terms[1 + k + lower(i, j)] * scales[i] * scales[j] if scales[i] != 0 != scales[j] else i == j
            )
        matrix[lower(i, i)] += damping * fabs(matrix[lower(i, i)]) + is_logarithmic(family.ranges[i]) * fabs(trial[i])
    if not cholesky(k, matrix):
        return False
    whiten(k, matrix, trial)
    solve_transposed(k, matrix, trial)
    for i in range(k):
        trial[i] = state.value[i] * exp(trial[i]) if is_logarithmic(family.ranges[i]) else state.value[i] + trial[i]
    return True


cdef inline void climb_roughly(
    Family family, Sample* sample, Parameters* state, const double* earlier, double* memory
) noexcept nogil:
    """From the better of the present point and an `earlier` one. `memory` has `climbing_room`."""
    cdef int k = family.n_parameters, turn
    cdef double* terms = memory
    cdef double* tried = terms + family.n_terms
    cdef double* matrix = tried + family.n_terms
    cdef double* trial = matrix + family.n_terms
    cdef double* scratch = trial + k
    cdef double height = height_at(family, sample, state[0], state.value, terms, scratch), damping = 0, gain
    memcpy(trial, earlier, k * sizeof(double))
    for turn in range(40):
        gain = -INFINITY
        if turn == 0 or (height > -INFINITY and step_from(family, state, terms, damping, matrix, trial)):
            gain = height_at(family, sample, state[0], trial, tried, scratch) - height
        if gain > 0:
            memcpy(state.value, trial, k * sizeof(double))
            terms, tried, height, damping = tried, terms, tried[0], damping / 10
        elif turn > 0:
            damping = max(10 * damping, 0.01)
        if turn > 0 and (fabs(gain) < 1e-3 or damping > 1e4):
            return
