"""Densities, tails, quantiles, moments and information over flat arrays.

Each argument has one value, or one per row.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

from _likecore.base.arrays cimport View, columns_of, doubles_of, view_of
from _likecore.distribution.formulas cimport formula_moments
from _likecore.distribution.probabilities cimport block_tails, information_of, moments_of, tails_of, total_mass
from _likecore.distribution.quantiles cimport quantile_of
from _likecore.model.interface cimport (
    BLOCK, COUNTS, Column, Family, Scratch, Terms, Workspace, advance_columns, at, lower, new_columns, term_count,
    to_doubles,
)
from _likecore.numerics cimport simd
from _likecore.numerics.tails cimport Tails
from _likecore.tape.tape cimport Frame, Tape, output_of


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


cdef Memo* new_memos(Family family, Workspace workspace, arguments, Py_ssize_t rows, uint64_t* mask) except? NULL:
    """Counts repeat, so each is computed once. Unlike a table, a memo is indifferent to outliers."""
    cdef Py_ssize_t slots = 64
    if family.support != COUNTS or family.width > 1 or rows <= 16 or any([each.size > 1 for each in arguments]):
        return NULL
    while slots < min(rows, MEMO_SLOTS):
        slots *= 2
    cdef Memo* memos = <Memo*>workspace.take(slots, sizeof(Memo))
    for slot in range(slots):
        memos[slot] = Memo(NAN, NAN)
    mask[0] = slots - 1
    return memos


def log_density(Family family not None, x, arguments, int order, bint singly=False):
    """An array of terms by rows: the value; then, at order 2, the score and the Hessian's lower triangle.

    `singly` is for a kernel whose rows must share their parameters, as a mixture's must.
    """
    cdef View data = view_of(x, True)
    cdef Py_ssize_t rows = data.height * data.width // family.width, first = 0
    cdef int n_arguments = family.n_parameters + family.n_known, n_terms = term_count(family.n_parameters, order)
    cdef Workspace workspace = Workspace()
    cdef Column* columns = columns_of(workspace, arguments, n_arguments, rows)
    cdef uint64_t mask = 0
    cdef Memo* memos = new_memos(family, workspace, arguments, rows, &mask) if order == 0 else NULL
    cdef Memo* memo
    cdef Scratch* scratch = family.new_scratch(workspace)
    cdef double* converted = workspace.doubles(family.block * family.width)
    cdef const double* block = converted
    result = np.empty((n_terms, rows))
    cdef double* out = doubles_of(result, n_terms * rows)
    with nogil:
        while first < rows:
            count = 1 if singly else min(rows - first, family.block)
            if data.integers:
                to_doubles(<const int64_t*>data.data + first * family.width, count * family.width, converted)
            else:
                block = <const double*>data.data + first * family.width
            if memos == NULL:
                advance_columns(columns, n_arguments, first, scratch.arguments)
                family.log_density(block, count, scratch.arguments, order, Terms(out + first, rows, scratch))
            if memos != NULL:
                for row in range(count):
                    memo = memos + (low_bits(block[row]) & mask)
                    if memo.x != block[row]:
                        memo.x = block[row]
                        family.log_density(block + row, 1, columns, 0, Terms(&memo.value, 1, scratch))
                    out[first + row] = memo.value
            first += count
    return result


cdef enum Feature:
    LOG_LOWER
    LOG_UPPER
    LOWER_QUANTILE
    UPPER_QUANTILE
    MEAN_AND_VARIANCE
    FISHER_INFORMATION
    TOTAL_MASS
    DEVIATION


cdef inline bint compute(
    Family family, Feature feature, const double* arguments, double x, double* out, Scratch* scratch
) noexcept nogil:
    cdef Tails tails
    if feature == MEAN_AND_VARIANCE:
        return moments_of(family, arguments, out, out + 1, scratch)
    if feature == FISHER_INFORMATION:
        return information_of(family, arguments, INFINITY, out, scratch)
    if feature == TOTAL_MASS:
        out[0] = total_mass(family, arguments, scratch)
    elif feature == DEVIATION:
        out[0] = formula_moments(family, arguments, scratch).deviation
    elif feature >= LOWER_QUANTILE:
        out[0] = quantile_of(family, arguments, x, feature == UPPER_QUANTILE, scratch)
    else:
        tails = tails_of(family, arguments, x, scratch)
        out[0] = tails.upper if feature == LOG_UPPER else tails.lower
    return True


cdef bint compute_block(
    Family family, Feature feature, const double* x, Py_ssize_t rows, Memo* memos, uint64_t mask, double* out,
    Scratch* scratch,
) noexcept nogil:
    """At the scratch's `arguments`. NaN leaves a row to `compute`, and False all of them."""
    cdef double counts[BLOCK]
    cdef double tails[BLOCK]
    cdef int places[BLOCK]
    cdef int unseen = 0
    cdef Memo* memo
    if feature >= LOWER_QUANTILE:
        return family.block_quantiles(x, rows, feature == UPPER_QUANTILE, scratch.arguments, out)
    if memos == NULL:
        return block_tails(family, x, rows, feature == LOG_UPPER, scratch.arguments, out, scratch)
    for row in range(rows):
        memo = memos + (low_bits(x[row]) & mask)
        out[row], counts[unseen], places[unseen] = memo.value, x[row], row
        unseen += memo.x != x[row]
    if not block_tails(family, counts, unseen, feature == LOG_UPPER, scratch.arguments, tails, scratch):
        return False
    for index in range(unseen):
        out[places[index]] = tails[index]
        if tails[index] == tails[index]:
            memos[low_bits(counts[index]) & mask] = Memo(counts[index], tails[index])
    return True


cdef per_row(Family family, Feature feature, points, arguments, Py_ssize_t rows, Py_ssize_t width):
    """NaN where the family lacks the feature, or a known constant is missing."""
    cdef int n_arguments = family.n_parameters + family.n_known
    cdef Py_ssize_t first = 0
    cdef Workspace workspace = Workspace()
    cdef Column* columns = columns_of(workspace, arguments, n_arguments, rows)
    cdef Column x = columns_of(workspace, [points], 1, rows)[0]
    cdef uint64_t mask = 0
    cdef Memo* memos = new_memos(family, workspace, arguments, rows, &mask) if feature <= LOG_UPPER else NULL
    cdef Memo* memo = NULL
    cdef double* values = workspace.doubles(n_arguments)
    cdef Scratch* scratch = family.new_scratch(workspace)
    cdef bint known, is_tried = False
    result = np.empty((rows, width))
    cdef double* out = doubles_of(result, rows * width)
    while first < rows:
        PyErr_CheckSignals()  # a sum over a wide support can take a millisecond a row
        with nogil:
            count = min(16 if feature > UPPER_QUANTILE else <int>BLOCK, rows - first)
            if feature <= UPPER_QUANTILE:
                advance_columns(columns, n_arguments, first, scratch.arguments)
                is_tried = compute_block(family, feature, x.data + first, count, memos, mask, out + first, scratch)
            for row in range(first, first + count):
                if is_tried and out[row] == out[row]:
                    continue
                if memos != NULL:
                    memo = memos + (low_bits(at(x, row)) & mask)
                    if memo.x == at(x, row):
                        out[row] = memo.value
                        continue
                known = True
                for index in range(n_arguments):
                    values[index] = at(columns[index], row)
                    known &= values[index] == values[index]
                if not (known and compute(family, feature, values, at(x, row), out + row * width, scratch)):
                    for column in range(width):
                        out[row * width + column] = NAN
                if memos != NULL:
                    memo[0] = Memo(at(x, row), out[row])
        first += count
    return result


def log_tail(Family family not None, x, arguments, bint upper):
    return per_row(family, LOG_UPPER if upper else LOG_LOWER, x, arguments, x.size, 1)


def exponentiate(values):
    """In place. Without AVX-512, NumPy would take them one at a time."""
    cdef Py_ssize_t size = values.size, first = 0
    cdef double* data = doubles_of(values, size)
    cdef double block[BLOCK]
    cdef simd.Operand operand = simd.Operand(&block[0], -1)
    memset(block, 0, sizeof(block))  # the kernel reads whole vectors
    with nogil:
        while first < size:
            count = min(size - first, BLOCK)
            memcpy(block, data + first, count * sizeof(double))
            simd.kernels.apply(simd.EXP, operand, operand, operand, count, block)
            memcpy(data + first, block, count * sizeof(double))
            first += count


def quantile(Family family not None, masses, arguments, bint upper):
    return per_row(family, UPPER_QUANTILE if upper else LOWER_QUANTILE, masses, arguments, masses.size, 1)


def moments(Family family not None, arguments, Py_ssize_t rows):
    """Rows of mean and variance."""
    return per_row(family, MEAN_AND_VARIANCE, np.zeros(1), arguments, rows, 2)


def deviation(Family family not None, arguments, Py_ssize_t rows):
    """The standard deviation of a user's formula, whose square may be out of range."""
    return per_row(family, DEVIATION, np.zeros(1), arguments, rows, 1)


def expected_information(Family family not None, arguments, Py_ssize_t rows):
    """Rows of lower triangles."""
    return per_row(family, FISHER_INFORMATION, np.zeros(1), arguments, rows, lower(family.n_parameters, 0))


def mass(Family family not None, arguments, Py_ssize_t rows):
    """The sum or integral of a univariate density over its support."""
    return per_row(family, TOTAL_MASS, np.zeros(1), arguments, rows, 1)


def run_tape(Tape tape not None, arguments, int n_outputs, Py_ssize_t rows):
    """The first outputs by rows, for a tape whose inputs are all among the arguments."""
    cdef Workspace workspace = Workspace()
    cdef Column* columns = columns_of(workspace, arguments, tape.n_inputs, rows)
    cdef Column* moved = new_columns(workspace, tape.n_inputs)
    cdef Py_ssize_t first = 0
    cdef Frame frame = tape.new_frame(workspace)
    if n_outputs > tape.n_outputs:
        raise ValueError("the tape has fewer outputs")
    result = np.empty((n_outputs, rows))
    cdef double* out = doubles_of(result, n_outputs * rows)
    with nogil:
        while first < rows:
            count = min(rows - first, tape.block)
            advance_columns(columns, tape.n_inputs, first, moved)
            tape.run_all(frame, moved, tape.n_inputs, NULL, count, 2)
            for index in range(n_outputs):
                for row in range(count):
                    out[index * rows + first + row] = at(output_of(tape, frame, index), row)
            first += count
    return result
