"""Draws the replicates of one scenario."""

import numpy as np

from libc.stdint cimport int64_t

from _likecore.base.arrays cimport doubles_of
from _likecore.base.interrupt cimport Interrupt
from _likecore.distribution.sampler cimport Sampler, Sfc64, bits_of, fill_counts, is_worth_tabulating
from _likecore.fitting.climb cimport NEWTON
from _likecore.fitting.lanes cimport Lanes, plain_lanes
from _likecore.fitting.maximizer cimport Maximizer
from _likecore.model.interface cimport Column, Family, RawRows, Scratch, Workspace
from _likecore.numerics.lane_kernels cimport MOST_LANES
from _likecore.numerics.variates cimport bitgen_t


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
        self.tabulated = is_worth_tabulating(self.sampler.table_size, nobs)
        self.rows = self.sampler.table_size if self.tabulated else nobs

    @property
    def values(self):
        """What the counts of a table are of."""
        return self.sampler.values[0] + np.arange(self.rows) if self.tabulated else None

    cdef inline bint fill(self, bitgen_t* bits, Scratch* scratch, Interrupt interrupt, double* out) noexcept nogil:
        """One sample. False if interrupted."""
        if not self.tabulated:
            return self.sampler.fill(bits, self.rows, scratch, interrupt, out)
        self.sampler.fill_table(bits, self.nobs, out)
        return not interrupt.requested

    def draw(self, bit_generator, Py_ssize_t reps, Interrupt interrupt not None):
        """A row of values, or of counts, for each sample. The bit generator must be this call's own."""
        cdef Workspace workspace = Workspace()
        cdef Scratch* scratch = self.sampler.family.new_scratch(workspace)
        cdef bitgen_t* bits = bits_of(bit_generator)
        cdef Py_ssize_t rep = 0, width = self.rows * self.sampler.family.width
        drawn = np.empty((reps, width))
        cdef double* out = doubles_of(drawn, reps * width)
        with nogil:
            while rep < reps and self.fill(bits, scratch, interrupt, out + rep * width):
                rep += 1
        return drawn

    def fit(self, bit_generator, records, given, Interrupt interrupt not None):
        """Fills `records` by fitting the design's own family to each sample of `draw` while that is in the cache.

        The bit generator must be this call's own, and is of no use afterwards.
        """
        cdef Family family = self.sampler.family
        cdef Maximizer maximizer = Maximizer(family, given, None, NEWTON, False, self.rows, interrupt)
        cdef Workspace workspace = Workspace()
        cdef Scratch* scratch = self.sampler.family.new_scratch(workspace)
        cdef bitgen_t* bits = bits_of(bit_generator)
        cdef Py_ssize_t first = 0, reps = len(records), length = self.rows * family.width
        cdef double* out = doubles_of(records, reps * maximizer.width)
        cdef Sfc64 state
        cdef bint inlined = self.sampler.table_size and not self.tabulated and type(bit_generator) is np.random.SFC64
        if inlined:
            state.a, state.b, state.c, state.counter = bit_generator.state["state"]["state"].tolist()
        cdef Lanes lanes = None if self.tabulated else plain_lanes(family, given, self.rows, inlined)
        cdef Py_ssize_t together = 1 if lanes is None else MOST_LANES
        cdef double* buffer = workspace.doubles(together * length)
        cdef const Column* known = self.sampler.arguments + family.n_parameters
        cdef RawRows raw = RawRows(self.rows, self.sampler.values, inlined, NULL, known, False)
        with nogil:
            while first < reps and not interrupt.requested:
                last = min(first + together, reps)
                for place in range(last - first):
                    if inlined:
                        fill_counts(self.sampler, &state, self.rows, <int64_t*>buffer + place * length)
                    else:
                        self.fill(bits, scratch, interrupt, buffer + place * length)
                for rep in range(first, first if interrupt.requested else last):
                    if self.tabulated:
                        raw.weight = buffer
                    else:
                        raw.x = buffer + (rep - first) * length
                    if lanes is None or not lanes.fit(&raw, rep, last, out + rep * maximizer.width):
                        maximizer.fit(&raw, out + rep * maximizer.width)
                first = last
