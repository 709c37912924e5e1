"""Draws the replicates of one scenario."""

import numpy as np

from _likecore.arrays cimport doubles_of
from _likecore.family cimport Family
from _likecore.interrupt cimport Interrupt
from _likecore.memory cimport Arena
from _likecore.numerics.variates cimport bitgen_t
from _likecore.sampler cimport Sampler, bits_of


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

    @property
    def values(self):
        """What the counts of a table are of."""
        return self.sampler.values[0] + np.arange(self.rows) if self.tabulated else None

    def draw(self, bit_generator, Py_ssize_t reps, Interrupt interrupt not None):
        """A row of values, or of counts, for each sample. The bit generator must be this call's own."""
        cdef Arena arena = Arena()
        cdef double* scratch = arena.doubles(self.sampler.scratch_size)
        cdef bitgen_t* bits = bits_of(bit_generator)
        cdef Py_ssize_t rep, width = self.rows * self.sampler.family.width
        drawn = np.empty((reps, width))
        cdef double* out = doubles_of(drawn, reps * width)
        with nogil:
            for rep in range(reps):
                if interrupt.requested:
                    break
                if self.tabulated:
                    self.sampler.fill_table(bits, self.nobs, out + rep * width)
                else:
                    self.sampler.fill(bits, self.rows, scratch, interrupt, out + rep * width)
        return drawn
