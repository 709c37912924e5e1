"""Looks into what a chunk's irregular fits leave open: the corners of their likelihoods, and redundant columns."""

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from _likecore.base.arrays cimport doubles_of
from _likecore.criteria.working_design cimport WorkingDesign
from _likecore.drivers.inference cimport Fitted
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.record cimport LOGLIK, point_in
from _likecore.model.interface cimport FIXED, Family
from _likecore.regression.regression cimport predictors_of


cdef enum:
    PROBES = 38  # each four times as long as the last

cdef double SHORTEST_PROBE = 4.0 ** -22  # relative to the estimate
cdef double CLEAR_DROP = 0.01  # of the log-likelihood


def probe_corners(Fitted fitted not None, wanted, are_ends, reaches):
    """For each sample and slot that is `wanted`.

    It is an end if the data become impossible before the likelihood has clearly fallen. Its reach is 1 over the slope,
    signed towards the gentler side.
    """
    cdef Likelihood likelihood = fitted.maximizer.likelihood
    cdef Py_ssize_t size = likelihood.size
    cdef const double* is_wanted = doubles_of(wanted, fitted.total * size)
    cdef double* is_end = doubles_of(are_ends, fitted.total * size)
    cdef double* reach = doubles_of(reaches, fitted.total * size)
    cdef double* point = likelihood.workspace.doubles(size)
    with nogil:
        for place in range(fitted.first * size, fitted.last * size):
            record = fitted.load(place // size) if is_wanted[place] else NULL
            if record != NULL:
                is_end[place] = probe(likelihood, record, place % size, point, reach + place)
    return fitted.finish()


cdef struct Fall:
    double step  # the shortest that makes a clear drop
    double reach  # 0 at a wall


cdef Fall fall_of(Likelihood likelihood, const double* record, int slot, double step, double* point) noexcept nogil:
    cdef const double* estimates = point_in(record, likelihood.size)
    cdef double shortest = step
    memcpy(point, estimates, likelihood.size * sizeof(double))
    for _ in range(PROBES):
        point[slot] = estimates[slot] + step
        drop = record[<int>LOGLIK] - likelihood.height_at(point, 0)
        if not drop < CLEAR_DROP:
            return Fall(fabs(step), step / drop if drop < INFINITY else 0)
        step *= 4
    return Fall(fabs(shortest), shortest / CLEAR_DROP)


cdef bint probe(Likelihood likelihood, const double* record, int slot, double* point, double* reach) noexcept nogil:
    cdef double unit = fabs(point_in(record, likelihood.size)[slot]) or 1
    cdef Fall below = fall_of(likelihood, record, slot, -SHORTEST_PROBE * unit, point)
    cdef Fall above = fall_of(likelihood, record, slot, SHORTEST_PROBE * unit, point)
    reach[0] = below.reach if -below.reach >= above.reach else above.reach
    if reach[0] == 0:  # as for a slope that two observations pin down
        reach[0] = 1e-3 * unit
    return (below.reach == 0 and below.step <= above.step) or (above.reach == 0 and above.step <= below.step)


def count_dependent_columns(Fitted fitted not None, list is_free, wanted, counts):
    """For each sample that is `wanted`: how many free coefficients have a column that the earlier ones span."""
    cdef Likelihood likelihood = fitted.maximizer.likelihood
    cdef Family regression = getattr(likelihood.family, "regression", likelihood.family)  # of a random intercept
    cdef WorkingDesign columns = WorkingDesign(
        regression, predictors_of(regression), likelihood.workspace, fitted.maximizer.tabulator.capacity, is_free
    )
    cdef const double* is_wanted = doubles_of(wanted, fitted.total)
    cdef double* count = doubles_of(counts, fitted.total)
    with nogil:
        for sample in range(fitted.first, fitted.last):
            if is_wanted[sample] and fitted.load(sample) != NULL:
                columns.prepare(&likelihood.sample)
                for index in range(columns.size):
                    count[sample] += columns.parameters.state[index] != FIXED and columns.design.squares[index] == 0
    return fitted.finish()
