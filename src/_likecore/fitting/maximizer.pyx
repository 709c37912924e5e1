"""Runs a fit: from each start it climbs and diagnoses, and then it decides which end is reported."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport NAN, isnan
from libc.string cimport memcpy

from _likecore.base.interrupt cimport Interrupt
from _likecore.base.tolerances cimport CLEAR_LOSS, FEW_ROWS_EACH, LONG_CLIMB, MOST_CLIMBS
from _likecore.fitting.approach cimport approach, distance_from
from _likecore.fitting.barrier cimport keep_start, lower_barrier, raise_barrier, return_to_start
from _likecore.fitting.climb cimport NEWTON, Optimizer
from _likecore.fitting.corners cimport theory_for
from _likecore.fitting.criterion cimport Criterion
from _likecore.fitting.decide cimport (
    NO_MLE, decide, is_certain, is_limit, is_maximum, new_decision, status_of, takes_lead,
)
from _likecore.fitting.diagnose cimport accept_if_level, diagnose, diagnose_closed_form
from _likecore.fitting.guessing cimport GUESSES, guess
from _likecore.fitting.limit cimport new_limit
from _likecore.fitting.record cimport ESTIMATES, FAULT_ROW, LOGLIK, direction_in, errors_in, point_in, record_width
from _likecore.fitting.report cimport (
    blank_ridges, close_record, divide_weights, put_edge_errors, withdraw_unproved, write_end, write_spread,
)
from _likecore.fitting.rivals cimport RIVALS_EACH, Findings, find_shapes, rival_value
from _likecore.model.interface cimport (
    EXACT, FREE, GUESS, HELD, INTERIOR_PEAK, MONOTONE_LIKELIHOOD, MORE_STARTS, MOVED, NO_MAXIMUM, NO_MORE_STARTS,
    NONNEGATIVE, NOTHING_FOUND, ON_EDGE, RAN_OFF, REAL, SOLVED, STILL_RISING, UNIDENTIFIED, Family, Parameters, State,
    is_logarithmic,
)
from _likecore.optimize.objective cimport noise_in
from _likecore.regression.predictors cimport Walls
from _likecore.regression.regression cimport repels_from_walls, walls_of


cdef bint has_lost_weight(Likelihood likelihood) noexcept nogil:
    """Whether a weight is below the rounding of their sum, as when a component drifts beyond a cut.

    Steps then gain next to nothing, and the weight would underflow before the limit.
    """
    if likelihood.hints.swaps_labels:
        for index in range(likelihood.size):
            if likelihood.family.groups[index] >= 0 and 0 < likelihood.parameters.current.value[index] < DBL_EPSILON:
                return True
    return False


@cython.final
cdef class Maximizer:
    """Fits one sample after another, each of up to `capacity` rows."""

    def __init__(
        self, Family family, given, start, Optimizer optimizer, bint omit_missing, Py_ssize_t capacity,
        Interrupt interrupt not None,
    ):
        if isinstance(family.hints, Criterion):
            self.likelihood = (<Criterion>family.hints).new_likelihood(family, given, capacity, interrupt)
        else:
            self.likelihood = Likelihood(family, given, capacity, interrupt)
        self.tabulator = Tabulator(self.likelihood.workspace, family, capacity, omit_missing)
        self.climber = Climber(self.likelihood, optimizer)
        if family.may_have_kinks or family.has_moving_support or family.inner is not None:
            self.theory = theory_for(self.climber, capacity)
        self.hints, self.parameters = family.hints, self.likelihood.parameters
        self.width = record_width(family.n_parameters)
        self.limit = new_limit(self.likelihood.workspace, family.n_parameters)
        self.first_start = self.likelihood.workspace.doubles(3 * family.n_parameters)
        self.room = self.first_start + family.n_parameters
        self.has_rivals = self.hints.has_rival_edges or not (
            self.hints.has_sure_starts or self.hints.has_one_peak or self.hints.swaps_labels or family.is_opaque
        )
        self.is_shape = find_shapes(self.likelihood) if self.has_rivals else NULL
        if start is not None:
            self.user_start = self.likelihood.workspace.doubles(family.n_parameters)
            for index in range(family.n_parameters):
                self.user_start[index] = start[index]

    cdef Reason read(self, const RawRows* raw) noexcept nogil:
        """The sample's fault, or NOTHING_FOUND if it is valid and is now the likelihood's."""
        cdef Reason fault = self.tabulator.read(raw, &self.likelihood.sample)
        if fault == NOTHING_FOUND:
            self.likelihood.reduce()
        return fault

    cdef void fit(self, const RawRows* raw, double* record) noexcept nogil:
        """The tolerances suit at least one observation, so weights that sum to less are magnified for the search."""
        cdef Reason reason = self.tabulator.read(raw, &self.likelihood.sample)
        cdef double factor = 1
        if reason == NOTHING_FOUND:
            if self.likelihood.sample.nobs < 1 and self.likelihood.is_sum:
                factor = self.tabulator.magnify_weights(&self.likelihood.sample)
            self.likelihood.reduce()
            reason = self.search(record)
        if reason == RAN_OFF and self.ways_off > 1:
            self.check_directions(record)
        self.close(reason, record)
        if status_of(reason) == NO_MLE:
            withdraw_unproved(self.likelihood, reason, record, self.room)
        if self.likelihood.family.has_covariates and (is_maximum(reason) or is_limit(reason)):
            blank_ridges(self.likelihood, record)
        if factor != 1:
            divide_weights(record, self.parameters.size, factor)

    cdef Reason search(self, double* record) noexcept nogil:
        """Climbs from every start, and writes the end that leads."""
        self.decision = new_decision()
        if self.is_beside_limit:
            try_without_zeros(self, record)
        cdef Reason proof = self.try_starts(record)
        cdef bint is_settled = is_maximum(self.decision.reason) or self.hints.proves_existence
        if proof == NOTHING_FOUND and (self.has_rivals or not is_settled or self.decision.reason == RAN_OFF):
            self.try_rivals(record)
        if proof == NOTHING_FOUND and not (self.is_beside_limit or is_maximum(self.decision.reason)):
            try_without_zeros(self, record)
        if proof == NOTHING_FOUND and self.theory is not None and self.theory.must_approach_limits():
            try_limits(self, record)
        self.peak = NULL
        return decide(&self.decision, self.hints) if proof == NOTHING_FOUND else proof

    cdef Reason try_starts(self, double* record) noexcept nogil:
        """The user's, and then each of the family's. Returns any proof that there is no maximum."""
        cdef Parameters* parameters = &self.parameters.current
        cdef bint from_user = self.user_start != NULL, more = True, closed_form
        cdef int attempt = 0
        cdef Start start
        cdef Reason reason
        self.climber.expects_limit = False
        while more and not self.likelihood.interrupt.requested:
            self.parameters.reset()
            start = self.hints.start(&self.likelihood.sample, attempt, parameters)
            if start == NO_MAXIMUM and parameters.proof == MONOTONE_LIKELIHOOD:
                self.parameters.reset()
                start, self.climber.expects_limit = GUESS, True
            if start == NO_MAXIMUM:
                return parameters.proof
            if start == NO_MORE_STARTS:
                break
            closed_form = start == EXACT or (
                start == SOLVED and self.user_start == NULL and self.climber.optimizer == NEWTON
            )
            if closed_form:
                self.climber.begin()
                self.likelihood.evaluate(parameters.value, 0, &self.climber.newton.here)
                reason, more = diagnose_closed_form(self.climber), False
            elif start == GUESS:
                guess(self.climber, self.user_start if from_user else NULL, attempt, self.room)
                reason = self.ascend()
                more = self.needs_other_guess(reason, attempt, from_user)
            else:
                if from_user:
                    self.adopt_user_start(start)
                reason, more = self.ascend(), from_user or start == MORE_STARTS
            if attempt == 0 and (start == GUESS or not self.hints.proves_existence):
                memcpy(self.first_start, self.climber.origin, self.parameters.size * sizeof(double))
            if more and is_maximum(reason):
                self.hints.note_maximum(&self.likelihood.sample)
            self.offer(reason, closed_form, False, record)
            if start == GUESS and from_user and (not is_maximum(reason) or self.climber.iterations > LONG_CLIMB):
                more = self.needs_other_guess(self.climb_again_with_care(record), attempt, from_user)
            attempt, from_user = attempt + (not from_user), False
        if self.climber.expects_limit and not (self.height_only or is_limit(self.decision.reason)):
            return MONOTONE_LIKELIHOOD
        return NOTHING_FOUND

    cdef Reason climb_again_with_care(self, double* record) noexcept nogil:
        """From a user's start that proved to be far. Of two like maxima, the nearer to it is taken."""
        cdef int size = self.parameters.size
        if self.likelihood.family.is_opaque or self.likelihood.family.has_covariates:
            return self.decision.reason
        self.restart()
        approach(self.climber)
        cdef Reason reason = self.ascend()
        cdef bint is_nearer = is_maximum(reason) and is_maximum(self.decision.reason) and (
            distance_from(self.user_start, self.parameters.current.value, size)
            < distance_from(self.user_start, point_in(record, size), size)
        )
        self.offer(reason, False, is_nearer, record)
        return self.decision.reason

    cdef void try_rivals(self, double* record) noexcept nogil:
        """Starts that are aimed at other maxima than the one that leads."""
        cdef int number = 0
        if is_certain(self.decision.loglik):
            return
        if self.is_shape != NULL and is_maximum(self.decision.reason):  # a formula's first start is only a guess
            memcpy(self.first_start, point_in(record, self.parameters.size), self.parameters.size * sizeof(double))
        for turn in range(RIVALS_EACH * self.parameters.size):
            found = Findings(&self.decision, record, self.first_start, self.ways_off)
            value = rival_value(self.likelihood, self.is_shape, found, turn // RIVALS_EACH, turn % RIVALS_EACH)
            if not isnan(value):
                self.try_held(turn // RIVALS_EACH, value, record)
        while self.has_rivals and self.likelihood.family.has_covariates and not self.likelihood.interrupt.requested:
            self.restart()
            if not self.likelihood.rival(number, self.peak):
                break
            self.offer(self.ascend(), False, False, record)
            number += 1

    cdef void try_held(self, int index, double value, double* record) noexcept nogil:
        """From the first start, with one parameter held. A shape moves the support, so the rest are guessed."""
        self.restart()
        self.parameters.current.value[index], self.parameters.current.state[index] = value, HELD
        if self.is_shape != NULL and self.is_shape[index]:
            guess(self.climber, NULL, 0, self.room)
        cdef bint was_expected = self.climber.expects_limit
        if is_logarithmic(self.parameters.range_of(index)) and not self.hints.has_maximum(&self.likelihood.sample):
            self.climber.expects_limit = True  # it is part way to one
        self.offer(self.ascend(), False, False, record)
        self.climber.expects_limit = was_expected

    cdef void restart(self) noexcept nogil:
        self.parameters.reset()
        self.parameters.adopt(self.first_start)
        self.hints.prepare(&self.likelihood.sample, &self.parameters.current)
        self.parameters.carry(self.first_start)

    cdef inline void offer(self, Reason reason, bint closed_form, bint wins_ties, double* record) noexcept nogil:
        cdef double value = self.climber.newton.here.value
        if self.climber.has_joined:
            return
        if self.outermost != NULL and (is_maximum(reason) or is_limit(reason)):
            note_end(self.outermost, &self.parameters.current, self.parameters.size, -value)
        if takes_lead(&self.decision, self.hints, reason, -value, noise_in(self.likelihood, value), wins_ties):
            self.peak = point_in(record, self.parameters.size) if is_maximum(reason) else NULL
            self.write(reason, closed_form, record)

    cdef void check_directions(self, double* record) noexcept nogil:
        """Where there are several ways to run off, a parameter that need not has no direction, and so is NaN."""
        cdef double* estimates = record + <int>ESTIMATES
        cdef double height = record[<int>LOGLIK]
        cdef double least = height - CLEAR_LOSS - noise_in(self.likelihood, height)
        cdef int size = self.parameters.size
        self.height_only = True
        for index in range(size):
            if isnan(estimates[index]) or direction_in(record, size)[index] == 0:
                continue
            self.parameters.given[index] = self.first_start[index]
            if self.likelihood.family.ranges[index] == REAL:  # where it would be without running off
                self.parameters.given[index] = point_in(record, size)[index] - direction_in(record, size)[index]
            self.restart()
            self.ascend()
            if -self.climber.newton.here.value > least:
                estimates[index] = NAN
            self.parameters.given[index] = NAN
        self.height_only = False

    cdef Reason follow(self, const double* point, double* record) noexcept nogil:
        """Climbs from `point` alone, and so stays with the maximum that it is near."""
        self.parameters.leaves_out_zero = self.is_beside_limit and can_leave_out_zero(self, point)
        self.parameters.reset()
        self.parameters.adopt(point)
        self.hints.prepare(&self.likelihood.sample, &self.parameters.current)
        self.parameters.carry(point)
        cdef Reason reason = accept_if_level(self.climber, self.ascend())
        self.write(reason, False, record)
        self.parameters.leaves_out_zero = False
        return reason

    cdef Reason ascend(self) noexcept nogil:
        """Climbs from the current parameters until the diagnosis is final. Walls that repel seldom need a barrier."""
        cdef Walls* walls = walls_of(self.likelihood.family, self.likelihood.scratch)
        cdef Reason reason
        if walls == NULL:
            return self.climb_to_end()
        if repels_from_walls(self.likelihood.family):
            keep_start(self.climber, walls)
            reason = self.climb_to_end()
            if reason == INTERIOR_PEAK:
                return reason
            return_to_start(self.climber, walls)
        raise_barrier(self.climber, walls)
        reason = self.climb_to_end()
        return lower_barrier(self.climber, walls, reason, self.height_only)

    cdef Reason climb_to_end(self) noexcept nogil:
        cdef Reason reason = MOVED
        self.climber.begin()
        if self.theory is not None:
            settled = self.theory.maximize(self.climber, self.height_only)
            if settled != NOTHING_FOUND:
                return settled
        for _ in range(MOST_CLIMBS):
            self.climber.peak, self.climber.peak_height = self.peak, self.decision.loglik
            self.climber.climb(reason == STILL_RISING)
            self.climber.peak = NULL  # the diagnosis makes climbs of its own
            if self.climber.has_joined:
                reason = self.decision.reason
                break
            if self.parameters.release():
                continue
            if self.theory is not None and self.theory.has_run_off():
                reason = MONOTONE_LIKELIHOOD
                break
            reason = diagnose(self.climber, &self.limit, self.height_only)
            if reason != MOVED and (reason != STILL_RISING or has_lost_weight(self.likelihood)):
                break
        if self.theory is not None and not self.climber.has_joined:
            return self.theory.judge(self.climber, reason, self.height_only)
        return reason

    cdef void adopt_user_start(self, Start start) noexcept nogil:
        cdef State* state = self.parameters.current.state
        for index in range(self.parameters.size):
            if start == MORE_STARTS and state[index] == ON_EDGE and not isnan(self.user_start[index]):
                state[index] = FREE  # that edge was only the first of several starts
        self.parameters.adopt(self.user_start)

    cdef bint needs_other_guess(self, Reason reason, int attempt, bint from_user) noexcept nogil:
        if attempt == GUESSES - 1:
            return False
        if is_maximum(reason):  # a few rows for each parameter can have several
            return not from_user and self.likelihood.sample.size < FEW_ROWS_EACH * self.parameters.size and attempt < 4
        if is_limit(reason) and is_certain(self.climber.newton.here.value):
            return False
        if not from_user:
            return True
        # A plain Python function may raise at values far from the start that its author chose.
        return (status_of(reason) == NO_MLE or reason == NOTHING_FOUND) and not self.likelihood.family.is_opaque

    cdef void write(self, Reason reason, bint closed_form, double* record) noexcept nogil:
        write_end(self.climber, &self.limit, reason, record)
        if is_limit(reason):
            self.ways_off = self.limit.dimension
        if not self.height_only:
            write_spread(self.climber, reason, closed_form, record)
        elif self.has_rivals and self.climber.stationary and reason == INTERIOR_PEAK and not closed_form:
            put_edge_errors(self.climber, errors_in(record, self.parameters.size))

    cdef void close(self, Reason reason, double* record) noexcept nogil:
        close_record(self.likelihood, reason, record)
        record[<int>FAULT_ROW] = self.tabulator.fault_row


cdef void note_end(Outermost* outermost, const Parameters* end, int size, double height) noexcept nogil:
    cdef double value = end.value[outermost.index]
    if height > outermost.least_height and end.state[outermost.index] != UNIDENTIFIED:
        if outermost.sign * (value - outermost.value) > 0:
            outermost.value = value
            memcpy(outermost.point, end.value, size * sizeof(double))


cdef bint can_leave_out_zero(Maximizer self, const double* point) noexcept nogil:
    """Whether a formula has free parameters that may be 0, and none is so at any `point`."""
    cdef bint has_any = False
    if not self.likelihood.family.has_formula or self.likelihood.family.is_opaque:
        return False
    for index in range(self.parameters.size):
        if self.likelihood.family.ranges[index] == NONNEGATIVE and isnan(self.parameters.given[index]):
            if point != NULL and point[index] == 0:
                return False
            has_any = True
    return has_any


cdef void try_without_zeros(Maximizer self, double* record) noexcept nogil:
    """A limit can lie along a curve on which parameters tend to 0, and which is straight only in their logarithms."""
    if can_leave_out_zero(self, self.user_start):
        self.parameters.leaves_out_zero = True
        self.try_starts(record)
        self.try_rivals(record)
        self.parameters.leaves_out_zero = False


cdef void try_limits(Maximizer self, double* record) noexcept nogil:
    """A peak is no maximum if the likelihood is higher where a shape runs off, in either direction."""
    for sign in range(-1, 2, 2):
        if not is_maximum(self.decision.reason) and not (self.height_only and not isnan(self.decision.loglik)):
            return
        self.restart()
        self.climber.begin()
        reason = self.theory.approach_limit(self.climber, sign, self.decision.loglik, self.height_only)
        if reason != NOTHING_FOUND:
            self.offer(self.ascend() if reason == MOVED else reason, False, False, record)
