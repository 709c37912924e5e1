"""The likelihood of one sample, over any number of points."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN
from libc.string cimport memcpy

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.data.batch cimport Batch
from _likecore.fitting.climb cimport NEWTON
from _likecore.fitting.likelihood cimport Likelihood
from _likecore.fitting.maximizer cimport Maximizer
from _likecore.fitting.record cimport ESTIMATES, LOGLIK, point_in
from _likecore.inference.profiler cimport Profiler
from _likecore.model.interface cimport (
    NOTHING_FOUND, Family, RawRows, Sample, at, lower, new_columns, term_count, weight_of,
)


cpdef enum Quantity:
    LOGLIK_ONLY
    DERIVATIVES  # the value, the score and the Hessian's lower triangle
    EXPECTED_INFORMATION  # its lower triangle


cdef class Surface:
    """Reads and reduces the sample once. It owns scratch memory, so calls must not overlap.

    Once it has been interrupted, it is of no more use.
    """

    cdef Batch batch
    cdef Maximizer maximizer
    cdef Profiler profiler
    cdef Likelihood likelihood
    cdef readonly object fault  # its reason's code, or None if the sample is valid
    cdef readonly Py_ssize_t fault_row

    def __init__(self, Family family not None, bint omit_missing, Batch batch not None, Interrupt interrupt=None):
        cdef Py_ssize_t capacity = batch.capacity(family.width, family.n_known, 0, 1)
        self.batch, given = batch, [NAN] * family.n_parameters
        self.maximizer = Maximizer(family, given, None, NEWTON, omit_missing, capacity, interrupt or Interrupt())
        self.profiler, self.likelihood = Profiler(self.maximizer), self.maximizer.likelihood
        cdef RawRows raw = batch.rows(0, new_columns(self.likelihood.workspace, batch.n_known))
        with nogil:
            fault = self.maximizer.read(&raw)
        self.fault = None if fault == NOTHING_FOUND else <int>fault
        self.fault_row = self.maximizer.tabulator.fault_row

    cdef int begin(self) except -1:
        self.likelihood.interrupt.clear()
        if self.fault is not None:
            raise ValueError("the sample is not valid")
        return 0

    def rows(self):
        """The rows that count: their values, their weights, and each known constant."""
        self.begin()
        cdef const Sample* sample = &self.likelihood.sample
        cdef Py_ssize_t width = self.batch.width
        cdef int n_known = self.batch.n_known
        x, others = np.empty((sample.rows, width)), np.empty((1 + n_known, sample.rows))
        cdef double* out = doubles_of(others, (1 + n_known) * sample.rows)
        memcpy(doubles_of(x, sample.rows * width), sample.x, sample.rows * width * sizeof(double))
        with nogil:
            for row in range(sample.rows):
                out[row] = weight_of(sample, row)
                for index in range(n_known):
                    out[(1 + index) * sample.rows + row] = at(sample.known[index], row)
        return x, others[0], others[1:]

    def evaluate(self, Quantity quantity, points):
        """A row for each row of `points`, with derivatives in the parameters themselves."""
        self.begin()
        cdef int size = self.likelihood.size, order = 2 * (quantity == DERIVATIVES)
        cdef Py_ssize_t count = len(points), first, row, width = (
            lower(size, 0) if quantity == EXPECTED_INFORMATION else term_count(size, order)
        )
        cdef Py_ssize_t stride = max(4096 // self.likelihood.sample.rows, 1)
        cdef const double* point = doubles_of(points, count * size)
        result = np.empty((count, width))
        cdef double* out = doubles_of(result, count * width)
        for first in range(0, count, stride):
            PyErr_CheckSignals()
            with nogil:
                for row in range(first, min(first + stride, count)):
                    self.evaluate_one(quantity, point + row * size, out + row * width, width)
            self.likelihood.interrupt.raise_failure()
        return result

    cdef void evaluate_one(self, Quantity quantity, const double* point, double* out, Py_ssize_t width) noexcept nogil:
        cdef bint known = True
        if quantity == EXPECTED_INFORMATION:
            self.likelihood.parameters.reset()
            known = self.likelihood.parameters.contains(point) and self.likelihood.sum_information(point)
        else:
            self.likelihood.height_at(point, 2 * (quantity == DERIVATIVES))
        for index in range(width):
            out[index] = self.likelihood.terms[index] if known else NAN

    def refine(self, rises, points, record):
        """Makes precise, in place, how far each point is above the unrestricted fit `record`."""
        self.begin()
        cdef int size = self.likelihood.size
        cdef Py_ssize_t count = rises.size
        cdef double* rise = doubles_of(rises, count)
        cdef const double* point = doubles_of(points, count * size)
        cdef const double* fit = doubles_of(record, self.maximizer.width)
        with nogil:
            for row in range(count):
                rise[row] = self.likelihood.refine_rise(
                    point_in(fit, size), point + row * size, fit[<int>LOGLIK], rise[row]
                )

    def maximize(self, givens, record):
        """A record for each row of `givens`, and the remarks. `record` is that of the unrestricted fit.

        A family with no sure starts follows its maximum from one row to the next.
        """
        self.begin()
        cdef int size = self.likelihood.size
        cdef Py_ssize_t count = len(givens), width = ESTIMATES + 4 * size
        cdef const double* given = doubles_of(givens, count * size)
        result = np.empty((count, width))
        cdef double* out = doubles_of(result, count * width)
        self.profiler.remarks = 0
        self.profiler.attach(doubles_of(record, self.maximizer.width))
        for row in range(count):
            PyErr_CheckSignals()
            with nogil:
                memcpy(self.likelihood.parameters.given, given + row * size, size * sizeof(double))
                self.profiler.record_restricted()
                memcpy(out + row * width, self.profiler.restricted, width * sizeof(double))
            self.likelihood.interrupt.raise_failure()
        return result, self.profiler.remarks
