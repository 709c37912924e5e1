"""Draws and fits the replicates of one scenario."""

import numpy as np

from _likecore.arrays cimport doubles_of
from _likecore.family cimport Column, Family
from _likecore.interrupt cimport Interrupt
from _likecore.maximizer cimport NEWTON, Maximizer
from _likecore.memory cimport Arena
from _likecore.numerics.variates cimport bitgen_t
from _likecore.outcome cimport ESTIMATES, STATUSES, status_of
from _likecore.profiler cimport Method, Profiler
from _likecore.sampler cimport Sampler, bits_of
from _likecore.table cimport RawRows


cdef class Design:
    """How the samples of `nobs` observations are drawn: one by one, or as a frequency table. Immutable."""

    cdef Sampler sampler
    cdef double nobs
    cdef readonly bint tabulated
    cdef readonly Py_ssize_t rows

    def __init__(self, Family family not None, list arguments, Py_ssize_t nobs):
        # The table must not depend on the number of replicates, or the draws would.
        self.sampler = Sampler(family, arguments, nobs, 1e300)
        self.nobs = nobs
        self.tabulated = 0 < 6 * self.sampler.table_size < nobs
        self.rows = self.sampler.table_size if self.tabulated else nobs

    cdef inline bint draw(
        self, bitgen_t* bits, double* scratch, Interrupt interrupt, double* buffer, RawRows* raw
    ) noexcept nogil:
        cdef const Column* known = self.sampler.arguments + self.sampler.family.n_parameters
        raw[0] = RawRows(self.rows, buffer, False, NULL, known, False)
        if not self.tabulated:
            return self.sampler.fill(bits, self.rows, scratch, interrupt, buffer)
        self.sampler.fill_table(bits, self.nobs, buffer)
        raw.x, raw.weight = self.sampler.values, buffer
        return not interrupt.requested

    def simulate(
        self, bit_generator, Py_ssize_t reps, Family family not None, given, slots, methods, double critical,
        Interrupt interrupt not None,
    ):
        """Fits `reps` samples, from a bit generator that must be this call's own.

        Returns the number with each status, and for each replicate and slot the estimate, then both ends
        of each method's interval.
        """
        if family.n_known > self.sampler.family.n_known or family.width != self.sampler.family.width:
            raise ValueError("the fitted family does not match the design")
        cdef Maximizer maximizer = Maximizer(family, given, None, NEWTON, False, self.rows, interrupt)
        cdef Profiler profiler = Profiler(maximizer)
        cdef Arena arena = Arena()
        cdef double* buffer = arena.doubles(self.rows * family.width)
        cdef double* scratch = arena.doubles(self.sampler.scratch_size)
        cdef double* record = arena.doubles(maximizer.width)
        cdef bitgen_t* bits = bits_of(bit_generator)
        cdef Py_ssize_t done = 0, n_slots = slots.size, n_methods = methods.size, i, j
        cdef const double* slot = doubles_of(slots, n_slots)
        cdef const double* method = doubles_of(methods, n_methods)
        cdef RawRows raw
        results, statuses = np.empty((reps, n_slots, 1 + 2 * n_methods)), np.zeros(STATUSES)
        cdef double* out = doubles_of(results.reshape(-1), results.size)
        cdef double* counts = doubles_of(statuses, STATUSES)
        with nogil:
            while done < reps and self.draw(bits, scratch, interrupt, buffer, &raw):
                maximizer.fit(&raw, record)
                counts[status_of(record)] += 1
                for i in range(n_slots):
                    out[0] = record[ESTIMATES + <int>slot[i]]
                    for j in range(2 * n_methods):
                        out[1 + j] = profiler.end(
                            record, <int>slot[i], <Method><int>method[j // 2], j % 2 * 2 - 1, critical
                        )
                    out += 1 + 2 * n_methods
                done += 1
        return statuses, results[:done]

    def replay(self, bit_generator, Py_ssize_t rep):
        """The sample that `simulate` draws as number `rep`: its values, and their counts or None."""
        cdef Arena arena = Arena()
        cdef double* scratch = arena.doubles(self.sampler.scratch_size)
        cdef bitgen_t* bits = bits_of(bit_generator)
        cdef Interrupt never = Interrupt()
        cdef RawRows raw
        drawn = np.empty(self.rows * self.sampler.family.width)
        cdef double* buffer = doubles_of(drawn, drawn.size)
        with nogil:
            for _ in range(rep + 1):
                self.draw(bits, scratch, never, buffer, &raw)
        return (self.sampler.values[0] + np.arange(self.rows), drawn) if self.tabulated else (drawn, None)
