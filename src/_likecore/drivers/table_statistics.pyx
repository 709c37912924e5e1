"""How far two-way tables of counts are from the product of their margins."""

import numpy as np

from libc.math cimport copysign, fabs
from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from _likecore.base.arrays cimport View, doubles_of, view_of
from _likecore.model.interface cimport Workspace
from _likecore.numerics.special cimport MAX_COUNT, deviance, is_count


cdef extern from *:
    ctypedef long long int128 "__int128"


cdef struct Table:
    Py_ssize_t rows, columns
    int64_t* counts
    int64_t* row_totals
    int64_t* column_totals
    int64_t total


cdef struct TableTest:
    double statistic
    int64_t df
    bint reliable


cdef Table new_table(Workspace workspace, Py_ssize_t rows, Py_ssize_t columns) except *:
    cdef int64_t* memory = <int64_t*>workspace.take((rows * columns + rows + columns), sizeof(int64_t))
    return Table(rows, columns, memory + rows + columns, memory, memory + rows, 0)


cdef inline bint load(Table* table, const View* stack, Py_ssize_t index) noexcept nogil:
    """False if a cell is not a count, or if the total overflows."""
    cdef Py_ssize_t cell = 0, first = index * stack.width
    cdef int64_t total = 0
    for column in range(table.columns):
        table.column_totals[column] = 0
    for row in range(table.rows):
        row_total = 0
        for column in range(table.columns):
            if stack.integers:
                count = (<const int64_t*>stack.data)[first + cell]
            else:
                value = (<const double*>stack.data)[first + cell]
                count = <int64_t>value if value <= MAX_COUNT and is_count(value) else -1
            if <uint64_t>count > <uint64_t>MAX_COUNT or count > INT64_MAX - total:
                return False
            table.counts[cell] = count
            table.column_totals[column] += count
            row_total += count
            total += count
            cell += 1
        table.row_totals[row] = row_total
    table.total = total
    return True


cdef inline double excess(const Table* table, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """The total times (observed - expected). In integers, since the two may share all their digits."""
    cdef int64_t count = table.counts[row * table.columns + column]
    if table.total >> 31 == 0:
        return count * table.total - table.row_totals[row] * table.column_totals[column]
    return <double>(<int128>count * table.total - <int128>table.row_totals[row] * table.column_totals[column])


cdef inline int64_t occupied(const int64_t* totals, Py_ssize_t size) noexcept nogil:
    cdef int64_t found = 0
    for index in range(size):
        found += totals[index] > 0
    return found


cdef inline TableTest check_value(const Table* table, bint use_g, bint correct) noexcept nogil:
    cdef int64_t rows = occupied(table.row_totals, table.rows), columns = occupied(table.column_totals, table.columns)
    if rows < 2 or columns < 2:
        return TableTest(0, 0, True)
    cdef Py_ssize_t below_one = 0, below_five = 0
    cdef double total = table.total, inverse = 1 / total, statistic = 0
    for row in range(table.rows):
        row_sum = 0
        for column in range(table.columns):
            product = <double>table.row_totals[row] * table.column_totals[column]
            if product == 0:
                continue
            # Compared before dividing, so that an expected count of exactly 5 is not rounded below it.
            below_one += product < total
            below_five += product < 5 * total
            observed = table.counts[row * table.columns + column]
            difference = excess(table, row, column) * inverse
            if correct:
                shift = copysign(min(fabs(difference), 0.5), difference)
                observed -= shift
                difference -= shift
            if use_g:
                # The differences sum to 0, so taking them off changes nothing but leaves no term negative.
                row_sum += 2 * deviance(observed, product * inverse, difference)
            else:
                row_sum += difference * difference / (product * inverse)
        statistic += row_sum
    return TableTest(statistic, (rows - 1) * (columns - 1), below_one == 0 and 5 * below_five <= rows * columns)


def statistics(counts, Py_ssize_t columns, bint use_g, bint correct):
    """Returns the statistics, their df, whether they are reliable, and the first invalid table or -1.

    Each row of `counts` is one flattened table.
    """
    cdef View stack = view_of(counts, True)
    cdef Workspace workspace = Workspace()
    cdef Table table = new_table(workspace, stack.width // columns, columns)
    cdef Py_ssize_t fault = -1
    cdef TableTest verdict
    values, degrees, flags = np.empty(stack.height), np.empty(stack.height, np.int64), np.empty(stack.height, np.int64)
    cdef double* statistic = doubles_of(values, stack.height)
    cdef int64_t* df = <int64_t*>view_of(degrees, True).data
    cdef int64_t* reliable = <int64_t*>view_of(flags, True).data
    with nogil:
        for index in range(stack.height):
            if not load(&table, &stack, index):
                fault = index
                break
            verdict = check_value(&table, use_g, correct)
            statistic[index], df[index], reliable[index] = verdict.statistic, verdict.df, verdict.reliable
    return values, degrees, flags != 0, fault


def differences(counts):
    """Observed minus expected, for one valid table."""
    cdef View data = view_of(counts, True)
    cdef View stack = View(data.data, 1, data.height * data.width, data.integers)
    cdef Workspace workspace = Workspace()
    cdef Table table = new_table(workspace, data.height, data.width)
    result = np.empty((data.height, data.width))
    cdef double* out = doubles_of(result, stack.width)
    if not load(&table, &stack, 0):
        raise ValueError("the core expected a table of counts")
    with nogil:
        for row in range(table.rows):
            for column in range(table.columns):
                out[row * table.columns + column] = excess(&table, row, column) / max(table.total, 1)
    return result
