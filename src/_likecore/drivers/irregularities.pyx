"""Looks into what a chunk's irregular fits leave open: the corners of their likelihoods, and redundant columns."""

from libc.math cimport fabs

from _likecore.base.arrays cimport doubles_of
from _likecore.criteria.working_design cimport WorkingDesign
from _likecore.drivers.inference cimport Fitted
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.record cimport point_in
from _likecore.inference.falls cimport Fall, fall_of, meets_wall
from _likecore.model.interface cimport FIXED, Family
from _likecore.regression.regression cimport predictors_of


def probe_corners(Fitted fitted not None, wanted, are_ends, reaches):
    """For each sample and slot that is `wanted`: whether it is an end, and its reach on the gentler side."""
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


cdef bint probe(Likelihood likelihood, const double* record, int slot, double* point, double* reach) noexcept nogil:
    cdef Fall below = fall_of(likelihood, record, slot, -1, point), above = fall_of(likelihood, record, slot, 1, point)
    reach[0] = below.reach if -below.reach >= above.reach else above.reach
    if reach[0] == 0:  # as for a slope that two observations pin down
        reach[0] = 1e-3 * (fabs(point_in(record, likelihood.size)[slot]) or 1)
    return meets_wall(below, above)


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
