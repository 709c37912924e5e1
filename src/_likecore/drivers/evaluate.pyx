"""Densities, moments and information over flat arrays. Each argument has one value, or one per row."""

import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from _likecore.arrays cimport View, columns_of, doubles_of, view_of
from _likecore.family cimport BLOCK, COUNTS, Column, Family, Terms, advance_columns, at, term_count
from _likecore.memory cimport Arena
from _likecore.table cimport to_doubles


cdef enum:
    MEMO_SLOTS = 8192


cdef struct Memo:
    double x, value


cdef inline uint64_t low_bits(double x) noexcept nogil:
    """Those of a count, and harmless ones for any other x, which a cast would not give."""
    cdef double shifted = x + 4503599627370496.0
    cdef uint64_t bits
    memcpy(&bits, &shifted, sizeof(double))
    return bits


cdef void recall_counts(
    Family family, const double* x, Py_ssize_t rows, const Column* arguments, Memo* memos, uint64_t mask, double* out
) noexcept nogil:
    """Counts repeat, so each is computed once. Unlike a table, the memo is indifferent to outliers."""
    cdef Py_ssize_t row
    cdef Memo* memo
    for row in range(rows):
        memo = memos + (low_bits(x[row]) & mask)
        if memo.x != x[row]:
            memo.x = x[row]
            family.log_density(x + row, 1, arguments, 0, Terms(&memo.value, 1))
        out[row] = memo.value


def log_density(Family family not None, x, arguments, int order):
    """An array of terms by rows: the value; then, at order 2, the score and the Hessian's lower triangle."""
    cdef View data = view_of(x, True)
    cdef Py_ssize_t rows = data.height * data.width, first = 0, count, slot, slots = 64
    cdef int n_arguments = family.n_parameters + family.n_known, n_terms = term_count(family.n_parameters, order)
    cdef Arena arena = Arena()
    cdef Column* columns = columns_of(arena, arguments, n_arguments, rows)
    cdef Column* moved = <Column*>arena.take(n_arguments * sizeof(Column))
    cdef Memo* memos = NULL
    cdef double converted[BLOCK]
    cdef const double* block = converted
    result = np.empty((n_terms, rows))
    cdef double* out = doubles_of(result, n_terms * rows)
    if order == 0 and family.support == COUNTS and rows > 16 and all([each.size == 1 for each in arguments]):
        while slots < min(rows, MEMO_SLOTS):
            slots *= 2
        memos = <Memo*>arena.take(slots * sizeof(Memo))
        for slot in range(slots):
            memos[slot].x = NAN
    with nogil:
        while first < rows:
            count = min(rows - first, BLOCK)
            if data.integers:
                to_doubles(<const int64_t*>data.data + first, count, converted)
            else:
                block = <const double*>data.data + first
            if memos != NULL:
                recall_counts(family, block, count, columns, memos, slots - 1, out + first)
            else:
                advance_columns(columns, n_arguments, first, moved)
                family.log_density(block, count, moved, order, Terms(out + first, rows))
            first += count
    return result


cdef per_row(Family family, arguments, Py_ssize_t rows, bint information):
    cdef int n_arguments = family.n_parameters + family.n_known, index
    cdef Py_ssize_t row, width = family.n_terms - 1 - family.n_parameters if information else 2
    cdef Arena arena = Arena()
    cdef Column* columns = columns_of(arena, arguments, n_arguments, rows)
    cdef double* values = arena.doubles(n_arguments)
    cdef bint capable = True
    result = np.empty((rows, width))
    cdef double* out = doubles_of(result, rows * width)
    with nogil:
        for row in range(rows):
            for index in range(n_arguments):
                values[index] = at(columns[index], row)
            if information:
                capable &= family.expected_information(values, out + row * width)
            else:
                capable &= family.moments(values, out + row * width, out + row * width + 1)
    if not capable:
        raise TypeError(f"{type(family).__name__} has no {'expected information' if information else 'moments'}")
    return result


def moments(Family family not None, arguments, Py_ssize_t rows):
    """Rows of mean and variance."""
    return per_row(family, arguments, rows, False)


def expected_information(Family family not None, arguments, Py_ssize_t rows):
    """Rows of lower triangles."""
    return per_row(family, arguments, rows, True)
