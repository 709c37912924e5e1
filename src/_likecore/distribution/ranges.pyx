"""The log-probabilities of a block of ranges, with one call of the family for each kind of range."""

from libc.math cimport NAN, ceil, floor, isnan, nextafter

from _likecore.distribution.atoms cimport open_end
from _likecore.distribution.narrow cimport mend_narrow_ranges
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


cdef Gathered* new_gathered(Family family, Py_ssize_t block, Workspace workspace) except NULL:
    cdef Gathered* gathered = <Gathered*>workspace.take(1, sizeof(Gathered))
    cdef int count = family.n_parameters + family.n_known
    gathered.stride, gathered.columns = block + 8, new_columns(workspace, count)  # kernels may use spare lanes
    gathered.arguments = workspace.doubles(count * gathered.stride)
    gathered.terms = workspace.doubles(family.n_terms * gathered.stride)
    gathered.row_arguments, gathered.row_terms = workspace.doubles(count), workspace.doubles(family.n_terms)
    return gathered


cdef inline Ends ends_at(Family family, const Column* known, Py_ssize_t row) noexcept nogil:
    """The support, as a range that is open below."""
    cdef double least = family.least(known, row), greatest = family.greatest(known, row)
    if family.has_moving_support and family.has_formula:  # its kernels do not know its ends, so each range is unusual
        return Ends(INFINITY, -INFINITY)
    if family.support == COUNTS:
        return Ends(-1e-300 if least == 0 else nextafter(ceil(least), -INFINITY), floor(greatest))
    return Ends(open_end(family, least), greatest)


cdef inline int kind_of(double low, double high, Ends ends, int kind_of_equal_ends) noexcept nogil:
    """Without branches, since the kinds come in no order."""
    cdef int is_proper = (low < high) & (low < ends.greatest) & (high > ends.least)
    cdef int sides = <int>(low > ends.least) + 2 * <int>(high < ends.greatest)
    return (-is_proper & sides) + (-<int>(low == high) & kind_of_equal_ends)


cdef int find_kinds(
    Family family, Column above, Column through, bint has_points, Py_ssize_t rows, const Column* known, int* kinds
) noexcept nogil:
    """Returns a bit for each kind that occurs."""
    cdef Ends ends = ends_at(family, known, 0)
    cdef int occurring = 0, equal = POINT if has_points else UNUSUAL
    if are_shared(known, family.n_limits):
        for row in range(rows):
            kinds[row] = kind_of(at(above, row), at(through, row), ends, equal)
    else:
        for row in range(rows):
            kinds[row] = kind_of(at(above, row), at(through, row), ends_at(family, known, row), equal)
    for row in range(rows):
        occurring |= 1 << kinds[row]
    return occurring


cdef inline void gather(Column column, const int* members, int size, double* out) noexcept nogil:
    for rank in range(size):
        out[rank] = at(column, members[rank])


cdef inline bint are_equal(const double* values, int size) noexcept nogil:
    for rank in range(1, size):
        if values[rank] != values[0]:
            return False
    return True


cdef void put_kind(
    Family family, Gathered* gathered, int kind, const double* lows, const double* highs, int rows,
    const Column* arguments, int order, Terms out,
) noexcept nogil:
    """What the family's kernels refuse is done one row at a time."""
    cdef int count = family.n_parameters + family.n_known, last = -1
    cdef bint is_new
    cdef bint is_tried = kind != UNUSUAL and family.block_ranges(
        lows if kind != LOWER_TAIL else NULL, highs if kind != UPPER_TAIL else NULL, rows, arguments, order, out
    )
    if is_tried and not isnan(simd.kernels.dot(out.data, NULL, rows)):
        return
    if is_tried and kind == INTERVAL:
        mend_narrow_ranges(family, lows, highs, rows, arguments, order, out)
    for row in range(rows):
        if is_tried and not isnan(out.data[row]):
            continue
        is_new = load_row(arguments, count, row, gathered.row_arguments)
        if last < 0 or is_new or lows[row] != lows[last] or highs[row] != highs[last]:
            interval_terms(
                family, gathered.row_arguments, lows[row], highs[row], order, Terms(gathered.row_terms, 1, out.scratch)
            )
        for term in range(term_count(family.n_parameters, order)):
            out.data[term * out.stride + row] = gathered.row_terms[term]
        last = row


cdef bint put_members(
    Family family, Gathered* gathered, int kind, const int* members, int size, Column above, Column through,
    bint is_whole_block, const Column* arguments, int order, Terms out,
) noexcept nogil:
    """Their terms, one after another. False if they are all equal, and only the first is put."""
    cdef double lows[BLOCK]
    cdef double highs[BLOCK]
    cdef int count = family.n_parameters + family.n_known, distinct = size
    for index in range(count):
        gathered.columns[index] = arguments[index]
        if arguments[index].stride != 0 and not is_whole_block:
            gather(arguments[index], members, size, gathered.arguments + index * gathered.stride)
            gathered.columns[index] = Column(gathered.arguments + index * gathered.stride, 1)
    gather(above, members, size, lows)
    if kind != POINT:
        gather(through, members, size, highs)
        if are_shared(arguments, count) and are_equal(lows, size) and are_equal(highs, size):
            distinct = 1  # one time often ends many observations
    if kind == POINT:
        family.summands(lows, size, gathered.columns, order, out)
    else:
        put_kind(family, gathered, kind, lows, highs, distinct, gathered.columns, order, out)
    return distinct == size


cdef void range_rows(
    Family family, Gathered* gathered, Column above, Column through, bint has_points, Py_ssize_t rows,
    const Column* arguments, int order, Terms out,
) noexcept nogil:
    """The terms of log P(above < X <= through), as accurate as `summands`. If `has_points`, equal ends are a value."""
    cdef int kinds[BLOCK]
    cdef int members[BLOCK]
    cdef int occurring = find_kinds(family, above, through, has_points, rows, arguments + family.n_parameters, kinds)
    cdef int places[BLOCK]
    cdef int size, first = 0
    cdef bint are_distinct
    cdef Terms terms = Terms(gathered.terms, gathered.stride, out.scratch)
    for kind in range(<int>KINDS):
        if not occurring >> kind & 1:
            continue
        size = 0
        for row in range(rows):
            members[size] = row
            size += kinds[row] == kind
        terms = out if size == rows else Terms(gathered.terms, gathered.stride, out.scratch)
        are_distinct = put_members(
            family, gathered, kind, members, size, above, through, size == rows, arguments, order,
            Terms(terms.data + first, terms.stride, terms.scratch),
        )
        if size == rows and are_distinct:
            return
        for rank in range(size):
            places[members[rank]] = first + rank * are_distinct
        first += size
    for term in range(term_count(family.n_parameters, order)):  # to gather is quicker than to scatter
        gather(Column(terms.data + term * terms.stride, 1), places, rows, out.data + term * out.stride)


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
    if order > 0:
        for i in range(1, 1 + size):
            for row in range(rows):
                terms[i * larger.stride + row] -= odds[row] * gaps[i * step + row]
            for j in range(1, i + 1):
                entry = 1 + size + lower(i - 1, j - 1)
                for row in range(rows):
                    terms[entry * larger.stride + row] -= odds[row] * (
                        gaps[entry * step + row] + (1 + odds[row]) * gaps[i * step + row] * gaps[j * step + row]
                    )
