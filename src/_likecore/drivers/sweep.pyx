"""Draws and fits the replicates of one scenario."""

import numpy as np

from _likecore.arrays cimport doubles_of
from _likecore.family cimport Column, Family
from _likecore.interrupt cimport Interrupt
from _likecore.maximizer cimport Maximizer
from _likecore.memory cimport Arena
from _likecore.numerics.variates cimport bitgen_t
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
        self, bitgen_t* bits, Column* scratch, Interrupt interrupt, double* buffer, RawRows* raw
    ) noexcept nogil:
        raw[0] = RawRows(self.rows, buffer, False, NULL, self.sampler.arguments + self.sampler.family.n_parameters)
        if not self.tabulated:
            return self.sampler.fill(bits, self.rows, scratch, interrupt, buffer)
        self.sampler.fill_table(bits, self.nobs, buffer)
        raw.x, raw.weight = self.sampler.values, buffer
        return not interrupt.requested

    def simulate(self, bit_generator, Py_ssize_t reps, Family family not None, given, Interrupt interrupt not None):
        """The records of `reps` fits. The bit generator must be this call's own."""
        if family.n_known > self.sampler.family.n_known:
            raise ValueError("the fitted family needs constants that the design lacks")
        cdef Maximizer maximizer = Maximizer(family, given, None, False, False, self.rows, interrupt)
        cdef Arena arena = Arena()
        cdef double* buffer = arena.doubles(self.rows)
        cdef Column* scratch = <Column*>arena.take(self.sampler.n_arguments * sizeof(Column))
        cdef bitgen_t* bits = bits_of(bit_generator)
        cdef Py_ssize_t done = 0
        cdef RawRows raw
        records = np.empty((reps, maximizer.width))
        cdef double* out = doubles_of(records, reps * maximizer.width)
        with nogil:
            while done < reps and self.draw(bits, scratch, interrupt, buffer, &raw):
                maximizer.fit(&raw, out + done * maximizer.width)
                done += 1
        return records[:done]

    def replay(self, bit_generator, Py_ssize_t rep):
        """The sample that `simulate` draws as number `rep`: its values, and their counts or None."""
        cdef Arena arena = Arena()
        cdef Column* scratch = <Column*>arena.take(self.sampler.n_arguments * sizeof(Column))
        cdef bitgen_t* bits = bits_of(bit_generator)
        cdef Interrupt never = Interrupt()
        cdef RawRows raw
        drawn = np.empty(self.rows)
        cdef double* buffer = doubles_of(drawn, self.rows)
        with nogil:
            for _ in range(rep + 1):
                self.draw(bits, scratch, never, buffer, &raw)
        return (self.sampler.values[0] + np.arange(self.rows), drawn) if self.tabulated else (drawn, None)
