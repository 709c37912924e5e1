"""The sums over the number of claims that give a Tweedie's density and tails (Dunn and Smyth 2005).

The number is Poisson, and each claim is gamma with shape (2 - power) / (power - 1). Few claims are summed one by one.
Many are smooth in their number, so that a few nodes give the sum, and these move with the mean: derivatives at a fixed
number would cancel.
"""

from libc.math cimport INFINITY, M_PI, NAN, exp, expm1, fabs, floor, lgamma, log, pow, sqrt

from _likecore.distribution.ranges cimport range_rows
from _likecore.families.jets cimport (
    LogSum, add_term, along, composed, constant, empty_sum, exponential, log_of_sum, plus, times,
)
from _likecore.model.interface cimport Column, Terms
from _likecore.numerics.special cimport LOG_SQRT_2PI, deviance, log_ratio, stirling_remainder, stirling_slopes


cdef enum:
    MU
    DISPERSION
    POWER


cdef enum:
    BATCH = 12  # of gamma tails at once
    FEW_CLAIMS = 6  # about so few, a tail's sum starts from one claim, and Poisson's formula does not cancel
    MOST_TERMS = 1 << 16


cdef double NEGLIGIBLE = 40  # the log of a term's ratio to the largest
cdef double[REMEMBERED] LOGS = [log(max(number, 1)) for number in range(REMEMBERED)]
cdef double[REMEMBERED] LOG_FACTORIALS = [lgamma(number + 1) for number in range(REMEMBERED)]


cdef inline double stride_for(double centre, Point point) noexcept nogil:
    """Between the nodes about this number of claims, as a share of it. 0 if each number must have its own term."""
    cdef double variance = centre * point.excess
    return sqrt(variance) / centre / 1.6 if centre > 100 and variance > 4 else 0


cdef inline Curve remainder_along_log(double z, int order) noexcept nogil:
    """Stirling's, with its derivatives in log(z)."""
    cdef Curve slopes = stirling_slopes(z) if order > 0 else Curve(0, 0, 0)
    return Curve(stirling_remainder(z), slopes.slope, slopes.slope + slopes.curvature)


cdef inline Curve remainders_of(double number, double shape, int order) noexcept nogil:
    """Those of the number of claims and of their total shape, with derivatives in the log of the shape."""
    cdef Curve both = remainder_along_log(number * shape, order)
    both.value += stirling_remainder(number)
    return both


cdef inline Curve recalled_remainders(Room* room, double number, double shape, int order) noexcept nogil:
    """Rows usually share their power."""
    if number >= REMEMBERED:
        return remainders_of(number, shape, order)
    if room.shape != shape:
        room.shape, room.count = shape, 0
    while room.count < number:
        room.count += 1
        room.remainders[room.count] = remainders_of(room.count, shape, 2)
    return room.remainders[<int>number]


cdef Jet sum_each_number(double claims, double shape, int order, Room* room) noexcept nogil:
    """See `log_peak`."""
    cdef LogSum total = empty_sum()
    cdef Jet term = constant(0)
    cdef double log_claims = log(claims), first = max(floor(claims + 0.5), 1), both = 1 + shape, number
    cdef bint may_cancel = both * first > 30
    cdef Curve rest
    for sign in range(1, -2, -2):
        number = first if sign > 0 else first - 1
        while number > 0:
            if may_cancel or number >= REMEMBERED:
                loss = deviance(number, claims, number - claims)
            else:
                loss = number * (LOGS[<int>number] - log_claims) - (number - claims)
            rest = recalled_remainders(room, number, shape, order)
            term.value = -both * loss - rest.value
            if not term.value > total.scale - NEGLIGIBLE:
                break
            # In the logs of the mean number and of the shape.
            term.slope[0], term.slope[1] = both * (number - claims), -shape * loss - rest.slope
            term.curvature[0], term.curvature[1] = -both * claims, shape * (number - claims)
            term.curvature[2] = -shape * loss - rest.curvature
            add_term(&total, &term, order)
            number += sign
    return log_of_sum(&total)


cdef Jet sum_by_nodes(double claims, double shape, double stride, int order) noexcept nogil:
    cdef LogSum total = empty_sum()
    cdef Jet term = constant(0)
    cdef Curve of_number, of_shape
    cdef int node
    for sign in range(1, -2, -2):
        node = 0 if sign > 0 else -1
        while node * stride > -1:
            ratio = 1 + node * stride
            loss = claims * deviance(ratio, 1, node * stride)
            of_number = remainder_along_log(claims * ratio, order)
            of_shape = remainder_along_log(claims * shape * ratio, order)
            term.value = -(1 + shape) * loss - of_number.value - of_shape.value
            if not term.value > total.scale - NEGLIGIBLE:
                break
            term.slope[1] = -shape * loss - of_shape.slope
            term.slope[0] = term.slope[1] + 1 - loss - of_number.slope
            term.curvature[1] = term.curvature[2] = -shape * loss - of_shape.curvature
            term.curvature[0] = term.curvature[1] - loss - of_number.curvature
            add_term(&total, &term, order)
            node += sign
    term = log_of_sum(&total)
    term.value += log(claims * stride)
    return term


cdef Jet log_peak(double claims, Point point, int order, Room* room) noexcept nogil:
    """log(x * density) where the mean is x, in the logs of the mean number of `claims` there and of their shape.

    In Stirling's form, the term of a number is its deviance from that mean, times 1 + shape, and two remainders.
    """
    cdef double shape = point.rest / point.excess, stride = stride_for(claims, point)
    cdef Jet peak
    if stride > 0:
        peak = sum_by_nodes(claims, shape, stride, order)
    else:
        peak = sum_each_number(claims, shape, order, room)
    peak.value += log(sqrt(shape) / (2 * M_PI))
    peak.slope[1] += 0.5
    return peak


cdef inline Jet log_of(int variable, double value, double sign) noexcept nogil:
    """The derivatives of log(value), whose own slope in that variable is `sign`."""
    return along(variable, Curve(0, sign / value, -1 / value / value))


cdef inline Jet log_size(double log_mean, Point point) noexcept nogil:
    """The derivatives of log(mean**(2 - power) / dispersion), for a mean that stays put."""
    return plus(along(POWER, Curve(0, -log_mean, 0)), -1, log_of(DISPERSION, point.dispersion, 1))


cdef inline Jet log_own_size(Point point) noexcept nogil:
    """The same for the mean mu."""
    cdef Jet size = plus(log_size(log(point.mu), point), point.rest, log_of(MU, point.mu, 1))
    size.curvature[3] = -1 / point.mu
    return size


cdef inline Jet log_shape(Point point) noexcept nogil:
    return plus(log_of(POWER, point.rest, -1), -1, log_of(POWER, point.excess, 1))


cdef double mean_claims(Point point) noexcept nogil:
    return pow(point.mu, point.rest) / point.dispersion / point.rest


cdef double claim_scale(Point point) noexcept nogil:
    return point.dispersion * pow(point.mu, point.excess) * point.excess


cdef Jet atom_terms(Point point) noexcept nogil:
    return exponential(-mean_claims(point), plus(log_own_size(point), -1, log_of(POWER, point.rest, -1)))


cdef Curve exprel_less_one(double u) noexcept nogil:
    """expm1(u) / u - 1, and its derivatives. Near 0 their recurrence is run backwards."""
    cdef double power = exp(u), term = 1, value, slope, curvature = 1.0 / 3
    if fabs(u) > 0.5:
        value = (power - 1) / u
        slope = (power - value) / u
        return Curve(value - 1, slope, (power - 2 * slope) / u)
    for k in range(1, 16):
        term *= u * (1.0 / k)
        curvature += term * (1.0 / (k + 3))
    slope = (power - u * curvature) / 2
    return Curve(u * (power - (1 + u) * slope), slope, curvature)


cdef Jet density_terms(double x, Point point, int order, Room* room) noexcept nogil:
    """The density at its own mean, less the deviance from mu. For a positive x, and a power short of 2."""
    cdef double log_x = log(x), size = pow(x, point.rest) / point.dispersion, t = log_ratio(x, point.mu)
    if not 0 < size / point.rest < INFINITY:
        return constant(-INFINITY)
    cdef Curve up = exprel_less_one(point.excess * t), down = exprel_less_one(-point.rest * t)
    cdef Jet peak = log_peak(size / point.rest, point, order, room), loss = constant(t * (up.value - down.value))
    peak.value -= log_x
    if order == 0:
        return constant(peak.value - size * loss.value)
    cdef Jet logs[2]
    cdef double growth = exp(-point.rest * t) / point.mu, gap = (x - point.mu) / point.mu
    loss.slope[MU], loss.slope[POWER] = -gap * growth, t * t * (up.slope - down.slope)
    loss.curvature[0], loss.curvature[3] = (1 + (1 + point.excess) * gap) * growth / point.mu, -t * gap * growth
    loss.curvature[5] = t * t * t * (up.curvature - down.curvature)
    logs[0], logs[1] = plus(log_size(log_x, point), -1, log_of(POWER, point.rest, -1)), log_shape(point)
    return plus(composed(peak, logs, 2), -1, times(exponential(size, log_size(log_x, point)), loss))


cdef Jet weigh_tail(
    double number, double gap, double claims, double log_claims, bint moves, double shape, const double* tail, int order
) noexcept nogil:
    """The term of a number of claims that is `gap` above their mean, whose total has this shape and gamma `tail`.

    Its variables are the logs of that mean, of the shape and of the scale.
    """
    cdef Curve rest = Curve(0, 0, 0)
    cdef double loss = 0
    cdef Jet term = constant(tail[0])
    if not moves and claims < FEW_CLAIMS and number < REMEMBERED:
        term.value += number * log_claims - claims - LOG_FACTORIALS[<int>number]
    else:
        rest, loss = remainder_along_log(number, order if moves else 0), deviance(number, claims, gap)
        term.value -= loss + rest.value + 0.5 * log(number) + LOG_SQRT_2PI
    if order == 0:
        return term
    term.slope[0] = 0.5 - loss - rest.slope if moves else gap
    term.curvature[0] = -loss - rest.curvature if moves else -claims
    term.slope[1], term.slope[2] = shape * tail[BATCH], tail[2 * BATCH]
    term.curvature[2] = shape * shape * tail[3 * BATCH] + term.slope[1]
    term.curvature[4], term.curvature[5] = shape * tail[4 * BATCH], tail[5 * BATCH] + term.slope[2]
    return term


cdef Jet summed_tail(Family gamma, double x, bint upper, Point point, int order, Room* room) noexcept nogil:
    """For a positive x. The terms are log-concave, and peak between the mean numbers of claims at x and at mu."""
    cdef double claims = mean_claims(point), shape = point.rest / point.excess, ratio = x / claim_scale(point)
    cdef double lean = expm1(point.rest * log_ratio(x, point.mu)) if upper == (x > point.mu) else 0
    cdef double centre = claims * (1 + lean), stride = centre * stride_for(centre, point), one = 1
    cdef double far = INFINITY if upper else -INFINITY, gap = claims * lean, log_claims = log(claims)
    cdef bint moves = stride > 0, is_over
    cdef double numbers[BATCH]
    cdef double shapes[BATCH]
    cdef double tails[6 * BATCH]
    cdef Column[2] columns = [Column(&shapes[0], 1), Column(&one, 0)]
    cdef Column end = Column(&ratio, 0), beyond = Column(&far, 0)
    cdef LogSum total = empty_sum()
    cdef Jet term
    cdef Jet logs[3]
    cdef int node, count
    if not centre + ratio < INFINITY:
        return constant(-INFINITY if upper else 0)
    cdef double depth = NEGLIGIBLE if centre > FEW_CLAIMS else 34  # each term is then a small part of the last
    if not moves:
        centre, stride = floor(centre + 0.5) if centre > FEW_CLAIMS else 1, 1
        gap = centre - claims
    for sign in range(1, -2, -2):
        node, is_over = 0 if sign > 0 else -1, False
        while not is_over:
            if fabs(node) > MOST_TERMS:
                return constant(NAN)
            count = 0
            while count < BATCH and centre + (node + sign * count) * stride > 0:
                numbers[count] = centre + (node + sign * count) * stride
                shapes[count] = numbers[count] * shape
                count += 1
            is_over = count < BATCH
            if count > 0:
                range_rows(
                    gamma, room.gathered, end if upper else beyond, beyond if upper else end, False, count, columns,
                    order, Terms(&tails[0], BATCH, room.scratch),
                )
            for i in range(count):
                excess = gap + node * stride
                term = weigh_tail(numbers[i], excess, claims, log_claims, moves, shapes[i], &tails[i], order)
                add_term(&total, &term, order)
                node += sign
            is_over = is_over or not term.value > total.scale - depth or total.scale < -1e15
    if not upper and not moves:  # no claim at all
        term = along(0, Curve(-claims, -claims, -claims))
        add_term(&total, &term, order)
    term = log_of_sum(&total)
    term.value += log(stride)
    if order == 0:
        return term
    logs[0] = plus(log_own_size(point), -1, log_of(POWER, point.rest, -1))
    logs[2] = plus(plus(log_of(MU, point.mu, 1), -1, log_own_size(point)), 1, log_of(POWER, point.excess, 1))
    logs[1] = plus(log_of(MU, point.mu, 1), -1, logs[2]) if moves else log_shape(point)
    return composed(term, logs, 3)


cdef Jet gamma_tail(Family gamma, double x, bint upper, Point point, int order, Room* room) noexcept nogil:
    """At power 2, without the derivatives in the power."""
    cdef double shape = 1 / point.dispersion, ratio = x / claim_scale(point), one = 1
    cdef double far = INFINITY if upper else -INFINITY
    cdef double tail[6]
    cdef Column[2] columns = [Column(&shape, 0), Column(&one, 0)]
    cdef Column end = Column(&ratio, 0), beyond = Column(&far, 0)
    cdef Jet logs[2]
    range_rows(
        gamma, room.gathered, end if upper else beyond, beyond if upper else end, False, 1, columns, order,
        Terms(&tail[0], 1, room.scratch),
    )
    cdef Jet term = constant(tail[0])
    if order == 0:
        return term
    # In the logs of the shape and of the scale.
    term.slope[0], term.slope[1] = shape * tail[1], tail[2]
    term.curvature[0], term.curvature[1] = shape * shape * tail[3] + term.slope[0], shape * tail[4]
    term.curvature[2] = tail[5] + tail[2]
    logs[0] = plus(constant(0), -1, log_of(DISPERSION, point.dispersion, 1))
    logs[1] = plus(log_of(MU, point.mu, 1), -1, logs[0])
    return composed(term, logs, 2)
