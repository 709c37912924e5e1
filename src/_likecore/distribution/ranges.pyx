"""The log-probabilities of a block of ranges, with one call of the family for each kind of range."""

from libc.math cimport NAN, ceil, floor
from libc.string cimport memcpy, memset

from _likecore.distribution.probabilities cimport interval_terms
from _likecore.model.interface cimport BLOCK, COUNTS, Ends, at, load_row, lower, new_columns, term_count
from _likecore.numerics cimport simd


cdef enum:
    # The first four are the sum of a 1 if the support goes on below the range, and a 2 if it goes on above.
    UNUSUAL  # all of the support, or none of it
    UPPER_TAIL
    LOWER_TAIL
    INTERVAL
    POINT
    KINDS


cdef struct Sorting:
    int sizes[KINDS]
    int members[KINDS][BLOCK]  # the rows of each kind, without repeats
    int kinds[BLOCK]
    int ranks[BLOCK]  # of each row, among the members of its kind


cdef Gathered* new_gathered(Family family, Py_ssize_t block, Workspace workspace) except NULL:
    cdef Gathered* gathered = <Gathered*>workspace.take(1, sizeof(Gathered))
    cdef int count = family.n_parameters + family.n_known
    gathered.stride, gathered.columns = block + 8, new_columns(workspace, count)  # kernels may use spare lanes
    gathered.arguments = workspace.doubles(count * gathered.stride)
    gathered.terms = workspace.doubles(family.n_terms * gathered.stride)
    gathered.row_arguments, gathered.row_terms = workspace.doubles(count), workspace.doubles(family.n_terms)
    return gathered


cdef inline Ends ends_at(Family family, const Column* known, Py_ssize_t row) noexcept nogil:
    cdef double least = family.least(known, row), greatest = family.greatest(known, row)
    return Ends(ceil(least), floor(greatest)) if family.support == COUNTS else Ends(least, greatest)


cdef void sort_rows(
    Family family, Column above, Column through, bint has_points, Py_ssize_t rows, const Column* arguments,
    Sorting* sorting,
) noexcept nogil:
    """Without branches, since the kinds come in no order."""
    cdef const Column* known = arguments + family.n_parameters
    cdef bint shares_ends = are_shared(known, family.n_limits), is_discrete = family.support == COUNTS
    cdef bint shares_arguments = are_shared(arguments, family.n_parameters + family.n_known)
    cdef bint is_fixed = not family.has_moving_support, is_proper, has_less
    cdef Ends ends = ends_at(family, known, 0)
    cdef int sizes[KINDS]
    cdef int kind, last
    memset(sizes, 0, sizeof(sizes))
    for row in range(rows):
        if not shares_ends:
            ends = ends_at(family, known, row)
        low, high = at(above, row), at(through, row)
        is_proper = (low < high) & (low < ends.greatest) & is_fixed
        is_proper &= high >= ends.least if is_discrete else high > ends.least
        has_less = low >= ends.least if is_discrete else low > ends.least
        kind = is_proper * (has_less + 2 * <int>(high < ends.greatest)) + (has_points & (low == high)) * <int>POINT
        rank = sizes[kind]
        if shares_arguments and rank > 0:  # one time often ends many observations
            last = sorting.members[kind][rank - 1]
            rank -= <int>((at(above, last) == low) & (at(through, last) == high))
        sorting.members[kind][rank], sizes[kind] = row, rank + 1
        sorting.kinds[row], sorting.ranks[row] = kind, rank
    memcpy(sorting.sizes, sizes, sizeof(sizes))


cdef inline void gather(Column column, const int* members, int size, double* out) noexcept nogil:
    for rank in range(size):
        out[rank] = at(column, members[rank])


cdef void put_kind(
    Family family, Gathered* gathered, int kind, const int* members, int size, Column above, Column through,
    const Column* arguments, int order, Terms out,
) noexcept nogil:
    cdef double lows[BLOCK]
    cdef double highs[BLOCK]
    cdef int count = family.n_parameters + family.n_known
    cdef Terms one = Terms(gathered.row_terms, 1, out.scratch)
    for index in range(count):
        gathered.columns[index] = arguments[index]
        if arguments[index].stride != 0:
            gather(arguments[index], members, size, gathered.arguments + index * gathered.stride)
            gathered.columns[index] = Column(gathered.arguments + index * gathered.stride, 1)
    gather(above, members, size, lows)
    if kind == POINT:
        family.summands(lows, size, gathered.columns, order, out)
        return
    gather(through, members, size, highs)
    cdef bint is_tried = kind != UNUSUAL and family.block_ranges(
        &lows[0] if kind != LOWER_TAIL else NULL, &highs[0] if kind != UPPER_TAIL else NULL, size, gathered.columns,
        order, out,
    )
    for rank in range(size):
        if not is_tried or out.data[rank] != out.data[rank]:
            load_row(gathered.columns, count, rank, gathered.row_arguments)
            interval_terms(family, gathered.row_arguments, lows[rank], highs[rank], order, one)
            for term in range(term_count(family.n_parameters, order)):
                out.data[term * out.stride + rank] = one.data[term]


cdef void range_rows(
    Family family, Gathered* gathered, Column above, Column through, bint has_points, Py_ssize_t rows,
    const Column* arguments, int order, Terms out,
) noexcept nogil:
    """The terms of log P(above < X <= through), as accurate as `summands`. If `has_points`, equal ends are a value."""
    cdef Sorting sorting
    cdef int firsts[KINDS]
    cdef int places[BLOCK]
    cdef int first = 0
    sort_rows(family, above, through, has_points, rows, arguments, &sorting)
    for kind in range(<int>KINDS):
        if sorting.sizes[kind] > 0:
            put_kind(
                family, gathered, kind, sorting.members[kind], sorting.sizes[kind], above, through, arguments, order,
                Terms(gathered.terms + first, gathered.stride, out.scratch),
            )
        firsts[kind] = first
        first += sorting.sizes[kind]
    for row in range(rows):
        places[row] = firsts[sorting.kinds[row]] + sorting.ranks[row]
    for term in range(term_count(family.n_parameters, order)):
        gather(Column(gathered.terms + term * gathered.stride, 1), places, rows, out.data + term * out.stride)


cdef void subtract_tails(int size, int order, Py_ssize_t rows, Terms smaller, Terms larger) noexcept nogil:
    """Turns `larger` into the terms of the log of their difference, or NaN where that cancels. `smaller` is spent."""
    cdef double odds[BLOCK]
    cdef double logs[BLOCK]
    cdef double* gaps = smaller.data
    cdef double* terms = larger.data
    cdef Py_ssize_t step = smaller.stride
    for term in range(term_count(size, order)):
        for row in range(rows):
            gaps[term * step + row] -= terms[term * larger.stride + row]
    simd.kernels.exponentials(gaps, rows, 1, 1, odds)
    for row in range(rows):
        logs[row] = 1 - odds[row]
        odds[row] /= logs[row]
    simd.kernels.log_ratios(logs, rows, 1, logs)
    for row in range(rows):  # a formula for the cdf seldom keeps the digits of a far upper tail
        least_gap = max(1e-4, min(0.01, -0.01 * (gaps[row] + terms[row])))
        terms[row] += logs[row] if least_gap <= -gaps[row] < 700 else NAN
    for i in range(1, 1 + size if order > 0 else 0):
        for row in range(rows):
            terms[i * larger.stride + row] -= odds[row] * gaps[i * step + row]
        for j in range(1, i + 1):
            entry = 1 + size + lower(i - 1, j - 1)
            for row in range(rows):
                terms[entry * larger.stride + row] -= odds[row] * (
                    gaps[entry * step + row] + (1 + odds[row]) * gaps[i * step + row] * gaps[j * step + row]
                )
