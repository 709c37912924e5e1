"""EM's maximising step for a component that has no start of its own: a few of Levenberg and Marquardt's steps."""

from libc.math cimport INFINITY, exp, fabs
from libc.string cimport memcpy

from _likecore.model.interface cimport (
    FREE, IN_PARAMETERS, Family, Parameters, Sample, Scratch, Terms, Workspace, is_inside, is_logarithmic, lower,
)
from _likecore.numerics.linalg cimport cholesky, solve_transposed, whiten


cdef struct RoughClimb:
    double* terms
    double* tried  # the terms at the trial point
    double* matrix
    double* scales
    double* trial


cdef inline RoughClimb new_rough_climb(Workspace workspace, Family family) except *:
    cdef RoughClimb climb
    climb.terms, climb.tried = workspace.doubles(family.n_terms), workspace.doubles(family.n_terms)
    climb.matrix = workspace.doubles(family.n_terms)
    climb.scales, climb.trial = workspace.doubles(family.n_parameters), workspace.doubles(family.n_parameters)
    return climb


cdef inline double height_at(
    Family family, Sample* sample, Parameters current, double* point, double* terms, Scratch* scratch
) noexcept nogil:
    """Fills `terms`, and is -inf where they are of no use."""
    current.value = point
    for i in range(family.n_parameters):
        if not is_inside(family, i, point[i]):
            return -INFINITY
    if family.hints.total(sample, &current, 2, Terms(terms, 1, scratch)) != IN_PARAMETERS:
        return -INFINITY
    return terms[0] if fabs(terms[0]) < INFINITY else -INFINITY


cdef inline bint step_from(Family family, const Parameters* current, RoughClimb climb, double damping) noexcept nogil:
    """Positive parameters move on the log scale. False unless the damped information is positive definite."""
    cdef int k = family.n_parameters
    cdef const double* terms = climb.terms
    cdef double* matrix = climb.matrix
    cdef double* scales = climb.scales
    cdef double* trial = climb.trial
    for i in range(k):
        scales[i] = (current.state[i] == FREE) * (current.value[i] if is_logarithmic(family.ranges[i]) else 1)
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
        trial[i] = current.value[i] * exp(trial[i]) if is_logarithmic(family.ranges[i]) else current.value[i] + trial[i]
    return True


cdef inline void climb_roughly(
    Family family, Sample* sample, Parameters* current, const double* earlier, RoughClimb climb, Scratch* scratch
) noexcept nogil:
    """From the better of the present point and an `earlier` one."""
    cdef int k = family.n_parameters
    cdef double height = height_at(family, sample, current[0], current.value, climb.terms, scratch), damping = 0
    memcpy(climb.trial, earlier, k * sizeof(double))
    for turn in range(40):
        gain = -INFINITY
        if turn == 0 or (height > -INFINITY and step_from(family, current, climb, damping)):
            gain = height_at(family, sample, current[0], climb.trial, climb.tried, scratch) - height
        if gain > 0:
            memcpy(current.value, climb.trial, k * sizeof(double))
            climb.terms, climb.tried = climb.tried, climb.terms
            height, damping = climb.terms[0], damping / 10
        elif turn > 0:
            damping = max(10 * damping, 0.01)
        if turn > 0 and (fabs(gain) < 1e-3 or damping > 1e4):
            return
