"""Multinomial coefficients and log-probabilities, for rows of counts."""

import numpy as np

from libc.math cimport INFINITY, NAN, sqrt
from libc.stdint cimport int64_t, uint32_t

from _likecore.base.arrays cimport View, columns_of, doubles_of, view_of
from _likecore.model.interface cimport Column, Workspace, at, to_doubles
from _likecore.numerics.cells cimport cell_term, log_coefficient, multinomial_logpmf
from _likecore.numerics.counts cimport poisson_logpmf
from _likecore.numerics.special cimport is_count


cdef enum:
    MEMO_SLOTS = 256  # per cell
    MOST_MEMO_CELLS = 1024
    MOST_MEMO_TOTAL = 65536
    NOT_COUNTS = -1
    HAS_MISSING = -2
    ABOVE_LIMIT = -3


cdef int64_t LIMIT = <int64_t>1 << 53


cdef struct Memo:
    int64_t key
    double value


cdef struct Total:
    int64_t total, first_key
    double mean, value


cdef inline int64_t read_row(
    const View* counts, Py_ssize_t row, int64_t* buffer, const int64_t** whole
) noexcept nogil:
    """Points `whole` at the row as integers. Returns its total, or a negative code."""
    cdef Py_ssize_t cells = counts.width
    cdef int64_t total = 0, seen = 0
    cdef const double* values = <const double*>counts.data + row * cells
    whole[0] = <const int64_t*>counts.data + row * cells if counts.integers else buffer
    if not counts.integers:
        for cell in range(cells):
            if values[cell] != values[cell]:
                return HAS_MISSING
            buffer[cell] = <int64_t>min(values[cell], 2.0 * LIMIT) if is_count(values[cell]) else -1
    cdef const int64_t* integers = whole[0]
    for cell in range(cells):
        seen |= integers[cell]
        total += <uint32_t>integers[cell]
    if seen >> 32 == 0 and cells < 1 << 21:
        return total
    if seen < 0:
        return NOT_COUNTS
    total = 0
    for cell in range(cells):
        if whole[0][cell] > LIMIT - total:
            return ABOVE_LIMIT
        total += whole[0][cell]
    return total


cdef inline double recall_logpmf(
    const int64_t* counts, const double* p, Py_ssize_t cells, int64_t total, Memo* memos, Total* totals
) noexcept nogil:
    """Independent Poisson cells, given their total, are multinomial at any overall mean.

    Rows with totals near one another share a mean, and so share their cells' terms.
    """
    cdef Total* shared = totals + (total & (MEMO_SLOTS - 1))
    cdef Memo* memo
    if shared.total != total:
        band = <int64_t>(0.25 * sqrt(total) + 0.5)
        shared.total, shared.first_key, shared.mean = total, band * (2 * MOST_MEMO_TOTAL + 37), max(16 * band * band, 1)
        shared.value = -poisson_logpmf(total, shared.mean)
    cdef double value = shared.value
    cdef int64_t first_key = shared.first_key
    for cell in range(cells):
        key = counts[cell] + first_key
        memo = memos + cell * MEMO_SLOTS + (key & (MEMO_SLOTS - 1))
        if memo.key != key:
            memo[0] = Memo(key, cell_term(counts[cell], p[cell], shared.mean))
        value += memo.value
    return min(value, 0)


def log_coefficients(counts):
    """Returns the values, and the first row that is not counts within the limit, or -1."""
    cdef View data = view_of(counts, True)
    cdef Workspace workspace = Workspace()
    cdef int64_t* buffer = <int64_t*>workspace.take(data.width, sizeof(int64_t))
    cdef double* values = workspace.doubles(data.width)
    cdef const int64_t* whole
    cdef Py_ssize_t fault = -1
    result = np.empty(data.height)
    cdef double* out = doubles_of(result, data.height)
    with nogil:
        for row in range(data.height):
            total = read_row(&data, row, buffer, &whole)
            if total < 0:
                fault = row
                break
            to_doubles(whole, data.width, values)
            out[row] = log_coefficient(values, data.width, total)
    return result, fault


def logpmf(counts, probabilities, trials):
    """Returns the values, and the first row whose total is above the limit, or -1.

    `probabilities` and `trials` have one row or as many as `counts`. Trials of -1 accept any total.
    """
    cdef View data = view_of(counts, True)
    cdef Py_ssize_t cells = data.width, fault = -1
    cdef bint shared = probabilities.size == cells
    cdef const double* p = doubles_of(probabilities, cells if shared else cells * data.height)
    cdef Workspace workspace = Workspace()
    cdef Column wanted = columns_of(workspace, [trials], 1, data.height)[0]
    cdef int64_t* buffer = <int64_t*>workspace.take(cells, sizeof(int64_t))
    cdef double* values = workspace.doubles(cells)
    cdef const int64_t* whole
    cdef Memo* memos = NULL
    cdef Total totals[MEMO_SLOTS]
    result = np.empty(data.height)
    cdef double* out = doubles_of(result, data.height)
    if shared and data.height >= 64 and cells <= MOST_MEMO_CELLS:
        memos = <Memo*>workspace.take(cells * MEMO_SLOTS, sizeof(Memo))
        for slot in range(cells * MEMO_SLOTS):
            memos[slot].key = totals[slot % MEMO_SLOTS].total = -1
    with nogil:
        for row in range(data.height):
            total = read_row(&data, row, buffer, &whole)
            if total == ABOVE_LIMIT:
                fault = row
                break
            if total == HAS_MISSING or at(wanted, row) != at(wanted, row):
                out[row] = NAN
            elif total == NOT_COUNTS or 0 <= at(wanted, row) != total:
                out[row] = -INFINITY
            elif memos != NULL and 0 < total <= MOST_MEMO_TOTAL:
                out[row] = recall_logpmf(whole, p, cells, total, memos, totals)
            else:
                to_doubles(whole, cells, values)
                out[row] = multinomial_logpmf(values, p if shared else p + row * cells, cells, total)
    return result, fault
