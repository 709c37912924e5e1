"""The connected set of parameters whose log-likelihood is within a given drop of the maximum."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, isnan, sqrt

from _likecore.fitting.record cimport LOGLIK, errors_in, point_in
from _likecore.inference.intervals cimport IntervalSearch
from _likecore.inference.profiler cimport HIGHER_MAXIMUM, PROFILE
from _likecore.model.interface cimport Family, is_closed, lower
from _likecore.region.vectors cimport copy_of, identity, scattered, zero_matrix, zeros


cdef enum:
    CHECKPOINTS = 8  # along a step, so that it does not cross a valley unseen
    MANY_ROWS = 2048  # for which the GIL is worth letting go

cdef double FAR_OUTSIDE = 1e3  # a greater excess tells nothing of where the boundary is


@cython.final
cdef class Quadratic:
    """The drop from the maximum, about one place."""


cdef list points_at_ends(IntervalSearch search, const double* record, Vector centre, double critical):
    """The restricted fits with each parameter at an end of its own interval."""
    cdef Profiler profiler = search.profiler
    cdef Vector point
    cdef list points = []
    cdef int sign
    for slot in range(search.size):
        if not isnan(profiler.unrestricted[slot]):
            continue
        for sign in range(-1, 2, 2):
            with nogil:
                end = search.end(record, slot, PROFILE, sign, critical)
            is_open_edge = not is_closed(search.family.ranges[slot]) and (
                end == search.family.low[slot] or end == search.family.high[slot]
            )
            if is_open_edge or not fabs(end) < INFINITY:
                continue
            with nogil:
                profiler.attach(record)
                search.parameters.given[slot] = end
                profiler.record_restricted()
                search.parameters.given[slot] = profiler.unrestricted[slot]
            point = copy_of(point_in(profiler.restricted, search.size), search.size)
            if isnan(point.largest()):  # the end alone still shows how far the region goes
                point = copy_of(centre.data, centre.size)
                point.data[slot] = end
            points.append(point)
    return points


cdef Vector typical_changes(const double* errors, Vector centre, list ends):
    """For a parameter at infinity, the least value that it takes at these ends."""
    cdef Vector scales = zeros(centre.size), end
    for slot in range(centre.size):
        value, span, least = centre.data[slot], 0.0, INFINITY
        for end in ends:
            span, least = max(span, fabs(end.data[slot] - value)), min(least, end.data[slot])
        if value == INFINITY:
            scales.data[slot] = least if least < INFINITY else 1
        else:
            scales.data[slot] = errors[slot] if errors[slot] > 0 else span if span > 0 else fabs(value) or 1
    return scales


@cython.final
cdef class Region:
    """About the point `centre`, for the fit whose record is at `address`. Each call needs its sample loaded."""

    def __init__(self, IntervalSearch search, size_t address, Vector centre, double critical):
        self.profiler, self.likelihood, self.record = search.profiler, search.likelihood, <const double*>address
        self.critical_drop, self.noise = critical * critical / 2, 4 * DBL_EPSILON * (fabs(self.record[<int>LOGLIK]) + 1)
        cdef int remarks = self.profiler.remarks
        self.profiler.remarks = 0
        cdef list ends = points_at_ends(search, self.record, centre, critical)
        cdef bint are_trusted = self.profiler.remarks == 0
        self.profiler.remarks = remarks
        scales = typical_changes(errors_in(self.record, centre.size), centre, ends)
        self.coordinates = Coordinates(search.family, copy_of(self.profiler.unrestricted, centre.size), centre, scales)
        self.size, self.centre = self.coordinates.size, self.coordinates.place_of(centre)
        self.trial_place, self.trial_point = zeros(self.size), copy_of(centre.data, centre.size)
        self.shape = self.quadratic_at(self.centre)
        self.survey([self.coordinates.place_of(each) for each in ends], are_trusted)

    cdef void survey(self, list ends, bint are_trusted) except *:
        """Finds the `boundary`. The ends of the parameters' intervals reach narrow arms that no ray does."""
        cdef Matrix unit = identity(self.size)
        cdef Vector place, normal
        cdef Quadratic local
        directions = [unit.row(i) for i in range(self.size)] + scattered(14 * min(self.size - 1, 4), self.size)
        rays = [4 * sqrt(self.critical_drop) * self.shape.axes.combine(each) for each in directions]
        self.boundary = [self.advance(self.centre, sign * ray) for sign in (1, -1) for ray in rays]
        for place in ends:
            excess, is_within_limit = self.excess(place), self.coordinates.extent(place) < 1
            self.ends_beyond_limit |= not is_within_limit
            if not (excess < 1e-4 and is_within_limit and (are_trusted or self.connects(self.centre, place))):
                continue
            if excess > 0:
                local = self.quadratic_at(place)
                normal = 1e-3 / local.slope.norm() * local.axes.combine(local.slope)
                place = self.slide(place, zeros(self.size), normal)
            if place is not None:
                self.boundary.append(place)

    cdef list sample(self):
        """Places spread through the region. The first is the centre."""
        cdef int count = 32 if self.size == 1 else 3
        cdef list rays = [each - self.centre for each in self.boundary]
        inner = [self.centre.plus(<double>level / count, ray) for level in range(1, count) for ray in rays]
        return [self.centre, *self.boundary, *[each for each in inner if self.excess(each) <= 0]]

    cdef double loglik(self, const double* point, int order) noexcept:
        """The derivatives are left in the likelihood's terms."""
        if self.likelihood.sample.rows < MANY_ROWS:
            return self.likelihood.height_at(point, order)
        with nogil:
            return self.likelihood.height_at(point, order)

    cdef double excess(self, Vector place) noexcept:
        """The drop from the maximum, less that on the boundary. Positive outside, and never NaN."""
        cdef double* point = self.trial_point.data
        cdef double top = self.record[<int>LOGLIK]
        self.coordinates.put_point(place.data, point)
        cdef double rise = self.loglik(point, 0) - top
        rise = self.likelihood.refine_rise(point_in(self.record, self.likelihood.size), point, top, rise)
        if rise > 1e-3 + 100 * self.noise:
            self.profiler.remarks |= HIGHER_MAXIMUM
        return -rise - self.critical_drop if fabs(rise) < INFINITY else 1e300

    cdef double excess_along(self, Vector place, Vector step, double share) noexcept:
        for i in range(self.size):
            self.trial_place.data[i] = place.data[i] + share * step.data[i]
        return self.excess(self.trial_place)

    cdef tuple derivatives(self, Vector place):
        """The drop's slope and curvature, or None unless they are finite."""
        cdef int slots = self.likelihood.size
        cdef const double* given = self.profiler.unrestricted
        cdef const double* terms = self.likelihood.terms
        cdef Vector slope = zeros(slots)
        cdef Matrix information = zero_matrix(slots, slots), jacobian = self.coordinates.jacobian(place)
        self.coordinates.put_point(place.data, self.trial_point.data)
        if not fabs(self.loglik(self.trial_point.data, 2)) < INFINITY:
            return None
        for i in range(slots):
            for j in range(slots):
                if isnan(given[i]) and isnan(given[j]):
                    slope.data[i], information.data[i * slots + j] = -terms[1 + i], -terms[1 + slots + lower(i, j)]
        cdef Matrix curvature = jacobian.around(information) + self.coordinates.bends(place, slope)
        return (jacobian.times(slope), curvature) if information.largest() + curvature.largest() < INFINITY else None

    cdef Quadratic quadratic_at(self, Vector place):
        """Its slope is NaN if there is none."""
        cdef Quadratic local = Quadratic.__new__(Quadratic)
        cdef Vector slope, inside = copy_of(place.data, self.size)
        cdef Matrix curvature
        for i in range(self.size):
            inside.data[i] += 1e-9
        found = self.derivatives(place) or self.derivatives(inside)  # on an edge, the information may be infinite
        if found is None:
            local.axes = local.duals = local.curvature = identity(self.size)
            local.slope, local.resolution = zeros(self.size) / 0, DBL_EPSILON
            return local
        slope, curvature = found
        cdef Matrix units = zero_matrix(self.size, self.size)
        for i in range(self.size):
            diagonal = i * (self.size + 1)
            units.data[diagonal] = 1 / sqrt(1 + fabs(curvature.data[diagonal]) + slope.data[i] ** 2)
        whiten(local, units, units.times(slope), units.around(curvature))
        local.slope, local.curvature = local.axes.times(slope), local.axes.around(curvature)
        moves = units.product(self.coordinates.jacobian(place)).transposed()
        local.resolution = DBL_EPSILON * coarseness(self.likelihood.family, self.coordinates.point_at(place), moves)
        return local

    cdef Vector advance(self, Vector place, Vector step):
        """From inside, as far along `step` as the region allows."""
        for checkpoint in range(1, CHECKPOINTS + 1):
            share = <double>checkpoint / CHECKPOINTS
            excess = self.excess_along(place, step, share)
            if excess > 0:
                return place.plus(self.crossing(place, step, share - 1.0 / CHECKPOINTS, share, excess), step)
        return place + step

    cdef double crossing(self, Vector place, Vector step, double inside, double outside, double beyond) noexcept:
        """The share of the step that ends just inside the boundary, by the Anderson-Bjorck form of false position."""
        cdef double margin = min(self.noise, 1e-10) / 2, width = outside - inside
        cdef double within = min(self.excess_along(place, step, inside) + margin, -margin), share, excess
        cdef int turn = 0, side = 0
        while outside - inside > 1e-14:
            share = inside + (outside - inside) * within / (within - beyond)
            turn += 1
            if beyond > FAR_OUTSIDE or not inside < share < outside or (turn % 4 == 0 and outside - inside > width / 2):
                share = (inside + outside) / 2
            width = outside - inside if turn % 4 == 0 else width
            excess = self.excess_along(place, step, share) + margin
            if fabs(excess) <= margin:
                return share
            if excess > 0:
                within *= 1 if side <= 0 else 1 - excess / beyond if excess < beyond else 0.5
                outside, beyond, side = share, excess, 1
            else:
                beyond *= 1 if side >= 0 or beyond > FAR_OUTSIDE else 1 - excess / within if excess > within else 0.5
                inside, within, side = share, excess, -1
        return inside

    cdef Vector slide(self, Vector place, Vector step, Vector normal):
        """Takes `step` along the boundary, and returns to it within `normal`. None if that might cross a valley."""
        cdef Vector trial = place + step, outwards = normal, end
        cdef double depth = 0, deeper
        while self.excess(trial) > 0:
            if depth == 1:
                return None
            deeper = 4 * depth or 2.0 ** -12
            depth, outwards = deeper, (deeper - depth) * normal
            trial = trial - outwards
        end = self.advance(trial, outwards)
        return end if self.connects(place, end, 0.05) else None

    cdef bint connects(self, Vector place, Vector other, double allowance=1e-6) except -1:
        """Whether the straight path between two places stays inside."""
        cdef Vector step = other - place
        for checkpoint in range(1, CHECKPOINTS):
            if self.excess_along(place, step, <double>checkpoint / CHECKPOINTS) > allowance:
                return False
        return True

    cdef bint is_on_edge(self, Vector place) except -1:
        cdef Vector point = self.coordinates.point_at(place)
        cdef Family family = self.likelihood.family
        for slot in range(point.size):
            if isnan(self.profiler.unrestricted[slot]) and point.data[slot] in (family.low[slot], family.high[slot]):
                return True
        return False


cdef void whiten(Quadratic local, Matrix units, Vector slope, Matrix curvature) except *:
    """Chooses its axes, from derivatives in these diagonal `units`. None is longer than about 1."""
    cdef Py_ssize_t size = slope.size
    cdef Vector values
    cdef Matrix vectors, sizes = zero_matrix(size, size)
    values, vectors = curvature.eigensystem()
    for i in range(size):
        sizes.data[i * size + i] = fabs(values.data[i])
    cdef Matrix metric = vectors.transposed().around(sizes) + units.product(units)
    for i in range(size):
        for j in range(size):
            metric.data[i * size + j] += slope.data[i] * slope.data[j]
    values, vectors = metric.eigensystem()
    local.axes, local.duals = zero_matrix(size, size), zero_matrix(size, size)
    for i in range(size):
        for j in range(size):
            length = units.data[j * size + j] / sqrt(max(values.data[i], DBL_EPSILON))
            local.axes.data[i * size + j] = vectors.data[i * size + j] * length
            local.duals.data[i * size + j] = vectors.data[i * size + j] / length


cdef double coarseness(Family family, Vector point, Matrix moves) except -1:
    """The greatest ratio of a parameter to its row of `moves`, or 1. One that can rest on an edge does not count."""
    cdef double found = 1
    for slot in range(point.size):
        move = moves.row(slot).largest()
        if move > 0 and not is_closed(family.ranges[slot]) and point.data[slot] < INFINITY:
            found = max(found, fabs(point.data[slot]) / move)
    return found
