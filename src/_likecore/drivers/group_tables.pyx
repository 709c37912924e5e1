"""Samples of counts whose rows fall into groups, each of which is held as a frequency table.

Many samples share one array of cells. Sample i has those from offsets[i] to offsets[i + 1], in the order of the groups.
"""

import numpy as np

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport floor
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy

from _likecore.base.interrupt cimport Interrupt
from _likecore.data.tally cimport TALLY_PADDING, tally_counts
from _likecore.distribution.sampler cimport Sampler, Sfc64, fill_counts, next_word
from _likecore.model.interface cimport Family, Workspace
from _likecore.numerics cimport simd
from _likecore.numerics.variates cimport bitgen_t


cdef enum:
    MOST_VALUES = 262144  # of all the groups' distributions together, which take about 64 bytes each
    DRAWS_PER_BINOMIAL = 6  # a group with fewer rows than this for each possible value is drawn row by row
    SLOTS_PER_DRAW = 8  # values that lie further apart have few ties to find


cdef struct Cell:
    double x, weight
    int64_t group


CELL = np.dtype([("x", np.float64), ("weight", np.float64), ("group", np.int64)])


cdef double next_uniform(void* state) noexcept nogil:
    return <int64_t>(next_word(<Sfc64*>state) >> 11) * (1.0 / 9007199254740992.0)


cdef inline Sfc64 seeded(uint64_t seed) noexcept nogil:
    """As the generator's author seeds it from one word."""
    cdef Sfc64 state = Sfc64(seed, seed, seed, 1)
    for _ in range(12):
        next_word(&state)
    return state


cdef Cell* draw_table(
    Sampler sampler, double size, int64_t group, Sfc64* state, double* counts, Cell* out
) noexcept nogil:
    """Writes one group's cells, at a cost that does not grow with its size, and returns their end."""
    cdef bitgen_t bits
    bits.state, bits.next_double = state, next_uniform
    sampler.fill_table(&bits, size, counts)
    for slot in range(sampler.table_size):
        out[0] = Cell(sampler.values[slot], counts[slot], group)
        out += counts[slot] > 0
    return out


cdef Cell* draw_rows(
    Sampler sampler, Py_ssize_t rows, int64_t group, Sfc64* state, int64_t* draws, int64_t* tally, Cell* out
) noexcept nogil:
    """As `draw_table`, but one by one."""
    cdef simd.Scan scan
    cdef int64_t least = <int64_t>sampler.values[0]
    fill_counts(sampler, state, rows, draws)
    for row in range(rows):
        draws[row] -= least  # the scan is for small counts
    simd.kernels.scan_counts(draws, rows, &scan)
    cdef int64_t low = <int64_t>scan.low, width = <int64_t>scan.high - low + 1
    if width > SLOTS_PER_DRAW * rows:
        for row in range(rows):
            out[row] = Cell(least + draws[row], 1, group)
        return out + rows
    tally_counts(NULL, draws, rows, low, width, tally)
    for slot in range(width):
        out[0] = Cell(least + low + slot, tally[slot], group)
        out += tally[slot] > 0
    return out


@cython.final
cdef class Groups:
    """Draws a table for each group, of which each argument and `sizes` have a value. Immutable."""

    cdef list samplers
    cdef Workspace workspace
    cdef PyObject** each
    cdef const double[::1] sizes
    cdef Py_ssize_t most_values
    cdef readonly Py_ssize_t cells  # the most that a sample can have; 0 if the distributions are too wide for tables

    def __init__(self, Family family not None, list arguments, const double[::1] sizes not None):
        cdef Py_ssize_t room = MOST_VALUES, cells = 0
        cdef Sampler sampler
        self.samplers, self.workspace, self.sizes = [], Workspace(), sizes
        self.each = <PyObject**>self.workspace.take(len(sizes), sizeof(PyObject*))
        for group in range(len(sizes)):
            own = [values if values.size == 1 else values[group : group + 1] for values in arguments]
            sampler = Sampler(family, own, 1, 4 * room)
            if sampler.table_size == 0:
                return
            self.samplers.append(sampler)
            self.each[group] = <PyObject*>sampler
            self.most_values = max(self.most_values, sampler.table_size)
            room -= sampler.table_size
            cells += <Py_ssize_t>min(sizes[group], sampler.table_size)
        self.cells = cells

    def draw(self, bit_generator, Py_ssize_t reps, Interrupt interrupt not None):
        """The cells and offsets of so many samples, and for each a seed for the order of its rows.

        The bit generator must be an SFC64 that is this call's own, and is of no use afterwards.
        """
        if self.cells == 0:
            raise ValueError("these distributions have no tables")
        cdef Workspace workspace = Workspace()
        cdef double* counts = workspace.doubles(self.most_values)
        cdef int64_t* draws = <int64_t*>workspace.take(DRAWS_PER_BINOMIAL * self.most_values, sizeof(int64_t))
        cdef int64_t* tally = <int64_t*>workspace.take(self.most_values + TALLY_PADDING, sizeof(int64_t))
        cdef Sfc64 state
        state.a, state.b, state.c, state.counter = bit_generator.state["state"]["state"].tolist()
        # An empty cell is written too, and then overwritten, so one more is needed.
        drawn = np.empty(reps * self.cells + 1, CELL), np.zeros(reps + 1, np.int64), np.empty(reps, np.uint64)
        cdef Cell[::1] cells = drawn[0]
        cdef int64_t[::1] offsets = drawn[1]
        cdef uint64_t[::1] seeds = drawn[2]
        cdef Cell* end = &cells[0]
        with nogil:
            for rep in range(reps):
                seeds[rep] = next_word(&state)
                for group in range(0 if interrupt.requested else self.sizes.shape[0]):
                    sampler, size = self.each[group], self.sizes[group]
                    if size > DRAWS_PER_BINOMIAL * (<Sampler>sampler).table_size:
                        end = draw_table(<Sampler>sampler, size, group, &state, counts, end)
                    else:
                        end = draw_rows(<Sampler>sampler, <Py_ssize_t>size, group, &state, draws, tally, end)
                offsets[rep + 1] = end - &cells[0]
        return drawn[0][: offsets[reps]], drawn[1], drawn[2]


def spell_out(
    const Cell[::1] cells not None, const int64_t[::1] offsets not None, const uint64_t[::1] seeds not None,
    const int64_t[::1] group_of_row not None, Py_ssize_t copies,
):
    """A row of values for each seed. Each group's fall at random on its rows, of which there are so many copies."""
    cdef int64_t[::1] sizes = copies * np.bincount(group_of_row).astype(np.int64)
    cdef int64_t[::1] starts = np.cumsum(sizes) - sizes, left = np.empty_like(sizes)
    result = np.empty((len(seeds), copies * len(group_of_row)))
    cdef double[:, ::1] out = result
    cdef double[::1] pool = np.empty(out.shape[1])
    cdef Py_ssize_t position
    cdef Sfc64 state
    with nogil:
        for rep in range(out.shape[0]):
            position = 0
            for cell in range(offsets[rep], offsets[rep + 1]):
                for _ in range(min(<Py_ssize_t>cells[cell].weight, out.shape[1] - position)):
                    pool[position] = cells[cell].x
                    position += 1
            state, position = seeded(seeds[rep]), 0
            left[:] = sizes
            for _ in range(copies):
                for row in range(group_of_row.shape[0]):
                    group = group_of_row[row]
                    chosen = starts[group] + <int64_t>(next_uniform(&state) * left[group])
                    left[group] -= 1
                    out[rep, position], pool[chosen] = pool[chosen], pool[starts[group] + left[group]]
                    position += 1
    return result


cdef Py_ssize_t even_out(const Cell* cells, Py_ssize_t count, Cell* out) noexcept nogil:
    """Each group's size and total, as a table of two neighbouring values or of one. Returns its number of cells."""
    cdef Py_ssize_t index = 0, kept = 0
    cdef double size, excess
    while index < count:
        first, size, excess = cells[index], 0, 0
        while index < count and cells[index].group == first.group:
            size += cells[index].weight
            excess += cells[index].weight * (cells[index].x - first.x)
            index += 1
        whole = floor(excess / size)
        above = min(excess - whole * size, size)
        if above < size:
            out[kept] = Cell(first.x + whole, size - max(above, 0), first.group)
            kept += 1
        if above > 0:
            out[kept] = Cell(first.x + whole + 1, above, first.group)
            kept += 1
    return kept


cdef inline uint64_t hash_of(const Cell* cells, Py_ssize_t count) noexcept nogil:
    """Its top bits are the ones to use."""
    cdef uint64_t state = 0
    for index in range(count):
        word = (<int64_t>cells[index].x << 32) + <int64_t>cells[index].weight
        state = (state ^ (state >> 29) ^ <uint64_t>word) * 0x9E3779B97F4A7C15ULL
    return state


def distinct(const Cell[::1] cells not None, const int64_t[::1] offsets not None, bint by_totals):
    """The cells and offsets of the different samples, and each sample's number among them.

    `by_totals` evens out each table, so that samples differ only if their groups' totals do.
    """
    cdef Py_ssize_t reps = len(offsets) - 1, found = 0, count, slot, other
    cdef int shift = 63 - max((<object>reps).bit_length(), 1)
    cdef Py_ssize_t[::1] seen = np.full(1 << (64 - shift), -1, np.intp)
    results = np.empty(len(cells) + 1, CELL), np.zeros(reps + 1, np.int64), np.empty(reps, np.intp)
    cdef Cell[::1] kept = results[0]
    cdef int64_t[::1] ends = results[1]
    cdef Py_ssize_t[::1] numbers = results[2]
    cdef Cell* own
    with nogil:
        for rep in range(reps):
            own, count = &kept[ends[found]], offsets[rep + 1] - offsets[rep]
            if by_totals:
                count = even_out(&cells[offsets[rep]], count, own)
            else:
                memcpy(own, &cells[offsets[rep]], count * sizeof(Cell))
            slot = hash_of(own, count) >> shift
            while (other := seen[slot]) >= 0 and (
                ends[other + 1] - ends[other] != count or memcmp(&kept[ends[other]], own, count * sizeof(Cell))
            ):
                slot = (slot + 1) & (seen.shape[0] - 1)
            if other < 0:
                seen[slot], ends[found + 1] = found, ends[found] + count
                found += 1
            numbers[rep] = seen[slot]
    return results[0][: ends[found]], results[1][: found + 1], results[2]
