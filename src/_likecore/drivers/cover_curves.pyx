"""How many intervals cover each point near the mean estimate, which is known only when a sweep has ended.

A curve is its rising knots, then its heights there. It is linear between them, and unknown beyond them. Points are
scaled as in `tally.moments`, and `errors` are those moments of the estimates. A few intervals are kept exactly, as
steps. More get knots around their mean, which close in as that becomes more certain.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, nextafter, sqrt

from _likecore.base.arrays cimport doubles_of


cdef enum:
    FEW = 32  # intervals
    MOST_KNOTS = 4 * FEW + 2
    WINDOW = 19


# From the mean, in its standard errors.
cdef double[WINDOW] OFFSETS = [
    -14, -8, -5, -3.5, -2.6, -1.9, -1.3, -0.8, -0.4, 0, 0.4, 0.8, 1.3, 1.9, 2.6, 3.5, 5, 8, 14,
]


cdef struct Curve:
    int size
    double knots[MOST_KNOTS]
    double heights[MOST_KNOTS]


cdef int read(tuple numbers, Curve* curve) except -1:
    if len(numbers) > 2 * MOST_KNOTS:
        raise ValueError("this is not a curve")
    curve.size = len(numbers) // 2
    for index in range(curve.size):
        curve.knots[index], curve.heights[index] = numbers[index], numbers[curve.size + index]
    return 0


cdef double height(const Curve* curve, double point) noexcept nogil:
    cdef int above = 0
    if curve.size == 0 or not curve.knots[0] <= point <= curve.knots[curve.size - 1]:
        return NAN
    while curve.knots[above] < point:
        above += 1
    if curve.knots[above] == point or curve.heights[above] == curve.heights[above - 1]:
        return curve.heights[above]
    share = (point - curve.knots[above - 1]) / (curve.knots[above] - curve.knots[above - 1])
    return curve.heights[above - 1] + share * (curve.heights[above] - curve.heights[above - 1])


cdef double level_until(const Curve* curve, double point, int side) noexcept nogil:
    """How far it keeps its height from this point, to the left (-1) or the right (1)."""
    cdef double level = height(curve, point), end = point
    cdef int index = 0 if side > 0 else curve.size - 1
    while 0 <= index < curve.size:
        if curve.knots[index] > point if side > 0 else curve.knots[index] < point:
            if curve.heights[index] != level:
                break
            end = curve.knots[index]
        index += side
    return end


cdef int place_window(tuple errors, double least, double most, double* out) except -1:
    cdef double count = errors[0], mean = errors[1], squares = errors[2]
    cdef double error = sqrt(squares) / count if count > 0 and squares < INFINITY else 0
    for index in range(WINDOW):
        out[index] = min(max(mean + OFFSETS[index] * error, least), most)
    return 0


cdef tuple steps_of(list intervals):
    knots = {-DBL_MAX, DBL_MAX}
    for low, high in intervals:
        knots |= {min(max(end, -DBL_MAX), DBL_MAX) for end in (nextafter(low, -INFINITY), low)}
        knots |= {min(max(end, -DBL_MAX), DBL_MAX) for end in (high, nextafter(high, INFINITY))}
    knots = sorted(knots)
    return (*knots, *[float(sum([low <= knot <= high for low, high in intervals])) for knot in knots])


def curve_of(lows, highs, double centre, double unit, tuple errors not None):
    cdef Py_ssize_t reps = len(lows)
    cdef const double* a = doubles_of(lows, reps)
    cdef const double* b = doubles_of(highs, reps)
    cdef double per_unit = 1 / unit, low, high, first = -DBL_MAX, last = DBL_MAX, whole = 0
    cdef double[WINDOW] knots, heights
    if reps <= FEW:
        defined = [rep for rep in range(reps) if a[rep] <= b[rep]]
        return steps_of([((a[<int>rep] - centre) * per_unit, (b[<int>rep] - centre) * per_unit) for rep in defined])
    place_window(errors, -DBL_MAX, DBL_MAX, knots)
    with nogil:
        for index in range(WINDOW):
            heights[index] = 0
        # It is level from the window out to `first` and `last`, the nearest ends beyond it.
        for index in range(reps):
            low, high = (a[index] - centre) * per_unit, (b[index] - centre) * per_unit
            if low <= knots[0] and high >= knots[WINDOW - 1]:
                whole, first, last = whole + 1, max(first, low), min(last, high)
            elif not low <= high:
                continue
            elif high < knots[0]:
                first = nextafter(high, INFINITY) if high >= first else first
            elif low > knots[WINDOW - 1]:
                last = nextafter(low, -INFINITY) if low <= last else last
            else:
                first = max(first, low) if low <= knots[0] else first
                last = min(last, high) if high >= knots[WINDOW - 1] else last
                for knot in range(WINDOW):
                    heights[knot] += (low <= knots[knot]) & (knots[knot] <= high)
        for index in range(WINDOW):
            heights[index] += whole
    return (first, *<list>knots, last, heights[0], *<list>heights, heights[WINDOW - 1])


def merge_curves(tuple total not None, tuple part not None, tuple errors not None):
    """`errors` are those of both together. It is empty if there is no point at which both are known."""
    cdef Curve one, other
    cdef double[WINDOW] window
    read(total, &one)
    read(part, &other)
    if one.size == 0 or other.size == 0:
        return ()
    cdef double least = max(one.knots[0], other.knots[0])
    cdef double most = min(one.knots[one.size - 1], other.knots[other.size - 1])
    if least > most:
        return ()
    if one.size + other.size <= MOST_KNOTS and least == -DBL_MAX and most == DBL_MAX:
        knots = sorted({*total[: one.size], *part[: other.size]})
    else:
        place_window(errors, least, most, window)
        first = max(level_until(&one, window[0], -1), level_until(&other, window[0], -1))
        last = min(level_until(&one, window[WINDOW - 1], 1), level_until(&other, window[WINDOW - 1], 1))
        knots = [first, *<list>window, last]
    return (*knots, *[height(&one, knot) + height(&other, knot) for knot in knots])


def height_at(tuple curve not None, double point):
    cdef Curve own
    read(curve, &own)
    return height(&own, point)
