"""Peaks at a kink, a pole or a jump of the function, which are sought by values alone."""

from operator import itemgetter

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, isnan

from _likecore.region.goal cimport Goal, Peak, diverges
from _likecore.region.region cimport Region
from _likecore.region.vectors cimport (
    Matrix, Vector, at_right_angles, from_rows, identity, orthonormalise, scattered, zeros,
)


cdef enum:
    MOST_PARAMETERS = 8  # with more, a simplex stalls too easily to be believed
    MOST_RESTARTS = 12
    MOST_JUMPS = 400
    MOST_MOVES = 250  # of a simplex, for each parameter


async def is_flat(Goal goal, Peak peak):
    """Whether the function is constant on some side of the peak, as a step function is."""
    if peak.is_smooth:
        return False
    cdef Matrix axes = goal.region.quadratic_at(peak.place).axes
    cdef Vector values = await goal.at_places(
        [peak.place.plus(length, axes.row(i)) for i in range(axes.height) for length in (1e-6, -1e-6)]
    )
    are_same = [abs(each - peak.value) <= 8 * DBL_EPSILON * fabs(peak.value) for each in values]
    return all([are_same[2 * i] or are_same[2 * i + 1] for i in range(axes.height)])


async def polish(Goal goal, Peak peak):
    """Restarts a simplex, turned another way each time, until it gains nothing."""
    cdef Region region = goal.region
    cdef Vector place = peak.place, end
    cdef Matrix turn, axes
    cdef double value = peak.value, reached, gain
    cdef int size = region.size, idle = 0
    if size > MOST_PARAMETERS:
        return Peak(NAN, place)
    cdef list directions = scattered(MOST_RESTARTS * size, size)
    for restart in range(MOST_RESTARTS):
        turn, _ = orthonormalise(from_rows(directions[restart * size : (restart + 1) * size], size))
        axes = turn.product(region.quadratic_at(place).axes)
        end = await highest_near(goal, place, axes)
        reached = await goal.at(end)
        gain = reached - value
        if gain > 0:
            place, value = end, reached
        approach = await goal.at_places([place.plus(10.0 ** -digits, axes.row(0)) for digits in range(2, 8)])
        if value == INFINITY or diverges(list(approach)):
            return Peak(INFINITY, place)
        idle = 0 if gain > goal.tolerance(value) else idle + 1
        if idle == 2:
            return Peak(value, place, False)
    return Peak(NAN, place)


async def highest_near(Goal goal, Vector place, Matrix axes):
    # Steps start from just inside, so that those that leave the region can be cut at its boundary.
    cdef Vector anchor = goal.region.advance(place, 0.2 * (goal.region.centre - place)), way_back = place - anchor

    def reached(Vector step):
        return goal.region.advance(anchor, way_back + axes.combine(step))

    async def depth(step):
        return -await goal.at(reached(step))

    return reached(await lowest(depth, place.size, 1e-11))


async def highest_step(Goal goal, Peak peak):
    """Finds the likeliest place where the function is any higher, for as long as that is in the region."""
    cdef Region region = goal.region
    cdef Vector place = peak.place, jump, values
    cdef double value = peak.value, floor
    for _ in range(MOST_JUMPS):
        floor = value + 8 * DBL_EPSILON * fabs(value)
        rim = [each - region.centre for each in [*region.boundary, place]]
        rays = [factor * each for factor in (1.02, 1.15, 1.5, 2.5) for each in rim]
        values = await goal.at_places([region.centre + each for each in rays])
        higher = [(region.excess(region.centre + ray), ray) for ray, each in zip(rays, values) if each > floor]
        if not higher:
            return value
        if region.size > MOST_PARAMETERS:
            break
        jump = await likeliest_jump(goal, min(higher, key=itemgetter(0))[1], floor)
        if region.excess(jump) > 0:
            return value
        if not (region.connects(region.centre, jump) or region.connects(place, jump)):
            break
        place = region.advance(jump, jump - region.centre)
        values = await goal.at_places([jump, place])
        place, value = (place, values.data[1]) if values.data[1] > values.data[0] else (jump, values.data[0])
        if value == INFINITY:
            return value
        if region.coordinates.extent(place) >= 1:
            break
    return NAN


async def likeliest_jump(Goal goal, Vector ray, double floor):
    """Searches the rays near this one for the likeliest place where the function first exceeds `floor`."""
    cdef Region region = goal.region
    cdef Vector whitened = region.shape.duals.times(ray)
    cdef Matrix sideways = whitened.norm() * at_right_angles(whitened).product(region.shape.axes)

    async def drop(Vector turn):
        return region.excess(await first_above(goal, ray + sideways.combine(turn), floor))

    return await first_above(goal, ray + sideways.combine(await lowest(drop, sideways.height, 3e-4)), floor)


async def first_above(Goal goal, Vector ray, double floor):
    """Along a ray from the centre, by bisection. NaN if there is no such place within three times its length."""
    cdef Vector centre = goal.region.centre
    cdef double low = 0, high = NAN, middle
    for length in (1, 1.5, 3):
        if await goal.at(centre.plus(length, ray)) > floor:
            high = length
            break
    while high - low > 1e-8:
        middle = (low + high) / 2
        if await goal.at(centre.plus(middle, ray)) > floor:
            high = middle
        else:
            low = middle
    return centre.plus(high, ray)


async def rated(cost, Vector vertex):
    cdef double value = await cost(vertex)
    return INFINITY if isnan(value) else value, vertex


async def lowest(cost, int size, double tolerance):
    """A minimum near 0, by Nelder and Mead's simplex. Each of its corners is a cost and a vertex."""
    cdef Matrix steps = 0.1 * identity(size)
    cdef Vector best = zeros(size), centroid, away
    if size == 0:
        return best
    cdef list corners = [await rated(cost, each) for each in [best, *[steps.row(i) for i in range(size)]]]
    for _ in range(MOST_MOVES * size):
        corners.sort(key=itemgetter(0))
        best, centroid = corners[0][1], zeros(size)
        if max([best.plus(-1, vertex).largest() for _, vertex in corners]) <= tolerance:
            break
        worst_cost, worst = corners.pop()
        for _, vertex in corners:
            centroid = centroid.plus(1.0 / size, vertex)
        away = centroid - worst
        new = await rated(cost, centroid + away)
        if new[0] < corners[0][0]:
            new = min([new, await rated(cost, centroid.plus(2, away))], key=itemgetter(0))
        elif new[0] >= corners[size - 1][0]:
            reflected_cost = new[0]
            new = await rated(cost, centroid.plus(0.5 if reflected_cost < worst_cost else -0.5, away))
            if new[0] > reflected_cost or new[0] >= worst_cost:
                corners[1:] = [await rated(cost, (best + vertex) / 2) for _, vertex in corners[1:]]
                new = await rated(cost, (best + worst) / 2)
        corners.append(new)
    return best
