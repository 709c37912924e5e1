"""Intervals and tests for fits that are already recorded."""

from libc.math cimport NAN

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.data.batch cimport Batch
from _likecore.fitting.climb cimport NEWTON
from _likecore.fitting.maximizer cimport Maximizer
from _likecore.fitting.record cimport has_height, kept_width
from _likecore.inference.intervals cimport IntervalSearch
from _likecore.inference.profiler cimport Method, Profiler
from _likecore.model.interface cimport NOTHING_FOUND, Column, Family, RawRows, new_columns


cdef class Fitted:
    """One chunk of a batch, with its records. Each method returns the remarks that any sample drew."""

    cdef Batch batch
    cdef Profiler profiler
    cdef Maximizer maximizer
    cdef object array
    cdef const double* records
    cdef Py_ssize_t first, last, width
    cdef Column* known

    def __init__(
        self, Family family not None, given, bint omit_missing, Batch batch not None, records,
        Py_ssize_t first, Py_ssize_t last, Interrupt interrupt not None,
    ):
        cdef Py_ssize_t capacity = batch.capacity(family.width, family.n_known, first, last)
        self.batch, self.array, self.first, self.last = batch, records, first, last
        self.maximizer = Maximizer(family, given, None, NEWTON, omit_missing, capacity, interrupt)
        self.profiler = Profiler(self.maximizer)
        self.width = kept_width(records.shape[records.ndim - 1], family.n_parameters)
        self.records = doubles_of(records, batch.size * self.width)
        self.known = new_columns(self.maximizer.likelihood.workspace, batch.n_known)

    cdef const double* load(self, Py_ssize_t sample) noexcept nogil:
        """The sample's record, or NULL if it has no estimates to work from."""
        cdef const double* record = self.records + sample * self.width
        cdef RawRows raw = self.batch.rows(sample, self.known)
        if not has_height(record) or self.maximizer.likelihood.interrupt.requested:
            return NULL
        return record if self.maximizer.read(&raw) == NOTHING_FOUND else NULL

    cdef int finish(self) except -1:
        self.maximizer.likelihood.interrupt.raise_failure()
        return self.profiler.remarks

    def intervals(self, Method method, slots, signs, double critical, ends):
        """Fills ends[sample, i] for the parameter slots[i] on the side signs[i]."""
        cdef Py_ssize_t count = slots.size
        cdef IntervalSearch search = IntervalSearch(self.profiler)
        cdef const double* slot = doubles_of(slots, count)
        cdef const double* sign = doubles_of(signs, count)
        cdef double* out = doubles_of(ends, self.batch.size * count)
        cdef const double* record
        with nogil:
            for sample in range(self.first, self.last):
                record = self.load(sample)
                for i in range(count):
                    out[sample * count + i] = (
                        search.end(record, <int>slot[i], method, sign[i], critical) if record != NULL else NAN
                    )
        return self.finish()

    def statistics(self, Method method, null_values, statistics):
        """Fills statistics[sample], for the hypothesis that fixes each parameter whose null value is not NaN."""
        cdef const double* values = doubles_of(null_values, self.profiler.size)
        cdef double* out = doubles_of(statistics, self.batch.size)
        cdef const double* record
        with nogil:
            for sample in range(self.first, self.last):
                record = self.load(sample)
                out[sample] = self.profiler.statistic(record, values, method) if record != NULL else NAN
        return self.finish()
