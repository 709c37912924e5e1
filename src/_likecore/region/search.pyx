"""Chooses how a function's extremes are sought, and from where."""

from _likecore.region.ascent import Ascent
from _likecore.region.ellipsoids import Cutter
from _likecore.region.goal import Request
from _likecore.region.rough import highest_step, is_flat, polish

from libc.math cimport INFINITY, NAN, exp, fabs, isnan

from _likecore.region.goal cimport Goal, Peak
from _likecore.region.region cimport Region
from _likecore.region.vectors cimport Matrix, Vector, from_rows


cdef enum:
    MOST_STARTS = 5
    MOST_NEIGHBOURS = 24

cdef double WIDE = 1e-8  # the least of a function's sizes over the greatest


async def extremes(Region region, list signs, bint may_cut, bint may_climb):
    """The function's least value for the sign -1, and its greatest for 1. NaN if one cannot be established."""
    cdef list places = region.sample(), found = []
    cdef Vector values = await Request([region.coordinates.point_at(each) for each in places])
    cdef bint is_defined = True
    for i in range(values.size):  # on an edge, 0 / 0 is harmless: the limit is approached from inside
        is_defined &= not isnan(values.data[i]) or region.is_on_edge(places[i])
    for sign in signs:
        goal = Goal(region, sign, False, places, values)
        best = await Cutter(goal).greatest() if may_cut else NAN
        if isnan(best) and is_defined and may_climb:
            if nears_zero(goal):
                best = await greatest_by_logs(Goal(region, sign, True, places, values))
            if isnan(best):
                best = await greatest(goal)
        found.append(sign * best)
    return found


cdef bint nears_zero(Goal goal) noexcept:
    """Whether it rises towards 0 over many orders of magnitude, as minus a tail does."""
    cdef double least = INFINITY, most = 0
    for i in range(goal.values.size):
        size = -goal.values.data[i]
        if size < 0:
            return False
        if 0 < size < INFINITY:
            least, most = min(least, size), max(most, size)
    return least <= WIDE * most


async def greatest_by_logs(Goal goal):
    cdef double found = await greatest(goal)
    return NAN if goal.passes_zero else -exp(-found)


async def greatest(Goal goal):
    cdef Peak peak, best
    cdef list peaks = [], values = list(goal.values)
    if INFINITY in values:
        return INFINITY
    for start in starts(goal):
        peak = await Ascent(goal, goal.places[start], values[start]).peak()
        if peak.value == INFINITY:
            return INFINITY
        peaks.append(peak)
    if not peaks or any([isnan(peak.value) for peak in peaks]):
        return NAN if peaks or isnan(goal.values.largest()) else -INFINITY
    best = peaks[0]
    for peak in peaks:
        if not peak.is_smooth and not await is_flat(goal, peak):
            peak = await polish(goal, peak)
            if not fabs(peak.value) < INFINITY:
                return peak.value
        best = peak if peak.value > best.value else best
    return await highest_step(goal, best) if await is_flat(goal, best) else best.value


cdef list starts(Goal goal):
    """The highest of the goal's places that no near neighbour beats."""
    cdef Region region = goal.region
    cdef list found = [], order = [
        index for _, index in sorted([(-each, i) for i, each in enumerate(goal.values) if fabs(each) < INFINITY])
    ]
    whitened = [region.shape.duals.times(goal.places[i] - region.centre) for i in order]
    cdef Matrix spots = from_rows(whitened, region.size)
    for rank in range(spots.height):
        if len(found) < MOST_STARTS and is_above_neighbours(spots, rank):
            found.append(order[rank])
    return found


cdef bint is_above_neighbours(Matrix spots, Py_ssize_t rank) noexcept:
    """The spots are in order, from the highest."""
    cdef double nearest_higher = INFINITY
    cdef Py_ssize_t nearer = 0
    for other in range(spots.height):
        square = 0.0
        for i in range(spots.width):
            square += (spots.data[other * spots.width + i] - spots.data[rank * spots.width + i]) ** 2
        if other < rank:
            nearest_higher = min(nearest_higher, square)
        else:
            nearer += square < nearest_higher
    return rank == 0 or nearer >= min(4 * spots.width + 1, MOST_NEIGHBOURS)
