"""Starts for families that have none, from the sizes that the data suggest."""

from libc.math cimport INFINITY, fabs, log

from _likecore.data.centre cimport Centre, find_centre
from _likecore.model.hints cimport GUESS, MORE_STARTS, NO_MORE_STARTS, gives_no_start
from _likecore.model.parameters cimport FIXED, FREE, set_if_free
from _likecore.model.specification cimport COUNTS, INTERVALS, REAL
from _likecore.numerics cimport simd


cdef Sizes sizes_of(Family family, const Sample* sample) noexcept nogil:
    if family.width > 1 and family.support != INTERVALS:
        return Sizes(0.5, 2, 0, 1, 0, 1, PLAIN_CANDIDATES)
    sample = family.hints.typical(<Sample*>sample)
    cdef Centre centre = find_centre(sample)
    cdef double spread = centre.spread if centre.spread > 0 else max(fabs(centre.mean), 1)
    return Sizes(centre.mean, spread, sample.low, sample.high, 0, 1, PLAIN_CANDIDATES)


cdef void add_known_sizes(Family family, const Sample* sample, int turn, Sizes* sizes) noexcept nogil:
    """Each constant that varies has its turn."""
    cdef Sample column = sample[0]
    cdef simd.Scan scan
    cdef Centre centre
    for index in range(family.n_known):
        known = sample.known[(index + turn) % family.n_known]
        if known.stride == 0:
            continue
        simd.kernels.scan(known.data, sample.weight, sample.rows, &scan)
        column.x, column.low, column.high, column.sum = known.data, scan.low, scan.high, scan.sum
        centre = find_centre(&column)
        if 0 < centre.spread < INFINITY:
            sizes.known_mean, sizes.known_spread, sizes.count = centre.mean, centre.spread, CANDIDATES
            return


cdef double candidate(Family family, int index, Sizes sizes, int number) noexcept nogil:
    """The first is neutral, the second is the likeliest from the data, and the rest are ever less usual."""
    cdef double low = family.low[index], high = family.high[index], size = fabs(sizes.mean) + 1e-3 * sizes.spread
    cdef double[CANDIDATES] reals = [
        0, sizes.mean, 1, log(size), -1, sizes.low - 0.1 * sizes.spread, sizes.spread, 1 / size, 0.1, -sizes.mean,
        sizes.high + 0.1 * sizes.spread, sizes.known_mean, 1 / sizes.known_spread, -1 / sizes.known_spread,
    ]
    cdef double[CANDIDATES] positives = [
        1, sizes.spread, size, 1 / size, 0.1, 10, sizes.spread * sizes.spread, 0.9 * fabs(sizes.low), 1e-3, 1e3,
        1.1 * fabs(sizes.high), fabs(sizes.known_mean), 1 / sizes.known_spread, sizes.known_spread,
    ]
    cdef double[CANDIDATES] fractions = [
        0.5, 0.2, 0.8, 0.05, 0.95, 0.35, 0.65, 0.005, 0.995, 1e-4, 0.1, 0.9, 0.01, 0.99,
    ]
    # An end of the support must leave all the data inside.
    if number < 2 and index == family.start_index and low < sizes.low < high:
        return max(sizes.low - 0.1 * sizes.spread, (low + sizes.low) / 2)
    if number < 2 and index == family.end_index and low < sizes.high < high:
        return min(sizes.high + 0.1 * sizes.spread, (sizes.high + high) / 2)
    if low == -INFINITY:
        return reals[number] if high == INFINITY else high - positives[number]
    return low + (positives[number] if high == INFINITY else (high - low) * fractions[number])


cdef void guess_plainly(Family family, const Sample* sample, Parameters* parameters) noexcept nogil:
    """Without trying them: the data's mean for a location, and their spread for a last scale."""
    cdef Sizes sizes = sizes_of(family, sample)
    cdef bint discrete = family.support == COUNTS
    for index in range(family.n_parameters):
        number = 0
        if family.ranges[index] == REAL or (index == family.n_parameters - 1 and not discrete):
            number = 1
        elif discrete and index == 0 and family.high[0] == INFINITY:
            number = 2
        set_if_free(parameters, index, FREE, candidate(family, index, sizes, number))


cdef Start finite_start(Family family, Sample* sample, Parameters* parameters) noexcept nogil:
    """For a component: the family's first start that is finite, with every estimate free to move."""
    cdef Start start = MORE_STARTS
    cdef int attempt = 0
    cdef bint finite = False
    while start == MORE_STARTS and not finite:
        start = family.hints.start(sample, attempt, parameters)
        if gives_no_start(start):
            return start
        finite, attempt = True, attempt + 1
        if start == GUESS:
            guess_plainly(family, sample, parameters)
        for index in range(family.n_parameters):
            if parameters.state[index] != FIXED:
                parameters.state[index] = FREE
                finite &= parameters.value[index] < INFINITY
    return start if finite else NO_MORE_STARTS
