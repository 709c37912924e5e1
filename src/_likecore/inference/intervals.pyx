"""The ends of profile and score intervals."""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, isnan, sqrt
from libc.string cimport memcpy

from _likecore.base.tolerances cimport CLEAR_LOSS
from _likecore.fitting.decide cimport NO_MLE
from _likecore.fitting.maximizer cimport Outermost
from _likecore.fitting.record cimport (
    ESTIMATES, LOGLIK, NOBS, REASON, direction_in, errors_in, has_supremum, point_in, status_in,
)
from _likecore.fitting.rivals cimport is_vague_curve
from _likecore.inference.constrained cimport ARRIVED, UNDER_WAY, new_path
from _likecore.inference.falls cimport fall_of
from _likecore.inference.profiler cimport IN_PIECES, PROFILE, SCORE, UNRESOLVED
from _likecore.inference.ray cimport Mark, Trend, along, interpolate, is_distant, length_of, note_root, unit_at
from _likecore.inference.spikes cimport pass_spikes
from _likecore.model.interface cimport (
    EXACT, FLAT_RIDGE, HIDDEN_BY_ROUNDING, INTERIOR_PEAK, INTERVALS, LAST_START, MORE_STARTS, NONNEGATIVE,
    POSITIVE_OR_INFINITE, REAL, SOLVED, Hints, Parameters, Range, Reason, Sample, is_inside, is_logarithmic,
)


cdef enum:
    MOST_STEPS = 200
    SCAN_STEPS = 80
    MOST_BRANCHES = 8
    PLATEAU_STRIDES = 3
    BOUNDING_STEPS = 20
    FAR_DOUBLINGS = 4


cdef double CLIFF_WIDTH = 1e-6  # of the distance, as precise as any other end


cdef inline bint has_levelled(const double* excesses, Method method) noexcept nogil:
    """Whether the statistic, three long strides on, is out of reach of the critical value for good.

    A profile that only creeps up gains as much in each stride. A score statistic settles or falls back.
    """
    cdef double last = excesses[0] - excesses[1], before = excesses[1] - excesses[2]
    if method == PROFILE:
        return fabs(last) < fabs(before) / 2 + CLEAR_LOSS and 100 * fabs(last) < -excesses[0]
    if fabs(last) + fabs(before) < CLEAR_LOSS:  # as when the parameter belongs to a component that has emptied
        return True
    return (last < 0 and before < 0) or (fabs(last) < 0.05 * fabs(before) and 100 * fabs(last) < -excesses[0])


cdef inline bint runs_out_of_room(const double* distances, const double* excesses, double farthest) noexcept nogil:
    """Whether the statistic rises ever more slowly, and its last slope would leave it short where doubles end."""
    cdef double last = (excesses[0] - excesses[1]) / (distances[0] - distances[1])
    cdef double before = (excesses[1] - excesses[2]) / (distances[1] - distances[2])
    return 0 < last < before / 2 and last * (farthest - distances[0]) < -excesses[0]


cdef inline bint leads_to_spikes(Hints hints, const Ray* ray) noexcept nogil:
    """As a Student's t does when sigma or df goes to 0. Its profile there rises above the maximum."""
    return hints.spikes_at_zero and ray.edge == (INFINITY if ray.reciprocal else 0)


cdef double beyond_plateau(
    IntervalSearch finder, const double* record, int index, double sign, double critical
) noexcept nogil:
    """Near separation a coefficient is lost on a plateau, which unlike a ridge ends. A distance past that end, or 0."""
    cdef double origin = point_in(record, finder.size)[index], distance = max(fabs(origin), 1), root = 0
    cdef Ray ray = Ray(origin, sign, sign * INFINITY, origin, False, False)
    if not (isnan(record[ESTIMATES + index]) and <Reason><int>record[<int>REASON] in (FLAT_RIDGE, HIDDEN_BY_ROUNDING)):
        return 0
    if not (finder.family.has_covariates and finder.family.hints.has_one_peak and finder.family.ranges[index] == REAL):
        return 0
    finder.profiler.attach(record)
    for _ in range(PLATEAU_STRIDES):
        distance *= 16
        root = finder.root_at(index, PROFILE, &ray, along(&ray, distance))
        if not root <= critical:
            break
    finder.parameters.given[index] = NAN
    return distance if root > critical else 0


cdef inline bint is_ridge_of_ranges(Family family, const double* record) noexcept nogil:
    """Such a ridge can end, as when all the values lie in two neighbouring classes."""
    return family.support == INTERVALS and not family.has_covariates and <Reason><int>record[<int>REASON] == FLAT_RIDGE


cdef double farthest_end(const Sample* sample, double origin) noexcept nogil:
    """The greatest finite distance to an end of a range; or 1."""
    cdef double farthest = 0
    for place in range(2 * sample.rows):
        if fabs(sample.x[place]) < INFINITY:
            farthest = max(farthest, fabs(sample.x[place] - origin))
    return farthest or 1


cdef double far_root(IntervalSearch finder, int index, const Ray* ray, double distance) noexcept nogil:
    return finder.root_at(index, PROFILE, ray, along(ray, min(distance, length_of(ray))))


cdef bint is_bounded_far_out(
    IntervalSearch finder, int index, const Ray* ray, double distance, double critical
) noexcept nogil:
    """Whether the test rejects the farthest multiple of that distance at which a fit succeeds."""
    for doublings in range(FAR_DOUBLINGS, 0, -1):
        root = far_root(finder, index, ray, distance * (1 << doublings))
        if root < INFINITY:  # a formula that overflows looks impossible
            return root > critical
    return False


cdef double confirmed_root(Profiler profiler, int index, const Ray* ray, double end) noexcept nogil:
    """Of the deviance, from all the starts if there may be other maxima. NaN unless the end is short of the edge."""
    if isnan(end) or end == ray.edge:
        return NAN
    profiler.parameters.given[index] = 1 / end if ray.reciprocal else end
    cdef Reason reason = profiler.follow_branch()
    if profiler.must_confirm or status_in(profiler.fit) >= NO_MLE:  # as in `restrict`
        reason = profiler.search_afresh(reason)
    return sqrt(2 * profiler.drop_of(profiler.note_height(reason)))


cdef double end_at_cliff(
    Profiler profiler, int index, const Ray* ray, double inside, double outside, double critical
) noexcept nogil:
    """The profile jumps past the critical value, as where a curve has become a step. Or else a maximum was lost.

    It is a cliff if the maximum can be followed right up to it, and no further.
    """
    while outside - inside > CLIFF_WIDTH * outside:
        middle = (inside + outside) / 2
        value = along(ray, middle)
        profiler.parameters.given[index] = 1 / value if ray.reciprocal else value
        root = sqrt(2 * profiler.drop_of(profiler.note_height(profiler.follow_branch())))
        if isnan(root):
            return NAN
        if root > critical:
            outside = middle
        else:
            inside = middle
            profiler.keep_branch()
    return along(ray, inside) if confirmed_root(profiler, index, ray, along(ray, outside)) > critical else NAN


@cython.final
cdef class IntervalSearch:
    """A regular profile's end takes a few Newton steps. Otherwise the profiler's tests are inverted along a ray."""

    def __init__(self, Profiler profiler):
        self.profiler, self.likelihood, self.parameters = profiler, profiler.likelihood, profiler.parameters
        self.family, self.size = profiler.likelihood.family, profiler.size
        self.newton, self.target = ConstrainedNewton(self.likelihood, NAN), ParameterTarget(self.likelihood)
        self.path = new_path(self.likelihood.workspace, self.size)

    cdef double root_at(self, int index, Method method, const Ray* ray, double value) noexcept nogil:
        """The root of the test statistic, which is close to linear along the ray."""
        cdef double inward = 0
        value = 1 / value if ray.reciprocal else value
        self.parameters.given[index] = value
        if method == PROFILE:
            return sqrt(2 * self.profiler.drop_of(self.profiler.restrict()))
        for other in range(self.size):
            self.profiler.tested[other] = other == index
        statistic = self.profiler.score_statistic(self.profiler.restrict(), &inward)
        return sqrt(statistic) if not inward * (-ray.sign if ray.reciprocal else ray.sign) > 0 else 0

    cdef double end(self, const double* record, int index, Method method, double sign, double critical) noexcept nogil:
        """Where the statistic's root reaches `critical`, above (sign 1) or below (sign -1) the estimate."""
        cdef double estimate = record[ESTIMATES + index], error = errors_in(record, self.size)[index]
        cdef Range kind = self.family.ranges[index]
        if not has_supremum(record):
            return NAN
        if self.parameters.given[index] == self.parameters.given[index] or error == 0 or self.is_sole_share(index):
            return estimate
        cdef double edge = (self.family.high if sign > 0 else self.family.low)[index]
        cdef double plateau = beyond_plateau(self, record, index, sign, critical) if method == PROFILE else 0
        # A formula's limit may be flat only so far, and may be met again beyond a valley.
        cdef bint is_at_limit = self.family.has_formula and method == PROFILE and status_in(record) >= NO_MLE
        cdef bint is_lost = isnan(estimate) and plateau == 0
        cdef bint has_ranges = method == PROFILE and is_ridge_of_ranges(self.family, record)
        if (is_lost and not (is_at_limit or has_ranges)) or estimate == edge:
            return edge
        self.profiler.attach(record)
        if self.profiler.is_end_of_support(index):
            return NAN
        cdef bint may_split = method == PROFILE and self.has_several_starts()
        cdef double end
        if method == PROFILE and not (may_split or self.family.hints.swaps_labels or self.family.hints.spikes_at_zero):
            self.newton.critical = critical
            end = self.newton_end(index, sign)
            self.parameters.given[index] = NAN
            if end == edge or (end == end and self.outermost_peak(index, sign, end, critical) == end):
                return end
            self.profiler.attach(record)
        estimate = point_in(record, self.size)[index]  # which is finite, even if it has run off
        cdef Ray ray = Ray(estimate, sign, edge, estimate, is_logarithmic(kind) or kind == NONNEGATIVE, False)
        cdef double first = critical * error if error > 0 else 1 / (record[<int>NOBS] + 1)
        cdef double way_back = plateau if plateau > 0 else fabs(direction_in(record, self.size)[index])
        if is_lost:
            ray.scale = way_back = estimate if ray.logarithmic and estimate > 0 else max(fabs(estimate), 1)
            if has_ranges and kind == REAL:
                ray.scale = way_back = farthest_end(&self.likelihood.sample, estimate)
            if not is_bounded_far_out(self, index, &ray, way_back, critical):
                self.parameters.given[index] = NAN
                return edge
        if way_back > 0:
            first = way_back
        elif kind == REAL and isnan(error):  # at a kink, only the likelihood shows the unit
            fall = fall_of(self.likelihood, record, index, <int>sign, self.path.point)
            first = 16 * fall.step if fall.reach != 0 and self.family.may_have_kinks else first
        elif kind == NONNEGATIVE:
            ray.scale += 2 * first
        elif kind == POSITIVE_OR_INFINITE:  # the likelihood is regular in the reciprocal
            first = first / estimate / estimate if error > 0 else first
            ray = Ray(1 / estimate, -sign, 1 / edge, 1 / estimate + 2 * first, True, True)
        self.first = first if way_back > 0 else min(first, 2 * fabs(ray.edge - ray.origin))
        if ray.logarithmic and ray.edge == INFINITY and way_back == 0:  # a wide Wald interval would leap far too far
            self.first = min(self.first, ray.scale)
        self.profiler.accepted_drop = critical * critical / 2 if method == PROFILE else 0
        self.trend = Trend(Mark(0, NAN), Mark(0, NAN), False)
        end = self.solve(index, method, &ray, 0, self.first, critical)
        if method == PROFILE and not self.family.hints.has_sure_starts:
            end = self.confirm(index, &ray, end, critical)
        if is_at_limit and ray.sign * end < ray.sign * ray.edge:
            end = self.span_valley(index, &ray, end, critical)
        if method == PROFILE:
            end = self.span_peaks(index, &ray, end, critical)
        if may_split and end == end:
            end = self.span_pieces(index, &ray, end, first, critical)
        end = 1 / end if ray.reciprocal else end
        self.parameters.given[index] = NAN
        if end != end and is_lost:  # nothing is known to bound it
            return edge
        if end != end:
            self.profiler.remarks |= UNRESOLVED
        return end

    cdef double newton_end(self, int index, double sign) noexcept nogil:
        """NaN unless it is established."""
        cdef bint has_one_peak = self.family.hints.proves_existence and not self.family.hints.may_split
        cdef double edge = (self.family.high if sign > 0 else self.family.low)[index]
        if not self.newton.attach(self.profiler.fit):
            return NAN
        self.target.index = index
        self.newton.begin(&self.path, sign)
        while self.path.progress == UNDER_WAY:
            self.newton.advance(self.target, &self.path)
        cdef double end = self.path.point[index]
        if self.path.progress != ARRIVED or not sign * (end - point_in(self.profiler.fit, self.size)[index]) > 0:
            return NAN
        if end == edge:
            return edge
        if not has_one_peak and self.accepts_edge(index, PROFILE, edge, self.newton.critical):
            return edge
        return end if self.is_highest(index, end) else NAN

    cdef bint is_highest(self, int index, double end) noexcept nogil:
        """Whether no start leads to a higher restricted maximum than the one where the path has arrived."""
        cdef Parameters* current = &self.parameters.current
        cdef Reason reason
        self.parameters.given[index] = end
        if self.profiler.must_confirm:
            memcpy(self.profiler.branch, self.path.point, self.size * sizeof(double))
            reason = self.profiler.search_afresh(self.profiler.follow_branch())
        elif self.family.hints.has_sure_starts:
            self.parameters.reset()
            if self.family.hints.start(&self.likelihood.sample, 0, current) in (LAST_START, EXACT, SOLVED):
                return True  # one start is enough only where there is one maximum
            reason = self.profiler.restrict()
        else:
            return True
        return fabs(sqrt(2 * self.profiler.drop_of(reason)) / self.newton.critical - 1) < 1e-5

    cdef bint accepts_edge(self, int index, Method method, double edge, double critical) noexcept nogil:
        """Whether the edge is a value that the test accepts. Only sure starts can go straight there."""
        cdef Ray outwards = Ray(0, 1 if edge == self.family.high[index] else -1, edge, 0, False, False)
        if not (self.family.hints.has_sure_starts and is_inside(self.family, index, edge)):
            return False
        return self.root_at(index, method, &outwards, edge) <= critical

    cdef double confirm(self, int index, const Ray* ray, double end, double critical) noexcept nogil:
        """An end counts only if no start leads to a higher restricted maximum there. If one does, it is followed on."""
        cdef bint is_mixture = self.family.hints.swaps_labels
        cdef double[3] excesses = [NAN, NAN, NAN]
        cdef double before = 0, root
        for _ in range(MOST_BRANCHES):
            if end == ray.edge:
                return end
            root = confirmed_root(self.profiler, index, ray, end)
            if is_mixture and not root < critical * (1 + 1e-3):
                self.reached = pass_spikes(self.profiler, index, ray, self.accepted, self.first, critical)
                end = ray.edge if self.reached == INFINITY else along(ray, self.reached)
                root = confirmed_root(self.profiler, index, ray, end)
                if not root < critical * (1 - 1e-5):
                    return end
            if critical * (1 + 1e-3) <= root < INFINITY:
                return end_at_cliff(self.profiler, index, ray, self.accepted, self.reached, critical)
            if not root < critical * (1 - 1e-5):
                return NAN if isnan(root) else end
            excesses[0], excesses[1], excesses[2] = root - critical, excesses[0], excesses[1]
            if self.reached > 1.5 * before and has_levelled(excesses, PROFILE):  # only long strides lose this branch
                return ray.edge
            before = self.reached
            self.profiler.keep_branch()
            end = self.solve(index, PROFILE, ray, self.reached, 1.2 * self.reached, critical)
        return NAN

    cdef double span_valley(self, int index, const Ray* ray, double end, double critical) noexcept nogil:
        """The `end` that was last reached, unless far beyond it the starts lead to another branch that is inside."""
        cdef double reached = self.reached, unit = unit_at(ray, reached, self.first)
        cdef bint is_unsure = True
        for doublings in range(FAR_DOUBLINGS, 0, -1):
            inside = reached + unit * ((1 << doublings) - 1)
            root = far_root(self, index, ray, inside)
            is_unsure &= isnan(root)
            if root < critical:
                self.profiler.keep_branch()
                return self.confirm(index, ray, self.solve(index, PROFILE, ray, inside, 2 * inside, critical), critical)
        return NAN if is_unsure else end

    cdef double outermost_peak(self, int index, double sign, double end, double critical) noexcept nogil:
        """Another maximum of the whole likelihood may be high enough to count, and lie beyond the end.

        Returns the parameter's value at the farthest, which becomes the branch; or else `end`.
        """
        cdef double least = self.profiler.fit[<int>LOGLIK] - critical * critical / 2
        cdef Outermost outermost = Outermost(index, sign, least, end, self.profiler.branch)
        if not (self.family.hints.swaps_labels or is_vague_curve(self.family, self.profiler.fit)):
            return end
        self.parameters.given[index] = NAN
        self.profiler.maximizer.outermost, self.profiler.maximizer.height_only = &outermost, False
        self.profiler.maximizer.search(self.profiler.other)
        self.profiler.maximizer.outermost = NULL
        return outermost.value

    cdef double span_peaks(self, int index, Ray* ray, double end, double critical) noexcept nogil:
        if isnan(end) or end == ray.edge:
            return end
        cdef double value = 1 / end if ray.reciprocal else end
        cdef double outermost = self.outermost_peak(index, -ray.sign if ray.reciprocal else ray.sign, value, critical)
        if outermost == value:
            return end
        outermost = 1 / outermost if ray.reciprocal else outermost
        if outermost == ray.edge:
            return outermost
        self.profiler.remarks |= IN_PIECES
        self.trend = Trend(Mark(0, NAN), Mark(0, NAN), False)
        ray.origin, self.first = outermost, min(self.first, fabs(ray.edge - outermost))
        return self.confirm(index, ray, self.solve(index, PROFILE, ray, 0, self.first / 4, critical), critical)

    cdef bint is_sole_share(self, int index) noexcept nogil:
        cdef const int* groups = self.family.groups
        cdef const double* given = self.parameters.given
        if groups[index] < 0:
            return False
        for other in range(self.size):
            if other != index and groups[other] == groups[index] and given[other] != given[other]:
                return False
        return True

    cdef bint has_several_starts(self) noexcept nogil:
        if not self.family.hints.may_split:
            return False
        self.parameters.reset()
        return self.family.hints.start(&self.likelihood.sample, 0, &self.parameters.current) == MORE_STARTS

    cdef double span_pieces(self, int index, const Ray* ray, double end, double first, double critical) noexcept nogil:
        """Scans the ray for a valley before the end, or for another peak beyond it. Returns the outermost end."""
        cdef double room = fabs(ray.edge - ray.origin), distance = min(first, room) / 4, beyond = 0
        cdef bint outside = False
        cdef int remarks = self.profiler.remarks
        for _ in range(SCAN_STEPS):
            distance += min(0.35 * distance, 0.3 * (ray.scale if ray.logarithmic and room == INFINITY else room))
            value = along(ray, distance)
            root = self.root_at(index, PROFILE, ray, value)
            if root < critical * (1 - 1e-5) and ray.sign * (value - end) > 0:
                beyond = distance
            if (root < critical * (1 - 1e-5) and outside) or (
                root > critical * (1 + 1e-5) and ray.sign * (value - end) < 0
            ):
                self.profiler.remarks |= IN_PIECES
            outside |= root > critical
            if not root < critical + 4 or distance > length_of(ray) / (40 if room == INFINITY else 3):
                break
        if beyond == 0:
            return end
        self.profiler.remarks |= IN_PIECES
        value = self.solve(index, PROFILE, ray, beyond, 1.2 * beyond, critical)
        if value == ray.edge and leads_to_spikes(self.family.hints, ray):  # which count no more than in the fit
            self.profiler.remarks, value = remarks, end
        return value

    cdef double end_past_failure(
        self, int index, Method method, const Ray* ray, double distance, double critical
    ) noexcept nogil:
        """The fits overflow or stall at this distance. Unfinished ones beyond it still bound the statistic."""
        cdef Trend trend = Trend(Mark(0, NAN), Mark(0, NAN), False)
        if method == PROFILE and leads_to_spikes(self.family.hints, ray):
            return ray.edge
        if method == PROFILE and not self.family.hints.has_spikes:
            for _ in range(BOUNDING_STEPS):
                distance *= 1.5
                value = along(ray, min(distance, length_of(ray)))
                self.parameters.given[index] = 1 / value if ray.reciprocal else value
                root = self.profiler.bound_root(index)
                if not root < critical:
                    break
                note_root(&trend, ray, Mark(distance, root), critical, False)
                if trend.is_level:
                    return ray.edge
        return NAN

    cdef double solve(
        self, int index, Method method, const Ray* ray, double inside, double distance, double critical
    ) noexcept nogil:
        """Inverse quadratic interpolation along the ray, with bisection whenever that leaves the bracket."""
        cdef double[3] distances = [0, NAN, NAN]
        cdef double[3] excesses = [-critical, NAN, NAN]
        cdef double outside = INFINITY, inside_excess = NAN, outside_excess = NAN, growth = 4
        cdef double inside_value = along(ray, inside), outside_value = ray.edge, farthest = length_of(ray)
        cdef bint meets_spikes = method == PROFILE and leads_to_spikes(self.family.hints, ray)
        cdef Trend* trend = &self.trend
        cdef bint failed = False, is_far, is_on_top
        cdef double retried = 0  # from nearby. If that fails too, the wall is real
        cdef double crossed = INFINITY  # the least distance that proved to be outside
        cdef double jump_width = 0  # from a limit the distances are long, and a narrow bracket is no sign of a jump
        self.accepted = inside
        if self.profiler.must_confirm:
            jump_width = 1e-8 if status_in(self.profiler.fit) >= NO_MLE else 1e-4
        if self.accepts_edge(index, method, 1 / ray.edge if ray.reciprocal else ray.edge, critical):
            return ray.edge
        for step in range(MOST_STEPS):
            distance = min(distance, farthest)
            self.reached, value = distance, along(ray, distance)
            if outside < INFINITY and (value == inside_value or value == outside_value):
                return self.end_past_failure(index, method, ray, outside, critical) if failed else value
            excess = self.root_at(index, method, ray, value) - critical
            if self.likelihood.interrupt.requested:
                return NAN
            if excess <= 0:
                if distance == farthest or (meets_spikes and excess == -critical and step > 0) or (
                    method == PROFILE and distance > 1.2 * inside and excess > -0.999 * critical
                    and fabs(excess - inside_excess) < 1e-8
                ):  # the profile has reached that of a limiting family
                    return ray.edge
                inside, inside_value, inside_excess, self.accepted = distance, value, excess, distance
                self.profiler.keep_branch()
                is_bound = self.profiler.is_only_bound or (trend.is_level and self.profiler.has_cancelled())
                note_root(trend, ray, Mark(distance, critical + excess), critical, not is_bound)
            elif excess != excess and method == SCORE and outside == INFINITY and step >= 2 and (
                20 * fabs(excesses[0] - excesses[1]) < -excesses[0]
            ):
                return ray.edge  # it had levelled out by the time that the information became singular
            else:
                outside, outside_value, outside_excess = distance, value, excess
                failed = excess != excess or (trend.is_level and self.profiler.has_cancelled())
                if 0 < excess < INFINITY and not (is_distant(ray, distance) or self.profiler.has_left_range()):
                    crossed = distance
                if failed and method == PROFILE and self.profiler.has_left_range():
                    bound = sqrt(2 * self.profiler.drop_of(INTERIOR_PEAK))
                    note_root(trend, ray, Mark(distance, bound), critical, False)
            if failed and trend.is_level and max(0.9 * outside, self.first / 16) < inside < crossed / 2:
                return ray.edge  # on the way to a limiting family, rounding or overflow has stopped the fits
            if failed and inside >= retried and inside > 0.9 * outside:  # the stride alone may have been too long
                distance, retried, outside, failed = outside, outside, INFINITY, False
                continue
            if fabs(excess) < INFINITY:
                distances[0], distances[1], distances[2] = distance, distances[0], distances[1]
                excesses[0], excesses[1], excesses[2] = excess, excesses[0], excesses[1]
            proposal = interpolate(distances, excesses)
            if fabs(excess) < 1e-6 * critical and fabs(proposal - distance) < 1e-6 * distance:
                return along(ray, proposal)
            if outside == INFINITY:
                # A maximum's own top ends, however wide it is in the data's unit.
                is_on_top = method == PROFILE and status_in(self.profiler.fit) < NO_MLE and excess < -0.999 * critical
                is_far = step >= 2 and distances[0] > 3 * distances[1] and not is_on_top
                if is_far and (method == SCORE or distance > 15 * self.first) and (
                    has_levelled(excesses, method) or runs_out_of_room(distances, excesses, farthest)
                ):
                    return ray.edge
                if not distance < proposal < growth * distance or step > 12:
                    proposal = growth * distance
                    growth *= 2 if distance > 100 * self.first else 1
            elif outside - inside < jump_width * unit_at(ray, outside, self.first) and (
                outside_excess - inside_excess > 0.02 * critical
            ):
                # A jump from one maximum to another.
                self.reached = outside
                return outside_value
            elif outside - inside < (1e-4 if failed else 1e-11) * outside:
                return self.end_past_failure(index, method, ray, outside, critical) if failed else value
            elif not inside < proposal < outside or not fabs(excess) < INFINITY or (step > 8 and step % 2):
                proposal = (inside + outside) / 2 if inside > outside / 16 else max(
                    sqrt(inside) * sqrt(outside), outside / 64
                )
            distance = proposal
        return NAN
