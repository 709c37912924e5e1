"""Walks through every table with given row totals, in lexicographic order."""

import numpy as np

from libc.math cimport exp
from libc.stdint cimport int64_t

from _likecore.base.arrays cimport doubles_of, view_of
from _likecore.model.interface cimport Workspace
from _likecore.numerics.cells cimport cell_term, multinomial_logpmf
from _likecore.numerics.special cimport factorial_remainder


cdef enum:
    MOST_FACTORS = 1 << 20  # over all rows, so that memory does not grow with the totals


cdef struct Row:
    int64_t total
    int64_t* counts
    double* p
    double* factors  # by count and then cell, or NULL if they would take too much memory
    double scale
    double running  # the probability of this row and those above it


cdef inline bint advance(int64_t* counts, Py_ssize_t cells) noexcept nogil:
    """Moves to the next row of the same total. After the last, returns False and starts again."""
    cdef Py_ssize_t cell = cells - 1
    while cell > 0 and counts[cell] == 0:
        cell -= 1
    cdef int64_t moved = counts[cell]
    counts[cell] = 0
    if cell == 0:
        counts[cells - 1] = moved
        return False
    counts[cell - 1] += 1
    counts[cells - 1] = moved - 1
    return True


cdef void tabulate(Row* row, Py_ssize_t cells) noexcept nogil:
    """Independent Poisson cells, given their total, are multinomial. Unlike factorials, they cannot overflow."""
    cdef Py_ssize_t count
    cdef double total = row.total
    row.scale = exp(factorial_remainder(total))
    for count in range(row.total + 1):
        for cell in range(cells):
            row.factors[count * cells + cell] = exp(cell_term(count, row.p[cell], total))


cdef inline double probability(const Row* row, Py_ssize_t cells, double* scratch) noexcept nogil:
    cdef double value = row.scale
    if row.factors == NULL:
        for cell in range(cells):
            scratch[cell] = row.counts[cell]
        return exp(multinomial_logpmf(scratch, row.p, cells, row.total))
    for cell in range(cells):
        value *= row.factors[row.counts[cell] * cells + cell]
    return min(value, 1)


cdef class Enumerator:
    """Remembers its place between calls, so only one thread may use it at a time."""

    cdef Workspace workspace
    cdef Row* rows
    cdef int64_t* counts
    cdef double* scratch
    cdef Py_ssize_t height, cells

    def __cinit__(self, trials, probabilities):
        self.height, self.cells = len(trials), probabilities.shape[1]
        cdef Py_ssize_t cells = self.cells, room = MOST_FACTORS
        cdef const double* p = doubles_of(probabilities, self.height * cells)
        cdef Row* row
        self.workspace = Workspace()
        self.rows = <Row*>self.workspace.take(self.height, sizeof(Row))
        self.counts = <int64_t*>self.workspace.take(self.height * cells, sizeof(int64_t))
        self.scratch = self.workspace.doubles(cells)
        for index in range(self.height):
            row = self.rows + index
            row[0] = Row(trials[index], self.counts + index * cells, self.workspace.doubles(cells), NULL, 1, 1)
            for cell in range(cells):
                row.p[cell] = p[index * cells + cell]
                row.counts[cell] = row.total if cell == cells - 1 else 0
            if row.total < room // cells:
                room -= (row.total + 1) * cells
                row.factors = self.workspace.doubles((row.total + 1) * cells)
                with nogil:
                    tabulate(row, cells)

    def take(self, Py_ssize_t size):
        """The next tables, and their probabilities. The caller knows how many are left."""
        cdef Py_ssize_t height = self.height, cells = self.cells, width = height * cells, changed = 0
        cdef Row* rows = self.rows
        cdef const int64_t* counts = self.counts
        tables, values = np.empty((size, width), np.int64), np.empty(size)
        cdef int64_t* out = <int64_t*>view_of(tables, True).data
        cdef double* probabilities = doubles_of(values, size)
        with nogil:
            for table in range(size):
                running = rows[changed - 1].running if changed > 0 else 1
                for index in range(changed, height):
                    running *= probability(rows + index, cells, self.scratch)
                    rows[index].running = running
                probabilities[table] = running
                for index in range(width):
                    out[table * width + index] = counts[index]
                changed = height - 1
                while not advance(rows[changed].counts, cells) and changed > 0:
                    changed -= 1
        return tables.reshape(size, height, cells), values
