cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, sqrt
from libc.string cimport memcpy

from _likecore.family cimport (
    FIXED, FREE, MORE_STARTS, NONNEGATIVE, ON_EDGE, POSITIVE_OR_INFINITE, Family, Range, Role, is_inside,
    is_logarithmic,
)
from _likecore.numerics.linalg cimport invert_definite
from _likecore.optimize.objective cimport Expansion, noise_in
from _likecore.outcome cimport BOUNDARY, ESTIMATES, IMPOSSIBLE, LOGLIK, NOBS, NO_MLE, NOT_CONVERGED, point_in, status_of
from _likecore.ray cimport along, interpolate, length_of


cdef enum:
    MOST_STEPS = 200
    SCAN_STEPS = 80


cdef inline bint has_levelled(const double* excesses, Method method) noexcept nogil:
    """Whether the statistic, three long strides on, is out of reach of the critical value for good.

    A profile can creep up for hundreds of orders of magnitude; a score statistic settles or falls back.
    """
    cdef double last = excesses[0] - excesses[1], before = excesses[1] - excesses[2]
    if method == PROFILE:
        return fabs(last) < 1e-10 * fabs(before)
    return (last < 0 and before < 0) or (fabs(last) < 0.05 * fabs(before) and 100 * fabs(last) < -excesses[0])


cdef inline bint leads_to_spikes(Family family, const Ray* ray) noexcept nogil:
    """As a Student's t does when sigma or df goes to 0. Its profile there rises above the maximum."""
    return family.unbounded and family.may_split and ray.edge == (INFINITY if ray.reciprocal else 0)


@cython.final
cdef class Profiler:
    """Restricted fits of the maximiser's current sample, and the intervals and tests that they give."""

    def __init__(self, Maximizer maximizer):
        self.maximizer, self.likelihood, self.parameters = maximizer, maximizer.likelihood, maximizer.parameters
        self.size = self.parameters.size
        self.restricted = self.likelihood.arena.doubles(maximizer.width)
        self.branch = self.likelihood.arena.doubles(2 * self.size * (<size_t>self.size + 2))
        self.slope, self.matrix = self.branch + self.size, self.branch + 4 * self.size
        self.inverse = self.matrix + self.size * self.size

    cdef bint recognises(self, const double* record) noexcept nogil:
        """Whether the current sample still has the record's log-likelihood, but for the estimates' rounding."""
        cdef const double* point = point_in(record, self.size)
        cdef double slack = 1e-9 * (fabs(record[<int>LOGLIK]) + record[<int>NOBS]), coarseness
        cdef Expansion here = Expansion(0, NULL, NULL)
        cdef int index
        for index in range(self.size):
            coarseness = 4 * DBL_EPSILON * point[index] / record[ESTIMATES + self.size + index]
            slack += coarseness * coarseness if fabs(coarseness) < INFINITY else 0
        self.parameters.reset()
        self.likelihood.evaluate(point, 0, &here)
        return self.likelihood.sample.size == record[<int>NOBS] and fabs(here.value + record[<int>LOGLIK]) <= slack

    cdef void attach(self, const double* record) noexcept nogil:
        self.fit = record
        self.likelihood.magnitude = self.likelihood.sample.size * self.likelihood.family.roughness
        memcpy(self.branch, point_in(record, self.size), self.size * sizeof(double))

    cdef void keep_branch(self) noexcept nogil:
        if self.likelihood.family.multimodal and fabs(self.restricted[<int>LOGLIK]) < INFINITY:
            memcpy(self.branch, point_in(self.restricted, self.size), self.size * sizeof(double))

    cdef double statistic(self, const double* record, const double* null_values, Method method) noexcept nogil:
        """The likelihood-ratio (PROFILE) or score statistic, for the null values that are not NaN.

        A mixture could meet a null by swapping labels. So it is led there in steps, and the likelihood
        ratio is the greatest on the way, which is what its intervals accept or reject.
        """
        cdef const double* origin = point_in(record, self.size)
        cdef bint* tested = <bint*>(self.slope + self.size)
        cdef bint is_mixture = self.likelihood.family.multimodal and not self.likelihood.family.tentative
        cdef int index, step, steps = 12 if is_mixture else 1
        cdef double statistic, inward, barrier = 0
        cdef Outcome outcome = NOT_CONVERGED
        self.attach(record)
        for step in range(steps - 1, -1, -1):
            for index in range(self.size):
                tested[index] = null_values[index] == null_values[index]
                if tested[index]:
                    self.parameters.given[index] = null_values[index] + (
                        (origin[index] - null_values[index]) * step / steps if step else 0
                    )
            outcome = self.restrict()
            if outcome <= BOUNDARY and step > 0:
                self.keep_branch()
                barrier = max(barrier, self.drop_of(outcome))
        if method == PROFILE:
            statistic = 2 * self.drop_of(outcome)
            statistic = 2 * barrier if statistic < 2 * barrier else statistic
        else:
            statistic = self.score_statistic(outcome, tested, &inward)
        for index in range(self.size):
            if tested[index]:
                self.parameters.given[index] = NAN
        if statistic != statistic:
            self.remarks |= UNRESOLVED
        return statistic

    cdef Outcome restrict(self) noexcept nogil:
        """Fits with whatever the map now holds fixed."""
        cdef Outcome outcome = NOT_CONVERGED
        self.maximizer.restricted = True
        if self.likelihood.family.multimodal:
            outcome = self.maximizer.follow(self.branch, self.restricted)
        if not self.likelihood.family.multimodal or outcome > BOUNDARY:  # as when that maximum has become a spike
            if self.likelihood.family.unbounded and self.likelihood.family.may_split:
                self.maximizer.user_start = point_in(self.fit, self.size)  # the family's own starts could miss it
            outcome = self.maximizer.search(self.restricted)
            self.maximizer.user_start = NULL
        self.maximizer.restricted = False
        if outcome <= BOUNDARY and self.restricted[<int>LOGLIK] > self.fit[<int>LOGLIK] + 1e-6 + 10 * noise_in(
            self.likelihood, self.fit[<int>LOGLIK]
        ):
            self.remarks |= HIGHER_MAXIMUM
        return outcome

    cdef bint expand_restricted(self, bint expected) noexcept nogil:
        """The slope and the matrix of the negative log-likelihood at the restricted fit, in steps."""
        cdef const double* point = point_in(self.restricted, self.size)
        cdef Expansion here = Expansion(0, self.slope, self.matrix)
        cdef int index
        for index in range(self.size):  # the search's last climb need not have been its best
            self.parameters.state.value[index] = point[index]
            if self.parameters.state.role[index] != FIXED:
                self.parameters.state.role[index] = FREE if self.restricted[ESTIMATES + self.size + index] == 0 or (
                    self.likelihood.family.groups[index] >= 0 and point[index] > 0  # however the data leave it open
                ) else ON_EDGE
        self.likelihood.adopt_roles()
        self.likelihood.scoring = expected
        self.likelihood.evaluate(point, 2, &here)
        self.likelihood.scoring = False
        return fabs(here.value) < INFINITY

    cdef double score_statistic(self, Outcome outcome, const bint* tested, double* inward) noexcept nogil:
        """Rao's statistic at the restricted fit. A score that points out of the range counts for nothing.

        `inward` gets the scoring step of the last tested parameter.
        """
        cdef const double* point = point_in(self.restricted, self.size)
        cdef Role* role = self.parameters.state.role
        cdef int size = self.size, i, j
        cdef double statistic = 0, step
        cdef bint on_edge = False
        if outcome > BOUNDARY:
            return self.drop_of(outcome)
        for i in range(size):
            if tested[i]:
                role[i], self.restricted[ESTIMATES + size + i] = FREE, 0
        if not self.expand_restricted(True):
            return NAN
        for i in range(size):
            on_edge |= point[i] == self.likelihood.low[i] or point[i] == self.likelihood.high[i]
        for i in range(size):
            # On an edge where the distribution is degenerate, the information is infinite or 0.
            if role[i] != FREE or (on_edge and not 0 < self.matrix[i * size + i] < INFINITY):
                for j in range(size):
                    self.matrix[i * size + j] = self.matrix[j * size + i] = i == j
                self.slope[i] = 0
        if not invert_definite(size, self.matrix, self.inverse):
            return NAN
        for i in range(size):
            step = 0
            for j in range(size):
                step -= self.inverse[i * size + j] * self.slope[j]
            statistic -= step * self.slope[i]
            if tested[i]:
                inward[0] = step
                if point[i] == (self.likelihood.low[i] if step < 0 else self.likelihood.high[i]):
                    statistic -= step * step / self.inverse[i * size + i]
        return 0 if statistic < 1e-20 else statistic

    cdef double drop_of(self, Outcome outcome) noexcept nogil:
        """How far the restricted fit is below the maximum. NaN if that cannot be established."""
        cdef double height = self.fit[<int>LOGLIK], rise = self.restricted[<int>LOGLIK] - height
        if outcome == NO_MLE:  # data of probability 1 can still approach it along a ridge
            return 0 if height == 0 else NAN
        if outcome > BOUNDARY:
            return INFINITY if rise == -INFINITY and (
                outcome == IMPOSSIBLE or self.likelihood.family.width == 1
            ) else NAN
        return max(0, -self.likelihood.refine_rise(
            point_in(self.fit, self.size), point_in(self.restricted, self.size), height, rise
        ))

    cdef double root_at(self, int index, Method method, const Ray* ray, double value) noexcept nogil:
        """The root of the test statistic, which is close to linear along the ray."""
        cdef bint* tested = <bint*>(self.slope + self.size)
        cdef double inward = 0, statistic
        cdef int other
        value = 1 / value if ray.reciprocal else value
        self.parameters.given[index] = value
        if method == PROFILE:
            return sqrt(2 * self.drop_of(self.restrict()))
        for other in range(self.size):
            tested[other] = other == index
        statistic = self.score_statistic(self.restrict(), tested, &inward)
        return sqrt(statistic) if not inward * (-ray.sign if ray.reciprocal else ray.sign) > 0 else 0

    cdef double end(self, const double* record, int index, Method method, double sign, double critical) noexcept nogil:
        """Where the statistic's root reaches `critical`, above (sign 1) or below (sign -1) the estimate."""
        cdef double estimate = record[ESTIMATES + index], error = record[ESTIMATES + self.size + index], end
        cdef Range kind = self.likelihood.family.ranges[index]
        if method == WALD:
            return estimate + sign * critical * error
        if status_of(record) > BOUNDARY:
            return NAN
        if self.parameters.given[index] == self.parameters.given[index] or error == 0 or self.is_sole_share(index):
            return estimate
        cdef double edge = (self.likelihood.family.high if sign > 0 else self.likelihood.family.low)[index]
        if estimate != estimate or estimate == edge:
            return edge
        cdef Ray ray = Ray(estimate, sign, edge, estimate, is_logarithmic(kind) or kind == NONNEGATIVE, False)
        cdef double first = critical * error if error > 0 else 1 / (record[<int>NOBS] + 1)
        if kind == NONNEGATIVE:
            ray.scale += 2 * first
        elif kind == POSITIVE_OR_INFINITE:  # the likelihood is regular in the reciprocal
            first = first / estimate / estimate if error > 0 else first
            ray = Ray(1 / estimate, -sign, 1 / edge, 1 / estimate + 2 * first, True, True)
        self.attach(record)
        cdef bint may_split = self.has_several_starts() and method == PROFILE
        end = self.solve(index, method, &ray, 0, min(first, 2 * fabs(ray.edge - ray.origin)), critical)
        if may_split and end == end:
            end = self.span_pieces(index, &ray, end, first, critical)
        end = 1 / end if ray.reciprocal else end
        self.parameters.given[index] = NAN
        if end != end:
            self.remarks |= UNRESOLVED
        return end

    cdef bint is_sole_share(self, int index) noexcept nogil:
        cdef const int* groups = self.likelihood.family.groups
        cdef const double* given = self.parameters.given
        cdef int other
        for other in range(self.size if groups[index] >= 0 else 0):
            if other != index and groups[other] == groups[index] and given[other] != given[other]:
                return False
        return groups[index] >= 0

    cdef bint has_several_starts(self) noexcept nogil:
        if not self.likelihood.family.may_split:
            return False
        self.parameters.reset()
        return self.likelihood.family.start(&self.likelihood.sample, 0, &self.parameters.state) == MORE_STARTS

    cdef double span_pieces(self, int index, const Ray* ray, double end, double first, double critical) noexcept nogil:
        """Scans the ray for a valley before the end, or for another peak beyond it. Returns the outermost end."""
        cdef double room = fabs(ray.edge - ray.origin), distance = min(first, room) / 4, beyond = 0, value, root
        cdef bint outside = False
        cdef int remarks = self.remarks
        for _ in range(SCAN_STEPS):
            distance += min(0.35 * distance, 0.3 * (ray.scale if ray.logarithmic and room == INFINITY else room))
            value = along(ray, distance)
            root = self.root_at(index, PROFILE, ray, value)
            if root < critical * (1 - 1e-5) and ray.sign * (value - end) > 0:
                beyond = distance
            if (root < critical * (1 - 1e-5) and outside) or (
                root > critical * (1 + 1e-5) and ray.sign * (value - end) < 0
            ):
                self.remarks |= IN_PIECES
            outside |= root > critical
            if not root < critical + 4 or distance > length_of(ray) / (40 if room == INFINITY else 3):
                break
        if beyond == 0:
            return end
        self.remarks |= IN_PIECES
        value = self.solve(index, PROFILE, ray, beyond, 1.2 * beyond, critical)
        if value == ray.edge and leads_to_spikes(self.likelihood.family, ray):  # which count no more than in the fit
            self.remarks, value = remarks, end
        return value

    cdef double end_past_failure(
        self, int index, Method method, const Ray* ray, double inside, double critical
    ) noexcept nogil:
        """Fits fail beyond the distance `inside`. The end is then the edge, or unknown.

        On the way to a limiting family, rounding stops the fits long after the statistic has levelled out.
        """
        if method == PROFILE and leads_to_spikes(self.likelihood.family, ray):
            return ray.edge
        self.attach(self.fit)
        cdef double near = self.root_at(index, method, ray, along(ray, inside / 3))
        cdef double far = self.root_at(index, method, ray, along(ray, 2 * inside / 3))
        cdef bint is_distant = ray.logarithmic and inside > 6 * ray.scale
        return ray.edge if is_distant and 20 * fabs(far - near) < critical - far else NAN

    cdef double solve(
        self, int index, Method method, const Ray* ray, double inside, double distance, double critical
    ) noexcept nogil:
        """Inverse quadratic interpolation along the ray, with bisection whenever that leaves the bracket."""
        cdef double[3] distances = [0, NAN, NAN]
        cdef double[3] excesses = [-critical, NAN, NAN]
        cdef double outside = INFINITY, value, excess, inside_excess = NAN, proposal, growth = 4
        cdef double inside_value = along(ray, inside), outside_value = ray.edge, farthest = length_of(ray)
        cdef bint meets_spikes = method == PROFILE and leads_to_spikes(self.likelihood.family, ray)
        cdef bint failed = False
        cdef int step
        if not self.likelihood.family.multimodal and is_inside(
            self.likelihood.family, index, 1 / ray.edge if ray.reciprocal else ray.edge
        ) and self.root_at(index, method, ray, ray.edge) <= critical:
            return ray.edge
        for step in range(MOST_STEPS):
            distance = min(distance, farthest)
            value = along(ray, distance)
            if outside < INFINITY and (value == inside_value or value == outside_value):
                return self.end_past_failure(index, method, ray, inside, critical) if failed else value
            excess = self.root_at(index, method, ray, value) - critical
            if self.likelihood.interrupt.requested:
                return NAN
            if excess <= 0:
                if distance == farthest or (meets_spikes and excess == -critical and step > 0) or (
                    method == PROFILE and distance > 1.2 * inside and excess > -0.999 * critical
                    and fabs(excess - inside_excess) < 1e-8
                ):  # the profile has reached that of a limiting family
                    return ray.edge
                inside, inside_value, inside_excess = distance, value, excess
                self.keep_branch()
            elif excess != excess and method == SCORE and outside == INFINITY and step >= 2 and (
                20 * fabs(excesses[0] - excesses[1]) < -excesses[0]
            ):
                return ray.edge  # it had levelled out by the time that the information became singular
            else:
                outside, outside_value, failed = distance, value, excess != excess
            if fabs(excess) < INFINITY:
                distances[0], distances[1], distances[2] = distance, distances[0], distances[1]
                excesses[0], excesses[1], excesses[2] = excess, excesses[0], excesses[1]
            proposal = interpolate(distances, excesses)
            if fabs(excess) < 1e-6 * critical and fabs(proposal - distance) < 1e-6 * distance:
                return along(ray, proposal)
            if outside == INFINITY:
                if step >= 2 and distances[0] > 3 * distances[1] and has_levelled(excesses, method):
                    return ray.edge
                if not distance < proposal < growth * distance or step > 12:
                    proposal, growth = growth * distance, 2 * growth
            elif outside - inside < (1e-4 if failed else 1e-11) * outside:
                return self.end_past_failure(index, method, ray, inside, critical) if failed else value
            elif not inside < proposal < outside or not fabs(excess) < INFINITY or (step > 8 and step % 2):
                proposal = (inside + outside) / 2 if inside > outside / 16 else max(
                    sqrt(inside) * sqrt(outside), outside / 64
                )
            distance = proposal
        return NAN
