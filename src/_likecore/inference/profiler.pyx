cimport cython
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, NAN, fabs, isnan, sqrt
from libc.string cimport memcpy

from _likecore.base.tolerances cimport CLEAR_LOSS, FLAT_SLOPE, LEAST_STRIDE, LINK_REACH, RELATIVE_NOISE, STEEP_DROP
from _likecore.fitting.criterion cimport Criterion
from _likecore.fitting.decide cimport NO_MLE, NOT_CONVERGED, is_limit, is_maximum, status_of
from _likecore.fitting.probes cimport has_run_away
from _likecore.fitting.record cimport ESTIMATES, LOGLIK, direction_in, errors_in, point_in, status_in
from _likecore.fitting.rivals cimport is_vague_curve
from _likecore.inference.falls cimport Fall, fall_of, meets_wall
from _likecore.model.interface cimport (
    FIXED, FREE, IMPOSSIBLE, INTERIOR_PEAK, NONNEGATIVE, ON_EDGE, PEAK_ON_EDGE, REAL, SPIKE, STALLED, SUPERSEDED, State,
    Workspace, is_logarithmic,
)
from _likecore.numerics cimport simd
from _likecore.numerics.linalg cimport invert_definite
from _likecore.optimize.objective cimport Expansion, noise_in
from _likecore.regression.predictors cimport Walls
from _likecore.regression.regression cimport walls_of
from _likecore.regression.robust_starts cimport FEW_ROWS


cdef enum:
    RELABELLING_STEPS = 12
    PENALISED_STEPS = 4  # a few rows' penalty has narrow peaks, and one leap would leave the estimate's own
    MOST_WAYPOINTS = 60
    STRIDES_BACK = 5  # from a runaway's end, so that rounding there does not pass for a slope


cdef double FARTHEST_FACTOR = 1e100  # a Hessian has the square of a parameter, and often other factors beside
cdef double LEAD_SHARE = 0.02  # of a runaway's travel. A longer stride would leave a narrow, curved ridge
cdef double LEAP_FACTOR = 10  # a shape or spread that changes more in one step has taken up what the others should
cdef double MOST_BLUR = 1e-3  # a height that is known this well puts an end right to three digits
cdef double CANCELLED_FACTOR = 1e5  # a Hessian loses its square, which leaves it no more than its own noise
cdef double BLUR_FACTOR = 100  # coarse data blur every height, but only terms that cancel blur it so much more


cdef inline double rounding_at(Likelihood likelihood, const double* record) noexcept nogil:
    return likelihood.rounding_at(point_in(record, likelihood.size)) if fabs(record[<int>LOGLIK]) < INFINITY else 0


cdef bint discount_rounding(Profiler self) noexcept nogil:
    """Where a formula's terms cancel, a climb finds whatever rounding has raised. True if the height was lowered."""
    cdef double rounding = rounding_at(self.likelihood, self.restricted)
    if rounding < MOST_BLUR or rounding < BLUR_FACTOR * rounding_at(self.likelihood, self.fit):
        return False
    self.restricted[<int>LOGLIK] -= rounding
    return True


cdef inline bint is_accepted(Profiler self) noexcept nogil:
    """Any point this high shows that the value is inside the interval, whether or not its climb has finished."""
    cdef double drop = self.fit[<int>LOGLIK] - self.restricted[<int>LOGLIK]
    return 0 < drop < 0.99 * self.accepted_drop and not self.likelihood.hints.has_spikes


cdef inline bint is_bounded(Likelihood likelihood) noexcept nogil:
    """As far as is known. Then even an unfinished climb refutes a maximum that it has clearly passed."""
    return not (likelihood.hints.has_spikes or likelihood.hints.may_split or likelihood.family.has_moving_support)


cdef bint has_leapt(Maximizer maximizer, double height) noexcept nogil:
    """Whether the last climb ended far below this height, and changed a positive parameter by much."""
    if maximizer.hints.proves_existence or maximizer.hints.has_spikes:
        return False  # these are searched from their own starts
    cdef double drop = height + maximizer.climber.newton.here.value
    return not drop < STEEP_DROP and has_run_away(maximizer.climber, LEAP_FACTOR)


cdef Reason search_for_height(Maximizer maximizer, const double* fit, double* record) noexcept nogil:
    """A curve has plateaus on which a climb only seems to have ended, and it takes a whole diagnosis to leave them."""
    cdef Reason reason = STALLED
    if is_vague_curve(maximizer.likelihood.family, fit):
        maximizer.height_only = False
        reason = maximizer.search(record)
    maximizer.height_only = True
    return reason if is_maximum(reason) else PEAK_ON_EDGE if is_limit(reason) else maximizer.search(record)


cdef inline double ordinary_value(Profiler self, int index) noexcept nogil:
    """Of a positive parameter. Where one has run off, its last value is itself near to overflow."""
    cdef double value = point_in(self.fit, self.size)[index]
    return 1 if 0 < value < INFINITY and not 0 < self.fit[ESTIMATES + index] < INFINITY else value


cdef int find_runaway(Profiler self, const double* record) noexcept nogil:
    """A positive parameter that a restricted fit has taken near to overflow, or -1."""
    cdef const double* point = point_in(record, self.size)
    for i in range(0 if self.likelihood.hints.has_sure_starts else self.size):
        kind, origin = self.likelihood.family.ranges[i], ordinary_value(self, i)
        if not (isnan(self.parameters.given[i]) and point[i] < INFINITY and 0 < origin < INFINITY):
            continue
        if (is_logarithmic(kind) or kind == NONNEGATIVE) and point[i] > FARTHEST_FACTOR * origin:
            return i
        if is_logarithmic(kind) and origin > FARTHEST_FACTOR * point[i]:
            return i
    return -1


cdef Reason follow_held(Profiler self, int index, double value) noexcept nogil:
    """Fits `other` from the waypoint, with one more parameter held, and moves the waypoint there."""
    self.maximizer.height_only, self.parameters.given[index] = True, value
    cdef Reason reason = self.maximizer.follow(self.waypoint, self.other)
    memcpy(self.waypoint, point_in(self.other, self.size), self.size * sizeof(double))
    self.parameters.given[index] = NAN
    self.parameters.reset()
    return reason


cdef bint reach_supremum(Profiler self, Reason reason) noexcept nogil:
    """Leads the runaway on in short strides. True once one gains next to nothing, so that overflow hides no more.

    Held, it needs no derivatives, which overflow long before it does.
    """
    cdef int index = find_runaway(self, self.restricted)
    cdef double value = point_in(self.restricted, self.size)[index]
    cdef double stride = value ** LEAD_SHARE / ordinary_value(self, index) ** LEAD_SHARE
    memcpy(self.waypoint, point_in(self.restricted, self.size), self.size * sizeof(double))
    value /= stride ** STRIDES_BACK
    cdef Reason nearer = follow_held(self, index, value)
    cdef double height = self.other[<int>LOGLIK]
    if is_maximum(reason) and fabs(self.restricted[<int>LOGLIK] - height) < STRIDES_BACK * FLAT_SLOPE:
        if is_maximum(nearer):  # which has less rounding
            self.restricted, self.other = self.other, self.restricted
        return True
    value *= stride
    while DBL_MIN < value < INFINITY and is_maximum(follow_held(self, index, value)):
        gain = self.other[<int>LOGLIK] - height
        if fabs(gain) < FLAT_SLOPE:
            self.restricted, self.other = self.other, self.restricted
            return True
        if not gain > 0:
            break
        value, height = value * stride, self.other[<int>LOGLIK]
    return False


@cython.final
cdef class Profiler:
    """Restricted fits of the maximiser's current sample, and the test statistics that they give."""

    def __init__(self, Maximizer maximizer):
        cdef Workspace workspace = maximizer.likelihood.workspace
        self.maximizer, self.likelihood, self.parameters = maximizer, maximizer.likelihood, maximizer.parameters
        self.size, self.must_confirm = self.parameters.size, maximizer.has_rivals or maximizer.hints.swaps_labels
        self.is_criterion = isinstance(maximizer.hints, Criterion)
        self.restricted, self.branch = workspace.doubles(maximizer.width), workspace.doubles(self.size)
        self.other, self.unrestricted = workspace.doubles(maximizer.width), workspace.doubles(self.size)
        memcpy(self.unrestricted, self.parameters.given, self.size * sizeof(double))
        self.goal, self.waypoint = workspace.doubles(self.size), workspace.doubles(self.size)
        self.slope, self.tested = workspace.doubles(self.size), <bint*>workspace.take(self.size, sizeof(bint))
        self.matrix, self.inverse = workspace.doubles(self.size * self.size), workspace.doubles(self.size * self.size)

    cdef void attach(self, const double* record) noexcept nogil:
        self.fit, self.inward, self.maximizer.is_beside_limit = record, 0, status_in(record) >= NO_MLE
        if self.is_criterion and not self.maximizer.has_rivals:
            self.must_confirm = (<Criterion>self.likelihood.hints).may_change_peak(&self.likelihood.sample)
        self.likelihood.reset_noise()
        memcpy(self.branch, point_in(record, self.size), self.size * sizeof(double))

    cdef void keep_branch(self) noexcept nogil:
        if not self.likelihood.hints.has_sure_starts and fabs(self.restricted[<int>LOGLIK]) < INFINITY:
            memcpy(self.branch, point_in(self.restricted, self.size), self.size * sizeof(double))

    cdef double statistic(self, const double* record, const double* null_values, Method method) noexcept nogil:
        """The likelihood-ratio (PROFILE) or score statistic, for the null values that are not NaN.

        A mixture could meet a null by swapping labels. So it is led there in steps, and the likelihood
        ratio is the greatest on the way, unless a maximum that keeps the labels gives less.
        """
        cdef const double* origin = point_in(record, self.size)
        cdef bint* tested = self.tested
        cdef int steps = RELABELLING_STEPS if self.likelihood.hints.swaps_labels else 1
        cdef double barrier = 0
        cdef Reason reason = STALLED
        if self.maximizer.has_rivals and not self.likelihood.is_sum and self.likelihood.sample.rows < FEW_ROWS:
            steps = PENALISED_STEPS
        self.attach(record)
        cdef bint is_thorough = self.maximizer.has_rivals or (self.must_confirm and method == PROFILE)
        for index in range(self.size):
            if not isnan(null_values[index]) and self.is_end_of_support(index):
                return NAN
        for step in range(steps - 1, -1, -1):
            for index in range(self.size):
                tested[index] = null_values[index] == null_values[index]
                if tested[index]:
                    self.parameters.given[index] = null_values[index] + (
                        (origin[index] - null_values[index]) * step / steps if step else 0
                    )
            reason = self.restrict_thoroughly() if step == 0 and is_thorough else self.restrict()
            if is_maximum(reason) and step > 0:
                self.keep_branch()
                barrier = max(barrier, self.drop_of(reason))
        if self.likelihood.hints.swaps_labels and method == PROFILE and not is_maximum(reason):
            reason = self.search_afresh(reason, True)  # as when the greater of two means is to be 0
        if method == PROFILE:
            statistic = 2 * self.drop_of(reason)
            if statistic < 2 * barrier and is_maximum(reason) and not self.keeps_labels():
                statistic = 2 * barrier
        else:
            statistic = self.score_statistic(reason, &self.inward)
        for index in range(self.size):
            if tested[index]:
                self.parameters.given[index] = NAN
        if statistic != statistic:
            self.remarks |= UNRESOLVED
        return statistic

    cdef bint is_end_of_support(self, int index) noexcept nogil:
        """Whether the data bound this estimate, so that the chi-squared law does not hold. That draws a remark."""
        cdef bint may_have_ends = self.likelihood.family.has_moving_support or self.likelihood.family.may_have_kinks
        cdef double low = self.likelihood.family.low[index], high = self.likelihood.family.high[index]
        cdef bint is_inside = low < self.fit[ESTIMATES + index] < high or self.likelihood.family.ranges[index] == REAL
        if not (may_have_ends and is_inside and isnan(errors_in(self.fit, self.size)[index])):
            return False
        cdef Fall below = fall_of(self.likelihood, self.fit, index, -1, self.waypoint)
        cdef Fall above = fall_of(self.likelihood, self.fit, index, 1, self.waypoint)
        if meets_wall(below, above):
            self.remarks |= IRREGULAR
        return meets_wall(below, above)

    cdef void record_restricted(self) noexcept nogil:
        """Fills `restricted` with the highest maximum for what is now given, from which the next follows on."""
        cdef Reason reason = self.restrict()
        if self.must_confirm:
            reason = self.search_afresh(reason)
        self.keep_branch()
        if status_of(reason) == NOT_CONVERGED:
            self.remarks |= UNRESOLVED
        self.maximizer.close(reason, self.restricted)

    cdef Reason restrict(self) noexcept nogil:
        """Fits with whatever the map now holds fixed."""
        cdef Reason reason = STALLED
        self.is_only_bound = False
        if not self.likelihood.hints.has_sure_starts:
            reason = self.follow_branch()
            if reason == STALLED and is_accepted(self):
                self.is_only_bound = True
                return self.note_height(INTERIOR_PEAK)
            if self.accepted_drop == 0 and not self.must_confirm and is_maximum(reason):  # an end is confirmed later
                if has_leapt(self.maximizer, self.fit[<int>LOGLIK]):
                    reason = self.search_afresh(reason)
        # What is followed can become a spike. And from a limit, no slope leads back.
        if not is_maximum(reason) or status_in(self.fit) >= NO_MLE:
            reason = self.search_afresh(reason)
            return reason if is_maximum(reason) else self.follow_way_off(reason)
        return self.note_height(reason)

    cdef Reason restrict_thoroughly(self) noexcept nogil:
        """The higher of the followed maximum and that from all the starts.

        Where one climb will follow it, that comes second, and so can stop once it heads for the other.
        """
        cdef bint is_one_climb = not (self.likelihood.family.may_have_kinks or self.likelihood.hints.swaps_labels)
        cdef Reason reason = STALLED, followed
        if is_one_climb and status_in(self.fit) < NO_MLE:
            reason = self.search_afresh(STALLED)
        if not is_maximum(reason):
            return self.search_afresh(self.restrict())
        self.is_only_bound = False
        self.maximizer.height_only, self.maximizer.peak = True, point_in(self.restricted, self.size)
        followed = self.maximizer.follow(self.branch, self.other)
        self.maximizer.peak = NULL
        if is_maximum(followed) and self.other[<int>LOGLIK] > self.restricted[<int>LOGLIK]:
            self.restricted, self.other, reason = self.other, self.restricted, followed
        return self.note_height(reason)

    cdef Reason follow_way_off(self, Reason reason) noexcept nogil:
        """Starts where the line along which coefficients ran off has the fixed value. All others are far from it."""
        cdef const double* point = point_in(self.fit, self.size)
        cdef const double* direction = direction_in(self.fit, self.size)
        cdef double share = NAN
        for i in range(self.size):
            if direction[i] != 0 and self.likelihood.family.ranges[i] != REAL:
                return reason
            if direction[i] != 0 and not isnan(self.parameters.given[i]):
                share = (self.parameters.given[i] - point[i]) / direction[i]
        if isnan(share):
            return reason
        for i in range(self.size):
            self.waypoint[i] = point[i] + share * direction[i]
        self.maximizer.height_only = True
        cdef Reason found = self.maximizer.follow(self.waypoint, self.other)
        if is_maximum(found):
            self.restricted, self.other, reason = self.other, self.restricted, found
        return self.note_height(reason)

    cdef double bound_root(self, int index) noexcept nogil:
        """The root of the deviance at the highest point that a climb reaches, finished or not. It is followed on."""
        self.follow_branch()
        discount_rounding(self)
        cdef double height = self.restricted[<int>LOGLIK]
        self.keep_branch()
        self.search_afresh(STALLED)
        cdef bint has_ended = point_in(self.restricted, self.size)[index] == self.parameters.given[index]
        if has_ended and not self.restricted[<int>LOGLIK] < height:
            height = self.restricted[<int>LOGLIK]
            self.keep_branch()
        return sqrt(2 * (self.fit[<int>LOGLIK] - height))

    cdef Reason follow_branch(self) noexcept nogil:
        """Too long a step loses a maximum, as when a support moves or a shape collapses. Waypoints then lead it."""
        cdef double* given = self.parameters.given
        cdef double share = 0.5, height = self.fit[<int>LOGLIK], drop = 0
        cdef bint is_there
        self.maximizer.height_only = True
        cdef Reason reason = self.maximizer.follow(self.branch, self.restricted), direct = reason
        if reason == STALLED and self.has_left_range() and reach_supremum(self, reason):
            return INTERIOR_PEAK
        cdef bint has_failed = not is_maximum(reason) or self.has_left_range()
        cdef bint has_collapsed = has_failed and has_leapt(self.maximizer, height)
        if self.follows_on(reason, self.restricted, 0) or not (has_collapsed or self.likelihood.family.may_have_kinks):
            return reason
        memcpy(self.goal, given, self.size * sizeof(double))
        memcpy(self.waypoint, self.branch, self.size * sizeof(double))
        for _ in range(MOST_WAYPOINTS):
            for i in range(self.size):
                is_there = share == 1 or self.goal[i] == self.waypoint[i]
                given[i] = self.goal[i] if is_there else self.waypoint[i] + share * (self.goal[i] - self.waypoint[i])
            reason = self.maximizer.follow(self.waypoint, self.other)
            if not self.follows_on(reason, self.other, drop):
                share /= 3
                if share < LEAST_STRIDE or reason == SPIKE:
                    break
            elif share < 1:
                memcpy(self.waypoint, point_in(self.other, self.size), self.size * sizeof(double))
                share, drop = min(3 * share, 1), height - self.other[<int>LOGLIK]
            else:
                if not (is_maximum(direct) and self.restricted[<int>LOGLIK] > self.other[<int>LOGLIK]):
                    self.restricted, self.other, direct = self.other, self.restricted, reason
                break
        memcpy(given, self.goal, self.size * sizeof(double))
        return direct

    cdef inline bint follows_on(self, Reason reason, const double* record, double drop) noexcept nogil:
        """Whether a maximum is near enough in height to follow on from one that had this `drop`."""
        return is_maximum(reason) and self.fit[<int>LOGLIK] - record[<int>LOGLIK] < 4 * drop + STEEP_DROP

    cdef Reason search_afresh(self, Reason reason, bint any_labels=False) noexcept nogil:
        """From all the starts. The restricted fit that ended for `reason` stands only if it is a higher maximum."""
        cdef double height = self.restricted[<int>LOGLIK]
        if self.likelihood.hints.spikes_at_zero:
            self.maximizer.user_start = point_in(self.fit, self.size)  # the family's own starts could miss it
        self.parameters.current.unrestricted = NULL if any_labels else self.unrestricted
        cdef Reason found = search_for_height(self.maximizer, self.fit, self.other)
        self.maximizer.user_start, self.parameters.current.unrestricted = NULL, NULL
        if is_maximum(found) and find_runaway(self, self.other) >= 0:  # so far out, terms may cancel
            height += FLAT_SLOPE
        cdef bint counts = is_maximum(found) or (is_bounded(self.likelihood) and self.other[<int>LOGLIK] > height + 1)
        if not is_maximum(reason) or (counts and self.other[<int>LOGLIK] > height):
            self.restricted, self.other, reason = self.other, self.restricted, found
        return self.note_height(reason)

    cdef bint keeps_labels(self) noexcept nogil:
        """Whether the restricted fit has its components in the order that an unrestricted one would give them."""
        self.parameters.reset()
        self.parameters.adopt(point_in(self.restricted, self.size))
        self.parameters.current.unrestricted = self.unrestricted
        cdef Reason reason = self.likelihood.hints.review(&self.likelihood.sample, &self.parameters.current, True)
        self.parameters.current.unrestricted = NULL
        return reason != SUPERSEDED

    cdef Reason note_height(self, Reason reason) noexcept nogil:
        cdef double height = self.fit[<int>LOGLIK]
        if is_maximum(reason) and self.has_left_range() and not reach_supremum(self, reason):
            reason = STALLED
        if discount_rounding(self):
            reason = STALLED
        self.maximizer.height_only = False
        # Elsewhere overflow is a wall ahead, but the way back from a limit starts in it.
        if reason == STALLED and status_in(self.fit) >= NO_MLE and is_accepted(self):
            reason, self.is_only_bound = INTERIOR_PEAK, True
        if not self.restricted[<int>LOGLIK] > height:
            return reason
        height += CLEAR_LOSS + 10 * noise_in(self.likelihood, height)
        if status_in(self.fit) >= NO_MLE:
            height += FLAT_SLOPE
        if is_maximum(reason) and self.restricted[<int>LOGLIK] > height:
            self.remarks |= HIGHER_MAXIMUM
        return reason

    cdef bint has_left_range(self) noexcept nogil:
        """Whether a positive parameter has been followed so far that overflow, and not a peak, may have stopped it."""
        return find_runaway(self, self.restricted) >= 0

    cdef bint has_cancelled(self) noexcept nogil:
        """Whether a formula has lost so many digits that the climb may have stopped short."""
        cdef double usual = rounding_at(self.likelihood, self.fit)
        return rounding_at(self.likelihood, self.restricted) > CANCELLED_FACTOR * usual

    cdef bint expand_restricted(self, bint expected) noexcept nogil:
        """The slope and the matrix of the negative log-likelihood at the restricted fit, in steps."""
        cdef const double* point = point_in(self.restricted, self.size)
        cdef Expansion here = Expansion(0, self.slope, self.matrix)
        cdef bint is_interior, is_positive_share
        for index in range(self.size):  # the search's last climb need not have been its best
            self.parameters.current.value[index] = point[index]
            if self.parameters.current.state[index] != FIXED:
                is_interior = self.tested[index] or (
                    not isnan(errors_in(self.restricted, self.size)[index])
                    and self.parameters.current.low[index] < point[index] < self.parameters.current.high[index]
                )
                is_positive_share = self.likelihood.family.groups[index] >= 0 and point[index] > 0
                self.parameters.current.state[index] = FREE if is_interior or is_positive_share else ON_EDGE
        self.likelihood.adopt_states()
        cdef Walls* walls = walls_of(self.likelihood.family, self.likelihood.scratch)
        if walls != NULL:  # as in the climb, and by its units, a row may be beyond one by rounding
            walls.is_climbing, walls.weight, walls.margin = True, 0, 0
        self.likelihood.scoring = expected
        self.likelihood.evaluate(point, 2, &here)
        self.likelihood.scoring = False
        if walls != NULL:
            walls.is_climbing = False
        return fabs(here.value) < INFINITY

    cdef double score_statistic(self, Reason reason, double* inward) noexcept nogil:
        """Rao's statistic at the restricted fit. A score that points out of the range counts for nothing.

        `inward` gets the scoring step of the last tested parameter.
        """
        cdef const double* point = point_in(self.restricted, self.size)
        cdef const bint* tested = self.tested
        cdef State* state = self.parameters.current.state
        cdef int size = self.size
        cdef double* step = self.waypoint
        cdef double statistic = 0
        cdef bint on_edge = False
        if not is_maximum(reason):
            return self.drop_of(reason)
        for i in range(size):
            if tested[i]:
                state[i] = FREE
        if not self.expand_restricted(True):
            return NAN
        for i in range(size):
            on_edge |= point[i] == self.likelihood.low[i] or point[i] == self.likelihood.high[i]
        for i in range(size):
            # On an edge where the distribution is degenerate, the information is infinite or 0.
            if state[i] != FREE or (on_edge and not 0 < self.matrix[i * size + i] < INFINITY):
                for j in range(size):
                    self.matrix[i * size + j] = self.matrix[j * size + i] = i == j
                self.slope[i] = 0
        if status_in(self.fit) >= NO_MLE:  # what has run off has no score or information
            for i in range(size):
                self.matrix[i * size + i] += RELATIVE_NOISE * (self.matrix[i * size + i] + self.unit_information(i))
        if not invert_definite(size, self.matrix, self.inverse, self.likelihood.sample.interrupted):
            return NAN
        for i in range(size):
            step[i] = -simd.kernels.dot(self.inverse + i * size, self.slope, size)
            statistic -= step[i] * self.slope[i]
            if tested[i] and point[i] == (self.likelihood.low[i] if step[i] < 0 else self.likelihood.high[i]):
                statistic -= step[i] * step[i] / self.inverse[i * size + i]
        self.parameters.changes_along(step, self.goal)
        for i in range(size):
            if tested[i]:
                inward[0] = self.goal[i]
        return 0 if statistic < 1e-20 else statistic

    cdef inline double unit_information(self, int index) noexcept nogil:
        return self.likelihood.sample.size * (LINK_REACH / self.likelihood.reach[index]) ** 2

    cdef double drop_of(self, Reason reason) noexcept nogil:
        """How far the restricted fit is below the maximum. NaN if that cannot be established."""
        cdef double height = self.fit[<int>LOGLIK], rise = self.restricted[<int>LOGLIK] - height
        if status_of(reason) == NO_MLE:  # data of probability 1 can still approach it along a ridge
            return 0 if height == 0 else NAN
        if not is_maximum(reason):
            return INFINITY if rise == -INFINITY and (
                reason == IMPOSSIBLE or self.likelihood.family.width == 1
            ) else NAN
        return max(0, -self.likelihood.refine_rise(
            point_in(self.fit, self.size), point_in(self.restricted, self.size), height, rise
        ))
